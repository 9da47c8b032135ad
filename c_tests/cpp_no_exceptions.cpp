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
    CHECK(owner.walk([](const tw::Info &) { return false; }) == Status::more);
    CHECK(run_to(owner, unit).fired == 1 && runs == 1);

    const Owner taker = std::move(owner);
    CHECK(owner.cancel(1) == Status::bad_argument && !next_due(owner) && !owner.info(1));
}

int main() {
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
