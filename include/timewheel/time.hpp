// Times and delays, from integers and from std::chrono.
#ifndef TIMEWHEEL_TIME_HPP
#define TIMEWHEEL_TIME_HPP

#include <chrono>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "../timewheel.h"

namespace tw {

// The deadline that never comes.
enum Never : tw_time { never = TW_NEVER };

// A delay: an integer in the owner's unit, or a std::chrono duration as nanoseconds, rounded up.
// One too large saturates at tw::never, as NaN does.
class Delay {
public:
    template <class Integer, std::enable_if_t<std::is_integral_v<Integer>, int> = 0>
    constexpr Delay(Integer count) noexcept
        : count_(count > 0 && static_cast<std::uint64_t>(count) > TW_NEVER ? TW_NEVER : tw_time(count)) {}

    constexpr Delay(Never) noexcept : count_(never) {}

    template <class Rep, class Period>
    constexpr Delay(std::chrono::duration<Rep, Period> delay) noexcept : count_(saturated(delay)) {}

    constexpr tw_time count() const noexcept { return count_; }

private:
    template <class Rep, class Period>
    static constexpr tw_time saturated(std::chrono::duration<Rep, Period> delay) noexcept {
        // In floating point, because std::chrono's integer conversions overflow silently.
        const long double exact = std::chrono::duration<long double, std::nano>(delay).count();
        if (!(exact < static_cast<long double>(never))) return never;
        if (exact <= -static_cast<long double>(never)) return -never;
        const auto whole = static_cast<tw_time>(exact);
        // The double nearest to 0.1 is a little above it, which must not cost a nanosecond and so a tick.
        const long double noise = (exact < 0 ? -exact : exact) * std::numeric_limits<Rep>::epsilon();
        return whole + (exact - static_cast<long double>(whole) > noise);
    }

    tw_time count_;
};

// A scheduler's time. On Linux std::chrono::steady_clock is the scheduler's clock; a manual one starts at
// the epoch.
using TimePoint = std::chrono::time_point<std::chrono::steady_clock, std::chrono::nanoseconds>;

// A point in time: one of std::chrono::steady_clock, or anything that makes a Delay, counted from 0.
class Deadline {
public:
    template <class Since, std::enable_if_t<std::is_convertible_v<Since, Delay>, int> = 0>
    constexpr Deadline(Since since_zero) noexcept : count_(Delay(since_zero).count()) {}

    template <class Duration>
    constexpr Deadline(std::chrono::time_point<std::chrono::steady_clock, Duration> time) noexcept
        : Deadline(time.time_since_epoch()) {}

    constexpr tw_time count() const noexcept { return count_; }

private:
    tw_time count_;
};

} // namespace tw

#endif
