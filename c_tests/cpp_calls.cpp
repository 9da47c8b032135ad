// Every public call of the C++ wrapper. It calls no C function of an owner itself, so that its imports
// show which of them the wrapper reaches.
#ifdef _WIN32
#include <windows.h>
#else
#include <poll.h>
#endif

#include <vector>

#include "cpp_rig.hpp"

using tw::Status;

static int function_calls;
static void count_call() { function_calls++; }

template <class Owner> void takes_any_callable() {
    auto owner = make<Owner>();
    int sum = function_calls = 0;
    owner.after(unit, [&sum] { sum += 1; }).detach();
    owner.at(unit, [&sum, boxed = std::make_unique<int>(10)] { return sum += *boxed; }).detach();
    owner.at(unit, [&sum](const tw::Event &event) { sum += 100 * int(event.due / unit); }).detach();
    owner.after(unit, count_call).detach();
    owner.after(unit, static_cast<void (*)()>(nullptr)).detach();
    owner.after(unit, nullptr).detach();
    CHECK_EQ(run_to(owner, unit - 1).fired, 0);
    const tw::Progress part = run_to(owner, unit, 4);
    CHECK(part.more);
    CHECK_EQ(part.fired + run_to(owner, unit).fired, 6);
    CHECK_EQ(sum, 111);
    CHECK_EQ(function_calls, 1);
}

template <class Owner, class Fn> void takes_batches(Fn fn) {
    auto owner = make<Owner>();
    function_calls = 0;
    const auto added = owner.schedule_many(std::vector<std::pair<tw::Delay, Fn>>(3, {unit, fn}));
    CHECK(added.size() == 3 && added[2].status == Status::ok && owner.pending() == 3);
    const tw::Id first = added[0].timer.id(), second = added[1].timer.id();
    CHECK(owner.cancel_many({first, first}) == (std::vector{Status::ok, Status::not_found}));
    CHECK(owner.reset_many({{first, unit}, {second, 2 * unit}}) == (std::vector{Status::not_found, Status::ok}));
    CHECK(run_to(owner, unit).fired == 1 && function_calls == 1 && added[1].timer.active());
}

static void a_batch_keeps_its_order_and_answers_for_what_is_refused() {
    tw::WheelOptions options;
    options.max_pending = 3;
    tw::Wheel wheel(options);
    const auto token = std::make_shared<int>();
    // An empty function goes in the batch, and one with state does not.
    const std::function<void()> none, holding = [token] {};
    const auto added = wheel.schedule_many<std::function<void()>>({{5, none}, {5, holding}, {5, none}, {5, holding}, {5, none}});
    CHECK(added[3].status == Status::full && added[4].status == Status::full && !added[3].timer && !added[4].timer);
    CHECK_EQ(token.use_count(), 3);
    for (int place = 0; place < 3; place++) CHECK_EQ(wheel.next(5)->event().id, added[place].timer.id());
}

// Small enough to travel in place, and nothing in its type says that a call changes it.
template <class Owner, bool throws> struct Tally {
    mutable int runs = 0;

    void operator()() const {
        function_calls = ++runs;
        if (throws) throw runs;
    }
};

template <class Owner, class Counting> void state_survives_restarts(Counting counting) {
    auto owner = make<Owner>();
    // Two from before any has run, and one from after.
    tw::Timer timers[3] = {owner.after(tw::never, counting), owner.after(tw::never, counting), {}};
    for (tw::Timer &timer : timers) {
        if (!timer) timer = owner.after(tw::never, counting);
        CHECK(timer.restart(0));
        for (int runs = 1; runs <= 3; runs++) {
            auto run = next_due(owner);
            CHECK(!next_due(owner) && (runs == 3 || timer.restart(0)));
            try {
                (*run)();
            } catch (int thrown) {
                CHECK_EQ(thrown, runs);
            }
            CHECK_EQ(function_calls, runs);
        }
    }
}

template <class Owner> void timer_controls() {
    auto owner = make<Owner>();
    tw::Timer timer = owner.every(5 * unit, nullptr);
    CHECK(timer && timer.active() && timer.remaining() == 5 * unit);
    CHECK(timer.restart(7 * unit) && timer.remaining() == 7 * unit);
    CHECK(timer.restart_at(2 * unit) && timer.pause());
    CHECK_EQ(run_to(owner, 10 * unit).fired, 0);
    CHECK(timer.resume());
    CHECK_EQ(run_to(owner, 12 * unit).fired, 1);
    CHECK(timer.remaining() == 5 * unit && timer.cancel());
    CHECK(!timer.cancel() && !timer.restart(1) && !timer.pause() && !timer.resume() && !timer.active());

    timer = owner.after(std::chrono::hours::max(), nullptr);
    CHECK(timer.remaining() == tw::never);
    timer = owner.after(-1h, nullptr);
    CHECK_EQ(owner.pending(), 1);
    CHECK_EQ(run_to(owner, 12 * unit).fired, 1);
}

