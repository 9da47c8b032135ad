/* libtimewheel through the calls that answer: cancel and reset. */
#include "timewheel_singly.h"

static inline void timer_cancel(uint32_t timer) { require_ok(tw_wheel_cancel(wheel, ids[timer])); }

static inline void timer_push_back(uint32_t timer) {
    require_ok(tw_wheel_reset(wheel, ids[timer], timeout));
}

#include "main.h"
