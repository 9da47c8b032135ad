// Retrier, IdleWatch, LeaseKeeper and Purgatory: their calls, lifetimes, exceptions and refusals.
#include <future>
#include <thread>

#include "cpp_rig.hpp"

using tw::Backoff, tw::End, tw::Outcome, tw::Status;
using Ends = std::vector<End>;

// The scheduler comes last, because destroying it calls hooks that write to the rest.
struct Rig {
    // A move-only hook that gives `answer`, and counts its calls and its destruction.
    template <class Answer> auto answering(Answer answer) {
        return [this, answer, mortal = counting_death(deaths)](const auto &...) { return calls++, answer; };
    }

    auto noting_end() {
        return [this, mortal = counting_death(deaths)](const auto &...arguments) {
            ends.push_back(std::get<const End &>(std::tie(arguments...)));
        };
    }

    void advance(int units) {
        while (units-- > 0) {
            now += unit;
            while (run_to(scheduler, now).fired > 0) continue;
        }
    }

    int calls = 0, deaths = 0, errors = 0;
    Ends ends{};
    tw_time now = 0;
    tw::Scheduler scheduler = make<tw::Scheduler>(0, [this](std::exception_ptr) { errors++; });
};

template <class Ticket> bool report_elsewhere(const Ticket &ticket, Outcome outcome) {
    return std::async(std::launch::async, [ticket, outcome] { return ticket.report(outcome); }).get();
}

template <class Ticket> auto keeping(std::vector<Ticket> &tickets) {
    return [&tickets](const Ticket &ticket) { return tickets.push_back(ticket), Outcome::later; };
}

const Backoff twice_more = Backoff::fixed(10ms).retries(2);

void backoffs_give_their_gaps() {
    const Backoff doubling = Backoff::exponential(1ms).cap(5ms).retries(4);
    CHECK(doubling.gap(3) == 4 * unit && doubling.gap(4) == 5 * unit && !doubling.gap(5));
    CHECK(Backoff::fixed(1ms).gap(1000000) == unit);
    const Backoff ladder = Backoff::ladder({1ms, 7ms});
    CHECK(ladder.gap(2) == 7 * unit && !ladder.gap(3) && ladder.native().ladder_length == 2);
    CHECK(ladder.retries(1).gap(1) && !ladder.retries(1).gap(2) && !ladder.retries(0).gap(1));
    const tw_time jittered = *Backoff::fixed(1h).jitter(0.5).gap(1);
    CHECK(jittered >= TW_HOUR / 2 && jittered < TW_HOUR);
}

void a_retry_has_a_deadline_and_its_attempts_name_their_gaps() {
    Rig rig;
    tw::Retrier retrier(rig.scheduler);
    tw::RetrySpec spec(Backoff::fixed(1ms));
    spec.timeout = 25ms;
    const auto busy = [&](const tw::Attempt &attempt) { return rig.calls++, attempt.retry_after(10ms), Outcome::success; };
    retrier.start(spec, busy, rig.noting_end());
    rig.advance(21);
    CHECK(rig.calls == 3 && rig.ends == Ends{End::expired});
    const Backoff seeded = Backoff::fixed(1h).jitter(1).seed(0);
    CHECK(seeded.gap(1) == seeded.gap(1) && seeded.gap(1) != seeded.gap(2));
}

void retries_end_in_every_way() {
    Rig rig;
    tw::Retrier retrier(rig.scheduler, {3, true});
    for (const Outcome outcome : {Outcome::later, Outcome::success, Outcome::give_up, Outcome::again})
        retrier.start(twice_more, rig.answering(outcome), rig.noting_end());
    CHECK_EQ(retrier.in_flight(), 3);
    rig.advance(30);
    CHECK((rig.ends == Ends{End::dropped, End::completed, End::gave_up, End::expired}) && rig.calls == 5);

    rig.ends.clear();
    tw::RetrySpec failback(twice_more);
    failback.attempted = true;
    const tw::Id id = retrier.start(failback, rig.answering(Outcome::success), rig.noting_end());
    retrier.start(failback, [] { return Outcome::success; }, rig.noting_end());
    rig.advance(9);
    CHECK(retrier.cancel(id) && !retrier.cancel(id) && retrier.stop() == Status::ok);
    CHECK((rig.ends == Ends{End::cancelled, End::stopped}) && rig.calls == 5 && rig.deaths == 11);
}

