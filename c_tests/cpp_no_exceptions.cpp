// Built with -fno-exceptions -fno-rtti: errors come back as statuses and empty results.
#include "cpp_rig.hpp"

using tw::Status;

template <class Owner> void refusals_are_returned() {
    auto owner = make<Owner>(1);
    int deaths = 0, runs = 0;
    CHECK(!owner.every(0, counting_death(deaths)) && std::strstr(tw_last_error(), "period"));
    const tw::Timer only = owner.after(unit, [&runs] { runs++; });
    CHECK(only && !owner.after(unit, counting_death(deaths)));
    CHECK_EQ(deaths, 2);
    CHECK(owner.walk([](const tw::TimerInfo &) { return false; }) == Status::more);
    CHECK(run_to(owner, unit).fired == 1 && runs == 1);

    const Owner taker = std::move(owner);
    CHECK(owner.cancel(1) == Status::bad_argument && !next_due(owner) && !owner.info(1));
}

void patterns_run_and_return_their_refusals() {
    auto scheduler = make<tw::Scheduler>(4);
    int calls = 0, deaths = 0;
    const auto hook = [&](auto answer) {
        return [&calls, answer, mortal = counting_death(deaths)](const auto &...) { return calls++, answer; };
    };
    const tw::Backoff backoff = tw::Backoff::fixed(unit);
    tw::Retrier retrier(scheduler);
    tw::LeaseKeeper keeper(scheduler, 3 * unit, hook(tw::Outcome::success));
    tw::Purgatory purgatory(scheduler);
    const tw::IdleWatch watch(scheduler, {unit}, hook(0));
    const tw::Lease lease = keeper.hold("a");
    CHECK(retrier.start(backoff, hook(tw::Outcome::success)) && purgatory.watch({"a"}, unit, nullptr, hook(0)));

    CHECK(!retrier.start(backoff, hook(tw::Outcome::success)) && std::strstr(tw_last_error(), "max_pending"));
    CHECK(!purgatory.watch({"b"}, unit, nullptr, hook(0)) && keeper.hold("b").lost());
    CHECK(!tw::IdleWatch(scheduler, {unit}, hook(0)));
    CHECK(!tw::LeaseKeeper(scheduler, 0, hook(tw::Outcome::success)) && !backoff.jitter(2).gap(1));
    CHECK(deaths == 4 && calls == 0);

    run_to(scheduler, unit);
    CHECK(calls == 4 && watch && !lease.lost());
}

void refusals_with_no_caller_reach_the_handler() {
    int reported = 0, deaths = 0;
    tw::Wheel wheel(tw::WheelOptions{0, 0, 1, [&](std::exception_ptr) { reported++; }});
    const tw::Inbox inbox(wheel);
    CHECK(!wheel.after(1s, counting_death(deaths)) && deaths == 1);
    tw::Timer timer = wheel.after(5, nullptr);
    CHECK(wheel.reset(timer.id(), 1s) == Status::bad_argument && wheel.advance(1s).fired == 0);
    CHECK(inbox.add(tw::TimerSpec::after(1s), nullptr) == Status::bad_argument && reported == 0);
    CHECK(!timer.restart(1s) && reported == 1 && timer.remaining() == 5);
    CHECK(inbox.add(tw::TimerSpec::after(0), nullptr) == Status::ok && wheel.advance(0).fired == 0);
    CHECK_EQ(reported, 2);
}

int main() {
    refusals_with_no_caller_reach_the_handler();
    patterns_run_and_return_their_refusals();
    refusals_are_returned<tw::Wheel>();
    refusals_are_returned<tw::Scheduler>();

    tw::SchedulerOptions too_fine;
    too_fine.tick = 1ns;
    CHECK(!tw::Scheduler(too_fine) && std::strstr(tw_last_error(), "tick"));
    CHECK(!tw::Wheel(tw::WheelOptions{-1}));

    tw::Scheduler threaded;
    bool ran = false;
    threaded.after(1ms, [&ran] { ran = true; }).detach();
    CHECK(threaded.join() && ran);
    CHECK(threaded.fd() == -1 && threaded.set_time(0) == Status::bad_state);
}
