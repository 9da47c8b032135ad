// timewheel_queue.hpp, with and without exceptions. The arguments are an address and a name.
#include <future>
#include <thread>
#include <thread>
#include <timewheel_queue.hpp>

#include "queue_check.h"

using namespace std::chrono_literals;
using namespace std::string_literals;
using tw::Status;

static_assert(!std::is_convertible_v<int, tw::When> && !std::is_convertible_v<tw_time, tw::Span>);

static const tw::WallTime start{1000s};

static void every_call(tw::DelayQueue &queue) {
    OK(queue.put("a\0b"s, "old", 1s));
    CHECK(queue.put("a\0b"s, "") == Status::exists);
    OK(queue.replace("a\0b"s, "x\0y"s, start + 1s));
    CHECK_EQ(queue.put_many({{"b", "", 2s}, {"c", "", 1h}, {"d", "", 4s}, {"e", ""}, {"e", "", tw::never, true}}), 5);
    OK(queue.cancel("e"));
    OK(queue.reschedule("c", start + 3s));
    const auto page = queue.list(tw::MessageState::unclaimed, 3);
    CHECK(queue.list(tw::MessageState::unclaimed, 3, &page.back()).at(0).id() == "d");

    CHECK(!queue.wait(1ms));
    OK(queue.set_time(start + 4s));
    OK(queue.release(queue.claim(1).at(0)));
    const auto messages = queue.claim(10);
    const tw::Message copy = messages.at(0);
    CHECK(copy.id() == "a\0b"s && copy.payload() == "x\0y"s && copy.due() == start + 1s && copy.attempt() == 1);
    CHECK(copy.error().empty() && !copy.failed_at());
    OK(queue.extend(copy, 1min));
    OK(queue.ack(copy));
    OK(queue.nack(messages.at(1), 1h));
    OK(queue.dead_letter(messages.at(2)));
    CHECK_EQ(queue.ack_many(messages), 1);
    CHECK(queue.stats().dead == 1 && queue.size() == 1);
    OK(queue.requeue("c"));
}

static void consuming(tw::DelayQueue &queue) {
    int thrown = 0;
    tw::Consumer consumer(queue, {tw::Backoff::ladder({0s, 0s}), 30s, [&](std::exception_ptr) { thrown++; }});
    OK(consumer.report(consumer.next(0s).value(), tw::Outcome::again));
    auto handler = [&, handled = std::make_unique<int>(0)](const tw::Message &message) {
#ifdef __cpp_exceptions
        if (++*handled == 1) throw std::runtime_error("on purpose");
        CHECK(message.attempt() == 3 && thrown == 1);
#endif
        CHECK(message.id() == "c");
        consumer.stop();
    };
    std::thread thread([&] { OK(consumer.run(std::move(handler))); });
    thread.join();
    CHECK(queue.stats().dead == 0 && queue.size() == 1);
}

static std::string logged;

static void check_dead(tw::DelayQueue &queue, const std::string &id, const std::string &reason) {
    const tw::Message dead = queue.list(tw::MessageState::dead, 9).at(0);
    CHECK(dead.id() == id && dead.error() == reason && dead.failed_at() == start + 4s);
    CHECK(logged.find('"' + id + "\" is a dead letter: \"" + reason) != std::string::npos);
    OK(queue.cancel(id));
}

template <class Handler> static void run_once(tw::DelayQueue &queue, const char *id, Handler handler) {
    tw::Consumer consumer(queue, {tw::Backoff::ladder({})});
    OK(queue.put(id, ""));
    OK(consumer.run([&](const tw::Message &) { return consumer.stop(), handler(); }));
}