void attempts_report_late() {
    Rig rig;
    std::vector<tw::Attempt> attempts;
    std::uint64_t timed_out = 0;
    {
        tw::Retrier retrier(rig.scheduler);
        tw::RetrySpec spec(twice_more);
        spec.attempt_timeout = 5ms;
        const auto on_timeout = [&](std::uint64_t number) { timed_out = number; };
        const tw::Id id = retrier.start(spec, keeping(attempts), rig.noting_end(), on_timeout);
        rig.advance(17);
        CHECK(timed_out == 1 && attempts.size() == 2 && attempts[1].id() == id && attempts[1].number() == 2);
        CHECK(!report_elsewhere(attempts[0], Outcome::success) && rig.ends.empty());
        CHECK(report_elsewhere(attempts[1], Outcome::success) && !attempts[1].report(Outcome::again));
        retrier.start(twice_more, keeping(attempts), rig.noting_end());
        rig.advance(1);
    }
    CHECK(!report_elsewhere(attempts.at(2), Outcome::success));
    CHECK((rig.ends == Ends{End::completed, End::stopped}));
}

void watches_tell_of_each_silence() {
    Rig rig;
    using Events = std::vector<std::pair<tw::Idle, bool>>;
    Events events;
    tw::IdleWatch watch;
    CHECK(!watch);
    watch = tw::IdleWatch(rig.scheduler, {10ms, 12ms, 14ms}, [&](tw::Idle kind, bool first) {
        events.emplace_back(kind, first);
    });
    rig.advance(5);
    watch.read();
    rig.advance(1);
    watch.wrote();
    rig.advance(8);
    CHECK(events.empty());
    rig.advance(11);
    using tw::Idle;
    CHECK((events == Events{{Idle::read, true}, {Idle::write, true}, {Idle::both, true}, {Idle::read, false}}));

    watch = tw::IdleWatch(rig.scheduler, {1ms}, rig.answering(0));
    tw::IdleWatch taker = std::move(watch);
    watch.read();
    rig.advance(20);
    CHECK(taker && !watch && events.size() == 4 && rig.calls == 20);
    taker = {};
    CHECK(rig.deaths == 1 && rig.scheduler.pending() == 0);
}

void leases_last_until_the_last_hold_ends() {
    Rig rig;
    tw::LeaseKeeper keeper(rig.scheduler, 30ms, rig.answering(Outcome::success), rig.noting_end());
    tw::Lease first = keeper.hold("key"), second;
    CHECK(second.lost());
    second = keeper.hold("key");
    first = {};
    tw::Lease taker = std::move(second);
    rig.advance(100);
    CHECK(rig.calls == 10 && !taker.lost() && second.lost());
    taker = {};
    rig.advance(100);
    CHECK(rig.calls == 10 && rig.ends.empty());

    taker = keeper.hold({});
    CHECK(keeper.stop() == Status::ok && taker.lost() && rig.ends == Ends{End::stopped});
}

void renewals_report_late() {
    Rig rig;
    std::vector<tw::Renewal> renewals;
    const std::string key("a\0b", 3);
    tw::Lease lease;
    {
        tw::LeaseKeeper keeper(rig.scheduler, 30ms, keeping(renewals), rig.noting_end());
        lease = keeper.hold(key);
        rig.advance(10);
        CHECK(renewals.at(0).key() == key && report_elsewhere(renewals[0], Outcome::success));
        rig.advance(29);
        CHECK(!lease.lost() && !renewals[0].report(Outcome::give_up));
        rig.advance(1);
        CHECK(lease.lost() && !report_elsewhere(renewals.at(1), Outcome::success));
        lease = keeper.hold(key);
        rig.advance(10);
        CHECK(report_elsewhere(renewals.at(2), Outcome::give_up) && lease.lost());
        lease = keeper.hold(key);
        rig.advance(10);
    }
    CHECK(lease.lost() && !report_elsewhere(renewals.at(3), Outcome::success));
    CHECK((rig.ends == Ends{End::expired, End::gave_up, End::stopped}) && rig.deaths == 1);
}

