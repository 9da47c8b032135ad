// tw::Wheel. The calls that it shares with tw::Scheduler are in owner.hpp.
#ifndef TIMEWHEEL_WHEEL_HPP
#define TIMEWHEEL_WHEEL_HPP

#include <string>
#include <string_view>

#include "owner.hpp"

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

    // Loads what `save` returned, as tw_wheel_load does. `decode` turns each timer's number into its callable.
    // The timers keep their ids, and are detached.
    template <class Decode>
    Wheel(std::string_view saved, Decode decode, WheelOptions options = {})
        : Owner(std::move(options.on_error)) {
        Loading<Decode> loading{shared_->sink.get(), decode};
        shared_->timebase = {options.tick, false};
        const tw_wheel_options native = translate(options);
        rethrowing([&] {
            return tw_wheel_load(saved.data(), saved.size(), &native, loading.decode, &loading,
                                 &shared_->handle);
        });
    }

    // As tw_wheel_save. `encode` turns each timer's tw::Id into a std::uint64_t that says what it does.
    // With -fno-exceptions, empty if it failed.
    template <class Encode> std::string save(Encode encode) {
        Saving<Encode> saving{detail::Access::sink(*this).get(), encode, {}};
        rethrowing([&] { return tw_wheel_save(native_handle(), saving.encode, saving.write, &saving); });
        return std::move(saving.bytes);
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

    // The hooks of a save and of a load. Each fails the call if it throws.

    template <class Encode> struct Saving {
        static std::int32_t encode(void *arg, Id id, const tw_pointers *, tw_numbers *out) noexcept {
            auto &self = *static_cast<Saving *>(arg);
            return !detail::guarded(self.sink, [&] { out->user_data = self.number_of(id); });
        }

        static std::int32_t write(void *arg, const void *bytes, std::size_t length) noexcept {
            auto &self = *static_cast<Saving *>(arg);
            const auto *const first = static_cast<const char *>(bytes);
            return !detail::guarded(self.sink, [&] { self.bytes.assign(first, length); });
        }

        detail::ErrorSink *sink;
        Encode &number_of;
        std::string bytes;
    };

    template <class Decode> struct Loading {
        static std::int32_t decode(void *arg, Id, const tw_numbers *numbers, tw_pointers *out) noexcept {
            auto &self = *static_cast<Loading *>(arg);
            const auto take = [out](const tw_timer_spec &spec) {
                *out = {spec.callback, spec.release, spec.user_data};
                return Status::ok;
            };
            // As for a repeating timer, since the period is not known here.
            const TimerSpec repeating = TimerSpec::after(0).every(1);
            return !detail::guarded(self.sink, [&] {
                detail::with_callable(tw_timer_spec(repeating.native()), self.callable_of(numbers->user_data), take);
            });
        }

        detail::ErrorSink *sink;
        Decode &callable_of;
    };

    tw_wheel_options translate(const WheelOptions &options) const noexcept {
        auto native = detail::sized<tw_wheel_options>();
        native.start = options.start;
        native.capacity = options.capacity;
        native.max_pending = options.max_pending;
        native.context = shared_->sink.get();
        return native;
    }
};

} // namespace tw

#endif
