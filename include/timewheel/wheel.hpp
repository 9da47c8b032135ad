// tw::Wheel. The calls that it shares with tw::Scheduler are in owner.hpp.
#ifndef TIMEWHEEL_WHEEL_HPP
#define TIMEWHEEL_WHEEL_HPP

#include <string>
#include <string_view>

#include "owner.hpp"
#include "saving.hpp"

namespace tw {

// As tw_wheel_options.
struct WheelOptions {
    tw_time start = 0;
    std::uint64_t capacity = 0;
    std::uint64_t max_pending = 0;
    // Gets the exceptions of a pass after its first, the refusals of a Timer's calls and of touch, and a tw::Error
    // for each post that the wheel has no room for.
    ErrorHandler on_error{};
    // Without it, the wheel, its timers and its inboxes refuse std::chrono times. It is not saved.
    Tick tick{};
    std::uint64_t id_space = 0;
    // In ticks.
    tw_time late = 0;
    // In real time.
    Delay slow = 0;
    LagHandler on_lag{};
};

// Timers for one thread at a time, on the caller's ticks. It can be moved, and destroyed from a callable.
class Wheel : public detail::Owner<detail::WheelApi> {
public:
    Wheel() : Wheel(WheelOptions{}) {}

    explicit Wheel(WheelOptions options) : Owner(std::move(options.on_error)) {
        shared_->timebase = {options.tick, false};
        const tw_wheel_options native = translate(options);
        detail::check(tw_wheel_new(&native, &shared_->handle));
    }

    // Loads what `save` returned, as tw_wheel_load does. `decode` turns each timer's number, and its tag if it
    // takes a second argument, into its callable. The timers keep their ids, and are detached until you adopt them.
    template <class Decode>
    Wheel(std::string_view saved, Decode decode, WheelOptions options = {})
        : Owner(std::move(options.on_error)) {
        detail::Loading<Decode> loading{{}, shared_->sink.get(), decode, false};
        shared_->timebase = {options.tick, false};
        const tw_wheel_options native = translate(options);
        rethrowing([&] {
            return tw_wheel_load(saved.data(), saved.size(), &native, loading.decode, loading.arg(),
                                 &shared_->handle);
        });
    }

    // As tw_wheel_save. `encode` turns each timer's tw::Id, and its tag if it takes a second argument, into a
    // std::uint64_t that says what the timer does. With -fno-exceptions, empty if it failed.
    template <class Encode> std::string save(Encode encode) { return saving(encode, tw_wheel_save); }

    // The same for one group, as tw_wheel_save_group.
    template <class Encode> std::string save_group(std::uint64_t group, Encode encode) {
        return saving(encode, tw_wheel_save_group, group);
    }

    // Adds what save_group returned, as `group`. `decode` is as for a whole wheel. The timers are detached.
    template <class Decode> std::vector<Moved> load_group(std::uint64_t group, std::string_view saved, Decode decode) {
        detail::Loading<Decode> loading{{}, detail::Access::sink(*this).get(), decode, true};
        rethrowing([&] {
            return tw_wheel_load_group(native_handle(), group, saved.data(), saved.size(), loading.decode, loading.note,
                                       loading.arg());
        });
        return std::move(loading.moved);
    }

    // Moves a group to another wheel with its callables, as tw_wheel_move_group does. Each of the `followers` whose
    // timer moves goes on owning it, and the other timers are detached there. A `new_group` of 0 keeps the number.
    std::vector<Moved> move_group(std::uint64_t group, Wheel &to, const std::vector<Timer *> &followers = {},
                                  std::uint64_t new_group = 0) {
        if (const char *const cause = *this && to ? objection_to_move(group, to) : nullptr) {
            return detail::refuse(cause), std::vector<Moved>();
        }
        detail::Arriving arriving;
        arriving.moved.reserve(group_info(group).members);
        detail::check(tw_wheel_move_group(native_handle(), group, to.native_handle(), new_group ? new_group : group,
                                          arriving.note, &arriving));
        for (const Moved &moved : arriving.moved) {
            detail::Access::sink(to)->changed.take_over(detail::Access::sink(*this)->changed, moved.old_id, moved.id);
            for (Timer *const timer : followers) {
                if (timer->id() == moved.old_id && is_owner_of(*timer)) *timer = to.adopt(moved.id);
            }
        }
        return std::move(arriving.moved);
    }

