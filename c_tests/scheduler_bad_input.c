/* Misuse of a scheduler gets its documented status at once, names the cause, and loses no timer. */
#include "scheduler_refusals.h"

#define REFUSED(call, word) GIVES(call, TW_ERR_ARGUMENT, word)
#define OPTIONS(...) (&(tw_scheduler_options){.size = sizeof(tw_scheduler_options), __VA_ARGS__})
#define SPEC(...) (&(tw_timer_spec){.size = sizeof(tw_timer_spec), __VA_ARGS__})

/* On a manual clock. It holds one timer, which must come through everything. */
static tw_scheduler *scheduler;
static tw_id bystander;

static void null_pointers(void) {
    check_every_call_fails(NULL, bystander, TW_ERR_ARGUMENT, "scheduler is NULL");
    tw_scheduler_free(NULL);
    REFUSED(tw_scheduler_new(NULL, NULL), "out");
    REFUSED(tw_scheduler_add(scheduler, NULL, NULL), "spec");
    REFUSED(tw_scheduler_next(scheduler, NULL), "event");
    REFUSED(tw_scheduler_dispatch(scheduler, NULL), "event");
    REFUSED(tw_scheduler_info(scheduler, bystander, NULL), "out");
    REFUSED(tw_scheduler_counters(scheduler, NULL), "out");
    REFUSED(tw_scheduler_walk(scheduler, NULL, NULL), "visitor");
    REFUSED(tw_scheduler_walk_group(scheduler, 1, NULL, NULL), "visitor");
}

static void scalar_outputs_are_optional(void) {
    OK(tw_scheduler_remaining(scheduler, bystander, NULL));
    OK(tw_scheduler_poll(scheduler, 0, 0, NULL));
#ifdef _WIN32
    OK(tw_scheduler_wait_handle(scheduler, NULL));
#else
    OK(tw_scheduler_fd(scheduler, NULL));
#endif
    OK(tw_scheduler_cancel_group(scheduler, 99, NULL));
}

static void check_options_refused(const tw_scheduler_options *options, const char *word) {
    tw_scheduler *made = scheduler;
    REFUSED(tw_scheduler_new(options, &made), word);
    CHECK(made == NULL);
}

static void check_options_work(const tw_scheduler_options *options) {
    tw_scheduler *made;
    OK(tw_scheduler_new(options, &made));
    OK(tw_scheduler_schedule(made, 0, NULL, NULL, NULL));
    tw_status polled = tw_scheduler_poll(made, 0, 0, NULL);
    CHECK_EQ(polled, options && options->flags ? TW_OK : TW_ERR_STATE);
    OK(tw_scheduler_join(made, PATIENCE));
    CHECK_EQ(counters_of(made).fired, 1);
    tw_scheduler_free(made);
}

static void option_values(void) {
    for (int bit = 0; bit < 32; bit++) {
        uint32_t flag = UINT32_C(1) << bit;
        if (flag == TW_HOST_DRIVEN || flag == TW_MANUAL_CLOCK || flag == TW_STEP_HOOKS) continue;
        check_options_refused(OPTIONS(.flags = flag), "flags");
        check_options_refused(OPTIONS(.flags = flag | TW_MANUAL_CLOCK), "flags");
    }
    const tw_time ticks[] = {INT64_MIN, -1, 1, TW_MICROSECOND - 1};
    for (size_t i = 0; i < COUNT_OF(ticks); i++) check_options_refused(OPTIONS(.tick = ticks[i]), "tick");
    check_options_refused(OPTIONS(.threads = 1025), "threads");
    check_options_refused(OPTIONS(.threads = UINT64_MAX), "threads");

    check_options_work(NULL);
    check_options_work(OPTIONS(.flags = TW_HOST_DRIVEN | TW_MANUAL_CLOCK));
    check_options_work(OPTIONS(.tick = TW_MICROSECOND, .max_pending = UINT64_MAX));
    check_options_work(OPTIONS(.tick = TW_NEVER));
    check_options_work(OPTIONS(.thread_name = ""));
    check_options_work(OPTIONS(.thread_name = "\xff\xfe is not UTF-8"));
}