template <class Owner> void calls_by_id() {
    auto owner = make<Owner>();
    tw::Timer timer = owner.after(unit, nullptr);
    const tw::Id id = timer.id();
    CHECK(timer.detach() == id && !timer);
    CHECK(owner.reset(id, 2) == Status::ok && owner.remaining(id) == 2);
    CHECK(owner.reset_at(id, 3) == Status::ok && owner.info(id)->due == 3);
    CHECK(owner.pause(id) == Status::ok && owner.info(id)->state == TW_TIMER_PAUSED);
    CHECK(owner.resume(id) == Status::ok && owner.info(id)->state == TW_TIMER_WAITING);
    owner.touch(id, 4);
    CHECK(owner.remaining(id) == 4 && owner.cancel(id) == Status::ok);
    CHECK(owner.cancel(id) == Status::not_found && !owner.remaining(id) && !owner.info(id));
    owner.discard(owner.after(unit, nullptr).detach());
    CHECK(owner.shrink() == Status::ok && owner.counters().cancelled == 2);
}

template <class Owner> void specs_groups_and_walks() {
    auto owner = make<Owner>();
    const auto thrice = tw::TimerSpec::at(unit).every(unit).cadence(tw::Cadence::catch_up).max_runs(3);
    owner.add(thrice, nullptr).detach();
    const tw::Id later = owner.add(tw::TimerSpec::after(20 * unit).group(7), nullptr).detach();
    const tw::Id sooner = owner.add(tw::TimerSpec::after(10 * unit).group(7), nullptr).detach();

    std::vector<tw::Id> seen;
    CHECK(owner.walk_group(7, [&](const tw::TimerInfo &info) { seen.push_back(info.id); }) == Status::ok);
    CHECK((seen == std::vector{sooner, later}));
    CHECK(owner.walk([](const tw::TimerInfo &info) { return info.group != 7; }) == Status::more);

    CHECK_EQ(owner.pause_group(7), 2);
    CHECK_EQ(run_to(owner, 50 * unit).fired, 3);
    CHECK_EQ(owner.resume_group(7), 2);
    CHECK_EQ(owner.cancel_group(7), 2);
    CHECK_EQ(owner.pending(), 0);
}

template <class Owner> void runs_are_called_once_or_dropped() {
    auto owner = make<Owner>();
    int calls = 0;
    const auto count = [&calls] { calls++; };
    const tw::Timer dropped = owner.after(0, count), called = owner.after(0, count);
    auto run = next_due(owner);
    CHECK(run->event().id == dropped.id() && dropped.active());
    run = next_due(owner);
    CHECK(!dropped.active() && !next_due(owner));
    (*run)();
    (*run)();
    CHECK(calls == 1 && !called.active());
}

template <class Owner> void shared_calls() {
    takes_any_callable<Owner>();
    state_survives_restarts<Owner>([runs = 0]() mutable { function_calls = ++runs; });
    state_survives_restarts<Owner>(Tally<Owner, false>{});
    state_survives_restarts<Owner>([tally = Tally<Owner, true>{}] { tally(); });
    timer_controls<Owner>();
    calls_by_id<Owner>();
    specs_groups_and_walks<Owner>();
    runs_are_called_once_or_dropped<Owner>();
}

static void wheel_calls() {
    CHECK_EQ(tw::Wheel().next_wakeup(), tw::never);
    tw::Wheel wheel(tw::WheelOptions{100, 16});
    const tw::Timer timer = wheel.after(1, nullptr);
    CHECK(wheel && wheel.now() == 100 && wheel.next_wakeup() == 101);
}

static void scheduler_calls() {
    tw::SchedulerOptions options;
    options.host_driven = true;
    tw::Scheduler scheduler(options);
    CHECK(scheduler.next_wakeup() == tw::TimePoint::max() && !scheduler.wait(0));

    const auto due = std::chrono::steady_clock::now() + 2ms;
    scheduler.at(due, nullptr).detach();
#ifdef _WIN32
    CHECK_EQ(WaitForSingleObject(scheduler.wait_handle(), INFINITE), WAIT_OBJECT_0);
    REFUSED(bad_state, "Linux", scheduler.fd());
#else
    pollfd descriptor{scheduler.fd(), POLLIN, 0};
    CHECK_EQ(poll(&descriptor, 1, -1), 1);
    REFUSED(bad_state, "Windows", scheduler.wait_handle());
#endif
    CHECK(scheduler.wait() && scheduler.now() >= due && !scheduler.join(1ms));
    CHECK(scheduler.poll(1h).fired == 1 && scheduler.join());
    CHECK(scheduler.cancel_wait(scheduler.after(1h, nullptr).detach()) == Status::ok);

    bool flushed = false;
    scheduler.after(1h, [&flushed] { flushed = true; }).detach();
    scheduler.stop([](const tw::Event &event) { event.callback(event.user_data, &event); });
    CHECK(flushed && scheduler.stop() == Status::ok);
}

int main() {
    shared_calls<tw::Wheel>();
    shared_calls<tw::Scheduler>();
    takes_batches<tw::Wheel>(&count_call);
    takes_batches<tw::Scheduler>(&count_call);
    takes_batches<tw::Scheduler>(std::function<void()>(count_call));
    a_batch_keeps_its_order_and_answers_for_what_is_refused();
    wheel_calls();
    scheduler_calls();
}
