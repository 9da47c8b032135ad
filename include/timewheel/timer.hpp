// One timer: how to describe it, and the object that owns it.
#ifndef TIMEWHEEL_TIMER_HPP
#define TIMEWHEEL_TIMER_HPP

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "status.hpp"
#include "time.hpp"

namespace tw {

using Id = tw_id;
using TimerInfo = tw_timer_info;
using GroupInfo = tw_group_info;
using Counters = tw_counters;
using Tally = tw_tally;

// What tells timers apart in a count.
enum class By : std::uint32_t { tag = TW_BY_TAG, callback = TW_BY_CALLBACK, both = TW_BY_TAG | TW_BY_CALLBACK };

// What a repeating timer does when it has fallen behind. See rule 11 of timewheel.h.
enum class Cadence : std::uint64_t {
    skip = TW_CADENCE_SKIP,
    catch_up = TW_CADENCE_CATCH_UP,
    fixed_delay = TW_CADENCE_FIXED_DELAY,
};

namespace detail {
template <class Api> class Owner;
}

// Describes any timer: tw::TimerSpec::after(1s).every(1s).max_runs(8).group(entity).
class [[nodiscard]] TimerSpec {
public:
    static TimerSpec after(Delay delay) noexcept { return TimerSpec(0, delay); }
    static TimerSpec at(Deadline due) noexcept { return TimerSpec(TW_ABSOLUTE, due); }

    TimerSpec every(Delay period) const noexcept {
        TimerSpec changed = with(&tw_timer_spec::period, period.count());
        changed.period_ = period;
        return changed;
    }
    TimerSpec cadence(Cadence cadence) const noexcept {
        return with(&tw_timer_spec::cadence, static_cast<std::uint64_t>(cadence));
    }
    TimerSpec max_runs(std::uint64_t runs) const noexcept { return with(&tw_timer_spec::max_runs, runs); }
    TimerSpec group(std::uint64_t group) const noexcept { return with(&tw_timer_spec::group, group); }
    // Keeps to the owner's time, whether its group is frozen or has a rate.
    TimerSpec unscaled() const noexcept { return with(&tw_timer_spec::flags, spec_.flags | TW_UNSCALED); }
    // Any number. It comes back in events and infos, and is saved.
    TimerSpec tag(std::uint64_t tag) const noexcept { return with(&tw_timer_spec::tag, tag); }

    // Its durations are in nanoseconds.
    const tw_timer_spec &native() const noexcept { return spec_; }

private:
    template <class Api> friend class detail::Owner;
    friend class Inbox;

    TimerSpec(std::uint32_t flags, detail::Time first) noexcept : first_(first) {
        spec_.flags = flags;
        spec_.first = first.count();
    }

    const char *objection(const detail::Timebase &timebase) const noexcept {
        return timebase.objection(first_, period_);
    }

    tw_timer_spec in(const detail::Timebase &timebase) const noexcept {
        tw_timer_spec converted = spec_;
        converted.first = timebase.rounded_up(first_);
        converted.period = timebase.rounded_up(period_);
        return converted;
    }

    template <class Field> TimerSpec with(Field tw_timer_spec::*field, Field value) const noexcept {
        TimerSpec changed = *this;
        changed.spec_.*field = value;
        return changed;
    }

    tw_timer_spec spec_ = detail::sized<tw_timer_spec>();
    detail::Time first_;
    Delay period_ = 0;
};

namespace detail {

// What a Timer needs of either kind of owner.
struct TimerCalls {
    virtual ~TimerCalls() = default;
    virtual tw_status cancel(Id) noexcept = 0;
    virtual tw_status cancel_wait(Id) noexcept = 0;
    virtual tw_status reset(Id, Delay) noexcept = 0;
    virtual tw_status reset_at(Id, Deadline) noexcept = 0;
    virtual tw_status retime(Id, Delay, Delay) noexcept = 0;
    virtual tw_status pause(Id) noexcept = 0;
    virtual tw_status resume(Id) noexcept = 0;
    virtual tw_status remaining(Id, tw_time *) noexcept = 0;
};

} // namespace detail

// Owns a timer. Destroying or assigning to it cancels the timer, and on a scheduler waits for a run on
// another thread, so do not hold a lock that the callable takes. That is safe from its own callable, from
// that callable's destructor, and after the owner is gone.
//
// Its calls never throw. They return false once the timer has ended, and true otherwise, even during a run.
// A time that is refused changes nothing, gives false too, and goes to the owner's on_error.
class [[nodiscard]] Timer {
public:
    Timer() noexcept = default;
    Timer(Timer &&other) noexcept : owner_(std::move(other.owner_)), id_(std::exchange(other.id_, 0)) {}

    Timer &operator=(Timer &&other) noexcept {
        // The old timer goes last, since its callable may own the object that holds this one.
        Timer old(std::move(other));
        owner_.swap(old.owner_);
        std::swap(id_, old.id_);
        // As after timer = owner.adopt(timer.id()).
        if (id_ == old.id_ && !owner_.owner_before(old.owner_) && !old.owner_.owner_before(owner_)) old.detach();
        return *this;
    }

    ~Timer() { call(&detail::TimerCalls::cancel_wait); }

    // Does not wait: a run in progress goes on.
    bool cancel() noexcept { return call(&detail::TimerCalls::cancel); }
    // Sets the next run to `delay` from now.
    bool restart(Delay delay) noexcept { return call(&detail::TimerCalls::reset, delay); }
    bool restart_at(Deadline due) noexcept { return call(&detail::TimerCalls::reset_at, due); }
    // Keeps the run count. A period of 0 stays as it is.
    bool retime(Delay remaining, Delay period = 0) noexcept {
        return call(&detail::TimerCalls::retime, remaining, period);
    }
    bool pause() noexcept { return call(&detail::TimerCalls::pause); }
    bool resume() noexcept { return call(&detail::TimerCalls::resume); }

    // Lets the timer run on with no owner but its wheel or scheduler, which knows it by the id returned.
    Id detach() noexcept {
        owner_.reset();
        return std::exchange(id_, 0);
    }

    // The time to the next run, in ticks or nanoseconds.
    std::optional<tw_time> remaining() const noexcept {
        tw_time left = 0;
        return call(&detail::TimerCalls::remaining, &left) ? std::optional(left) : std::nullopt;
    }

    bool active() const noexcept { return remaining().has_value(); }
    Id id() const noexcept { return id_; }
    // Whether it was given a timer, ended or not. With -fno-exceptions, false for one that was refused.
    explicit operator bool() const noexcept { return id_ != 0; }

private:
    template <class Api> friend class detail::Owner;

    template <class Method, class... Args> bool call(Method method, Args... args) const noexcept {
        const auto owner = id_ ? owner_.lock() : nullptr;
        const tw_status status = owner ? (*owner.*method)(id_, args...) : TW_NOT_FOUND;
        return status == TW_OK || status == TW_RUNNING;
    }

    std::weak_ptr<detail::TimerCalls> owner_;
    Id id_ = 0;
};

} // namespace tw

#endif
