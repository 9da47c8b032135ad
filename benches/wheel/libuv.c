/* libuv: a binary heap linked through the caller's uv_timer_t structs. */
#include <uv.h>

#include "virtual_time.h"

static uv_loop_t *loop;
static uv_timer_t *timers;
static int64_t timeout;

static void fire(uv_timer_t *timer) { on_fire((uint32_t)(timer - timers)); }

static void timers_open(uint32_t count) {
    loop = allocate_zeroed(1, sizeof *loop);
    require(uv_loop_init(loop) == 0, "uv_loop_init failed");
    timers = allocate_zeroed(count, sizeof *timers);
    for (uint32_t timer = 0; timer < count; timer++)
        require(uv_timer_init(loop, &timers[timer]) == 0, "uv_timer_init failed");
}

static size_t timers_pending(void) { return loop->active_handles; }

static size_t timers_id_bytes(void) { return 0; }

static inline void timers_advance(void) { uv_run(loop, UV_RUN_NOWAIT); }

static inline void timers_flush(void) {}

static inline void timer_start(uint32_t timer, int64_t delay) {
    uv_timer_start(&timers[timer], fire, (uint64_t)delay, 0);
}

static inline void timer_cancel(uint32_t timer) { uv_timer_stop(&timers[timer]); }

static void timers_set_timeout(int64_t delay) { timeout = delay; }

static inline void timer_start_timeout(uint32_t timer) { timer_start(timer, timeout); }

/* Starting an active timer moves it. uv_timer_again is the same stop and start. */
static inline void timer_push_back(uint32_t timer) { timer_start(timer, timeout); }

#include "main.h"
