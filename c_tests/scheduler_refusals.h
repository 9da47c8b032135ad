/* Checks that scheduler calls fail, with a message that names the call and the cause. */
#ifndef SCHEDULER_REFUSALS_H
#define SCHEDULER_REFUSALS_H

#include "scheduler_tally.h"

/* The wheel's error comes first, so that a message left by an earlier call cannot pass for a new one. */
#define GIVES(call, result, word)                                                                                      \
    do {                                                                                                               \
        tw_wheel_shrink(NULL);                                                                                         \
        CHECK_EQ(call, result);                                                                                        \
        check_eq(last_error_names(#call, word), 1, "the message for " #call, __FILE__, __LINE__);                      \
    } while (0)

static inline bool last_error_names(const char *call, const char *word) {
    const char *message = tw_last_error();
    size_t length = strcspn(call, "(");
    return strncmp(message, call, length) == 0 && message[length] == ':' && strstr(message + length, word);
}

static inline void check_host_calls_fail(tw_scheduler *scheduler, tw_id id, tw_status status, const char *word) {
    tw_event event = {.id = id};
    size_t fired = 1;
    int fd;
    void *handle;
    GIVES(tw_scheduler_poll(scheduler, TW_NEVER, 0, &fired), status, word);
    GIVES(tw_scheduler_wait(scheduler, TW_NEVER), status, word);
    GIVES(tw_scheduler_next(scheduler, &event), status, word);
    GIVES(tw_scheduler_start_run(scheduler, id), status, word);
    GIVES(tw_scheduler_finish(scheduler, id), status, word);
    GIVES(tw_scheduler_dispatch(scheduler, &event), status, word);
    GIVES(tw_scheduler_fd(scheduler, &fd), status, word);
    GIVES(tw_scheduler_wait_handle(scheduler, &handle), status, word);
    CHECK(fired == 0 && event.id == id);
}

/* The calls that set a deadline. Group 1 is the one that they try. */
static inline void check_arming_fails(tw_scheduler *scheduler, tw_id id, tw_status status, const char *word) {
    tw_timer_spec spec = {.size = sizeof spec};
    tw_id added[] = {1, 1, 1};
    GIVES(tw_scheduler_schedule(scheduler, 0, NULL, NULL, &added[0]), status, word);
    GIVES(tw_scheduler_schedule_at(scheduler, 0, NULL, NULL, &added[1]), status, word);
    GIVES(tw_scheduler_add(scheduler, &spec, &added[2]), status, word);
    CHECK(!added[0] && !added[1] && !added[2]);
    GIVES(tw_scheduler_reset(scheduler, id, 0), status, word);
    GIVES(tw_scheduler_reset_at(scheduler, id, 0), status, word);
    GIVES(tw_scheduler_resume(scheduler, id), status, word);
    GIVES(tw_scheduler_resume_group(scheduler, 1, NULL), status, word);
    tw_scheduler_touch(scheduler, id, 0);
    CHECK(last_error_names("tw_scheduler_touch", word));
}

static inline void check_queries_fail(tw_scheduler *scheduler, tw_id id, tw_status status, const char *word) {
    tw_timer_info info = {.size = sizeof info, .id = 1};
    tw_counters counters = {.size = sizeof counters, .peak = 1};
    tw_time remaining = 1;
    GIVES(tw_scheduler_now(scheduler), 0, word);
    GIVES(tw_scheduler_pending(scheduler), 0, word);
    GIVES(tw_scheduler_next_wakeup(scheduler), TW_NEVER, word);
    GIVES(tw_scheduler_remaining(scheduler, id, &remaining), status, word);
    GIVES(tw_scheduler_info(scheduler, id, &info), status, word);
    GIVES(tw_scheduler_counters(scheduler, &counters), status, word);
    CHECK(remaining == 0 && info.id == 0 && counters.peak == 0);
    GIVES(tw_scheduler_walk(scheduler, keep_walking, NULL), status, word);
    GIVES(tw_scheduler_walk_group(scheduler, 1, keep_walking, NULL), status, word);
}

/* All but free. */
static inline void check_every_call_fails(tw_scheduler *scheduler, tw_id id, tw_status status, const char *word) {
    size_t count = 1;
    check_host_calls_fail(scheduler, id, status, word);
    check_arming_fails(scheduler, id, status, word);
    check_queries_fail(scheduler, id, status, word);
    GIVES(tw_scheduler_cancel(scheduler, id), status, word);
    GIVES(tw_scheduler_cancel_wait(scheduler, id), status, word);
    GIVES(tw_scheduler_pause(scheduler, id), status, word);
    GIVES(tw_scheduler_pause_group(scheduler, 1, NULL), status, word);
    GIVES(tw_scheduler_cancel_group(scheduler, 1, &count), status, word);
    CHECK_EQ(count, 0);
    GIVES(tw_scheduler_set_time(scheduler, TW_HOUR), status, word);
    GIVES(tw_scheduler_shrink(scheduler), status, word);
    GIVES(tw_scheduler_join(scheduler, TW_NEVER), status, word);
    GIVES(tw_scheduler_stop(scheduler, NULL), status, word);
    tw_scheduler_discard(scheduler, id);
    CHECK(last_error_names("tw_scheduler_discard", word));
}

#endif
