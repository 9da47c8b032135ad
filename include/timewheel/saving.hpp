// The hooks through which a tw::Wheel is saved and loaded, and told of moved timers. Each fails the call if it throws.
#ifndef TIMEWHEEL_SAVING_HPP
#define TIMEWHEEL_SAVING_HPP

#include <string>
#include <vector>

#include "callable.hpp"
#include "timer.hpp"

namespace tw {

// A timer that has come from another wheel.
struct Moved {
    Id old_id;
    Id id;
    std::uint64_t tag;
};

namespace detail {

template <class Hook> decltype(auto) with_tag_if_wanted(Hook &hook, std::uint64_t first, std::uint64_t tag) {
    if constexpr (std::is_invocable_v<Hook &, std::uint64_t &>) {
        return static_cast<void>(tag), hook(first);
    } else {
        return hook(first, tag);
    }
}

template <class Encode> struct Saving {
    static std::int32_t encode(void *arg, Id id, const tw_pointers *timer, tw_numbers *out) noexcept {
        auto &self = *static_cast<Saving *>(arg);
        return !guarded(self.sink, [&] { out->user_data = with_tag_if_wanted(self.number_of, id, timer->tag); });
    }

    static std::int32_t write(void *arg, const void *bytes, std::size_t length) noexcept {
        auto &self = *static_cast<Saving *>(arg);
        return !guarded(self.sink, [&] { self.bytes.assign(static_cast<const char *>(bytes), length); });
    }

    ErrorSink *sink;
    Encode &number_of;
    std::string bytes;
};

// `moved` has room beforehand, since the timers have arrived by then.
struct Arriving {
    static void note(void *arg, Id old_id, const TimerInfo *timer) noexcept {
        static_cast<Arriving *>(arg)->moved.push_back({old_id, timer->id, timer->tag});
    }

    std::vector<Moved> moved;
};

template <class Decode> struct Loading : Arriving {
    static std::int32_t decode(void *arg, Id, const tw_numbers *numbers, tw_pointers *out) noexcept {
        auto &self = *static_cast<Loading *>(static_cast<Arriving *>(arg));
        const auto take = [out](const tw_timer_spec &spec) {
            *out = {spec.callback, spec.release, spec.user_data, 0};
            return Status::ok;
        };
        // As for a repeating timer, since the period is not known here.
        const TimerSpec repeating = TimerSpec::after(0).every(1);
        return !guarded(self.sink, [&] {
            if (self.is_group && self.decoded++ == self.moved.capacity()) self.moved.reserve(2 * self.decoded);
            with_callable(tw_timer_spec(repeating.native()),
                          with_tag_if_wanted(self.callable_of, numbers->user_data, numbers->tag), take);
        });
    }

    Arriving *arg() noexcept { return this; }

    ErrorSink *sink;
    Decode &callable_of;
    bool is_group;
    std::size_t decoded = 0;
};

} // namespace detail
} // namespace tw

#endif