void queued_attempts_know_when_they_are_not_wanted() {
    Rig rig;
    std::vector<tw::Attempt> attempts;
    {
        tw::Retrier retrier(rig.scheduler);
        tw::RetrySpec spec(twice_more);
        spec.attempt_timeout = 5ms;
        const tw::Id id = retrier.start(spec, keeping(attempts));
        rig.advance(17);
        CHECK(!attempts.at(0).is_wanted() && attempts.at(1).is_wanted());
        CHECK(retrier.cancel(id) && !attempts[1].is_wanted());
        retrier.start(spec, keeping(attempts));
        rig.advance(1);
        CHECK(attempts.at(2).is_wanted());
    }
    CHECK(!attempts[2].is_wanted());
}

void a_lost_hold_leaves_its_successor_alone() {
    Rig rig;
    std::vector<tw::Renewal> renewals;
    tw::LeaseKeeper keeper(rig.scheduler, 30ms, keeping(renewals));
    tw::Lease first = keeper.hold("key");
    rig.advance(30);
    tw::Lease second = keeper.hold("key");
    CHECK(first.lost() && !renewals.at(0).is_wanted());
    first = {};
    rig.advance(10);
    CHECK(!second.lost() && renewals.at(1).is_wanted());
    second = {};
    CHECK(!renewals[1].is_wanted());
}

void operations_end_in_every_way() {
    Rig rig;
    tw::Purgatory purgatory(rig.scheduler);
    bool ready = false;
    purgatory.watch({"a", "b"}, 10ms, [&] { return ready; }, rig.noting_end());
    CHECK_EQ(purgatory.check("a"), 0);
    ready = true;
    CHECK(purgatory.check("b") == 1 && purgatory.check("a") == 0);

    const auto wait_under = [&](std::string_view key, tw::Delay timeout) {
        return purgatory.watch({key}, timeout, nullptr, rig.noting_end());
    };
    const tw::Id forced = wait_under("a", 10ms), cancelled = wait_under("a", 10ms);
    wait_under({}, 10ms);
    wait_under("a", tw::never);
    purgatory.watch({"c"}, 10ms, rig.answering(false), rig.noting_end());
    CHECK(purgatory.complete(forced) && !purgatory.complete(forced));
    CHECK(purgatory.cancel(cancelled) && !purgatory.cancel(cancelled));
    CHECK(purgatory.cancel_key("") == 1 && purgatory.pending() == 2);
    rig.advance(10);
    CHECK(purgatory.stop() == Status::ok && rig.deaths == 7);
    CHECK((rig.ends == Ends{End::completed, End::completed, End::expired, End::stopped}));
}

void assignment_stops_the_old_pattern() {
    Rig rig;
    tw::Purgatory old(rig.scheduler), moved(rig.scheduler);
    old.watch({"a"}, 1ms, nullptr, rig.noting_end());
    moved.watch({"a"}, 1ms, nullptr, rig.noting_end());
    old = std::move(moved);
    const tw::Purgatory taker = std::move(old);
    CHECK(taker && !moved && !old && tw_purgatory_pending(taker.native_handle()) == 1);
    REFUSED(bad_argument, "purgatory", moved.check("a"));
    rig.advance(1);
    CHECK((rig.ends == Ends{End::stopped, End::expired}));
}

// The capture is read after the destruction, so that ASan sees a hook that was freed while it ran.
template <class Object, class Answer>
auto destroying(Rig &rig, std::unique_ptr<Object> &object, Answer answer) {
    return [&object, hook = rig.answering(answer)](const auto &...) { return object.reset(), hook(); };
}

