/* libev: a 4-ary heap of the caller's ev_timer structs. */
#include <ev.h>

#include "virtual_time.h"

static struct ev_loop *loop;
static ev_timer *timers;
static uint32_t timer_count;
static ev_tstamp timeout;

/* libev keeps seconds in a double and fires strictly after the deadline. Half a tick less makes
 * it fire on the same tick as the others, however the sums round. */
static inline ev_tstamp seconds(int64_t ticks) { return ((double)ticks - 0.5) * 1e-3; }

static void fire(struct ev_loop *owner, ev_timer *timer, int events) {
    (void)owner, (void)events;
    on_fire((uint32_t)(timer - timers));
}

static void timers_open(uint32_t count) {
    loop = ev_loop_new(EVBACKEND_EPOLL | EVFLAG_NOENV);
    require(loop != NULL, "ev_loop_new failed");
    timers = allocate_zeroed(count, sizeof *timers);
    timer_count = count;
    for (ev_timer *timer = timers; timer < timers + count; timer++)
        ev_init(timer, fire);
}

static size_t timers_pending(void) {
    size_t pending = 0;
    for (uint32_t timer = 0; timer < timer_count; timer++)
        pending += ev_is_active(&timers[timer]) != 0;
    return pending;
}

static size_t timers_id_bytes(void) { return 0; }

static inline void timers_advance(void) { ev_run(loop, EVRUN_NOWAIT); }

static inline void timers_flush(void) {}

static inline void timer_start(uint32_t timer, int64_t delay) {
    ev_timer_set(&timers[timer], seconds(delay), 0.);
    ev_timer_start(loop, &timers[timer]);
}

static inline void timer_cancel(uint32_t timer) { ev_timer_stop(loop, &timers[timer]); }

static void timers_set_timeout(int64_t delay) { timeout = seconds(delay); }

static inline void timer_start_timeout(uint32_t timer) {
    timers[timer].repeat = timeout;
    ev_timer_again(loop, &timers[timer]);
}

/* Moves the timer within the heap, which is cheaper than a stop and a start. */
static inline void timer_push_back(uint32_t timer) { ev_timer_again(loop, &timers[timer]); }

#include "main.h"
