// What a game needs of the C++ wrapper: the inbox, retime, adopt, save and load.
#include <map>
#include <thread>
#include <vector>

#include "cpp_rig.hpp"

using tw::TimerSpec;
using tw::Status;

template <class Thrown, class Body> Thrown caught(Body body) {
    try {
        body();
    } catch (const Thrown &thrown) {
        return thrown;
    }
    CHECK(!"it threw");
    std::abort();
}

template <class Body> bool is_bad_argument(Body body) {
    return caught<tw::Error>(body).status() == Status::bad_argument;
}

template <class Owner> void retime_and_adopt() {
    int reported = 0;
    auto owner = make<Owner>(0, counting_refusals(reported, Status::bad_argument, "period"));
    tw::Timer timer = owner.add(TimerSpec::after(unit).every(9 * unit).max_runs(3), nullptr);
    run_to(owner, unit);
    CHECK(timer.retime(2 * unit, 3 * unit) && !timer.retime(0, -1) && timer.remaining() == 2 * unit);
    CHECK_EQ(reported, 1);
    const tw::Id id = timer.detach();
    CHECK(owner.retime(id, unit) == Status::ok && is_bad_argument([&] { owner.retime(id, 0, -1); }));
    CHECK(owner.info(id)->runs == 1 && owner.info(id)->period == 3 * unit);
    CHECK(owner.adopt(id).remaining() == unit);
    CHECK(owner.retime(id, unit) == Status::not_found && !owner.adopt(id).retime(unit) && !owner.adopt(0));
}

template <class Owner> void adopting_its_own_id_keeps_a_timer() {
    auto owner = make<Owner>(), other = make<Owner>();
    tw::Timer timer = owner.after(unit, nullptr);
    timer = owner.adopt(timer.id());
    CHECK(timer.active());
    timer = other.adopt(timer.id());
    CHECK_EQ(owner.pending(), 0);
}

static void posts_come_from_any_thread() {
    tw::Wheel wheel;
    std::vector<tw::Id> ids;
    const tw::Inbox inbox(wheel, {8, [&](const tw::TimerInfo &info) { ids.push_back(info.id); }});
    int runs = 0;
    std::thread([inbox, &runs] {
        const auto count = [&runs] { runs++; };
        for (int group : {1, 2, 3}) CHECK(inbox.add(TimerSpec::after(5).group(group), count) == Status::ok);
    }).join();
    wheel.advance(10);
    CHECK(inbox.cancel(ids.at(0)) == Status::ok && inbox.reset(ids.at(1), 1) == Status::ok);
    CHECK(inbox.cancel_group(3) == Status::ok && wheel.advance(15).fired == 0);
    CHECK(wheel.advance(16).fired == 1 && runs == 1 && wheel.pending() == 0);
}

static void every_posted_callable_dies_once() {
    int reported = 0;
    std::optional wheel = make<tw::Wheel>(1, counting_refusals(reported, Status::full, "max_pending"));
    const tw::Inbox inbox(*wheel, {2});
    int deaths = 0;
    const auto post = [&](tw_time gap) { return inbox.add(TimerSpec::at(9).every(gap), counting_death(deaths)); };
    CHECK(is_bad_argument([&] { post(-1); }) && deaths == 1);
    CHECK(post(0) == Status::ok && post(0) == Status::ok && post(0) == Status::full && deaths == 2);
    wheel->advance(0);
    CHECK(post(0) == Status::ok && deaths == 3);
    wheel.reset();
    CHECK(post(0) == Status::stopped && deaths == 6 && reported == 1);
}

static void a_post_with_no_room_is_reported() {
    int reported = 0, runs = 0;
    auto wheel = make<tw::Wheel>(1, counting_refusals(reported, Status::full, "max_pending"));
    const tw::Inbox inbox(wheel);
    for (int i = 0; i < 3; i++) CHECK(inbox.add(TimerSpec::after(0), [&runs] { runs++; }) == Status::ok);
    CHECK(inbox.add(TimerSpec::after(0), nullptr) == Status::ok);
    wheel.advance(0);
    CHECK(runs == 1 && reported == 3);
}

