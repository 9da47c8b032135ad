/* One scheduler, used from many threads at once. */
#include "scheduler_tally.h"

enum { THREADS = 4, TIMERS = 2000, ROUNDS = 200 };

static tw_scheduler *scheduler;
static tally timers[THREADS][TIMERS];

static void check_is_answer(tw_status status) {
    CHECK(status == TW_OK || status == TW_RUNNING || status == TW_NOT_FOUND);
}

static void cancel_exactly(tw_id id, tally *counts) {
    tw_status status = tw_scheduler_cancel(scheduler, id);
    check_is_answer(status);
    CHECK_EQ(counts->cancelled, status == TW_OK);
    if (status == TW_OK) CHECK_EQ(counts->runs, 0);
}

static void pause_and_resume(tw_id id, uint64_t group) {
    check_is_answer(tw_scheduler_pause(scheduler, id));
    check_is_answer(tw_scheduler_remaining(scheduler, id, NULL));
    check_is_answer(tw_scheduler_resume(scheduler, id));
    OK(tw_scheduler_pause_group(scheduler, group, NULL));
    OK(tw_scheduler_walk_group(scheduler, group, keep_walking, NULL));
    OK(tw_scheduler_resume_group(scheduler, group, NULL));
}

/* Delays are about as long as a few calls, so that the verbs race with the runs. */
static void *use_every_verb(void *row) {
    uint64_t group = (uintptr_t)row;
    for (int i = 0; i < TIMERS; i++) {
        tally *counts = (tally *)row + i;
        tw_id id = add(scheduler, counts, (tw_timer_spec){.first = i % 3 * 20 * TW_MICROSECOND, .group = group});
        switch (i % 8) {
        case 0: cancel_exactly(id, counts); break;
        case 1: check_is_answer(tw_scheduler_reset(scheduler, id, TW_MILLISECOND)); break;
        case 2: check_is_answer(tw_scheduler_reset_at(scheduler, id, tw_scheduler_now(scheduler))); break;
        case 3: tw_scheduler_touch(scheduler, id, 0); break;
        case 4: tw_scheduler_discard(scheduler, id); break;
        case 5: pause_and_resume(id, group); break;
        case 6: CHECK(tw_scheduler_cancel_wait(scheduler, id) != TW_RUNNING && ends(counts) == 1); break;
        }
        if (i % 100 == 0) OK(tw_scheduler_cancel_group(scheduler, group, NULL));
        if (i % 500 == 0) OK(tw_scheduler_shrink(scheduler));
        if (i % 16 == 0) sleep_for(TW_MICROSECOND);
    }
    return NULL;
}

static void every_timer_ends_once(void) {
    pthread_t users[THREADS];
    uint64_t fired = 0, runs = 0;
    scheduler = new_scheduler(0, 2);
    for (int i = 0; i < THREADS; i++) users[i] = start_thread(use_every_verb, timers[i]);
    for (int i = 0; i < THREADS; i++) join_thread(users[i]);
    OK(tw_scheduler_join(scheduler, PATIENCE));
    for (int i = 0; i < THREADS * TIMERS; i++) {
        tally *counts = &timers[i / TIMERS][i % TIMERS];
        CHECK(ends(counts) == 1 && counts->runs >= counts->fired);
        fired += counts->fired;
        runs += counts->runs;
    }
    tw_counters counters = counters_of(scheduler);
    CHECK(counters.scheduled == THREADS * TIMERS && counters.fired == fired && counters.runs == runs);
    CHECK_EQ(counters.cancelled, THREADS * TIMERS - fired);
    tw_scheduler_free(scheduler);
}

static void check_own_id(void *out, const tw_event *event) { CHECK_EQ(*(tw_id *)out, event->id); }

static void id_is_written_before_the_run(void) {
    static tw_id ids[TIMERS][3];
    OK(tw_scheduler_new(NULL, &scheduler));
    for (int i = 0; i < TIMERS; i++) {
        tw_timer_spec spec = {.size = sizeof spec, .callback = check_own_id, .user_data = &ids[i][0]};
        OK(tw_scheduler_add(scheduler, &spec, &ids[i][0]));
        OK(tw_scheduler_schedule(scheduler, 0, check_own_id, &ids[i][1], &ids[i][1]));
        OK(tw_scheduler_schedule_at(scheduler, 0, check_own_id, &ids[i][2], &ids[i][2]));
        if (i % 10 == 0) OK(tw_scheduler_join(scheduler, PATIENCE));
    }
    OK(tw_scheduler_join(scheduler, PATIENCE));
    CHECK_EQ(counters_of(scheduler).fired, 3 * TIMERS);
    tw_scheduler_free(scheduler);
}

static void dawdle_and_rearm(void *counts, const tw_event *event) {
    count_run(counts, event);
    sleep_for(200 * TW_MICROSECOND);
    check_is_answer(tw_scheduler_reset(event->scheduler, event->id, 0));
    CHECK_EQ(ends(counts), 0);
}

static void dawdle_and_count_end(void *counts, void *context, tw_id id, int32_t why) {
    sleep_for(200 * TW_MICROSECOND);
    count_end(counts, context, id, why);
}

static void data_can_be_freed_after_cancel_wait(void) {
    scheduler = new_scheduler(0, 2);
    for (int round = 0; round < ROUNDS; round++) {
        tally *counts = calloc(1, sizeof *counts);
        tw_timer_spec spec = {.period = round % 2, .callback = dawdle_and_rearm, .release = dawdle_and_count_end};
        tw_id id = add(scheduler, counts, spec);
        AWAIT(counts->runs >= round % 3);
        /* It must wait even if the timer has been cancelled already. */
        if (round % 5 == 0) tw_scheduler_discard(scheduler, id);
        tw_status status = tw_scheduler_cancel_wait(scheduler, id);
        CHECK((status == TW_OK || status == TW_NOT_FOUND) && ends(counts) == 1);
        free(counts);
    }
    CHECK_EQ(tw_scheduler_pending(scheduler), 0);
    tw_scheduler_free(scheduler);
}

static void no_call_waits_behind_a_callback(void) {
    tally slow = {.is_held = true}, quick = {0};
    scheduler = new_scheduler(0, 2);
    tw_id id = add(scheduler, &slow, (tw_timer_spec){.period = TW_MILLISECOND, .callback = hold_run});
    AWAIT(slow.runs == 1);
    after(scheduler, &quick, TW_MILLISECOND);
    AWAIT(quick.fired == 1);
    CHECK_EQ(tw_scheduler_join(scheduler, TW_MILLISECOND), TW_MORE);
    CHECK_EQ(tw_scheduler_cancel(scheduler, id), TW_RUNNING);
    CHECK_EQ(ends(&slow), 0);
    slow.is_held = false;
    OK(tw_scheduler_join(scheduler, PATIENCE));
    CHECK(slow.runs == 1 && slow.cancelled == 1);
    tw_scheduler_free(scheduler);
}

int main(void) {
    every_timer_ends_once();
    id_is_written_before_the_run();
    data_can_be_freed_after_cancel_wait();
    no_call_waits_behind_a_callback();
    return 0;
}
