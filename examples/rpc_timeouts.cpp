// An RPC client's table of calls, keyed by request id. Each gets its reply or a timeout, never both.
//
// The manual clock makes it instant. With `host_driven` instead, it fits an event loop as it is.
#include <cstdlib>
#include <iostream>
#include <map>
#include <optional>
#include <string>

#include <timewheel.hpp>

using namespace std::chrono_literals;

// Empty if the call timed out.
using Reply = std::optional<std::string>;

class Client {
public:
    explicit Client(tw::Scheduler &scheduler) : calls_(scheduler) {}

    // Returns the id to send with the request.
    template <class OnResult> int call(tw::Delay timeout, OnResult on_result) {
        const int request_id = ++last_request_id_;
        const auto has_reply = [this] { return arrived_.has_value(); };
        calls_.watch({std::to_string(request_id)}, timeout, has_reply, [this, on_result](tw::End why) {
            on_result(why == tw::End::completed ? std::exchange(arrived_, {}) : Reply{});
        });
        return request_id;
    }

    // False if no call was waiting for it.
    bool on_reply(int request_id, std::string reply) {
        arrived_ = std::move(reply);
        const bool was_awaited = calls_.check(std::to_string(request_id)) == 1;
        arrived_.reset();
        return was_awaited;
    }

private:
    int last_request_id_ = 0;
    Reply arrived_;
    tw::Purgatory calls_; // last, because destroying it calls the hooks
};

int main() {
    tw::SchedulerOptions options;
    options.manual_clock = true;
    tw::Scheduler scheduler(options);

    std::map<std::string, std::string> results;
    Client client(scheduler);
    const auto call = [&](std::string name) {
        return client.call(5s, [&results, name](Reply reply) { results[name] += reply.value_or("timeout"); });
    };
    const int fast = call("fast"), slow = call("slow");

    const bool fast_was_awaited = client.on_reply(fast, "pong");
    scheduler.set_time(5s);
    scheduler.poll();
    const bool slow_was_awaited = client.on_reply(slow, "too late");

    for (const auto &[name, result] : results) std::cout << name << ": " << result << '\n';
    const bool each_ended_once = results["fast"] == "pong" && results["slow"] == "timeout";
    return each_ended_once && fast_was_awaited && !slow_was_awaited ? EXIT_SUCCESS : EXIT_FAILURE;
}