static void the_report_of_a_post_may_destroy_the_wheel() {
    int deaths = 0;
    std::optional<tw::Wheel> wheel;
    wheel = make<tw::Wheel>(1, [&](std::exception_ptr) { wheel.reset(); });
    const tw::Inbox inbox(*wheel);
    for (int i = 0; i < 3; i++) CHECK(inbox.add(TimerSpec::after(0), counting_death(deaths)) == Status::ok);
    CHECK(!wheel->next(0) && !wheel && deaths == 3);
}

template <class Pass> void on_added_goes_after_the_last_post_of_its_inbox(Pass pass) {
    tw::Wheel wheel;
    auto added = std::make_shared<int>(0);
    std::optional<tw::Inbox> inbox(std::in_place, wheel, tw::InboxOptions{8, [added](auto &) { ++*added; }});
    wheel.after(0, [&] {
        CHECK(inbox->add(TimerSpec::after(9), nullptr) == Status::ok);
        inbox.reset();
    }).detach();
    pass(wheel);
    CHECK(*added == 0 && added.use_count() == 2);
    pass(wheel);
    CHECK(*added == 1 && added.use_count() == 1);
}

static void on_added_may_throw_or_destroy_the_wheel() {
    auto wheel = std::make_unique<tw::Wheel>();
    int calls = 0, deaths = 0;
    const auto on_added = [&, number = std::make_shared<int>(7)](const tw::TimerInfo &) {
        if (++calls == 2) wheel.reset();
        throw *number;
    };
    const tw::Inbox inbox(*wheel, {8, on_added});
    for (int posts : {1, 2}) {
        for (int n = 0; n < posts; n++) CHECK(inbox.add(TimerSpec::after(0), counting_death(deaths)) == Status::ok);
        CHECK_EQ(caught<int>([&] { wheel->advance(0); }), 7);
    }
    CHECK(calls == 2 && deaths == 3);
}

static void a_refused_inbox_keeps_nothing() {
    int deaths = 0;
    Status while_dying = Status::ok;
    {
        tw::Wheel wheel;
        const auto open = [&](std::uint64_t capacity) {
            auto capture = std::make_shared<decltype(counting_death(deaths))>(counting_death(deaths));
            return caught<tw::Error>([&] { tw::Inbox(wheel, {capacity, [capture](auto &) {}}); }).status();
        };
        CHECK(open(UINT64_MAX) == Status::bad_argument && deaths == 1);
        wheel.after(1, [capture = on_destruction([&, open] { while_dying = open(1); })] {}).detach();
    }
    CHECK(while_dying == Status::stopped && deaths == 2);
}

static void a_loaded_wheel_has_the_same_future() {
    std::vector<std::uint64_t> log;
    const auto decode = [&log](std::uint64_t number) {
        return [&log, boxed = std::make_unique<std::uint64_t>(number)] { log.push_back(*boxed); };
    };
    tw::Wheel wheel;
    std::map<tw::Id, std::uint64_t> numbers;
    std::string saved;
    const tw::Id repeat = wheel.add(TimerSpec::after(1).every(2).max_runs(3), decode(UINT64_MAX)).detach();
    const auto encode = [&](tw::Id id) { return numbers[id]; };
    const tw::Id saver = wheel.at(2, [&] { saved = wheel.save(encode); }).detach();
    numbers = {{repeat, UINT64_MAX}, {wheel.at(4, decode(4)).detach(), 4}};
    wheel.advance(2);

    tw::Wheel loaded(saved, decode);
    CHECK(loaded.now() == 2 && loaded.info(repeat)->runs == 1 && !loaded.info(saver));
    for (tw::Wheel *each : {&wheel, &loaded}) {
        log.clear();
        for (tw_time now = 3; now < 9; now++) each->advance(now);
        CHECK((log == std::vector<std::uint64_t>{UINT64_MAX, 4, UINT64_MAX}));
    }
}

