/* The wall clock has no effect. This program replaces libc's clock functions, and so steps only its own. */
#include "scheduler_tally.h"

#include <sys/syscall.h>
#include <sys/time.h>

#define DELAY (20 * TW_MILLISECOND)

static atomic_long step_seconds;
static _Thread_local int clock_reads;

int clock_gettime(clockid_t clock, struct timespec *now) {
    int result = (int)syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE) now->tv_sec += step_seconds;
    clock_reads++;
    return result;
}

int gettimeofday(struct timeval *restrict now, void *restrict zone) {
    int result = (int)syscall(SYS_gettimeofday, now, zone);
    now->tv_sec += step_seconds;
    return result;
}

/* Also shows that the library's reads come here, without which this program would prove nothing. */
static void check_time_is_monotonic(tw_scheduler *scheduler) {
    tw_time before = monotonic_now();
    clock_reads = 0;
    tw_time now = tw_scheduler_now(scheduler);
    CHECK(clock_reads > 0 && before <= now && now <= monotonic_now());
}

static void check_not_early(void *counts, const tw_event *event) {
    CHECK(monotonic_now() >= event->due);
    count_run(counts, event);
}

static void step_while_timers_wait(uint32_t flags, long seconds) {
    tw_scheduler *scheduler = new_scheduler(flags, flags ? 0 : 2);
    tally soon = {0}, later = {0};
    tw_time start = monotonic_now(), remaining;
    tw_id later_id = after(scheduler, &later, 30 * TW_MINUTE);
    add(scheduler, &soon, (tw_timer_spec){.first = DELAY, .callback = check_not_early});

    step_seconds = seconds;
    check_time_is_monotonic(scheduler);
    if (flags) OK(tw_scheduler_poll(scheduler, PATIENCE, 0, NULL));
    AWAIT(soon.fired == 1);
    CHECK_EQ(tw_scheduler_join(scheduler, DELAY), TW_MORE);
    OK(tw_scheduler_remaining(scheduler, later_id, &remaining));

    tw_time elapsed = monotonic_now() - start;
    CHECK(elapsed >= 2 * DELAY && later.runs == 0);
    CHECK(remaining >= 30 * TW_MINUTE - elapsed && remaining <= 30 * TW_MINUTE - 2 * DELAY);
    tw_scheduler_free(scheduler);
    step_seconds = 0;
}

int main(void) {
    const long steps[] = {-3600, 3600};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        step_while_timers_wait(0, steps[i]);
        step_while_timers_wait(TW_HOST_DRIVEN, steps[i]);
    }
    return 0;
}
