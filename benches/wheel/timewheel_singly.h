/* What the libtimewheel contenders that make single calls share. */
#ifndef BENCH_TIMEWHEEL_SINGLY_H
#define BENCH_TIMEWHEEL_SINGLY_H

#include "timewheel_wheel.h"

static inline void timers_advance(void) { require_ok(tw_wheel_advance(wheel, now_tick, 0, NULL)); }

/* The last release puts off discards and touches until the next advance. */
static inline void timers_flush(void) { timers_advance(); }

static inline void timer_start(uint32_t timer, int64_t delay) {
    require_ok(tw_wheel_schedule(wheel, delay, fire, &ids[timer], &ids[timer]));
}

#endif