    // Moves time to `now` and runs what is due, at most `budget` runs unless that is 0. If a callable throws,
    // the others still run, and then the first exception is rethrown.
    Progress advance(Deadline now, std::size_t budget = 0) {
        if (const char *const cause = timebase().objection(now)) return detail::refuse(cause), Progress{};
        return run_pass([&](std::size_t *fired) {
            return passing(TW_OK, tw_wheel_advance, timebase().rounded_down(now), budget, fired);
        });
    }

    // Begins the next run of the pass at `now`, and calls nothing. Empty ends the pass.
    std::optional<Run> next(Deadline now) {
        if (const char *const cause = timebase().objection(now)) return detail::refuse(cause), std::nullopt;
        return begin_run(
            [&](Event *event) { return passing(TW_NOT_FOUND, tw_wheel_next, timebase().rounded_down(now), event); });
    }

    tw_time now() const noexcept { return tw_wheel_now(native_handle()); }
    tw_time next_wakeup() const noexcept { return tw_wheel_next_wakeup(native_handle()); }

private:
    friend class Inbox;

    // Makes a call that gives `end` when it ends a pass, and then lets go of the hooks that no post can reach.
    template <class Call, class... Args> tw_status passing(tw_status end, Call call, Args... args) {
        if (!shared_ || shared_->inbox_hooks.empty()) return call(native_handle(), args...);
        // A callable may move or destroy this object.
        const std::weak_ptr watched = shared_;
        const tw_status status = call(native_handle(), args...);
        // Destroyed last, since their destructors may call the wheel.
        std::list<detail::InboxHook> spent;
        if (const auto wheel = status == end ? watched.lock() : nullptr) {
            for (auto next = wheel->inbox_hooks.begin(); next != wheel->inbox_hooks.end();) {
                const auto hook = next++;
                if (hook->is_on_last_pass) spent.splice(spent.end(), wheel->inbox_hooks, hook);
                hook->is_on_last_pass = hook->inbox.expired();
            }
        }
        return status;
    }

    const char *objection_to_move(std::uint64_t group, const Wheel &to) const {
        if (timebase().contradicts(to.timebase())) return "move_group: the wheels' ticks are not the same length";
        const auto has_no_run_waiting = [](const TimerInfo &timer) {
            const bool runs_again = timer.due != TW_NEVER || timer.remaining != 0;
            return timer.state != TW_TIMER_RUNNING || !runs_again || !timer.callback || detail::use_of(timer.user_data);
        };
        const bool would_lose_a_run = shared_ && shared_->has_lent_runs && walk_group(group, has_no_run_waiting) == Status::more;
        return would_lose_a_run ? "move_group: a member's Run has not been called; call it first" : nullptr;
    }

    template <class Encode, class Call, class... Args> std::string saving(Encode &encode, Call call, Args... args) {
        detail::Saving<Encode> hooks{detail::Access::sink(*this).get(), encode, {}};
        rethrowing([&] { return call(native_handle(), args..., hooks.encode, hooks.write, &hooks); });
        return std::move(hooks.bytes);
    }

    tw_wheel_options translate(WheelOptions &options) const {
        auto native = detail::sized<tw_wheel_options>();
        native.start = options.start;
        native.capacity = options.capacity;
        native.max_pending = options.max_pending;
        native.context = shared_->sink.get();
        native.id_space = options.id_space;
        detail::watch_lag(native, *shared_->sink, options.late, options.slow, std::move(options.on_lag));
        return native;
    }
};

} // namespace tw

#endif
