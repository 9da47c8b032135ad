// What a std::chrono time means to each owner, and where it is refused.
#include <limits>

#include "cpp_rig.hpp"

using tw::Status, tw::TimerSpec;
using Frames = std::chrono::duration<int, std::ratio<1, 60>>;

template <class Rep, class Period = std::ratio<1>> constexpr tw_time nanoseconds(Rep count) {
    return tw::Delay(std::chrono::duration<Rep, Period>(count)).count();
}

static_assert(tw::Delay(30s).count() == 30 * TW_SECOND);
static_assert(tw::Delay(-5ms).count() == -5 * TW_MILLISECOND);
static_assert(tw::Delay(std::chrono::hours::max()).count() == tw::never);
static_assert(tw::Delay(std::chrono::hours::min()).count() == -tw::never);
static_assert(tw::Delay(std::chrono::nanoseconds::max() - 1ns).count() == tw::never - 1);
static_assert(tw::Delay(UINT64_MAX).count() == tw::never);
static_assert(tw::Deadline(std::chrono::steady_clock::time_point::max()).count() == tw::never);
static_assert(nanoseconds<int, std::pico>(1) == 1 && nanoseconds<int, std::pico>(-1500) == -1);
static_assert(nanoseconds<int, std::ratio<1, 60>>(1) == 16'666'667);
static_assert(nanoseconds(UINT64_MAX) == tw::never);
static_assert(nanoseconds(1e-12) == 1 && nanoseconds(1.5f) == 1500 * unit && nanoseconds(-0.5) == -500 * unit);
static_assert(nanoseconds(0.1) == 100 * unit && nanoseconds(1.1) == 1100 * unit);
static_assert(nanoseconds(9'000'000'001.5) == 9'000'000'001'500'000'000);
static_assert(nanoseconds<long long, std::ratio<1, 60>>(540'000'000'001) == 9'000'000'000'016'666'667);
static_assert(nanoseconds<long long, std::ratio<1, 999'999'999'989>>(999'999'999'988) == TW_SECOND);
static_assert(nanoseconds<long long, std::ratio<1, 999'999'999'989>>(-999'999'999'988) == 1 - TW_SECOND);
static_assert(nanoseconds(1e300) == tw::never && nanoseconds(-1e300) == -tw::never);
static_assert(!std::is_convertible_v<double, tw::Delay>);
static_assert(!std::is_convertible_v<std::chrono::system_clock::time_point, tw::Deadline>);
static_assert(!std::is_convertible_v<double, tw::Deadline> && !std::is_convertible_v<bool, tw::Delay>);
static_assert(!std::is_convertible_v<std::chrono::steady_clock::time_point, tw::Delay>);
static_assert(!std::is_convertible_v<int, tw::Tick> && !std::is_convertible_v<decltype(0.5s), tw::Tick>);

static tw::WheelOptions ticking(tw::Tick tick) {
    tw::WheelOptions options;
    options.tick = tick;
    return options;
}

static void a_wheel_converts_by_its_tick() {
    tw::Wheel wheel(ticking(1ms));
    tw::Timer timer = wheel.after(1500ms, nullptr);
    const tw::Id id = timer.id();
    CHECK(timer.remaining() == 1500);
    CHECK(timer.restart(1001us) && timer.remaining() == 2);
    CHECK(timer.restart(7) && timer.remaining() == 7);
    CHECK(timer.restart(0s) && timer.remaining() == 0);
    CHECK(timer.restart(std::chrono::hours::max()) && timer.remaining() == tw::never);
    CHECK(timer.restart_at(0.1s) && timer.remaining() == 100);
    CHECK(wheel.reset(id, 2s) == Status::ok && timer.remaining() == 2000);
    CHECK(wheel.reset_at(id, tw::TimePoint(3s)) == Status::ok && timer.remaining() == 3000);
    wheel.touch(id, 4s);
    CHECK(!wheel.next(4s - 1ns) && wheel.advance(4s - 1ns).fired == 0 && wheel.now() == 3999);
    CHECK_EQ(wheel.advance(4s).fired, 1);

    timer = wheel.add(TimerSpec::at(5s).every(20), nullptr);
    CHECK(timer.remaining() == 1000 && wheel.info(timer.id())->period == 20);
    CHECK(timer.retime(3, 1s) && timer.remaining() == 3 && wheel.info(timer.id())->period == 1000);
    CHECK(wheel.retime(timer.id(), 1s, 1ns) == Status::ok && wheel.info(timer.id())->period == 1);
    REFUSED(bad_argument, "period", wheel.add(TimerSpec::after(1).every(-1ns), nullptr));

    tw::Wheel loaded(wheel.save([](tw::Id) { return 0; }), [](std::uint64_t) { return nullptr; }, ticking(1ms));
    timer = loaded.adopt(timer.id());
    CHECK(timer.restart(2s) && timer.remaining() == 2000 && wheel.pending() == 0);
}

static void an_inbox_converts_by_its_wheels_tick() {
    tw::Wheel wheel(ticking(10ms));
    tw::TimerInfo added{};
    const tw::Inbox inbox(wheel, {8, [&](const tw::TimerInfo &info) { added = info; }});
    CHECK(inbox.add(TimerSpec::after(1s).every(2s), nullptr) == Status::ok);
    wheel.advance(0);
    CHECK(added.due == 100 && added.period == 200 && inbox.reset(added.id, 3s) == Status::ok);
    wheel.advance(0);
    CHECK(wheel.remaining(added.id) == 300);
}

static void a_tick_need_not_be_whole_nanoseconds() {
    tw::Wheel wheel(ticking(Frames(1)));
    CHECK(wheel.after(24h * 365, nullptr).remaining() == 60LL * 86400 * 365);
    CHECK(wheel.after(1s + 1ns, nullptr).remaining() == 61);
    CHECK(wheel.after(9'000'000'000s + 1ns, nullptr).remaining() == 540'000'000'001);
    for (int frame = 0; frame < 200; frame++) {
        wheel.advance(Frames(frame));
        CHECK(wheel.now() == frame && wheel.after(Frames(frame), nullptr).remaining() == frame);
    }
}

static void a_wheel_with_no_tick_refuses(tw::Tick none) {
    int reported = 0, deaths = 0;
    tw::WheelOptions options = ticking(none);
    options.on_error = counting_refusals(reported, Status::bad_argument, "WheelOptions::tick");
    tw::Wheel wheel(options);
    const tw::Inbox inbox(wheel);
    tw::Timer timer = wheel.every(5, nullptr);
    const tw::Id id = timer.id();
    REFUSED(bad_argument, "tick", wheel.after(1500ms, counting_death(deaths)));
    REFUSED(bad_argument, "tick", wheel.at(std::chrono::steady_clock::now(), nullptr));
    REFUSED(bad_argument, "tick", wheel.add(TimerSpec::after(1).every(1s), nullptr));
    REFUSED(bad_argument, "tick", wheel.reset(id, 1s));
    REFUSED(bad_argument, "tick", wheel.reset_at(id, 1s));
    REFUSED(bad_argument, "tick", wheel.retime(id, 1, 1s));
    REFUSED(bad_argument, "tick", wheel.advance(1s));
    REFUSED(bad_argument, "tick", wheel.next(1s));
    REFUSED(bad_argument, "tick", inbox.add(TimerSpec::after(1s), counting_death(deaths)));
    REFUSED(bad_argument, "tick", inbox.reset(id, 1s));
    CHECK(!timer.restart(1s) && !timer.restart_at(1s) && !timer.retime(1, 1s));
    wheel.touch(id, 1s);
    wheel.advance(0);
    CHECK(reported == 4 && deaths == 2 && wheel.pending() == 1 && timer.remaining() == 5);
}

static void the_real_clock_takes_no_duration_for_a_moment() {
    int reported = 0;
    tw::SchedulerOptions options;
    options.on_error = counting_refusals(reported, Status::bad_argument, "not a point in time");
    tw::Scheduler scheduler(options);
    tw::Timer timer = scheduler.at(scheduler.now() + 1h, nullptr);
    REFUSED(bad_argument, "not a point in time", scheduler.at(100s, nullptr));
    REFUSED(bad_argument, "not a point in time", scheduler.reset_at(timer.id(), 100s));
    CHECK(!timer.restart_at(100s) && reported == 1 && timer.remaining() > TW_MINUTE);

    CHECK(make<tw::Scheduler>().at(100s, nullptr).id() != 0);
}

static void a_unix_time_is_never_refused_in_silence() {
    int reported = 0;
    tw::SchedulerOptions options;
    options.on_error = counting_refusals(reported, Status::bad_argument, "Unix");
    tw::Scheduler scheduler(options);
    const auto today = std::chrono::system_clock::now().time_since_epoch();
    tw::Timer timer = scheduler.every(1h, nullptr);
    REFUSED(bad_argument, "Unix", scheduler.after(today, nullptr));
    REFUSED(bad_argument, "Unix", scheduler.reset(timer.id(), today));
    CHECK(!timer.restart(today) && !timer.restart_at(tw::TimePoint(today)) && !timer.retime(1h, today));
    scheduler.touch(timer.id(), today);
    CHECK(reported == 4 && timer.active() && timer.remaining() <= TW_HOUR);
}

int main() {
    a_unix_time_is_never_refused_in_silence();
    REFUSED(bad_argument, "NaN", nanoseconds(std::numeric_limits<double>::quiet_NaN()));
    CHECK_EQ(nanoseconds(std::numeric_limits<double>::infinity()), tw::never);
    a_wheel_converts_by_its_tick();
    an_inbox_converts_by_its_wheels_tick();
    a_tick_need_not_be_whole_nanoseconds();
    for (const tw::Tick none : {tw::Tick(), tw::Tick(0ms), tw::Tick(-1ms)}) a_wheel_with_no_tick_refuses(none);
    the_real_clock_takes_no_duration_for_a_moment();
}
