// Keeps a Redis lock alive past its ttl, as Redisson's watchdog does, and learns when it is lost.
//
// Usage: redis_lock PORT. When it says that the lock has outlived its ttl, kill the server.
#include <csignal>
#include <cstdlib>
#include <future>
#include <iostream>
#include <memory>
#include <random>
#include <string>

#include <hiredis/hiredis.h>
#include <timewheel.hpp>

using namespace std::chrono_literals;

constexpr int ttl_ms = 1000;
constexpr std::chrono::milliseconds ttl(ttl_ms);
constexpr const char *lock_name = "orders";
// One script, so that a lock that has passed to someone else is never extended.
constexpr const char *renew_if_ours = "if redis.call('get', KEYS[1]) ~= ARGV[1] then return 0 end "
                                      "return redis.call('pexpire', KEYS[1], ARGV[2])";

using Reply = std::unique_ptr<redisReply, decltype(&freeReplyObject)>;

// Null if the server cannot be reached. A connection for each command stands in for a pool.
template <class... Args> Reply command(int port, const char *format, Args... args) {
    const timeval patience{1, 0};
    const std::unique_ptr<redisContext, decltype(&redisFree)> redis(
        redisConnectWithTimeout("127.0.0.1", port, patience), redisFree);
    const bool connected = redis && !redis->err && redisSetTimeout(redis.get(), patience) == REDIS_OK;
    void *const reply = connected ? redisCommand(redis.get(), format, args...) : nullptr;
    return Reply(static_cast<redisReply *>(reply), freeReplyObject);
}

tw::Outcome renew(int port, const std::string &key, const std::string &token) {
    const Reply reply = command(port, "EVAL %s 1 %s %s %d", renew_if_ours, key.c_str(), token.c_str(), ttl_ms);
    if (!reply || reply->type != REDIS_REPLY_INTEGER) return tw::Outcome::again;
    return reply->integer == 1 ? tw::Outcome::success : tw::Outcome::give_up;
}

int fail(const char *reason) {
    std::cerr << reason << '\n';
    return EXIT_FAILURE;
}

int main(int argc, char **argv) {
    if (argc != 2) return fail("usage: redis_lock PORT");
    const int port = std::atoi(argv[1]);
    std::signal(SIGPIPE, SIG_IGN); // hiredis may write to a server that has just died
    std::random_device random;
    const std::string token = std::to_string(random()) + '-' + std::to_string(random());

    std::promise<tw::End> loss;
    tw::Scheduler scheduler;
    tw::Scheduler network_thread; // any thread pool will do: Redis must not hold up the timers
    const auto begin_renewal = [&](const tw::Renewal &renewal) {
        network_thread.after(0, [&, renewal] {
            if (renewal.is_wanted()) renewal.report(renew(port, renewal.key(), token));
        }).detach();
        return tw::Outcome::later;
    };
    const auto on_lost = [&](std::string_view, tw::End why) { loss.set_value(why); };
    tw::LeaseKeeper keeper(scheduler, ttl, begin_renewal, on_lost);

    const Reply acquired = command(port, "SET %s %s NX PX %d", lock_name, token.c_str(), ttl_ms);
    if (!acquired || acquired->type != REDIS_REPLY_STATUS) return fail("could not acquire the lock");
    const tw::Lease lease = keeper.hold(lock_name);

    auto lost = loss.get_future();
    if (lost.wait_for(ttl * 1.2) == std::future_status::ready) return fail("lost the lock too soon");
    const Reply owner = command(port, "GET %s", lock_name);
    if (!owner || owner->type != REDIS_REPLY_STRING || owner->str != token) return fail("the lock expired");
    std::cout << "the lock has outlived its ttl" << std::endl;

    if (lost.get() != tw::End::expired || !lease.lost()) return fail("expected the lease to expire");
    std::cout << "the lock is lost" << std::endl;
}
