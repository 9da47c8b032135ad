/* The textbook intrusive wheel, inlined into the workloads. */
#include "contender.h"
#include "intrusive_wheel.h"

static intrusive_wheel *wheel;
static intrusive_timer *timers;
static uint32_t timer_count;
static int64_t timeout;

static void fire(void *timer) { on_fire((uint32_t)(uintptr_t)timer); }

static void timers_open(uint32_t count) {
    wheel = allocate_zeroed(1, sizeof *wheel);
    intrusive_init(wheel);
    timers = allocate_zeroed(count, sizeof *timers);
    timer_count = count;
    for (uint32_t timer = 0; timer < count; timer++)
        timers[timer] = (intrusive_timer){.callback = fire, .user_data = (void *)(uintptr_t)timer};
}

static size_t timers_pending(void) {
    size_t pending = 0;
    for (uint32_t timer = 0; timer < timer_count; timer++)
        pending += timers[timer].link.next != NULL;
    return pending;
}

static size_t timers_id_bytes(void) { return 0; }

static inline void timers_advance(void) { intrusive_advance(wheel, (uint64_t)now_tick); }

static inline void timers_flush(void) {}

static inline void timer_start(uint32_t timer, int64_t delay) {
    intrusive_insert(wheel, &timers[timer], (uint64_t)(now_tick + delay));
}

static inline void timer_cancel(uint32_t timer) { intrusive_remove(&timers[timer]); }

static void timers_set_timeout(int64_t delay) { timeout = delay; }

static inline void timer_start_timeout(uint32_t timer) { timer_start(timer, timeout); }

static inline void timer_push_back(uint32_t timer) {
    timer_cancel(timer);
    timer_start_timeout(timer);
}

#include "main.h"