static void struct_sizes(void) {
    const uint32_t sizes[] = {0, 7, 4097, UINT32_MAX};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        check_options_refused(&(tw_scheduler_options){.size = sizes[i]}, "size");
        REFUSED(tw_scheduler_add(scheduler, &(tw_timer_spec){.size = sizes[i]}, NULL), "size");
        REFUSED(tw_scheduler_info(scheduler, bystander, &(tw_timer_info){.size = sizes[i]}), "size");
        REFUSED(tw_scheduler_counters(scheduler, &(tw_counters){.size = sizes[i]}), "size");
    }
    check_options_work(&(tw_scheduler_options){.size = 8, .tick = -1});

    struct {
        tw_scheduler_options known;
        uint64_t unknown;
    } newer = {.known.size = sizeof newer};
    check_options_work(&newer.known);
    newer.unknown = 1;
    check_options_refused(&newer.known, "size");
}

static void bad_specs(void) {
    const struct {
        tw_timer_spec *spec;
        const char *word;
    } cases[] = {{SPEC(.flags = TW_HOST_DRIVEN), "flags"},
                 {SPEC(.period = -1), "period"},
                 {SPEC(.period = 1, .cadence = 3), "cadence"},
                 {SPEC(.cadence = TW_CADENCE_CATCH_UP), "cadence"},
                 {SPEC(.max_runs = 1), "max_runs"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        REFUSED(tw_scheduler_add(scheduler, cases[i].spec, NULL), cases[i].word);
}

static void group_zero(void) {
    REFUSED(tw_scheduler_cancel_group(scheduler, 0, NULL), "group");
    REFUSED(tw_scheduler_pause_group(scheduler, 0, NULL), "group");
    REFUSED(tw_scheduler_resume_group(scheduler, 0, NULL), "group");
    REFUSED(tw_scheduler_walk_group(scheduler, 0, keep_walking, NULL), "group");
}

static void bad_times(void) {
    const tw_time negatives[] = {-1, INT64_MIN};
    for (size_t i = 0; i < COUNT_OF(negatives); i++) {
        REFUSED(tw_scheduler_poll(scheduler, negatives[i], 0, NULL), "max_wait");
        REFUSED(tw_scheduler_wait(scheduler, negatives[i]), "max_wait");
        REFUSED(tw_scheduler_join(scheduler, negatives[i]), "max_wait");
        REFUSED(tw_scheduler_set_time(scheduler, negatives[i]), "now");
    }
    OK(tw_scheduler_set_time(scheduler, 10));
    REFUSED(tw_scheduler_set_time(scheduler, 9), "now");
    CHECK_EQ(tw_scheduler_now(scheduler), 10);
}

static void ids_of_no_timer(void) {
    tw_status (*const verbs[])(tw_scheduler *, tw_id) = {tw_scheduler_cancel, tw_scheduler_cancel_wait,
                                                         tw_scheduler_pause, tw_scheduler_resume, tw_scheduler_finish};
    const tw_id ids[] = {0, UINT64_MAX, bystander + 1, bystander ^ UINT64_C(1) << 40};
    for (size_t i = 0; i < COUNT_OF(ids); i++) {
        for (size_t verb = 0; verb < COUNT_OF(verbs); verb++) CHECK_EQ(verbs[verb](scheduler, ids[i]), TW_NOT_FOUND);
        CHECK_EQ(tw_scheduler_reset(scheduler, ids[i], 0), TW_NOT_FOUND);
        CHECK_EQ(tw_scheduler_remaining(scheduler, ids[i], NULL), TW_NOT_FOUND);
        CHECK_EQ(tw_scheduler_dispatch(scheduler, &(tw_event){.id = ids[i]}), TW_NOT_FOUND);
    }
    /* It is a timer, but no run of it has begun. */
    CHECK_EQ(tw_scheduler_finish(scheduler, bystander), TW_NOT_FOUND);
    CHECK_EQ(tw_scheduler_dispatch(scheduler, &(tw_event){.id = bystander}), TW_NOT_FOUND);
}

static void wrong_mode(void) {
    tw_scheduler *threaded = new_scheduler(0, 1), *host_driven = new_scheduler(TW_HOST_DRIVEN, 0);
    check_host_calls_fail(threaded, 1, TW_ERR_STATE, "host-driven");
    GIVES(tw_scheduler_set_time(threaded, TW_NEVER), TW_ERR_STATE, "clock");
    GIVES(tw_scheduler_set_time(host_driven, TW_NEVER), TW_ERR_STATE, "clock");
    tw_scheduler_free(threaded);
    tw_scheduler_free(host_driven);
}

static void try_to_drive(tally *counts) {
    GIVES(tw_scheduler_poll(scheduler, TW_NEVER, 0, NULL), TW_ERR_STATE, "callback");
    GIVES(tw_scheduler_next(scheduler, &(tw_event){0}), TW_ERR_STATE, "callback");
    GIVES(tw_scheduler_join(scheduler, TW_NEVER), TW_ERR_STATE, "callback");
    counts->runs++;
}

static void drive_from_run(void *counts, const tw_event *event) {
    CHECK_EQ(tw_scheduler_finish(scheduler, event->id), TW_NOT_FOUND);
    try_to_drive(counts);
}

static void drive_from_release(void *counts, void *context, tw_id id, int32_t why) {
    try_to_drive(counts);
    count_end(counts, context, id, why);
}

static int drive_from_visitor(void *counts, const tw_timer_info *timer) {
    try_to_drive(counts);
    return timer->id == bystander;
}

static void driving_from_callbacks(void) {
    tally counts = {0};
    CHECK_EQ(tw_scheduler_walk(scheduler, drive_from_visitor, &counts), TW_MORE);
    add(scheduler, &counts, (tw_timer_spec){.callback = drive_from_run, .release = drive_from_release});
    CHECK_EQ(run_due(scheduler), 1);
    CHECK(counts.runs == 3 && counts.fired == 1);
}

static void no_room(void) {
    tw_scheduler *small;
    tally counts = {0};
    OK(tw_scheduler_new(OPTIONS(.max_pending = 1, .release = count_end), &small));
    after(small, &counts, TW_HOUR);
    GIVES(tw_scheduler_schedule(small, 0, count_run, &counts, NULL), TW_ERR_FULL, "max_pending");
    CHECK_EQ(counters_of(small).refused, 1);
    tw_scheduler_free(small);
    CHECK(counts.runs == 0 && ends(&counts) == 1);
}

static void after_stop(void) {
    OK(tw_scheduler_stop(scheduler, NULL));
    check_arming_fails(scheduler, bystander, TW_ERR_STOPPED, "stopped");
    GIVES(tw_scheduler_poll(scheduler, TW_NEVER, 0, NULL), TW_ERR_STOPPED, "stopped");
    GIVES(tw_scheduler_wait(scheduler, TW_NEVER), TW_ERR_STOPPED, "stopped");
    GIVES(tw_scheduler_next(scheduler, &(tw_event){0}), TW_ERR_STOPPED, "stopped");
    CHECK_EQ(tw_scheduler_cancel(scheduler, bystander), TW_NOT_FOUND);
    CHECK_EQ(tw_scheduler_cancel_wait(scheduler, bystander), TW_NOT_FOUND);
    OK(tw_scheduler_join(scheduler, TW_NEVER));
    CHECK_EQ(tw_scheduler_next_wakeup(scheduler), TW_NEVER);
}

int main(void) {
    tally counts = {0};
    scheduler = new_scheduler(TW_MANUAL_CLOCK, 0);
    bystander = after(scheduler, &counts, TW_SECOND);

    null_pointers();
    scalar_outputs_are_optional();
    option_values();
    struct_sizes();
    bad_specs();
    group_zero();
    bad_times();
    ids_of_no_timer();
    wrong_mode();
    driving_from_callbacks();
    no_room();

    CHECK(tw_scheduler_pending(scheduler) == 1 && counts.runs == 0);
    OK(tw_scheduler_set_time(scheduler, TW_SECOND));
    CHECK(run_due(scheduler) == 1 && counts.fired == 1);
    after_stop();
    tw_scheduler_free(scheduler);
    return 0;
}