void hooks_destroy_their_own_objects() {
    Rig rig;
    std::unique_ptr<tw::Retrier> retrier;
    std::unique_ptr<tw::IdleWatch> watch;
    std::unique_ptr<tw::LeaseKeeper> keeper;
    std::unique_ptr<tw::Lease> lease;
    std::unique_ptr<tw::Purgatory> purgatory;
    const auto ends_with = [&](auto &object) {
        rig.advance(40);
        return !object && rig.scheduler.pending() == 0 && std::exchange(rig.deaths, 0) == 1;
    };
    const auto fresh = [&](auto &object, auto... arguments) -> auto & {
        using Object = std::decay_t<decltype(*object)>;
        return *(object = std::make_unique<Object>(rig.scheduler, std::move(arguments)...));
    };
    const auto give_up = [](const auto &) { return Outcome::give_up; };

    fresh(retrier).start(twice_more, destroying(rig, retrier, Outcome::again));
    CHECK(ends_with(retrier));
    fresh(retrier).start(twice_more, give_up, destroying(rig, retrier, 0));
    CHECK(ends_with(retrier));
    const tw::Id id = fresh(retrier).start(twice_more, give_up, destroying(rig, retrier, 0));
    CHECK(retrier->cancel(id) && ends_with(retrier));
    fresh(retrier).start(twice_more, give_up, destroying(rig, retrier, 0));
    CHECK(retrier->stop() >= Status::ok && ends_with(retrier));

    static_cast<void>(fresh(watch, tw::IdleThresholds{1ms}, destroying(rig, watch, 0)));
    CHECK(ends_with(watch));

    tw::Lease held = fresh(keeper, 30ms, destroying(rig, keeper, Outcome::success)).hold("a");
    CHECK(ends_with(keeper));
    held = fresh(keeper, 30ms, give_up, destroying(rig, keeper, 0)).hold("a");
    CHECK(ends_with(keeper));
    lease = std::make_unique<tw::Lease>(fresh(keeper, 30ms, destroying(rig, lease, Outcome::again)).hold("a"));
    rig.advance(10);
    CHECK(!lease && rig.scheduler.pending() == 0);
    keeper.reset();
    CHECK_EQ(std::exchange(rig.deaths, 0), 1);

    fresh(purgatory).watch({"a"}, 1ms, destroying(rig, purgatory, false), nullptr);
    CHECK(ends_with(purgatory));
    fresh(purgatory).watch({"a"}, 1ms, nullptr, destroying(rig, purgatory, 0));
    CHECK(ends_with(purgatory));
    bool ready = false;
    fresh(purgatory).watch({"a"}, 1ms, [&] { return ready; }, destroying(rig, purgatory, 0));
    purgatory->watch({"a"}, 1ms, [&] { return ready; }, nullptr);
    ready = true;
    CHECK(purgatory->check("a") == 1 && ends_with(purgatory));
}

void patterns_outlive_their_scheduler() {
    Rig rig;
    {
        tw::Retrier retrier(rig.scheduler);
        tw::LeaseKeeper keeper(rig.scheduler, 30ms, rig.answering(Outcome::success), rig.noting_end());
        tw::Purgatory purgatory(rig.scheduler);
        const tw::IdleWatch watch(rig.scheduler, {1ms}, rig.answering(0));
        const tw::Lease lease = keeper.hold("a");
        retrier.start(twice_more, rig.answering(Outcome::again), rig.noting_end());
        purgatory.watch({"a"}, 1ms, nullptr, rig.noting_end());
        std::make_unique<tw::Scheduler>(std::move(rig.scheduler)).reset();

        CHECK(rig.ends == Ends(3, End::stopped) && lease.lost());
        watch.read();
        REFUSED(stopped, "stop", retrier.start(twice_more, rig.answering(Outcome::again)));
        REFUSED(stopped, "stop", keeper.hold("a"));
        REFUSED(stopped, "stop", purgatory.watch({"a"}, 1ms, nullptr, rig.noting_end()));
        REFUSED(bad_argument, "scheduler", tw::Retrier(rig.scheduler));
    }
    CHECK(rig.ends.size() == 3 && rig.calls == 0 && rig.deaths == 8);
}

void reports_race_with_destruction() {
    tw::Scheduler scheduler;
    for (int round = 0; round < 200; round++) {
        std::promise<tw::Attempt> begun;
        std::promise<End> ended;
        auto retrier = std::make_unique<tw::Retrier>(scheduler);
        const auto attempt = [&](const tw::Attempt &ticket) { return begun.set_value(ticket), Outcome::later; };
        retrier->start(twice_more, attempt, [&](End why) { ended.set_value(why); });
        const tw::Attempt ticket = begun.get_future().get();
        auto accepted = std::async(std::launch::async, [&] { return ticket.report(Outcome::success); });
        std::this_thread::sleep_for(round * 1us);
        retrier.reset();
        CHECK(ended.get_future().get() == (accepted.get() ? End::completed : End::stopped));
    }
}

