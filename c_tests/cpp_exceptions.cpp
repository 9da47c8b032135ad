// Where the exceptions of callables go, and what a refused call throws.
#include <vector>

#include "cpp_rig.hpp"

using tw::Status;

static auto throwing(int number) {
    return [number] { throw number; };
}

// The int that `body` throws, or 0.
static int thrown_by(const std::function<void()> &body) {
    try {
        body();
    } catch (int number) {
        return number;
    }
    return 0;
}

static tw::ErrorHandler recording(std::vector<int> &handled) {
    return [&handled](std::exception_ptr error) {
        handled.push_back(thrown_by([&] { std::rethrow_exception(error); }));
    };
}

template <class Owner> void pass_ends_and_rethrows_the_first() {
    std::vector<int> handled;
    auto owner = make<Owner>(0, recording(handled));
    bool last_ran = false;
    const tw::Timer repeat = owner.every(unit, throwing(1)), second = owner.after(unit, throwing(2));
    const tw::Timer last = owner.after(unit, [&last_ran] { last_ran = true; });
    CHECK_EQ(thrown_by([&] { run_to(owner, unit); }), 1);
    CHECK(last_ran && handled == std::vector{2} && repeat.active());

    const tw::Timer lent = owner.after(0, throwing(3));
    CHECK_EQ(thrown_by([&] { (*next_due(owner))(); }), 3);
    CHECK(!lent.active());
}

template <class Owner> void visitor_ends_the_walk() {
    auto owner = make<Owner>();
    const tw::Timer first = owner.after(unit, nullptr), second = owner.after(unit, nullptr);
    int visits = 0;
    CHECK_EQ(thrown_by([&] { owner.walk([&](const tw::TimerInfo &) { throw ++visits; }); }), 1);
    CHECK(visits == 1 && owner.pending() == 2);
}

template <class Owner> void nested_owners_keep_their_own() {
    auto outer = make<Owner>();
    tw::Wheel inner;
    inner.after(0, throwing(1)).detach();
    outer.after(0, [&] { throw 10 + thrown_by([&] { inner.advance(0); }); }).detach();
    CHECK_EQ(thrown_by([&] { run_to(outer, 0); }), 11);

    outer.after(0, [&] { run_to(outer, 0); }).detach();
    CHECK(is_refused(Status::bad_state, "callback", [&] { run_to(outer, 0); }));
}

template <class Owner> void callable_throws_after_destroying_its_owner() {
    auto owner = std::make_unique<Owner>(make<Owner>());
    const tw::Timer timer = owner->after(0, [&owner] {
        owner.reset();
        throw 1;
    });
    CHECK_EQ(thrown_by([&] { run_to(*owner, 0); }), 1);
}

template <class Owner> void refused_callable_is_destroyed_once() {
    auto owner = make<Owner>(1);
    int deaths = 0;
    for (const tw_time period : {0, -1}) {
        CHECK(is_refused(Status::bad_argument, "period",
                         [&] { owner.every(period, counting_death(deaths)).detach(); }));
    }
    const tw::Timer only = owner.after(unit, nullptr);
    auto spoils_last_error = on_destruction([&deaths] { deaths += tw_wheel_cancel(nullptr, 0) < 0; });
    CHECK(is_refused(Status::full, "_add",
                     [&] { owner.after(unit, [capture = std::move(spoils_last_error)] {}).detach(); }));
    CHECK_EQ(deaths, 3);

    const Owner taker = std::move(owner);
    CHECK(is_refused(Status::bad_argument, "NULL", [&] { run_to(owner, 0); }));
}

template <class Owner> void all() {
    pass_ends_and_rethrows_the_first<Owner>();
    visitor_ends_the_walk<Owner>();
    nested_owners_keep_their_own<Owner>();
    callable_throws_after_destroying_its_owner<Owner>();
    refused_callable_is_destroyed_once<Owner>();
}

static void thread_survives(tw::ErrorHandler on_error) {
    tw::SchedulerOptions options;
    options.on_error = std::move(on_error);
    tw::Scheduler scheduler(options);
    bool next_ran = false;
    scheduler.after(0, throwing(1)).detach();
    scheduler.after(0, [&next_ran] { next_ran = true; }).detach();
    CHECK(scheduler.join() && next_ran);
}

static void stop_ends_every_timer_and_rethrows() {
    int deaths = 0;
    tw::Scheduler scheduler;
    for (int i = 0; i < 2; i++) scheduler.after(1h, counting_death(deaths)).detach();
    CHECK_EQ(thrown_by([&] { scheduler.stop(throwing(1)); }), 1);
    CHECK(is_refused(Status::stopped, "_add", [&] { scheduler.after(0, counting_death(deaths)).detach(); }));
    CHECK_EQ(deaths, 3);
}

static void runs_that_wait_count_against_max_pending() {
    auto scheduler = make<tw::Scheduler>(2);
    for (int i = 0; i < 2; i++) scheduler.after(0, nullptr).detach();
    std::vector<tw::Scheduler::Run> pool;
    while (auto run = scheduler.next()) pool.push_back(std::move(*run));
    REFUSED(full, "max_pending", scheduler.after(1h, nullptr));
    pool.front()();
    pool.pop_back();
    for (int i = 0; i < 2; i++) scheduler.after(1h, nullptr).detach();
    REFUSED(full, "max_pending", scheduler.after(1h, nullptr));
}

int main() {
    runs_that_wait_count_against_max_pending();
    all<tw::Wheel>();
    all<tw::Scheduler>();

    std::vector<int> handled;
    thread_survives(recording(handled));
    CHECK(handled == std::vector{1});
    thread_survives(nullptr);
    thread_survives([](std::exception_ptr) { throw std::runtime_error("from the handler"); });
    stop_ends_every_timer_and_rethrows();
    CHECK(is_refused(Status::bad_argument, "start", [] { tw::Wheel wheel(tw::WheelOptions{-1}); }));
}
