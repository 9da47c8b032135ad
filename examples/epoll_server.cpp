// A TCP server that answers each line with "ok". It hangs up on a client that is silent for too long, or
// takes too long over one line. All its timers are behind one descriptor in its epoll set.
#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>
#include <future>
#include <iostream>
#include <thread>
#include <unordered_map>

#include <timewheel.hpp>

#include "epoll_client.hpp"
#include "epoll_sockets.hpp"

using namespace std::chrono_literals;

constexpr auto idle_timeout = 1500ms, request_timeout = 750ms;
constexpr int connection_count = 5000;
// So that a burst of timeouts cannot starve the sockets. The descriptor stays readable while more are due.
constexpr std::size_t timers_per_turn = 256;

class Server {
public:
    Server() {
        address_.sin_family = AF_INET;
        address_.sin_addr.s_addr = htonl(INADDR_LOOPBACK); // port 0: the kernel picks one
        auto *generic = reinterpret_cast<sockaddr *>(&address_);
        socklen_t length = sizeof address_;
        checked(bind(listener_, generic, length), "bind");
        checked(getsockname(listener_, generic, &length), "getsockname");
        checked(listen(listener_, SOMAXCONN), "listen");
        epoll_.watch(listener_);
        epoll_.watch(scheduler_.fd());
    }

    void run() {
        const int timers = scheduler_.fd();
        while (running_) {
            bool timers_are_due = false;
            for (const int fd : epoll_.wait_for_readable()) {
                if (fd == timers) timers_are_due = true;
                else if (fd == listener_) accept_connection();
                else serve(fd);
            }
            // Last, because a timeout closes a descriptor that may be in the list above.
            if (timers_are_due) scheduler_.poll(0, timers_per_turn);
        }
    }

    // From any thread: a new timer wakes the loop.
    void stop() {
        scheduler_.after(0, [this] { running_ = false; }).detach();
    }

    const sockaddr_in &address() const { return address_; }
    std::size_t peak_connections() const { return peak_connections_; }

private:
    // Destroying it cancels its timers, even from one of their own callables.
    struct Connection {
        Descriptor socket;
        tw::Timer idle{}, request{};
    };

    void accept_connection() {
        const int fd = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC);
        if (fd < 0 && (errno == EAGAIN || errno == ECONNABORTED)) return;
        Connection connection{Descriptor(checked(fd, "accept4"))};
        connection.idle = scheduler_.after(idle_timeout, [this, fd] {
            // If it is the server that has fallen behind, the client's bytes are waiting.
            if (!serve(fd)) hang_up(fd, "idle timeout\n");
        });
        epoll_.watch(fd);
        connections_.emplace(fd, std::move(connection));
        peak_connections_ = std::max(peak_connections_, connections_.size());
    }

    // False if there was nothing to do.
    bool serve(int fd) {
        const auto bytes = receive(fd);
        if (bytes && bytes->empty()) return false;
        if (!bytes || !answer(connections_.at(fd), *bytes)) connections_.erase(fd);
        return true;
    }

    // False if the client does not take its replies.
    bool answer(Connection &connection, std::string_view bytes) {
        const int fd = connection.socket;
        connection.idle.restart(idle_timeout);
        for (const char byte : bytes) {
            if (byte == '\n') {
                connection.request = {};
                if (!send_text(fd, "ok\n")) return false;
            } else if (!connection.request) {
                // Never restarted, so a client cannot hold on by trickling bytes.
                connection.request =
                    scheduler_.after(request_timeout, [this, fd] { hang_up(fd, "request timeout\n"); });
            }
        }
        return true;
    }

    void hang_up(int fd, std::string_view reason) {
        send_text(fd, reason);
        connections_.erase(fd);
    }

    tw::Scheduler scheduler_ = tw::Scheduler::host_driven();
    Epoll epoll_;
    Descriptor listener_{checked(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "socket")};
    sockaddr_in address_{};
    std::unordered_map<int, Connection> connections_;
    std::size_t peak_connections_ = 0;
    bool running_ = true;
};

static void raise_descriptor_limit(rlim_t needed) {
    rlimit limit{};
    checked(getrlimit(RLIMIT_NOFILE, &limit), "getrlimit");
    if (limit.rlim_max < needed)
        throw std::runtime_error("this needs " + std::to_string(needed) + " descriptors, but the hard limit " +
                                 "(ulimit -Hn) is " + std::to_string(limit.rlim_max));
    limit.rlim_cur = std::max(limit.rlim_cur, needed);
    checked(setrlimit(RLIMIT_NOFILE, &limit), "setrlimit");
}

int main() try {
    raise_descriptor_limit(2 * connection_count + 64); // both ends are in this process
    const std::vector<Script> scripts = {
        {"", "idle timeout\n", idle_timeout},
        {"hello\n", "ok\nidle timeout\n", idle_timeout},
        {"hel", "request timeout\n", request_timeout},
        {"hello\nhel", "ok\nrequest timeout\n", request_timeout},
    };
    Server server;
    std::thread serving(&Server::run, &server);
    const auto client = [&] { run_client(server.address(), connection_count, scripts, idle_timeout); };
    auto outcome = std::async(std::launch::async, client);
    outcome.wait();
    server.stop();
    serving.join();
    outcome.get(); // rethrows, now that the server has stopped
    std::cout << connection_count << " connections timed out as they should, " << server.peak_connections()
              << " of them open at once\n";
    return EXIT_SUCCESS;
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return EXIT_FAILURE;
}
