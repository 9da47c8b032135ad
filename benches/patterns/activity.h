/* The activity workload: mark a read on an idle watch, or only read the clock. */
#ifndef BENCH_ACTIVITY_H
#define BENCH_ACTIVITY_H

#include "../scheduler/scheduler.h"

static void print_cpu_per_call(int64_t cpu_before, uint32_t calls) {
    printf("{\"cpu_ns\": %.2f}\n", (double)(process_cpu_ns() - cpu_before) / calls);
}

static void refuse_to_idle(void *user_data, void *context, int32_t kind, int32_t first) {
    (void)user_data, (void)context, (void)kind, (void)first;
    require(false, "a busy watch was called idle");
}

static void run_marks(uint32_t calls) {
    tw_idle_options options = {.size = sizeof options, .read = 30 * TW_SECOND, .on_idle = refuse_to_idle};
    tw_idle *watch;
    require_ok(tw_idle_new(scheduler, &options, &watch));
    int64_t cpu_before = process_cpu_ns();
    for (uint32_t left = calls; left > 0; left--)
        tw_idle_read(watch);
    print_cpu_per_call(cpu_before, calls);
    tw_idle_free(watch);
}

static void run_clock_reads(uint32_t calls) {
    struct timespec time;
    int64_t cpu_before = process_cpu_ns();
    for (uint32_t left = calls; left > 0; left--)
        clock_gettime(CLOCK_MONOTONIC, &time);
    print_cpu_per_call(cpu_before, calls);
}

#endif
