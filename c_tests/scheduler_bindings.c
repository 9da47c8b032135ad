/* The calls for bindings: packed arguments, take, a later wake-up and halt. */
#include <math.h>
#include <stdint.h>

#include "check.h"

static tw_scheduler *new_manual(uint64_t max_pending) {
    tw_scheduler_options options = {.size = sizeof options, .flags = TW_MANUAL_CLOCK, .max_pending = max_pending};
    tw_scheduler *scheduler;
    OK(tw_scheduler_new(&options, &scheduler));
    return scheduler;
}

static tw_id schedule(tw_scheduler *scheduler, uint64_t token, double seconds) {
    return tw_scheduler_packed_schedule(&(tw_packed){scheduler, token, seconds});
}

static tw_time remaining(tw_scheduler *scheduler, tw_id id) {
    tw_time left;
    OK(tw_scheduler_remaining(scheduler, id, &left));
    return left;
}

static void packed_calls_answer_as_the_plain_ones(void) {
    tw_scheduler *scheduler = new_manual(1);
    CHECK_EQ(schedule(scheduler, 1, NAN), 0);
    CHECK_EQ(tw_scheduler_packed_refusal(), TW_ERR_ARGUMENT);
    tw_id id = schedule(scheduler, 1, 0.3);
    CHECK_EQ(remaining(scheduler, id), 300 * TW_MILLISECOND);
    CHECK_EQ(schedule(scheduler, 2, 1), 0);
    CHECK_EQ(tw_scheduler_packed_refusal(), TW_ERR_FULL);

    CHECK_EQ(tw_scheduler_packed_reset(&(tw_packed){scheduler, id, 1e10}), TW_ERR_ARGUMENT);
    OK(tw_scheduler_packed_reset(&(tw_packed){scheduler, id, INFINITY}));
    CHECK_EQ(remaining(scheduler, id), TW_NEVER);
    OK(tw_scheduler_packed_cancel(&(tw_packed){scheduler, id, 0}));
    CHECK_EQ(tw_scheduler_packed_cancel(&(tw_packed){scheduler, id, 0}), TW_NOT_FOUND);
    CHECK_EQ(tw_scheduler_packed_reset(&(tw_packed){scheduler, id, 1}), TW_NOT_FOUND);

    CHECK_EQ(tw_scheduler_packed_schedule(NULL), 0);
    CHECK_EQ(tw_scheduler_packed_reset(NULL), TW_ERR_ARGUMENT);
    CHECK_EQ(tw_scheduler_packed_cancel(NULL), TW_ERR_ARGUMENT);
    tw_scheduler_free(scheduler);
}

static void take_begins_one_run_at_a_time_until_its_limit(void) {
    tw_scheduler *scheduler = new_manual(0);
    tw_id first = schedule(scheduler, 1, 1), second = schedule(scheduler, 2, 1);
    schedule(scheduler, 3, 1);
    OK(tw_scheduler_set_time(scheduler, 2 * TW_SECOND));
    tw_turn turn = {.scheduler = scheduler, .until = TW_NEVER};
    CHECK_EQ((uintptr_t)tw_scheduler_take(&turn), 1);
    CHECK(turn.status == TW_OK && turn.id == first && turn.due == TW_SECOND);
    OK(tw_scheduler_cancel(scheduler, second));

    turn.until = 2 * TW_SECOND;
    CHECK(!tw_scheduler_take(&turn) && turn.status == TW_RUNNING && turn.id == 0);
    CHECK_EQ(tw_scheduler_cancel(scheduler, first), TW_NOT_FOUND);
    turn.until = TW_NEVER;
    CHECK_EQ((uintptr_t)tw_scheduler_take(&turn), 3);
    CHECK(!tw_scheduler_take(&turn) && turn.status == TW_NOT_FOUND && turn.id == 0);
    OK(tw_scheduler_join(scheduler, 0));
    CHECK(!tw_scheduler_take(NULL));
    tw_scheduler_free(scheduler);
}

static void later_wakeups_lead_past_a_due_timer_to_each_deadline(void) {
    tw_scheduler *scheduler = new_manual(0);
    tw_turn turn = {.scheduler = scheduler, .until = TW_NEVER};
    tw_id spinner = schedule(scheduler, 1, 0);
    CHECK_EQ(tw_scheduler_later_wakeup(scheduler), TW_NEVER);
    int runs = 0, stops = 0;
    for (int power = 0; power < 40; power++)
        OK(tw_scheduler_schedule(scheduler, TW_MILLISECOND << power, NULL, NULL, NULL));
    for (tw_time now = 0; now != TW_NEVER; now = tw_scheduler_later_wakeup(scheduler)) {
        CHECK(++stops < 400);
        OK(tw_scheduler_set_time(scheduler, now));
        for (tw_scheduler_take(&turn); turn.status == TW_OK; tw_scheduler_take(&turn)) {
            if (turn.id == spinner) {
                CHECK_EQ(tw_scheduler_reset(scheduler, spinner, 0), TW_RUNNING);
            } else {
                CHECK_EQ(now, TW_MILLISECOND << runs++);
            }
        }
    }
    CHECK_EQ(runs, 40);
    tw_scheduler_free(scheduler);
}

static void halt_lists_the_timers_that_had_a_run_to_begin(void) {
    tw_scheduler *scheduler = new_manual(0);
    tw_id last_run = schedule(scheduler, 1, 0), revived = schedule(scheduler, 2, 0);
    schedule(scheduler, 4, 0);
    tw_turn turn = {.scheduler = scheduler, .until = TW_NEVER};
    for (int run = 0; run < 2; run++, turn.id = 0) CHECK(tw_scheduler_take(&turn));
    CHECK_EQ(tw_scheduler_reset(scheduler, revived, 1), TW_RUNNING);

    void *unfired[2];
    size_t count;
    CHECK_EQ(tw_scheduler_halt(scheduler, NULL, 2, &count), TW_ERR_ARGUMENT);
    CHECK(tw_scheduler_halt(scheduler, unfired, 1, &count) == TW_MORE && count == 2);
    CHECK_EQ(tw_scheduler_pause(scheduler, last_run), TW_RUNNING);
    OK(tw_scheduler_halt(scheduler, unfired, 2, &count));
    CHECK(count == 2 && ((uintptr_t)unfired[0] | (uintptr_t)unfired[1]) == 6);

    CHECK_EQ(tw_scheduler_finish(scheduler, last_run), TW_NOT_FOUND);
    CHECK(!tw_scheduler_take(&turn) && turn.status == TW_ERR_STOPPED);
    CHECK(schedule(scheduler, 8, 0) == 0 && tw_scheduler_packed_refusal() == TW_ERR_STOPPED);
    OK(tw_scheduler_stop(scheduler, NULL));
    CHECK_EQ(tw_scheduler_pending(scheduler), 0);
    tw_scheduler_free(scheduler);
}

int main(void) {
    packed_calls_answer_as_the_plain_ones();
    take_begins_one_run_at_a_time_until_its_limit();
    later_wakeups_lead_past_a_due_timer_to_each_deadline();
    halt_lists_the_timers_that_had_a_run_to_begin();
    return 0;
}
