/* libtimewheel through the calls that give no answer: discard and touch. */
#include "timewheel_singly.h"

static inline void timer_cancel(uint32_t timer) { tw_wheel_discard(wheel, ids[timer]); }

static inline void timer_push_back(uint32_t timer) { tw_wheel_touch(wheel, ids[timer], timeout); }

#include "main.h"
