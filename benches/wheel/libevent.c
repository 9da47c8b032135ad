/* libevent: a binary heap of the caller's event structs, and a queue for each "common timeout". */
#include <event2/event.h>
#include <event2/event_struct.h>

#include "virtual_time.h"

static struct event_base *base;
static struct event *timers;
static uint32_t timer_count;
static const struct timeval *timeout;

static inline struct timeval interval(int64_t ticks) {
    return (struct timeval){.tv_sec = ticks / 1000, .tv_usec = ticks % 1000 * 1000};
}

static void fire(evutil_socket_t descriptor, short events, void *timer) {
    (void)descriptor, (void)events;
    on_fire((uint32_t)(uintptr_t)timer);
}

static void timers_open(uint32_t count) {
    struct event_config *config = event_config_new();
    require(config != NULL, "event_config_new failed");
    event_config_set_flag(config, EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_IGNORE_ENV);
    base = event_base_new_with_config(config);
    require(base != NULL, "event_base_new_with_config failed");
    event_config_free(config);
    timers = allocate_zeroed(count, sizeof *timers);
    timer_count = count;
    for (uint32_t timer = 0; timer < count; timer++)
        evtimer_assign(&timers[timer], base, fire, (void *)(uintptr_t)timer);
}

static size_t timers_pending(void) {
    size_t pending = 0;
    for (uint32_t timer = 0; timer < timer_count; timer++)
        pending += evtimer_pending(&timers[timer], NULL) != 0;
    return pending;
}

static size_t timers_id_bytes(void) { return 0; }

static inline void timers_advance(void) { event_base_loop(base, EVLOOP_ONCE | EVLOOP_NONBLOCK); }

static inline void timers_flush(void) {}

static inline void timer_start(uint32_t timer, int64_t delay) {
    struct timeval after = interval(delay);
    evtimer_add(&timers[timer], &after);
}

static inline void timer_cancel(uint32_t timer) { evtimer_del(&timers[timer]); }

/* Timers that share a common timeout bypass the heap: adding and removing one is O(1). */
static void timers_set_timeout(int64_t delay) {
    struct timeval after = interval(delay);
    timeout = event_base_init_common_timeout(base, &after);
    require(timeout != NULL, "event_base_init_common_timeout failed");
}

static inline void timer_start_timeout(uint32_t timer) { evtimer_add(&timers[timer], timeout); }

/* Adding a pending event moves it. */
static inline void timer_push_back(uint32_t timer) { timer_start_timeout(timer); }

#include "main.h"
