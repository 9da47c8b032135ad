/* What the two libtimewheel contenders share: everything but cancelling and pushing back. */
#ifndef BENCH_TIMEWHEEL_CALLS_H
#define BENCH_TIMEWHEEL_CALLS_H

#include <timewheel.h>

#include "contender.h"

static tw_wheel *wheel;
static tw_id *ids;
static tw_time timeout;

static inline void require_ok(tw_status status) {
    if (__builtin_expect(status != TW_OK, 0)) {
        fprintf(stderr, "%s: %s\n", tw_status_name(status), tw_last_error());
        require(false, "libtimewheel refused a call");
    }
}

static void fire(void *user_data, const tw_event *event) {
    (void)event;
    on_fire((uint32_t)((tw_id *)user_data - ids));
}

static void timers_open(uint32_t count) {
    ids = allocate_zeroed(count, sizeof *ids);
    require_ok(tw_wheel_new(NULL, &wheel));
}

static size_t timers_pending(void) { return tw_wheel_pending(wheel); }

static size_t timers_id_bytes(void) { return sizeof *ids; }

static inline void timers_advance(void) { require_ok(tw_wheel_advance(wheel, now_tick, 0, NULL)); }

/* Before it runs anything, an advance must apply every batched discard and touch. */
static inline void timers_flush(void) { timers_advance(); }

/* The user data is the caller's own entry for the timer, as the peers' callbacks get theirs. */
static inline void timer_start(uint32_t timer, int64_t delay) {
    require_ok(tw_wheel_schedule(wheel, delay, fire, &ids[timer], &ids[timer]));
}

static void timers_set_timeout(int64_t delay) { timeout = delay; }

static inline void timer_start_timeout(uint32_t timer) { timer_start(timer, timeout); }

#endif
