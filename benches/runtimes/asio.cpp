// Runs one row for one contender, on an io_context with one thread, and prints its CPU per operation as JSON.
#include <unistd.h>

#include <utility>

#include <asio.hpp>
#include <cstdio>
#include <ctime>
#include <optional>
#include <random>
#include <string>
#include <timewheel.hpp>

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::size_t in_flight = 100'000, operations = 2'000'000, between_polls = 256;
constexpr auto timeout = 30s;

static std::size_t fired;

struct Theirs {
    using Timer = std::optional<asio::steady_timer>;

    void set(Timer &timer, Clock::duration delay) { timer.emplace(io), reset(timer, delay); }
    void reset(Timer &timer, Clock::duration delay) {
        timer->expires_after(delay);
        timer->async_wait([](asio::error_code error) { fired += !error; });
    }

    asio::io_context io{1};
};

struct Ours {
    using Timer = tw::Timer;

    Ours() { pump(); }
    void set(Timer &timer, Clock::duration delay) { timer = scheduler.after(delay, [] { fired++; }); }
    void reset(Timer &timer, Clock::duration delay) { timer.restart(delay); }
    void pump() {
        readable.async_wait(asio::posix::stream_descriptor::wait_read, [this](asio::error_code) {
            scheduler.poll();
            if (scheduler.pending()) pump();
        });
    }

    asio::io_context io{1};
    tw::Scheduler scheduler = tw::Scheduler::host_driven();
    asio::posix::stream_descriptor readable{io, dup(scheduler.fd())};
};

template <class Contender> void run(const std::string &row) {
    Contender contender;
    std::vector<typename Contender::Timer> timers(in_flight);
    std::minstd_rand random;
    const bool fires = row == "fire", resets = row == "reset";
    for (auto &timer : timers) contender.set(timer, fires ? 300ms + std::chrono::microseconds(random() % 200'000) : timeout);

    const std::clock_t start = std::clock();
    if (fires) contender.io.run();
    for (std::size_t done = 0; !fires && done < operations; done++) {
        auto &timer = timers[random() % in_flight];
        resets ? contender.reset(timer, timeout) : contender.set(timer, timeout);
        // Asio calls the handler of each wait that is cancelled.
        if (done % between_polls == 0) contender.io.poll();
    }
    const double cpu_ns = 1e9 * double(std::clock() - start) / CLOCKS_PER_SEC;
    const std::size_t counted = fires ? fired : operations - fired;
    std::printf("{\"cpu_ns\": %.1f, \"operations\": %zu}\n", cpu_ns / double(counted), counted);
}

int main(int argc, char **argv) {
    if (argc != 3) return std::fputs("give a contender and a row\n", stderr), 2;
    argv[1] == std::string("asio") ? run<Theirs>(argv[2]) : run<Ours>(argv[2]);
}
