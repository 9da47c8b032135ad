/* When timers run, and in what order: deadlines, passes and cadences, by worked example. */
#include "recorder.h"

static void a_timer_runs_once_on_time_and_is_then_released(void) {
    tw_wheel *wheel = new_wheel(10, 0);
    tw_id id = add(wheel, 'A', (tw_timer_spec){.first = 5, .group = 7});
    CHECK_EQ(advance(wheel, 14), 0);
    CHECK_ENDS("");
    CHECK_EQ(advance(wheel, 20), 1);
    const tw_event *event = &seen.events[0];
    CHECK(event->id == id && event->user_data == NAME('A') && event->callback == record_run);
    CHECK(event->context == &seen && event->wheel == wheel && event->scheduler == NULL);
    CHECK(event->due == 15 && event->now == 20 && event->run == 1 && event->missed == 0);
    CHECK(event->group == 7 && event->flags == TW_EVENT_LAST);
    tw_wheel_free(wheel);
    CHECK_ENDS("Af");
}

static void a_timer_needs_no_callback(void) {
    tw_wheel *wheel = new_wheel(0, 0);
    OK(tw_wheel_schedule(wheel, 5, NULL, NAME('A'), NULL));
    CHECK_EQ(advance(wheel, 5), 1);
    CHECK_ENDS("Af");
    tw_wheel_free(wheel);
}

static void any_time_is_valid(void) {
    tw_wheel *wheel = new_wheel(100, 0);
    tw_id never = after(wheel, 'N', TW_NEVER - 1);
    CHECK_EQ(remaining(wheel, never), TW_NEVER);
    CHECK_EQ(tw_wheel_next_wakeup(wheel), TW_NEVER);
    after(wheel, 'A', INT64_MIN);
    CHECK_EQ(remaining(wheel, at(wheel, 'B', INT64_MIN)), 0);
    at(wheel, 'C', TW_NEVER - 1);
    CHECK_EQ(tw_wheel_next_wakeup(wheel), 100);

    advance(wheel, INT64_MIN);
    CHECK_EQ(tw_wheel_now(wheel), 100);
    CHECK(seen.events[0].due == 100 && seen.events[1].due == INT64_MIN);
    CHECK_RUNS("AB");
    advance(wheel, TW_NEVER);
    CHECK_RUNS("C");
    CHECK_EQ(tw_wheel_pending(wheel), 1);
    tw_wheel_free(wheel);
}

static void ties_run_in_the_order_their_deadlines_were_set(void) {
    tw_wheel *wheel = new_wheel(0, 0);
    add(wheel, 'D', (tw_timer_spec){.first = 5, .period = 5});
    tw_id resumed = at(wheel, 'C', 10), reset = at(wheel, 'B', 10);
    at(wheel, 'A', 10);
    OK(tw_wheel_reset(wheel, reset, 10));
    OK(tw_wheel_pause(wheel, resumed));
    OK(tw_wheel_resume(wheel, resumed));
    advance(wheel, 5);
    at(wheel, 'E', 10);
    advance(wheel, 10);
    CHECK_RUNS("DABCDE");
    tw_wheel_free(wheel);
}

static void overdue_timers_sort_at_the_time_they_were_set(void) {
    tw_wheel *wheel = new_wheel(100, 0);
    at(wheel, 'A', 90);
    at(wheel, 'B', 10);
    advance(wheel, 100);
    CHECK_RUNS("AB");
    tw_wheel_free(wheel);
}

static void catch_up_runs_sort_by_their_own_deadlines(void) {
    tw_wheel *wheel = new_wheel(0, 0);
    add(wheel, 'R', (tw_timer_spec){.first = 100, .period = 100, .cadence = TW_CADENCE_CATCH_UP});
    at(wheel, 'A', 150);
    at(wheel, 'B', 300);
    advance(wheel, 350);
    CHECK_RUNS("RARBR");
    tw_wheel_free(wheel);
}

static void a_timer_added_between_the_parts_of_a_pass_waits(void) {
    tw_wheel *wheel = new_wheel(0, 0);
    at(wheel, 'A', 1);
    at(wheel, 'B', 2);
    CHECK_EQ(tw_wheel_advance(wheel, 10, 1, NULL), TW_MORE);
    after(wheel, 'C', 0);
    advance(wheel, 10);
    CHECK_RUNS("AB");
    advance(wheel, 10);
    CHECK_RUNS("C");
    tw_wheel_free(wheel);
}

