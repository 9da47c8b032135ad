/* What callbacks, release functions and visitors may do to their own wheel, including free it. */
#include "recorder.h"

static tw_wheel *wheel;

/* What the three kinds of callback below do. */
static void (*action)(void);

static void act_in_run(void *name, const tw_event *event) {
    record_run(name, event);
    action();
}

static void act_in_release(void *name, void *context, tw_id id, int32_t why) {
    record_end(name, context, id, why);
    action();
}

static int act_in_visit(void *visits, const tw_timer_info *timer) {
    (void)timer;
    ++*(int *)visits;
    action();
    return 0;
}

static void try_to_drive_then_schedule(void) {
    tw_event event = {0};
    CHECK_EQ(tw_wheel_advance(wheel, 1000, 0, NULL), TW_ERR_STATE);
    CHECK(strstr(tw_last_error(), "callback"));
    CHECK_EQ(tw_wheel_next(wheel, 1000, &event), TW_ERR_STATE);
    CHECK_EQ(tw_wheel_now(wheel), 5);
    OK(tw_wheel_shrink(wheel));
    after(wheel, 'N', 1);
}

static void callbacks_may_call_anything_but_advance_and_next(void) {
    int visits = 0;
    wheel = new_wheel(0, 0);
    action = try_to_drive_then_schedule;
    add(wheel, 'A', (tw_timer_spec){.first = 1, .callback = act_in_run, .release = act_in_release});
    advance(wheel, 5);
    CHECK_RUNS("A");
    OK(tw_wheel_walk(wheel, act_in_visit, &visits));
    CHECK_EQ(visits, 2);
    advance(wheel, 6);
    CHECK_RUNS("NNNN");
    tw_wheel_free(wheel);
}

static tw_id survivor;

static void check_stopped(void) {
    tw_id id = 1;
    CHECK_EQ(tw_wheel_schedule(wheel, 1, record_run, NAME('N'), &id), TW_ERR_STOPPED);
    CHECK_EQ(id, 0);
    CHECK_EQ(tw_wheel_reset(wheel, survivor, 1), TW_ERR_STOPPED);
    CHECK_EQ(tw_wheel_resume(wheel, survivor), TW_ERR_STOPPED);
}

static void free_the_wheel(void) {
    tw_wheel_free(wheel);
    check_stopped();
}

static void releases_run_by_free_cannot_add_timers(void) {
    wheel = new_wheel(0, 0);
    action = check_stopped;
    survivor = add(wheel, 'A', (tw_timer_spec){.first = 1, .release = act_in_release});
    tw_wheel_free(wheel);
    CHECK_ENDS("As");
}

static void free_from_a_run_stops_the_pass(tw_time period, const char *ends) {
    wheel = new_wheel(0, 0);
    action = free_the_wheel;
    survivor = add(wheel, 'A', (tw_timer_spec){.first = 1, .period = period, .callback = act_in_run});
    after(wheel, 'B', 1);
    CHECK_EQ(advance(wheel, 1), 1);
    CHECK_RUNS("A");
    CHECK_ENDS(ends);
}

static void two_timers_of_which_the_first_frees_on_release(void) {
    wheel = new_wheel(0, 0);
    action = free_the_wheel;
    survivor = add(wheel, 'A', (tw_timer_spec){.first = 1, .group = 1, .release = act_in_release});
    add(wheel, 'B', (tw_timer_spec){.first = 1, .group = 1});
}

static void free_from_a_release_waits_for_the_call_around_it(void) {
    tw_event event = {0};
    size_t count;

    two_timers_of_which_the_first_frees_on_release();
    OK(tw_wheel_cancel(wheel, survivor));
    CHECK_ENDS("AcBs");

    two_timers_of_which_the_first_frees_on_release();
    OK(tw_wheel_cancel_group(wheel, 1, &count));
    CHECK_EQ(count, 2);
    CHECK_ENDS("AcBc");

    two_timers_of_which_the_first_frees_on_release();
    OK(tw_wheel_next(wheel, 1, &event));
    CHECK_EQ(tw_wheel_next(wheel, 1, &event), TW_NOT_FOUND);
    CHECK_EQ(event.id, 0);
    CHECK_ENDS("AfBs");

    two_timers_of_which_the_first_frees_on_release();
    tw_wheel_free(wheel);
    CHECK(strcmp(seen.ends, "AsBs") == 0 || strcmp(seen.ends, "BsAs") == 0);
}

static void free_from_a_visitor_ends_the_walk(void) {
    int visits = 0;
    wheel = new_wheel(0, 0);
    action = free_the_wheel;
    survivor = after(wheel, 'A', 1);
    after(wheel, 'A', 2);
    OK(tw_wheel_walk(wheel, act_in_visit, &visits));
    CHECK_EQ(visits, 1);
    CHECK_ENDS("AsAs");
}

static void free_ends_open_runs(void) {
    wheel = new_wheel(0, 0);
    after(wheel, 'A', 1);
    tw_id cancelled = add(wheel, 'B', (tw_timer_spec){.first = 1, .period = 1});
    add(wheel, 'C', (tw_timer_spec){.first = 1, .period = 1});
    for (int i = 0; i < 3; i++) OK(tw_wheel_next(wheel, 1, &(tw_event){0}));
    CHECK_EQ(tw_wheel_cancel(wheel, cancelled), TW_RUNNING);
    tw_wheel_free(wheel);
    CHECK(strlen(seen.ends) == 6 && strstr(seen.ends, "Af") && strstr(seen.ends, "Bc") && strstr(seen.ends, "Cs"));
}

int main(void) {
    callbacks_may_call_anything_but_advance_and_next();
    releases_run_by_free_cannot_add_timers();
    free_from_a_run_stops_the_pass(0, "BsAf");
    free_from_a_run_stops_the_pass(10, "BsAs");
    free_from_a_release_waits_for_the_call_around_it();
    free_from_a_visitor_ends_the_walk();
    free_ends_open_runs();
    return 0;
}
