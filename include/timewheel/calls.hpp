// The C functions behind tw::Wheel and tw::Scheduler, under the same names.
#ifndef TIMEWHEEL_CALLS_HPP
#define TIMEWHEEL_CALLS_HPP

#include "callable.hpp"
#include "timer.hpp"

namespace tw {
namespace detail {

#define TW_DETAIL_SHARED_CALLS(prefix)                                                                         \
    using Handle = prefix;                                                                                     \
    static constexpr auto destroy = prefix##_free;                                                             \
    static constexpr auto schedule = prefix##_schedule;                                                        \
    static constexpr auto schedule_at = prefix##_schedule_at;                                                  \
    static constexpr auto add = prefix##_add;                                                                  \
    static constexpr auto schedule_many = prefix##_schedule_many;                                              \
    static constexpr auto cancel_many = prefix##_cancel_many;                                                  \
    static constexpr auto reset_many = prefix##_reset_many;                                                    \
    static constexpr auto cancel = prefix##_cancel;                                                            \
    static constexpr auto reset = prefix##_reset;                                                              \
    static constexpr auto reset_at = prefix##_reset_at;                                                        \
    static constexpr auto retime = prefix##_retime;                                                            \
    static constexpr auto pause = prefix##_pause;                                                              \
    static constexpr auto resume = prefix##_resume;                                                            \
    static constexpr auto discard = prefix##_discard;                                                          \
    static constexpr auto remaining = prefix##_remaining;                                                      \
    static constexpr auto info = prefix##_info;                                                                \
    static constexpr auto cancel_group = prefix##_cancel_group;                                                \
    static constexpr auto pause_group = prefix##_pause_group;                                                  \
    static constexpr auto resume_group = prefix##_resume_group;                                                \
    static constexpr auto freeze_group = prefix##_freeze_group;                                                \
    static constexpr auto thaw_group = prefix##_thaw_group;                                                    \
    static constexpr auto set_group_rate = prefix##_set_group_rate;                                            \
    static constexpr auto group_info = prefix##_group_info;                                                    \
    static constexpr auto scan = prefix##_scan;                                                                \
    static constexpr auto count_by = prefix##_count_by;                                                        \
    static constexpr auto walk = prefix##_walk;                                                                \
    static constexpr auto walk_group = prefix##_walk_group;                                                    \
    static constexpr auto pending = prefix##_pending;                                                          \
    static constexpr auto shrink = prefix##_shrink;                                                            \
    static constexpr auto counters = prefix##_counters;                                                        \
    static constexpr auto finish = prefix##_finish

struct WheelApi {
    TW_DETAIL_SHARED_CALLS(tw_wheel);
    static constexpr auto cancel_wait = tw_wheel_cancel;
    static void halt(tw_wheel *, bool) noexcept {}

    static tw_status touch(tw_wheel *wheel, Id id, tw_time delay) noexcept {
        tw_wheel_touch(wheel, id, delay);
        return TW_OK;
    }

    // The wheel cannot tell a Run that is being called from one that waits, so this thread keeps a stack.
    struct Dispatch {
        tw_wheel *wheel;
        Id id;
        const Dispatch *outer;
    };
    static inline thread_local const Dispatch *innermost = nullptr;

    static tw_status dispatch(tw_wheel *wheel, const Event *event) noexcept {
        if (event->callback && tw_wheel_remaining(wheel, event->id, nullptr) == TW_RUNNING) {
            const Dispatch current{wheel, event->id, innermost};
            const Scoped<const Dispatch *> scope(innermost, &current);
            event->callback(event->user_data, event);
        }
        return tw_wheel_finish(wheel, event->id);
    }

    static void take_back(tw_wheel *wheel, Id id) noexcept {
        for (const Dispatch *call = innermost; call; call = call->outer) {
            if (call->wheel == wheel && call->id == id) return;
        }
        tw_wheel_finish(wheel, id);
    }
};

struct SchedulerApi {
    TW_DETAIL_SHARED_CALLS(tw_scheduler);
    static constexpr auto cancel_wait = tw_scheduler_cancel_wait;
    static constexpr auto dispatch = tw_scheduler_dispatch;
    static constexpr auto take_back = tw_scheduler_finish;
    // tw_scheduler_touch would hide a refusal.
    static constexpr auto touch = tw_scheduler_reset;

    static void halt(tw_scheduler *scheduler, bool has_lent_runs) noexcept {
        // As free does. Otherwise a Run still in a queue would block the stop, or start after it.
        const tw_visitor take_each_back = [](void *owner, const TimerInfo *timer) -> std::int32_t {
            if (timer->state != TW_TIMER_RUNNING) return 1;
            take_back(static_cast<tw_scheduler *>(owner), timer->id);
            return 0;
        };
        if (has_lent_runs) tw_scheduler_walk(scheduler, take_each_back, scheduler);
        tw_scheduler_stop(scheduler, nullptr);
    }
};

#undef TW_DETAIL_SHARED_CALLS

} // namespace detail
} // namespace tw

#endif
