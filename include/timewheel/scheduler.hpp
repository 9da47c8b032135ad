// tw::Scheduler. The calls that it shares with tw::Wheel are in owner.hpp.
#ifndef TIMEWHEEL_SCHEDULER_HPP
#define TIMEWHEEL_SCHEDULER_HPP

#include <string>

#include "owner.hpp"

namespace tw {

// As tw_scheduler_options.
struct SchedulerOptions {
    bool host_driven = false;
    bool manual_clock = false;
    Delay tick = TW_MILLISECOND;
    std::uint64_t max_pending = 0;
    std::uint64_t threads = 1;
    std::string thread_name = "timewheel";
    // Gets the exceptions on the scheduler's threads, perhaps on several at once, and those of a poll after
    // its first; and the refusals of a Timer's calls and of touch.
    ErrorHandler on_error{};
    std::uint64_t id_space = 0;
    Delay late = 0;
    Delay slow = 0;
    LagHandler on_lag{};
};

// Timers in real time, for any thread. It can be moved. Destroying it stops it, even from a callable.
class Scheduler : public detail::Owner<detail::SchedulerApi> {
public:
    Scheduler() : Scheduler(SchedulerOptions{}) {}

    explicit Scheduler(SchedulerOptions options) : Owner(std::move(options.on_error)) {
        auto native = detail::sized<tw_scheduler_options>();
        if (options.host_driven) native.flags |= TW_HOST_DRIVEN;
        if (options.manual_clock) native.flags |= TW_MANUAL_CLOCK;
        native.tick = options.tick.count();
        native.max_pending = options.max_pending;
        native.threads = options.threads;
        native.thread_name = options.thread_name.c_str();
        native.context = shared_->sink.get();
        native.id_space = options.id_space;
        detail::watch_lag(native, *shared_->sink, options.late.count(), options.slow, std::move(options.on_lag));
        shared_->timebase = {std::chrono::nanoseconds(1), !options.manual_clock};
        shared_->sink->awaited_through = shared_;
        detail::check(tw_scheduler_new(&native, &shared_->handle));
    }

    // One that starts no thread, with the other options as they are by default.
    static Scheduler host_driven() {
        SchedulerOptions options;
        options.host_driven = true;
        return Scheduler(std::move(options));
    }

    Status cancel_wait(Id id) { return detail::check(tw_scheduler_cancel_wait(native_handle(), id)); }

    // Waits until nothing is pending or running. False if `max_wait` ran out first.
    bool join(Delay max_wait = never) {
        return detail::check(tw_scheduler_join(native_handle(), max_wait.count())) == Status::ok;
    }

    Status stop() { return detail::check(tw_scheduler_stop(native_handle(), nullptr)); }

    // Shows each pending timer to `each_unfired` as a const tw::Event &. To run one after all, call
    // event.callback(event.user_data, &event) there.
    template <class Fn> Status stop(Fn each_unfired) {
        // The C call has no argument to carry it.
        static thread_local Fn *current = nullptr;
        const detail::Scoped<Fn *> scope(current, &each_unfired);
        const tw_callback show = [](void *, const Event *event) { detail::invoke(*current, *event); };
        return rethrowing([&] { return tw_scheduler_stop(native_handle(), show); });
    }

    TimePoint now() const noexcept { return point(tw_scheduler_now(native_handle())); }
    // TimePoint::max() if there is nothing to wait for.
    TimePoint next_wakeup() const noexcept { return point(tw_scheduler_next_wakeup(native_handle())); }

    // The rest is for a host-driven scheduler.

    // Waits up to `max_wait`, then runs one pass. It rethrows as Wheel::advance does.
    Progress poll(Delay max_wait = 0, std::size_t budget = 0) {
        return run_pass([&](std::size_t *fired) {
            return tw_scheduler_poll(native_handle(), max_wait.count(), budget, fired);
        });
    }

    // Whether a timer is due within `max_wait`.
    bool wait(Delay max_wait = never) {
        return detail::check(tw_scheduler_wait(native_handle(), max_wait.count())) == Status::ok;
    }

    // Begins the next run, to be called on any thread. Empty ends the pass. Until it is called or destroyed,
    // a stop on another thread waits for it. Destroying the scheduler finishes it without the call.
    std::optional<Run> next() {
        return begin_run([&](Event *event) { return tw_scheduler_next(native_handle(), event); });
    }

    // Readable when poll has work. It is borrowed: never read or close it. -1 on an error that is not thrown.
    int fd() const {
        int fd = -1;
        return detail::check(tw_scheduler_fd(native_handle(), &fd)) == Status::ok ? fd : -1;
    }

    // The same for Windows: a HANDLE that is signalled while poll has work. Null on an error that is not thrown.
    void *wait_handle() const {
        void *handle = nullptr;
        detail::check(tw_scheduler_wait_handle(native_handle(), &handle));
        return handle;
    }

    // Moves a manual clock, and runs nothing.
    Status set_time(Deadline now) {
        return detail::check(tw_scheduler_set_time(native_handle(), now.count()));
    }

private:
    static TimePoint point(tw_time time) noexcept { return TimePoint(std::chrono::nanoseconds(time)); }
};

} // namespace tw

#endif
