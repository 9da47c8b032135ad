/* Inputs that have broken other timer libraries. */
#include "recorder.h"

#define POW2(n) ((tw_time)1 << (n))

static void fires_exactly_at(tw_time start, tw_time delay) {
    tw_wheel *jumping = new_wheel(start, 0), *sleeping = new_wheel(start, 0);
    after(jumping, 'A', delay);
    if (delay > 0) CHECK_EQ(advance(jumping, start + delay - 1), 0);
    CHECK_EQ(advance(jumping, start + delay), 1);

    after(sleeping, 'B', delay);
    for (int steps = 1; advance(sleeping, tw_wheel_next_wakeup(sleeping)) == 0; steps++) CHECK(steps < 64);
    CHECK_EQ(tw_wheel_now(sleeping), start + delay);
    CHECK_RUNS("AB");
    tw_wheel_free(jumping);
    tw_wheel_free(sleeping);
}

static void delays_around_every_span_fire_on_time(void) {
    for (int span = 0; span <= 62; span++) {
        for (tw_time delay = POW2(span) - 1; delay <= POW2(span) + 1; delay++) {
            fires_exactly_at(0, delay);
            fires_exactly_at(1, delay);
            for (int boundary = 8; boundary <= 56; boundary += 8) fires_exactly_at(POW2(boundary) - 1, delay);
            if (span < 62) fires_exactly_at(POW2(span) - 1, delay);
        }
    }
}

static void overdue_timers_fire_though_time_stands_still(void) {
    tw_wheel *wheel = new_wheel(0, 0);
    advance(wheel, 100);
    after(wheel, 'A', -46);
    after(wheel, 'B', 0);
    at(wheel, 'C', 99);
    advance(wheel, 100);
    CHECK_RUNS("ABC");
    tw_wheel_free(wheel);
}

static void one_advance_fires_every_level_in_order(void) {
    tw_wheel *wheel = new_wheel(0, 0);
    at(wheel, 'C', 5000);
    at(wheel, 'A', 5);
    at(wheel, 'B', 70);
    advance(wheel, 10000);
    CHECK_RUNS("ABC");
    tw_wheel_free(wheel);
}

static void deadlines_either_side_of_a_boundary_keep_their_order(void) {
    for (int bits = 6; bits <= 62; bits++) {
        tw_wheel *wheel = new_wheel(0, 0);
        at(wheel, 'B', POW2(bits) + 1);
        at(wheel, 'A', POW2(bits) - 2);
        advance(wheel, POW2(bits) + 10);
        CHECK_RUNS("AB");
        tw_wheel_free(wheel);
    }
}

static void step_to(tw_wheel *wheel, tw_time end, tw_time step) {
    while (tw_wheel_now(wheel) + step < end) advance(wheel, tw_wheel_now(wheel) + step);
    advance(wheel, end);
}

static void a_late_arrival_does_not_overtake_cascaded_timers(void) {
    const tw_time steps[] = {1, 3, 10, 64, 255, 256, 257, 4096, 65536, 100000};
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        tw_wheel *wheel = new_wheel(0, 0);
        at(wheel, 'A', 100000);
        at(wheel, 'B', 100000);
        step_to(wheel, 99990, steps[i]);
        at(wheel, 'C', 100000);
        step_to(wheel, 100000, steps[i]);
        CHECK_RUNS("ABC");
        tw_wheel_free(wheel);
    }
}

static void huge_delays_do_not_wrap(void) {
    tw_wheel *wheel = new_wheel(100, 0);
    after(wheel, 'A', INT64_MAX);
    after(wheel, 'B', POW2(32) - 11);
    after(wheel, 'C', 10);
    advance(wheel, 1000);
    CHECK_RUNS("C");
    CHECK_EQ(tw_wheel_pending(wheel), 2);
    tw_wheel_free(wheel);
}

static void a_long_idle_wheel_still_fires_on_time(void) {
    tw_wheel *wheel = new_wheel(0, 0);
    advance(wheel, POW2(36));
    after(wheel, 'A', 10000);
    CHECK_EQ(advance(wheel, POW2(36) + 9999), 0);
    CHECK_EQ(advance(wheel, POW2(36) + 10000), 1);
    tw_wheel_free(wheel);
}