static void a_later_time_starts_a_new_pass(void) {
    tw_wheel *wheel = new_wheel(0, 0);
    at(wheel, 'A', 1);
    at(wheel, 'B', 2);
    at(wheel, 'D', 11);
    CHECK_EQ(tw_wheel_advance(wheel, 10, 1, NULL), TW_MORE);
    after(wheel, 'C', 0);
    advance(wheel, 11);
    CHECK_RUNS("ABCD");
    tw_wheel_free(wheel);
}

static void next_hands_out_runs_without_calling_back(void) {
    tw_wheel *wheel = new_wheel(0, 0);
    tw_event event = {0};
    tw_id a = at(wheel, 'A', 1), b = at(wheel, 'B', 2);
    OK(tw_wheel_next(wheel, 5, &event));
    CHECK(event.id == a && event.callback == record_run);
    CHECK_EQ(tw_wheel_finish(wheel, b), TW_NOT_FOUND);
    CHECK_ENDS("");
    after(wheel, 'C', 0);
    OK(tw_wheel_next(wheel, 5, &event));
    CHECK_EQ(event.id, b);
    CHECK_ENDS("Af");
    CHECK_EQ(tw_wheel_next(wheel, 5, &event), TW_NOT_FOUND);
    CHECK_EQ(event.id, 0);
    CHECK_RUNS("");
    tw_wheel_free(wheel);
    CHECK_ENDS("BfCs");
}

/* Period 100, first due at 100, and nothing run until 350. */
static void after_a_stall(uint64_t cadence, size_t runs, uint64_t missed, tw_time next_due) {
    tw_wheel *wheel = new_wheel(0, 0);
    tw_id id = add(wheel, 'R', (tw_timer_spec){.first = 100, .period = 100, .cadence = cadence});
    CHECK_EQ(advance(wheel, 350), runs);
    for (size_t i = 0; i < runs; i++) {
        CHECK_EQ(seen.events[i].due, 100 * (i + 1));
        CHECK_EQ(seen.events[i].run, i + 1);
        CHECK_EQ(seen.events[i].missed, missed);
        CHECK_EQ(seen.events[i].flags, 0);
    }
    CHECK_EQ(remaining(wheel, id), next_due - 350);
    CHECK_EQ(advance(wheel, next_due - 1), 0);
    CHECK_EQ(advance(wheel, next_due), 1);
    tw_wheel_free(wheel);
}

static void missed_periods_do_not_count_as_runs(void) {
    tw_wheel *wheel = new_wheel(0, 0);
    add(wheel, 'R', (tw_timer_spec){.first = 10, .period = 10, .max_runs = 2});
    advance(wheel, 1000);
    CHECK_ENDS("");
    advance(wheel, 2000);
    CHECK(seen.events[1].due == 1010 && seen.events[1].run == 2 && seen.events[1].flags == TW_EVENT_LAST);
    CHECK_ENDS("Rf");
    tw_wheel_free(wheel);
}

static void runs_of_one_timer_never_overlap(void) {
    tw_wheel *wheel = new_wheel(0, 0);
    tw_event first = {0}, second = {0};
    tw_id id = add(wheel, 'R', (tw_timer_spec){.first = 1, .period = 1, .cadence = TW_CADENCE_CATCH_UP});
    OK(tw_wheel_next(wheel, 10, &first));
    CHECK_EQ(tw_wheel_next(wheel, 20, &second), TW_NOT_FOUND);
    OK(tw_wheel_finish(wheel, id));
    CHECK_EQ(advance(wheel, 20), 19);
    tw_wheel_free(wheel);
}

int main(void) {
    a_timer_runs_once_on_time_and_is_then_released();
    a_timer_needs_no_callback();
    any_time_is_valid();
    ties_run_in_the_order_their_deadlines_were_set();
    overdue_timers_sort_at_the_time_they_were_set();
    catch_up_runs_sort_by_their_own_deadlines();
    a_timer_added_between_the_parts_of_a_pass_waits();
    a_later_time_starts_a_new_pass();
    next_hands_out_runs_without_calling_back();
    after_a_stall(TW_CADENCE_SKIP, 1, 2, 400);
    after_a_stall(TW_CADENCE_CATCH_UP, 3, 0, 400);
    after_a_stall(TW_CADENCE_FIXED_DELAY, 1, 0, 450);
    missed_periods_do_not_count_as_runs();
    runs_of_one_timer_never_overlap();
    return 0;
}