void throwing_hooks_harm_nothing() {
    Rig rig;
    struct Thrown {};
    const auto fail = [&](const auto &...) -> Outcome { throw (rig.calls++, Thrown{}); };
    const auto rethrown_after = [&](int units) {
        try {
            rig.advance(units);
        } catch (Thrown) {
            return true;
        }
        return false;
    };

    tw::Retrier retrier(rig.scheduler);
    retrier.start(twice_more, fail, fail);
    CHECK(!rethrown_after(20) && rig.calls == 2 && rethrown_after(1) && retrier.in_flight() == 0);
    CHECK(rig.errors == 3);

    tw::LeaseKeeper keeper(rig.scheduler, 30ms, fail, fail);
    const tw::Lease lease = keeper.hold("a");
    CHECK(!rethrown_after(29) && !lease.lost() && rethrown_after(1) && lease.lost());
    CHECK(rig.errors > 3);
    rig.errors = 0;
    {
        const tw::IdleWatch watch(rig.scheduler, {1ms}, fail);
        CHECK(rethrown_after(1) && rethrown_after(1) && rig.errors == 0);
    }
    // Outside a poll, no call rethrows.
    tw::Purgatory purgatory(rig.scheduler);
    const tw::Id id = purgatory.watch({"a"}, 1ms, []() -> bool { throw Thrown{}; }, fail);
    CHECK(rig.errors == 2 && purgatory.complete(id) && rig.errors == 3);
}

void nonsense_is_refused() {
    CHECK(!Backoff::ladder({}).retries(5).gap(1));
    Rig rig;
    tw::Retrier retrier(rig.scheduler, {1});
    const auto start = [&](const tw::RetrySpec &spec) { retrier.start(spec, rig.answering(Outcome::later)); };
    REFUSED(bad_argument, "negative", start(Backoff::fixed(-1ms)));
    REFUSED(bad_argument, "factor", start(Backoff::exponential(1ms, 0)));
    REFUSED(bad_argument, "cap", start(twice_more.cap(0)));
    REFUSED(bad_argument, "jitter", twice_more.jitter(2).gap(1));
    tw::RetrySpec impatient(twice_more);
    impatient.attempt_timeout = 0;
    REFUSED(bad_argument, "timeout", start(impatient));
    start(twice_more);
    REFUSED(full, "in flight", start(twice_more));
    REFUSED(bad_argument, "none of", tw::IdleWatch(rig.scheduler, {}, rig.answering(0)));
    REFUSED(bad_argument, "read", tw::IdleWatch(rig.scheduler, {0, 1ms}, rig.answering(0)));
    REFUSED(bad_argument, "ttl", tw::LeaseKeeper(rig.scheduler, 0, rig.answering(Outcome::again)));
    REFUSED(bad_argument, "key", tw::Purgatory(rig.scheduler).watch({}, 1ms, nullptr, rig.noting_end()));
    REFUSED(bad_argument, "key", tw::Purgatory(rig.scheduler).check(std::string(65537, 'k')));
    CHECK(rig.deaths == 9 && rig.ends.empty());
}

int main() {
    backoffs_give_their_gaps();
    a_retry_has_a_deadline_and_its_attempts_name_their_gaps();
    retries_end_in_every_way();
    attempts_report_late();
    watches_tell_of_each_silence();
    leases_last_until_the_last_hold_ends();
    renewals_report_late();
    queued_attempts_know_when_they_are_not_wanted();
    a_lost_hold_leaves_its_successor_alone();
    operations_end_in_every_way();
    assignment_stops_the_old_pattern();
    hooks_destroy_their_own_objects();
    patterns_outlive_their_scheduler();
    reports_race_with_destruction();
    throwing_hooks_harm_nothing();
    nonsense_is_refused();
}
