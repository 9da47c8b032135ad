// Timers, callables and owners that destroy each other, on one thread.
#include "cpp_rig.hpp"

struct Connection {
    int packets = 0;
    tw::Timer idle;
};

template <class Owner> void connection_dies_in_its_callback(bool callable_owns_it) {
    auto owner = make<Owner>();
    auto connection = std::make_shared<Connection>();
    const std::weak_ptr<Connection> watched = connection;
    connection->idle = owner.every(unit, [&connection, own = callable_owns_it ? connection : nullptr] {
        connection.reset();
        if (own) CHECK(own->idle.cancel() && ++own->packets == 1);
    });
    CHECK_EQ(run_to(owner, unit).fired, 1);
    CHECK(watched.expired() && owner.pending() == 0);
}

// However the timer ends, the callable's destructor destroys the Timer.
template <class Owner, class End> void callable_owns_its_timer(End end) {
    auto owner = make<Owner>();
    auto connection = std::make_shared<Connection>();
    const std::weak_ptr<Connection> watched = connection;
    tw::Timer &timer = connection->idle;
    timer = owner.after(unit, [own = std::move(connection)] {});
    CHECK(!watched.expired());
    end(owner, timer);
    CHECK(watched.expired());
}

template <class Owner> void timer_is_assigned_in_its_callback() {
    auto owner = make<Owner>();
    int runs = 0;
    tw::Timer timer;
    timer = owner.every(unit, [&, step = std::make_unique<int>(1)] {
        timer = owner.after(unit, [&runs] { runs += 10; });
        runs += *step;
    });
    tw::Timer &same = timer;
    timer = std::move(same);
    for (tw_time now = 1; now < 4; now++) run_to(owner, now * unit);
    CHECK_EQ(runs, 11);
}

template <class Owner> void timer_and_run_outlive_their_owner() {
    int deaths = 0;
    std::optional<Owner> owner = make<Owner>();
    tw::Timer timer = owner->after(unit, counting_death(deaths));
    owner->after(0, [counted = counting_death(deaths)] { CHECK(false); }).detach();
    auto run = next_due(*owner);
    owner.reset();
    CHECK_EQ(deaths, 2);
    (*run)();
    CHECK(!timer.active() && !timer.restart(1) && !timer.cancel());
}

template <class Owner> void run_outlives_its_timer() {
    auto owner = make<Owner>();
    int deaths = 0, calls = 0;
    const auto count = [&] { return [&calls, counted = counting_death(deaths)] { calls++; }; };
    tw::Timer once = owner.after(0, count()), repeat = owner.add(tw::TimerSpec::after(0).every(unit), count());
    tw::Timer cancelled = owner.after(0, count());
    std::optional<typename Owner::Run> runs[] = {next_due(owner), next_due(owner), next_due(owner)};
    once = {};
    repeat = {};
    CHECK(deaths == 2 && cancelled.cancel());
    for (auto &run : runs) (*run)();
    CHECK(calls == 1 && deaths == 3 && owner.pending() == 0);
}

template <class Owner> void timer_dies_inside_its_run() {
    auto owner = make<Owner>();
    int deaths = 0;
    std::optional<typename Owner::Run> inner;
    tw::Timer timer = owner.after(0, [&, counted = counting_death(deaths)] {
        (*inner)();
        CHECK(!timer && deaths == 0);
    });
    owner.after(0, [&timer] { timer = {}; }).detach();
    auto outer = next_due(owner);
    inner = next_due(owner);
    (*outer)();
    CHECK_EQ(deaths, 1);
}

template <class Owner> void owner_is_moved() {
    int deaths = 0;
    auto first = make<Owner>(), last = make<Owner>();
    last.after(unit, counting_death(deaths)).detach();
    const tw::Timer mover = first.after(unit, [&] { last = Owner(std::move(first)); });
    const tw::Timer follower = first.after(unit, nullptr), later = first.after(2 * unit, nullptr);
    CHECK_EQ(run_to(first, unit).fired, 2);
    CHECK(!first && first.pending() == 0 && deaths == 1);
    Owner &same = last;
    last = std::move(same);
    CHECK(later.active() && run_to(last, 2 * unit).fired == 1);
}

template <class Owner, class Trigger> void owner_is_destroyed_by_its_callable(Trigger trigger) {
    int deaths = 0;
    auto owner = std::make_unique<Owner>(make<Owner>());
    const tw::Timer killer = owner->after(0, [&owner, counted = counting_death(deaths)] { owner.reset(); });
    const tw::Timer victim = owner->after(0, [counted = counting_death(deaths)] { CHECK(false); });
    trigger(*owner);
    CHECK(!owner && deaths == 2 && !victim.active());
}

template <class Owner> void owner_is_destroyed_by_a_cancel() {
    auto owner = std::make_unique<Owner>(make<Owner>());
    tw::Timer timer = owner->after(unit, [capture = on_destruction([&owner] { owner.reset(); })] {});
    CHECK(timer.cancel() && !owner);
}

// As an entity does that cancels its group when it dies.
template <class Owner> void callable_destructor_uses_its_dying_owner(bool is_assigned_to) {
    int farewells = 0;
    {
        auto owner = make<Owner>();
        const auto *const handle = owner.native_handle();
        auto entity = on_destruction([&, handle] {
            CHECK(owner.native_handle() == handle && owner.cancel_group(7) == 0);
            farewells++;
        });
        owner.after(unit, [entity = std::move(entity)] {}).detach();
        if (is_assigned_to) owner = make<Owner>();
    }
    CHECK_EQ(farewells, 1);
}

template <class Owner> void all() {
    for (const bool variant : {false, true}) {
        connection_dies_in_its_callback<Owner>(variant);
        callable_destructor_uses_its_dying_owner<Owner>(variant);
    }
    using End = void (*)(Owner &, tw::Timer &);
    for (const End end : std::initializer_list<End>{
             [](Owner &owner, tw::Timer &) { run_to(owner, unit); },
             [](Owner &owner, tw::Timer &) { owner = make<Owner>(); },
             [](Owner &, tw::Timer &timer) { timer.cancel(); },
             [](Owner &, tw::Timer &timer) { timer = {}; },
         }) {
        callable_owns_its_timer<Owner>(end);
    }
    timer_is_assigned_in_its_callback<Owner>();
    timer_and_run_outlive_their_owner<Owner>();
    run_outlives_its_timer<Owner>();
    timer_dies_inside_its_run<Owner>();
    owner_is_moved<Owner>();
    owner_is_destroyed_by_its_callable<Owner>(+[](Owner &owner) { run_to(owner, 0); });
    owner_is_destroyed_by_its_callable<Owner>(+[](Owner &owner) { (*next_due(owner))(); });
    owner_is_destroyed_by_a_cancel<Owner>();
}

int main() {
    all<tw::Wheel>();
    all<tw::Scheduler>();
}