// Loading gives each callable a release function, which the original's did not need.
static void a_large_loaded_wheel_gives_the_same_ids_after_discards() {
    tw::Wheel wheel;
    std::vector<tw::Id> ids;
    for (int i = 0; i < 20000; i++) ids.push_back(wheel.after(1000, [] {}).detach());
    tw::Wheel loaded(wheel.save([](tw::Id) { return 0; }), [](std::uint64_t) { return [] {}; });
    for (int i = 0; i < 500; i++) {
        for (tw::Wheel *each : {&wheel, &loaded}) each->discard(ids[i * 7 % 300]);
        CHECK_EQ(wheel.after(5, [] {}).detach(), loaded.after(5, [] {}).detach());
    }
}

static void encode_is_never_shown_a_timer_that_was_released() {
    tw::Wheel wheel;
    int deaths = 0, encoded = 0;
    wheel.after(1, counting_death(deaths)).detach();
    tw::Timer second = wheel.after(2, counting_death(deaths));
    const auto encode = [&](tw::Id) { return second.cancel(), ++encoded; };
    CHECK(caught<tw::Error>([&] { wheel.save(encode); }).status() == tw::Status::bad_state && encoded == 1);
}

static void failed_saves_and_loads_leak_nothing() {
    auto wheel = std::make_unique<tw::Wheel>();
    for (int delay : {1, 2, 3}) wheel->after(delay, nullptr).detach();
    CHECK_EQ(caught<int>([&] { wheel->save([](tw::Id) -> int { throw 1; }); }), 1);
    const std::string saved = wheel->save([&](tw::Id) { return wheel.reset(), 0; });

    int decoded = 0, deaths = 0;
    const auto decode = [&](std::uint64_t) { return ++decoded == 3 ? throw 2 : counting_death(deaths); };
    CHECK(caught<int>([&] { tw::Wheel(saved, decode); }) == 2 && deaths == 2);
    for (const std::string_view cut : {std::string_view(saved.data(), saved.size() - 1), std::string_view()})
        CHECK(caught<tw::Error>([&] { tw::Wheel(cut, decode); }).status() == Status::bad_format && decoded == 3);
    CHECK(is_bad_argument([&] { tw::Wheel(saved, decode, {5}); }) && deaths == decoded - 1);
    CHECK_EQ(tw::Wheel(saved, [](std::uint64_t) { return nullptr; }).advance(3).fired, 3);
    CHECK_EQ(tw::Wheel(saved, [](std::uint64_t) { return std::function<void()>(); }).advance(3).fired, 3);
}

int main() {
    retime_and_adopt<tw::Wheel>();
    retime_and_adopt<tw::Scheduler>();
    adopting_its_own_id_keeps_a_timer<tw::Wheel>();
    adopting_its_own_id_keeps_a_timer<tw::Scheduler>();
    posts_come_from_any_thread();
    a_post_with_no_room_is_reported();
    the_report_of_a_post_may_destroy_the_wheel();
    on_added_goes_after_the_last_post_of_its_inbox([](tw::Wheel &wheel) { wheel.advance(0); });
    on_added_goes_after_the_last_post_of_its_inbox([](tw::Wheel &wheel) {
        while (auto run = wheel.next(0)) (*run)();
    });
    every_posted_callable_dies_once();
    on_added_may_throw_or_destroy_the_wheel();
    a_loaded_wheel_has_the_same_future();
    a_large_loaded_wheel_gives_the_same_ids_after_discards();
    encode_is_never_shown_a_timer_that_was_released();
    failed_saves_and_loads_leak_nothing();
    a_refused_inbox_keeps_nothing();
}
