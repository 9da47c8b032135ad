/* The descriptor under level- and edge-triggered epoll, on the real and the manual clock. */
#include "scheduler_tally.h"

#include <sys/epoll.h>

static tw_scheduler *scheduler;
static tally counts;
static int loop;
static bool is_edge_triggered, is_manual;

static void watch(void) {
    struct epoll_event interest = {.events = EPOLLIN | (is_edge_triggered ? EPOLLET : 0)};
    int fd;
    OK(tw_scheduler_fd(scheduler, &fd));
    CHECK_EQ(epoll_ctl(loop, EPOLL_CTL_ADD, fd, &interest), 0);
}

static bool signals_within(tw_time span) {
    struct epoll_event event;
    int ready = epoll_wait(loop, &event, 1, (int)(span / TW_MILLISECOND));
    CHECK(ready >= 0);
    return ready;
}

static bool signals(void) { return signals_within(PATIENCE); }
static bool is_quiet(void) { return !signals_within(3 * TW_MILLISECOND); }

/* A real clock needs no help. */
static void let_pass(tw_time span) {
    if (is_manual) OK(tw_scheduler_set_time(scheduler, tw_scheduler_now(scheduler) + span));
}

/* A signal may be only for refiling, so it can take several. */
static void serve_until_runs(int runs) {
    while (counts.runs < runs) {
        CHECK(signals());
        run_due(scheduler);
    }
}

static void quiet_without_work(void) {
    watch();
    CHECK(is_quiet());
    after(scheduler, &counts, TW_NEVER);
    after(scheduler, &counts, 1000 * TW_HOUR);
    let_pass(TW_MILLISECOND);
    CHECK(is_quiet());
    CHECK(run_due(scheduler) == 0 && is_quiet());
}

static void signals_for_work_older_than_the_descriptor(void) {
    after(scheduler, &counts, 0);
    watch();
    CHECK(signals());
    CHECK_EQ(signals_within(0), !is_edge_triggered);
    CHECK(run_due(scheduler) == 1 && is_quiet());
}

static void signals_anew_after_more(void) {
    watch();
    for (int i = 0; i < 5; i++) after(scheduler, &counts, 0);
    for (int left = 4; left >= 0; left--) {
        CHECK(signals());
        CHECK_EQ(tw_scheduler_poll(scheduler, 0, 1, NULL), left ? TW_MORE : TW_OK);
    }
    CHECK(counts.runs == 5 && is_quiet());
}

static void rearm_twice(void *user_data, const tw_event *event) {
    count_run(user_data, event);
    if (counts.runs < 3) CHECK_EQ(tw_scheduler_reset(scheduler, event->id, 0), TW_RUNNING);
}

static void signals_anew_for_work_made_during_a_pass(void) {
    watch();
    add(scheduler, &counts, (tw_timer_spec){.callback = rearm_twice});
    for (int pass = 0; pass < 3; pass++) CHECK(signals() && run_due(scheduler) == 1);
    CHECK(counts.fired == 1 && is_quiet());
}

static void signals_for_each_repeat(void) {
    tw_time period = 2 * TW_MILLISECOND;
    watch();
    add(scheduler, &counts, (tw_timer_spec){.first = period, .period = period, .max_runs = 4});
    for (int run = 1; run <= 4; run++) {
        let_pass(period);
        serve_until_runs(run);
    }
    CHECK(counts.fired == 1 && is_quiet());
}

static void signals_for_a_repeat_that_the_host_finishes(void) {
    tw_event event = {0};
    watch();
    add(scheduler, &counts, (tw_timer_spec){.period = TW_MILLISECOND, .max_runs = 2});
    CHECK(signals());
    OK(tw_scheduler_next(scheduler, &event));
    CHECK_EQ(tw_scheduler_next(scheduler, &(tw_event){0}), TW_NOT_FOUND);
    let_pass(TW_SECOND);
    CHECK(is_quiet());
    OK(tw_scheduler_dispatch(scheduler, &event));
    serve_until_runs(2);
}

static void *set_an_earlier_deadline(void *id_to_reset) {
    linger();
    if (id_to_reset) OK(tw_scheduler_reset(scheduler, *(tw_id *)id_to_reset, TW_MILLISECOND));
    else after(scheduler, &counts, TW_MILLISECOND);
    let_pass(TW_MILLISECOND);
    return NULL;
}

static void signals_for_an_earlier_deadline_from_another_thread(void) {
    tw_id distant = after(scheduler, &counts, 1000 * TW_HOUR);
    watch();
    for (int run = 1; run <= 2; run++) {
        pthread_t other = start_thread(set_an_earlier_deadline, run == 2 ? &distant : NULL);
        serve_until_runs(run);
        join_thread(other);
        CHECK(is_quiet());
    }
}

static void a_cancelled_deadline_hides_no_later_one(void) {
    watch();
    tw_id first = after(scheduler, &counts, TW_MILLISECOND);
    after(scheduler, &counts, 5 * TW_MILLISECOND);
    OK(tw_scheduler_cancel(scheduler, first));
    let_pass(5 * TW_MILLISECOND);
    serve_until_runs(1);
    CHECK(is_quiet());
}

static void stays_readable_after_stop(void) {
    watch();
    OK(tw_scheduler_stop(scheduler, NULL));
    CHECK(signals());
    CHECK_EQ(tw_scheduler_poll(scheduler, 0, 0, NULL), TW_ERR_STOPPED);
    CHECK(is_edge_triggered || signals());
}

int main(void) {
    void (*const tests[])(void) = {quiet_without_work,
                                   signals_for_work_older_than_the_descriptor,
                                   signals_anew_after_more,
                                   signals_anew_for_work_made_during_a_pass,
                                   signals_for_each_repeat,
                                   signals_for_a_repeat_that_the_host_finishes,
                                   signals_for_an_earlier_deadline_from_another_thread,
                                   a_cancelled_deadline_hides_no_later_one,
                                   stays_readable_after_stop};
    for (int mode = 0; mode < 4; mode++) {
        is_edge_triggered = mode & 1;
        is_manual = mode & 2;
        fprintf(stderr, "%s-triggered, %s clock\n",
                is_edge_triggered ? "edge" : "level", is_manual ? "manual" : "real");
        for (size_t i = 0; i < COUNT_OF(tests); i++) {
            counts = (tally){0};
            scheduler = new_scheduler(is_manual ? TW_MANUAL_CLOCK : TW_HOST_DRIVEN, 0);
            loop = epoll_create1(0);
            tests[i]();
            close(loop);
            tw_scheduler_free(scheduler);
        }
    }
    return 0;
}