static void a_stale_id_does_not_cancel_its_successor(void) {
    tw_wheel *wheel = new_wheel(0, 0);
    tw_id a = after(wheel, 'A', 1);
    advance(wheel, 1);
    after(wheel, 'B', 1);
    CHECK_EQ(tw_wheel_cancel(wheel, a), TW_NOT_FOUND);
    CHECK_EQ(tw_wheel_cancel(wheel, a), TW_NOT_FOUND);
    CHECK_EQ(tw_wheel_cancel(wheel, 0), TW_NOT_FOUND);
    advance(wheel, 2);
    CHECK_RUNS("AB");
    tw_wheel_free(wheel);
}

static tw_id to_cancel, to_move;

static void cancel_one_and_move_another(void *name, const tw_event *event) {
    record_run(name, event);
    OK(tw_wheel_cancel(event->wheel, to_cancel));
    OK(tw_wheel_reset_at(event->wheel, to_move, 100));
}

static void a_callback_can_change_timers_of_its_own_tick(void) {
    tw_wheel *wheel = new_wheel(0, 0);
    add(wheel, 'A', (tw_timer_spec){.first = 64, .callback = cancel_one_and_move_another});
    to_cancel = at(wheel, 'B', 64);
    to_move = at(wheel, 'C', 64);
    step_to(wheel, 99, 64);
    CHECK_RUNS("A");
    CHECK_EQ(advance(wheel, 100), 1);
    advance(wheel, 1000);
    CHECK_RUNS("C");
    tw_wheel_free(wheel);
}

static void schedule_again(void *name, const tw_event *event) {
    record_run(name, event);
    OK(tw_wheel_schedule(event->wheel, 0, schedule_again, name, NULL));
}

static void a_zero_delay_chain_runs_once_per_advance(void) {
    tw_wheel *wheel = new_wheel(0, 0);
    add(wheel, 'A', (tw_timer_spec){.callback = schedule_again});
    for (int i = 0; i < 20; i++) CHECK_EQ(advance(wheel, i / 4 * 1000), 1);
    tw_wheel_free(wheel);
}

static void a_budget_holds_across_ticks(void) {
    tw_wheel *wheel = new_wheel(0, 0);
    for (int i = 0; i < 10; i++) after(wheel, (char)('A' + i), i + 1);
    for (size_t call = 1; call <= 5; call++) {
        size_t fired;
        CHECK_EQ(tw_wheel_advance(wheel, 10, 2, &fired), call < 5 ? TW_MORE : TW_OK);
        CHECK_EQ(fired, 2);
        CHECK_EQ(strlen(seen.runs), 2 * call);
    }
    CHECK_RUNS("ABCDEFGHIJ");
    tw_wheel_free(wheel);
}

static uint64_t bytes_after_churn(tw_wheel *wheel, int cycles) {
    tw_counters counters = {.size = sizeof counters};
    for (int i = 0; i < cycles; i++) OK(tw_wheel_cancel(wheel, after(wheel, 'A', TW_HOUR)));
    OK(tw_wheel_counters(wheel, &counters));
    return counters.bytes;
}

static void cancelled_timers_do_not_pile_up(void) {
    tw_wheel *wheel;
    OK(tw_wheel_new(NULL, &wheel));
    uint64_t early = bytes_after_churn(wheel, 1000);
    CHECK_EQ(bytes_after_churn(wheel, 10000000), early);
    tw_wheel_free(wheel);
}

static void every_accepted_timer_is_released_once(void) {
    tw_wheel *wheel = new_wheel(0, 3);
    after(wheel, 'A', 1);
    tw_id b = after(wheel, 'B', 5);
    after(wheel, 'C', 5);
    CHECK_EQ(tw_wheel_schedule(wheel, 1, record_run, NAME('D'), NULL), TW_ERR_FULL);
    advance(wheel, 1);
    OK(tw_wheel_cancel(wheel, b));
    tw_wheel_free(wheel);
    CHECK_RUNS("A");
    CHECK_ENDS("AfBcCs");
}

int main(void) {
    delays_around_every_span_fire_on_time();
    overdue_timers_fire_though_time_stands_still();
    one_advance_fires_every_level_in_order();
    deadlines_either_side_of_a_boundary_keep_their_order();
    a_late_arrival_does_not_overtake_cascaded_timers();
    huge_delays_do_not_wrap();
    a_long_idle_wheel_still_fires_on_time();
    a_stale_id_does_not_cancel_its_successor();
    a_callback_can_change_timers_of_its_own_tick();
    a_zero_delay_chain_runs_once_per_advance();
    a_budget_holds_across_ticks();
    cancelled_timers_do_not_pile_up();
    every_accepted_timer_is_released_once();
    return 0;
}
