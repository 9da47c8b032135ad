// A scheduler on Asio's io_context, in C++20. A client's coroutine sends heartbeats and then falls silent, and the
// server closes the connection when its idle timer runs out. Everything runs on the io_context's thread.
#include <unistd.h>

#include <utility>

#include <asio.hpp>
#include <coroutine>
#include <cstdio>
#include <timewheel.hpp>

using namespace std::chrono_literals;
using Socket = asio::local::stream_protocol::socket;

// Runs a host-driven scheduler's timers, until there are none.
class TimerPump {
public:
    // Asio closes the descriptor that it is given, so it gets a copy.
    TimerPump(asio::io_context &io, tw::Scheduler &timers) : timers_(timers), readable_(io, dup(timers.fd())) { wait(); }

private:
    void wait() {
        readable_.async_wait(asio::posix::stream_descriptor::wait_read, [this](asio::error_code error) {
            if (error) return;
            timers_.poll(0, 1000); // with a budget, so that sockets get their turn
            if (timers_.pending()) wait();
        });
    }

    tw::Scheduler &timers_;
    asio::posix::stream_descriptor readable_;
};

// The least that a coroutine needs. Any library's task will do, if it lets its body await other types.
struct Detached {
    struct promise_type {
        Detached get_return_object() { return {}; }
        std::suspend_never initial_suspend() noexcept { return {}; }
        std::suspend_never final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() { std::terminate(); }
    };
};

constexpr int heartbeats = 3;

Detached send_heartbeats(tw::Scheduler &timers, Socket &socket) {
    for (int beat = 0; beat < heartbeats; beat++) {
        co_await timers.sleep(20ms);
        socket.send(asio::buffer("!", 1));
    }
}

class Connection {
public:
    Connection(tw::Scheduler &timers, Socket socket)
        : socket_(std::move(socket)), idle_(timers.after(limit, [this] { socket_.close(); })) {
        read();
    }

    int heard = 0;

private:
    static constexpr auto limit = 500ms;

    void read() {
        socket_.async_read_some(asio::buffer(&byte_, 1), [this](asio::error_code error, std::size_t) {
            if (error) return static_cast<void>(std::puts("closed: the client fell silent"));
            std::printf("heartbeat %d\n", ++heard);
            idle_.restart(limit);
            read();
        });
    }

    Socket socket_;
    char byte_ = 0;
    tw::Timer idle_;
};

int main() {
    asio::io_context io;
    tw::Scheduler timers = tw::Scheduler::host_driven();
    Socket client(io), accepted(io);
    asio::local::connect_pair(client, accepted);

    Connection server(timers, std::move(accepted));
    send_heartbeats(timers, client);
    TimerPump pump(io, timers);
    io.run();
    return server.heard == heartbeats ? EXIT_SUCCESS : EXIT_FAILURE;
}
