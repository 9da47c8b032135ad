/* One thread begins the runs with next, and a pool of others finishes them. */
#include "scheduler_tally.h"

enum { WORKERS = 3, TIMERS = 100, RUNS_EACH = 5 };

static tw_scheduler *scheduler;

/* A pipe of events. Each is written whole, being smaller than PIPE_BUF. */
static int queue[2];

static void make_run(const tw_event *event, bool uses_dispatch) {
    if (uses_dispatch) {
        OK(tw_scheduler_dispatch(scheduler, event));
        return;
    }
    OK(tw_scheduler_start_run(scheduler, event->id));
    event->callback(event->user_data, event);
    OK(tw_scheduler_finish(scheduler, event->id));
}

static void *work(void *uses_dispatch) {
    tw_event event;
    while (read(queue[0], &event, sizeof event) == sizeof event) {
        make_run(&event, uses_dispatch);
    }
    return NULL;
}

/* A repeat is set when a worker finishes its run, which must then wake this thread. */
static void *feed(void *unused) {
    while (tw_scheduler_wait(scheduler, TW_NEVER) == TW_OK) {
        for (tw_event event = {0}; tw_scheduler_next(scheduler, &event) == TW_OK; event.id = 0)
            CHECK_EQ(write(queue[1], &event, sizeof event), sizeof event);
    }
    close(queue[1]);
    return unused;
}

static void run_in_turn(void *user_data, const tw_event *event) {
    tally *counts = user_data;
    sleep_for(TW_MICROSECOND);
    CHECK(event->run == (uint64_t)counts->runs + 1 && event->scheduler == scheduler);
    count_run(counts, event);
}

static void pool_runs_every_repeat_in_turn(bool uses_dispatch) {
    tally timers[TIMERS] = {0};
    pthread_t workers[WORKERS];
    tw_timer_spec spec = {.period = TW_MILLISECOND, .max_runs = RUNS_EACH, .callback = run_in_turn};
    scheduler = new_scheduler(TW_HOST_DRIVEN, 0);
    CHECK_EQ(pipe(queue), 0);
    pthread_t feeder = start_thread(feed, NULL);
    for (int i = 0; i < WORKERS; i++) workers[i] = start_thread(work, (void *)uses_dispatch);
    for (int i = 0; i < TIMERS; i++) add(scheduler, &timers[i], spec);

    OK(tw_scheduler_join(scheduler, PATIENCE));
    for (int i = 0; i < TIMERS; i++) CHECK(timers[i].runs == RUNS_EACH && timers[i].fired == 1);
    OK(tw_scheduler_stop(scheduler, NULL));
    join_thread(feeder);
    for (int i = 0; i < WORKERS; i++) join_thread(workers[i]);
    close(queue[0]);
    tw_scheduler_free(scheduler);
}

/* Makes the scheduler, with one repeating timer whose first run is open. */
static tw_event open_a_run(tally *counts, tw_callback callback) {
    tw_event event = {0};
    scheduler = new_scheduler(TW_MANUAL_CLOCK, 0);
    add(scheduler, counts, (tw_timer_spec){.period = TW_SECOND, .callback = callback});
    OK(tw_scheduler_next(scheduler, &event));
    CHECK(counts->runs == 0 && event.user_data == counts && event.callback == callback);
    return event;
}

static void *cancel_and_wait(void *open_run) {
    tw_event *event = open_run;
    OK(tw_scheduler_cancel_wait(scheduler, event->id));
    CHECK_EQ(ends(event->user_data), 1);
    return NULL;
}

static void cancel_wait_waits_for_an_open_run(void) {
    tally counts = {0};
    tw_event event = open_a_run(&counts, count_run);
    pthread_t canceller = start_thread(cancel_and_wait, &event);
    linger();
    OK(tw_scheduler_finish(scheduler, event.id));
    join_thread(canceller);
    CHECK_EQ(tw_scheduler_finish(scheduler, event.id), TW_NOT_FOUND);
    tw_scheduler_free(scheduler);
}

static void wait_for_self(void *counts, const tw_event *event) {
    CHECK_EQ(tw_scheduler_cancel_wait(scheduler, event->id), TW_RUNNING);
    CHECK_EQ(tw_scheduler_stop(scheduler, NULL), TW_RUNNING);
    count_run(counts, event);
}

static void *dispatch(void *event) { return make_run(event, true), NULL; }

static void *start_and_finish(void *event) { return make_run(event, false), NULL; }

static void moved_run_does_not_wait_for_itself(void *(*worker)(void *)) {
    tally counts = {0};
    tw_event event = open_a_run(&counts, wait_for_self);
    join_thread(start_thread(worker, &event));
    CHECK(counts.runs == 1 && counts.cancelled == 1);
    CHECK_EQ(tw_scheduler_dispatch(scheduler, &event), TW_NOT_FOUND);
    CHECK_EQ(tw_scheduler_start_run(scheduler, event.id), TW_NOT_FOUND);
    tw_scheduler_free(scheduler);
}

static void queued_run_counts_until_it_starts(void) {
    tw_scheduler_options options = {.size = sizeof options, .flags = TW_MANUAL_CLOCK, .max_pending = 1};
    tw_event queued = {0}, none = {0};
    OK(tw_scheduler_new(&options, &scheduler));
    OK(tw_scheduler_schedule(scheduler, 0, NULL, NULL, NULL));
    OK(tw_scheduler_next(scheduler, &queued));
    CHECK_EQ(tw_scheduler_next(scheduler, &none), TW_NOT_FOUND);
    CHECK_EQ(tw_scheduler_schedule(scheduler, 0, NULL, NULL, NULL), TW_ERR_FULL);
    OK(tw_scheduler_start_run(scheduler, queued.id));
    OK(tw_scheduler_schedule(scheduler, 0, NULL, NULL, NULL));
    tw_scheduler_free(scheduler);
}

static void next_finishes_its_run_after_stop(void) {
    tally counts = {0};
    tw_event event = open_a_run(&counts, count_run);
    CHECK_EQ(tw_scheduler_stop(scheduler, NULL), TW_RUNNING);
    CHECK_EQ(ends(&counts), 0);
    CHECK_EQ(tw_scheduler_next(scheduler, &event), TW_ERR_STOPPED);
    CHECK(event.id == 0 && counts.stopped == 1);
    tw_scheduler_free(scheduler);
}

static void free_ends_an_open_run(void) {
    tally counts = {0};
    open_a_run(&counts, count_run);
    tw_scheduler_free(scheduler);
    CHECK(counts.runs == 0 && counts.stopped == 1);
}

int main(void) {
    pool_runs_every_repeat_in_turn(false);
    pool_runs_every_repeat_in_turn(true);
    cancel_wait_waits_for_an_open_run();
    moved_run_does_not_wait_for_itself(dispatch);
    moved_run_does_not_wait_for_itself(start_and_finish);
    queued_run_counts_until_it_starts();
    next_finishes_its_run_after_stop();
    free_ends_an_open_run();
    return 0;
}
