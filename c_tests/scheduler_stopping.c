/* Stop and free: from outside, and from every kind of callback. */
#include "scheduler_tally.h"

static tw_scheduler *scheduler;
#ifndef _WIN32
static uint64_t descriptors_at_start;
#endif
static atomic_int shown;

static void show_unfired(void *counts, const tw_event *event) {
    CHECK(event->scheduler == scheduler && event->user_data == counts && ends(counts) == 0);
    CHECK(event->due > event->now && event->run == (uint64_t)((tally *)counts)->runs + 1);
    CHECK_EQ(tw_scheduler_schedule(scheduler, 0, NULL, NULL, NULL), TW_ERR_STOPPED);
    shown++;
}

static void *stop_showing_unfired(void *unused) {
    OK(tw_scheduler_stop(scheduler, show_unfired));
    return unused;
}

static void stop_waits_and_hands_back_the_unfired(void) {
    tally timers[4] = {{.is_held = true}};
    scheduler = new_scheduler(0, 1);
    add(scheduler, &timers[0], (tw_timer_spec){.period = TW_HOUR, .callback = hold_run});
    after(scheduler, &timers[1], TW_HOUR);
    after(scheduler, &timers[2], TW_NEVER);
    OK(tw_scheduler_pause(scheduler, after(scheduler, &timers[3], TW_HOUR)));
    AWAIT(timers[0].runs == 1);

    pthread_t stopper = start_thread(stop_showing_unfired, NULL);
    linger();
    CHECK_EQ(shown, 0);
    timers[0].is_held = false;
    join_thread(stopper);
    stop_showing_unfired(NULL);
    tw_scheduler_free(scheduler);
    CHECK_EQ(shown, COUNT_OF(timers));
    for (size_t i = 0; i < COUNT_OF(timers); i++) CHECK(timers[i].stopped == 1 && ends(&timers[i]) == 1);
}

static void *poll_until_stopped(void *unused) {
    CHECK_EQ(tw_scheduler_poll(scheduler, TW_NEVER, 0, NULL), TW_ERR_STOPPED);
    return unused;
}

static void *wait_until_stopped(void *unused) {
    CHECK_EQ(tw_scheduler_wait(scheduler, TW_NEVER - 1), TW_ERR_STOPPED);
    return unused;
}

static void *join_until_stopped(void *counts) {
    OK(tw_scheduler_join(scheduler, TW_NEVER));
    CHECK_EQ(ends(counts), 1);
    return NULL;
}

static void stop_wakes_blocked_calls(uint32_t flags) {
    void *(*const bodies[])(void *) = {poll_until_stopped, poll_until_stopped, wait_until_stopped, join_until_stopped};
    pthread_t blocked[COUNT_OF(bodies)];
    tally counts = {0};
    scheduler = new_scheduler(flags, 0);
    after(scheduler, &counts, TW_HOUR);
    for (size_t i = 0; i < COUNT_OF(bodies); i++) blocked[i] = start_thread(bodies[i], &counts);
    linger();
    OK(tw_scheduler_stop(scheduler, NULL));
    for (size_t i = 0; i < COUNT_OF(bodies); i++) join_thread(blocked[i]);
    tw_scheduler_free(scheduler);
}

/* The handle must stay usable until the callback returns. */
static void free_from_inside(void) {
    tw_scheduler_free(scheduler);
    CHECK_EQ(tw_scheduler_schedule(scheduler, 0, NULL, NULL, NULL), TW_ERR_STOPPED);
}

static void free_from_run(void *counts, const tw_event *event) {
    free_from_inside();
    CHECK(event->user_data == counts && ends(counts) == 0);
}

static void free_from_release(void *counts, void *context, tw_id id, int32_t why) {
    free_from_inside();
    count_end(counts, context, id, why);
}

static int free_from_visitor(void *visits, const tw_timer_info *timer) {
    free_from_inside();
    ++*(int *)visits;
    return keep_walking(NULL, timer);
}

static tally bystander, culprit;

static void start_with_bystander(uint32_t flags) {
    bystander = culprit = (tally){0};
    scheduler = new_scheduler(flags, flags ? 0 : 3);
    after(scheduler, &bystander, TW_HOUR);
}

/* Its descriptors close with its memory, which shows from outside that it has gone. */
static void check_gone(int culprit_ends) {
#ifdef _WIN32
    AWAIT(ends(&bystander) == 1 && ends(&culprit) == culprit_ends);
#else
    AWAIT(count_threads() == 1 && open_descriptors() == descriptors_at_start);
#endif
    CHECK(bystander.stopped == 1 && ends(&bystander) == 1 && ends(&culprit) == culprit_ends);
}

static void free_as_a_timer_fires(uint32_t flags, tw_timer_spec spec) {
    start_with_bystander(flags);
    add(scheduler, &culprit, spec);
    if (flags) CHECK_EQ(run_due(scheduler), 1);
    check_gone(1);
    CHECK_EQ(spec.period ? culprit.stopped : culprit.fired, 1);
}

static void free_inside_other_calls(uint32_t flags) {
    tw_timer_spec distant = {.first = TW_HOUR, .group = 1, .release = free_from_release};
    int visits = 0;

    start_with_bystander(flags);
    OK(tw_scheduler_cancel(scheduler, add(scheduler, &culprit, distant)));
    check_gone(1);

    start_with_bystander(flags);
    for (int i = 0; i < 3; i++) add(scheduler, &culprit, distant);
    OK(tw_scheduler_cancel_group(scheduler, 1, NULL));
    check_gone(3);
    CHECK_EQ(culprit.cancelled, 3);

    start_with_bystander(flags);
    add(scheduler, &culprit, distant);
    tw_scheduler_free(scheduler);
    check_gone(1);

    start_with_bystander(flags);
    OK(tw_scheduler_stop(scheduler, free_from_run));
    check_gone(0);

    start_with_bystander(flags);
    OK(tw_scheduler_walk(scheduler, free_from_visitor, &visits));
    check_gone(0);
    CHECK_EQ(visits, 1);
}

static void hold_then_call(void *counts, const tw_event *event) {
    hold_run(counts, event);
    CHECK_EQ(tw_scheduler_reset(scheduler, event->id, 0), TW_ERR_STOPPED);
}

static void free_while_another_callback_runs(void) {
    tally slow = {.is_held = true};
    start_with_bystander(0);
    add(scheduler, &slow, (tw_timer_spec){.callback = hold_then_call});
    AWAIT(slow.runs == 1);
    add(scheduler, &culprit, (tw_timer_spec){.callback = free_from_run});
    AWAIT(culprit.fired == 1);
    linger();
    slow.is_held = false;
    AWAIT(slow.fired == 1);
    check_gone(1);
    CHECK_EQ(ends(&slow), 1);
}

int main(void) {
#ifndef _WIN32
    descriptors_at_start = open_descriptors();
#endif
    stop_waits_and_hands_back_the_unfired();
    stop_wakes_blocked_calls(TW_HOST_DRIVEN);
    stop_wakes_blocked_calls(TW_MANUAL_CLOCK);
    const uint32_t modes[] = {0, TW_HOST_DRIVEN};
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        free_as_a_timer_fires(modes[i], (tw_timer_spec){.callback = free_from_run});
        free_as_a_timer_fires(modes[i], (tw_timer_spec){.callback = free_from_run, .period = 1});
        free_as_a_timer_fires(modes[i], (tw_timer_spec){.release = free_from_release});
        free_inside_other_calls(modes[i]);
    }
    free_while_another_callback_runs();
    return 0;
}
