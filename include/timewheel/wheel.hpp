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
    // Gets the exceptions of a pass after its first.
    ErrorHandler on_error{};
};

// Timers for one thread at a time, on the caller's ticks. It can be moved, and destroyed from a callable.
class Wheel : public detail::Owner<detail::WheelApi> {
public:
    Wheel() : Wheel(WheelOptions{}) {}

    explicit Wheel(WheelOptions options) : Owner(std::move(options.on_error)) {
        const tw_wheel_options native = translate(options);
        detail::check(tw_wheel_new(&native, &shared_->handle));
    }

    // Loads what `save` returned, as tw_wheel_load does. `decode` turns each timer's number into its callable.
    // The timers keep their ids, and are detached.
    template <class Decode>
    Wheel(std::string_view saved, Decode decode, WheelOptions options = {}) : Owner(std::move(options.on_error)) {
        auto fill_in = [&](const tw_numbers &numbers, tw_pointers &out) {
            // As for a repeating timer, since the period is not known here.
            detail::with_callable(Spec::after(0).every(1).native(), decode(numbers.user_data), [&](auto &spec) {
                out = {spec.callback, spec.release, spec.user_data};
                return Status::ok;
            });
        };
        Hook<decltype(fill_in)> hook{shared_->sink.get(), fill_in};
        const tw_decoder decoder = [](void *arg, const tw_numbers *numbers, tw_pointers *out) {
            return (*static_cast<decltype(hook) *>(arg))(*numbers, *out);
        };
        const tw_wheel_options native = translate(options);
        rethrowing([&] {
            return tw_wheel_load(saved.data(), saved.size(), &native, decoder, &hook, &shared_->handle);
        });
    }

    // As tw_wheel_save. `encode` turns each timer's tw::Id into a std::uint64_t that says what it does.
    // With -fno-exceptions, empty if it failed.
    template <class Encode> std::string save(Encode encode) {
        std::string saved;
        auto step = [&](auto &&what) { what(encode, saved); };
        Hook<decltype(step)> hook{sink_of(*this).get(), step};
        const tw_encoder encoder = [](void *arg, Id id, const tw_pointers *, tw_numbers *out) {
            return (*static_cast<decltype(hook) *>(arg))([&](Encode &fn, std::string &) { out->user_data = fn(id); });
        };
        const tw_writer writer = [](void *arg, const void *bytes, std::size_t length) {
            return (*static_cast<decltype(hook) *>(arg))(
                [&](Encode &, std::string &into) { into.assign(static_cast<const char *>(bytes), length); });
        };
        rethrowing([&] { return tw_wheel_save(native_handle(), encoder, writer, &hook); });
        return saved;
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

private:
    friend class Inbox;

    // Gives C a non-zero answer if `body` throws.
    template <class Body> struct Hook {
        template <class... Args> int operator()(Args &&...args) noexcept {
            return !detail::guarded(sink, [&] { body(args...); });
        }

        detail::ErrorSink *sink;
        Body &body;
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
