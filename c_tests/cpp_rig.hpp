// What the C++ tests share: either owner on a hand-driven clock, with a tick of one `unit`.
#ifndef CPP_RIG_HPP
#define CPP_RIG_HPP

#include <cstring>
#include <memory>
#include <timewheel.hpp>

#include "check.h"

using namespace std::chrono_literals;

constexpr tw_time unit = TW_MILLISECOND;

template <class Owner> Owner make(std::uint64_t max_pending = 0, tw::ErrorHandler on_error = {}) {
    if constexpr (std::is_same_v<Owner, tw::Wheel>) {
        return Owner(tw::WheelOptions{0, 0, max_pending, on_error, 1ns});
    } else {
        tw::SchedulerOptions options;
        options.manual_clock = true;
        options.max_pending = max_pending;
        options.on_error = on_error;
        return Owner(options);
    }
}

inline tw::Progress run_to(tw::Wheel &wheel, tw_time now, std::size_t budget = 0) {
    return wheel.advance(now, budget);
}

inline tw::Progress run_to(tw::Scheduler &scheduler, tw_time now, std::size_t budget = 0) {
    scheduler.set_time(now);
    return scheduler.poll(0, budget);
}

inline auto next_due(tw::Wheel &wheel) { return wheel.next(wheel.now()); }
inline auto next_due(tw::Scheduler &scheduler) { return scheduler.next(); }

#ifdef __cpp_exceptions
inline bool is_refused(tw::Status status, const char *cause, const std::function<void()> &call) {
    try {
        call();
    } catch (const tw::Error &error) {
        return error.status() == status && std::strstr(error.what(), cause);
    }
    return false;
}

// An error handler that counts, and accepts only this refusal.
inline tw::ErrorHandler counting_refusals(int &count, tw::Status status, const char *cause) {
    return [&count, status, cause](std::exception_ptr error) {
        CHECK(is_refused(status, cause, [&] { std::rethrow_exception(error); }));
        count++;
    };
}

#define REFUSED(status, cause, ...) CHECK(is_refused(tw::Status::status, cause, [&] { (void)(__VA_ARGS__); }))
#endif

// A move-only capture that calls `action` when it is destroyed.
template <class Action> auto on_destruction(Action action) {
    static char token;
    auto deleter = [action](char *) { action(); };
    return std::unique_ptr<char, decltype(deleter)>(&token, deleter);
}

// A move-only callable that counts its destruction.
template <class Count> auto counting_death(Count &deaths) {
    return [capture = on_destruction([&deaths] { deaths++; })] {};
}

#endif
