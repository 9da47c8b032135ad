// Group clocks, moves, tags and the calls that find a leak, through the C++ wrapper.
#include <string>

#include "cpp_rig.hpp"

constexpr std::uint64_t orc = 7;

template <class Owner> static void a_stun_begins_when_it_was_due_and_haste_scales_what_is_left() {
    Owner owner = make<Owner>();
    tw_time cast_at = 0;
    const tw::Timer cast =
        owner.add(tw::TimerSpec::after(500 * unit).group(orc), [&](const tw::Event &event) { cast_at = event.due; });
    const tw::Timer stun = owner.after(100 * unit, [&] {
        const auto end = tw::TimerSpec::at(owner.freeze_group(orc) + 900 * unit).group(orc).unscaled();
        owner.add(end, [&] { CHECK_EQ(*owner.thaw_group(orc), 1000 * unit); }).detach();
    });
    run_to(owner, 600 * unit);
    CHECK_EQ(*cast.remaining(), 400 * unit);
    CHECK_EQ(owner.set_group_rate(orc, 4, 2), 600 * unit);
    const tw::GroupInfo info = owner.group_info(orc);
    CHECK(info.members == 2 && info.freezes == 1 && info.numerator == 2 && info.denominator == 1);
    run_to(owner, 2000 * unit);
    CHECK_EQ(cast_at, 1200 * unit);
    CHECK(!owner.thaw_group(orc));
    REFUSED(bad_argument, "freeze it", owner.set_group_rate(orc, 0, 1));
    REFUSED(bad_argument, "no group", owner.add(tw::TimerSpec::after(1).unscaled(), nullptr));
}

template <class Owner> static void counts_and_scans_see_tags() {
    Owner owner = make<Owner>();
    for (const int tag : {3, 5, 5}) owner.add(tw::TimerSpec::after(unit).tag(tag), [] {}).detach();
    owner.after(unit, [] {}).detach();
    const auto by_tag = owner.count_by(tw::By::tag, 1), by_callback = owner.count_by(tw::By::callback);
    CHECK(by_tag.size() == 1 && by_tag[0].tag == 5 && by_tag[0].timers == 2);
    CHECK(by_callback.size() == 2 && by_callback[0].timers == 3 && by_callback[1].timers == 1);
    std::uint64_t cursor = 0, tags = 0;
    while (const auto timer = owner.scan(cursor)) tags += timer->tag;
    CHECK_EQ(tags, 13);
}

static void late_runs_are_reported() {
    tw_time total = 0;
    const tw::LagHandler add_up = [&](const tw::Event &, tw_time late, tw_time) { total += late; };
    tw::WheelOptions for_wheel;
    for_wheel.late = 5 * unit, for_wheel.on_lag = add_up;
    tw::SchedulerOptions for_scheduler;
    for_scheduler.manual_clock = true, for_scheduler.late = 5ms, for_scheduler.on_lag = add_up;
    tw::Wheel wheel(for_wheel);
    tw::Scheduler scheduler(for_scheduler);
    for (const tw_time due : {3 * unit, 6 * unit}) wheel.at(due, [] {}).detach(), scheduler.at(due, [] {}).detach();
    run_to(wheel, 10 * unit), run_to(scheduler, 10 * unit);
    CHECK_EQ(total, 14 * unit);
}

static void callables_and_timers_follow_a_move() {
    int deaths = 0;
    tw::Wheel there;
    tw::Timer timer, stranger;
    {
        tw::Wheel here;
        timer = here.add(tw::TimerSpec::after(10).every(10).group(orc).tag(4), counting_death(deaths));
        stranger = tw::Wheel().after(10, nullptr);
        CHECK_EQ(stranger.id(), timer.id());
        here.advance(13);
        const auto moved = here.move_group(orc, there, {&stranger, &timer});
        CHECK(moved.size() == 1 && moved[0].tag == 4 && !stranger.active());
    }
    CHECK(deaths == 0 && timer.remaining() == 7);
    timer = {};
    CHECK_EQ(deaths, 1);

    tw::WheelOptions coarse;
    coarse.tick = 1s;
    tw::Wheel slow(coarse);
    REFUSED(bad_argument, "same length", make<tw::Wheel>().move_group(orc, slow));
}

static void a_callable_outlasts_its_run_even_if_the_other_wheel_ends_it() {
    tw::Wheel here, there;
    std::size_t length = 0;
    here.add(tw::TimerSpec::after(1).every(1).group(orc), [&, name = std::string(100, 'x')] {
            here.move_group(orc, there);
            CHECK_EQ(there.cancel_group(orc), 1);
            length = name.find_last_of('x');
        }).detach();
    here.advance(1);
    CHECK_EQ(length, 99);
}

static void a_run_that_waits_to_be_called_holds_up_a_move() {
    tw::Wheel here, there;
    int runs = 0;
    here.add(tw::TimerSpec::after(1).every(1).max_runs(2).group(orc), [&] { runs++; }).detach();
    auto run = here.next(1);
    REFUSED(bad_argument, "call it first", here.move_group(orc, there));
    (*run)();
    here.move_group(orc, there);
    there.advance(1);
    CHECK_EQ(runs, 2);
}

static void members_are_attached_again_by_their_tags() {
    std::uint64_t fired = 0;
    const auto encode = [](tw::Id, std::uint64_t tag) { return tag * 10; };
    const auto decode = [&](std::uint64_t number, std::uint64_t tag) { return [&, sum = number + tag] { fired += sum; }; };
    tw::Wheel first;
    for (const int tag : {1, 2}) first.add(tw::TimerSpec::after(5).group(orc).tag(tag), nullptr).detach();

    tw::Wheel loaded(first.save(encode), decode), guest;
    tw::Timer members[3];
    loaded.walk([&](const tw::TimerInfo &timer) { members[timer.tag] = loaded.adopt(timer.id); });
    CHECK(members[1].cancel() && members[2].active());
    loaded.advance(5);
    CHECK_EQ(fired, 22);

    for (const tw::Moved &timer : guest.load_group(1, first.save_group(orc, encode), decode)) {
        members[timer.tag] = guest.adopt(timer.id);
    }
    CHECK(members[2].cancel());
    guest.advance(5);
    CHECK_EQ(fired, 33);
}

static void posts_are_told_apart_by_their_tags() {
    tw::Wheel wheel;
    std::uint64_t tags = 0;
    const tw::Inbox inbox(wheel, {8, [&](const tw::TimerInfo &timer) { tags = tags * 10 + timer.tag; }});
    for (const int tag : {1, 2}) CHECK(inbox.add(tw::TimerSpec::after(5).tag(tag), [] {}) == tw::Status::ok);
    wheel.advance(0);
    CHECK_EQ(tags, 12);
}

int main() {
    a_stun_begins_when_it_was_due_and_haste_scales_what_is_left<tw::Wheel>();
    a_stun_begins_when_it_was_due_and_haste_scales_what_is_left<tw::Scheduler>();
    counts_and_scans_see_tags<tw::Wheel>();
    counts_and_scans_see_tags<tw::Scheduler>();
    late_runs_are_reported();
    callables_and_timers_follow_a_move();
    a_callable_outlasts_its_run_even_if_the_other_wheel_ends_it();
    a_run_that_waits_to_be_called_holds_up_a_move();
    members_are_attached_again_by_their_tags();
    posts_are_told_apart_by_their_tags();
}