static void dead_letters_and_futures(tw::DelayQueue &queue) {
    tw::Consumer consumer(queue);
    OK(queue.put("revoked", ""));
    OK(consumer.release(consumer.next(0s).value()));
    const tw::Message message = consumer.next(0s).value();
    CHECK_EQ(message.attempt(), 1);
    OK(consumer.explain(message, "card revoked"));
    OK(consumer.report(message, tw::Outcome::give_up));
    check_dead(queue, "revoked", "card revoked");

    run_once(queue, "fine", [] { return std::async([] {}).share(); });
    CHECK(queue.cancel("fine") == Status::not_found);
    run_once(queue, "hopeless", [] { return std::async([] { return tw::Outcome::give_up; }); });
    check_dead(queue, "hopeless", "its handler gave up");
#ifdef __cpp_exceptions
    run_once(queue, "late", [] { return std::async([] { throw std::runtime_error("no stock"); }); });
    check_dead(queue, "late", "no stock");
    run_once(queue, "chain", [&] { queue.put("chain", "", 1h); });
    CHECK(queue.list(tw::MessageState::dead, 9).at(0).error().find("replace") != std::string::npos);
#endif
    run_once(queue, "goes on", [&] { queue.replace("goes on", "", 1h); });
    OK(queue.cancel("goes on"));
}

static void timeouts_snoozes_and_hooks(tw::DelayQueue &queue) {
    queue.purge_dead();
    std::string dead;
    tw::ConsumerOptions options{tw::Backoff::ladder({})};
    options.concurrency = 2;
    options.timeout = 500ms;
    options.until_idle = true;
    options.on_dead = [&](const tw::Message &message) { dead = message.id() + ": " + message.error(); };
    tw::Consumer consumer(queue, options);
    OK(queue.put("stuck", ""));
    OK(queue.put("busy", ""));
    OK(consumer.run([&](const tw::Message &message) {
        if (message.id() == "busy") return consumer.snooze(message, 1h);
        while (!queue.is_void(message)) std::this_thread::sleep_for(5ms);
        return tw::Outcome::success;
    }));
    CHECK(dead == "stuck: it timed out after 500ms");
    CHECK(queue.get("stuck").value().state() == tw::MessageState::dead && !queue.get("none"));
    CHECK(queue.contains("busy") && queue.get("busy").value().attempt() == 0 && !queue.queue_names().empty());
    CHECK_EQ(queue.requeue_dead(1h), 1);
}

static void recurring(tw::DelayQueue &queue) {
    tw::Rule rule = tw::Rule::by_cron("@daily", "Europe/Berlin");
    rule.count = 2;
    const tw::Rule hourly = tw::Rule::by_period(1h);
    OK(queue.put_recurring("daily", "", rule));
    CHECK(queue.put_recurring("daily", "", rule) == Status::exists);
    CHECK_EQ(queue.put_many({{"hourly", "", {}, false, &hourly}}), 1);
    const tw::Message daily = queue.get("daily").value();
    CHECK(daily.rule()->timezone == rule.timezone && daily.rule()->count == 2 && !daily.rule()->end);
    CHECK(daily.occurrence() == 1 && daily.stands_for() == 1 && daily.series_id() == "daily");
    CHECK(tw::cron_next("@daily", "Europe/Berlin", daily.due() - 1s) == daily.due());
    CHECK(queue.get("hourly").value().rule()->every.count() == TW_HOUR && !queue.get("busy").value().rule());
}

static void errors(tw::DelayQueue &queue) {
    OK(queue.stop());
#ifdef __cpp_exceptions
    try {
        queue.put("a", "");
        CHECK(false);
    } catch (const tw::Error &error) {
        CHECK(error.status() == Status::stopped && error.what() == "tw_queue_put: the queue has stopped"s);
    }
#else
    CHECK(queue.put("a", "") == Status::stopped);
    CHECK(!tw::DelayQueue(":memory:"));
#endif
}

int main(int argc, char **argv) {
    CHECK_EQ(argc, 3);
    tw::QueueOptions options;
    options.name = argv[2];
    options.manual_clock = true;
    options.log = [](std::string_view line) { logged += line; };
    tw::DelayQueue queue(argv[1], options);
    OK(queue.set_time(start));
    every_call(queue);
    consuming(queue);
    dead_letters_and_futures(queue);
    timeouts_snoozes_and_hooks(queue);
    recurring(queue);
    errors(queue);
    puts("passed");
}
