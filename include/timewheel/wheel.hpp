// tw::Wheel. The calls that it shares with tw::Scheduler are in owner.hpp.
#ifndef TIMEWHEEL_WHEEL_HPP
#define TIMEWHEEL_WHEEL_HPP

#include "owner.hpp"

namespace tw {

// As tw_wheel_options.
struct WheelOptions {
    tw_time start = 0;
    std::uint64_t capacity = 0;
    std::uint64_t max_pending = 0;
    // Gets the exceptions of a pass after its first.
    ErrorHandler on_error{};
};

// Timers for one thread at a time, on the caller's ticks. It can be moved, and destroyed from a callable.
class Wheel : public detail::Owner<detail::WheelApi> {
public:
    Wheel() : Wheel(WheelOptions{}) {}

    explicit Wheel(WheelOptions options) : Owner(std::move(options.on_error)) {
        auto native = detail::sized<tw_wheel_options>();
        native.start = options.start;
        native.capacity = options.capacity;
        native.max_pending = options.max_pending;
        native.context = shared_->sink.get();
        detail::check(tw_wheel_new(&native, &shared_->handle));
    }

    // Moves time to `now` and runs what is due, at most `budget` runs unless that is 0. If a callable throws,
    // the others still run, and then the first exception is rethrown.
    Progress advance(Deadline now, std::size_t budget = 0) {
        return run_pass([&](std::size_t *fired) {
            return tw_wheel_advance(native_handle(), now.count(), budget, fired);
        });
    }

    // Begins the next run of the pass at `now`, and calls nothing. Empty ends the pass.
    std::optional<Run> next(Deadline now) {
        return begin_run([&](Event *event) { return tw_wheel_next(native_handle(), now.count(), event); });
    }

    tw_time now() const noexcept { return tw_wheel_now(native_handle()); }
    tw_time next_wakeup() const noexcept { return tw_wheel_next_wakeup(native_handle()); }
};

} // namespace tw

#endif
