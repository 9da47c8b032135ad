/* A lease counts the time that the machine is suspended. This program replaces libc's clock function. */
#include "patterns_rig.h"

#include <sys/syscall.h>

static atomic_long suspended_seconds;

int clock_gettime(clockid_t clock, struct timespec *now) {
    int result = (int)syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_BOOTTIME) now->tv_sec += suspended_seconds;
    return result;
}

static void hold(tw_time ttl) {
    tw_lease_keeper_options options = keeper_options;
    options.ttl = ttl;
    lease = (owner){.answer = TW_OUTCOME_LATER};
    OK(tw_lease_keeper_new(scheduler, &options, &keeper));
    OK(tw_lease_keeper_hold(keeper, "a\0b", 3, &lease_id));
}

int main(void) {
    scheduler = new_scheduler(TW_HOST_DRIVEN, 0);
    hold(TW_HOUR);
    suspended_seconds += 3000;
    CHECK_EQ(tw_lease_keeper_holds(keeper, lease_id), 1);
    suspended_seconds += 600;
    CHECK_EQ(tw_lease_keeper_holds(keeper, lease_id), 0);
    CHECK_EQ(tw_lease_keeper_release(keeper, lease_id), TW_NOT_FOUND);
    TOLD_ONCE(lease, TW_END_EXPIRED);
    tw_lease_keeper_free(keeper);

    /* The two clocks are an hour apart now, and a new lease's timer must still come on time. */
    hold(30 * TW_MILLISECOND);
    while (!lease.notices) {
        size_t fired;
        OK(tw_scheduler_poll(scheduler, PATIENCE, 0, &fired));
        CHECK_EQ(fired, 1);
    }
    TOLD_ONCE(lease, TW_END_EXPIRED);
    tw_lease_keeper_free(keeper);
    tw_scheduler_free(scheduler);
    return 0;
}
