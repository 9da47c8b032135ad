// The client of epoll_server.cpp. It opens many connections, and checks how and when each is closed.
#ifndef EPOLL_CLIENT_HPP
#define EPOLL_CLIENT_HPP

#include <chrono>
#include <stdexcept>
#include <unordered_map>

#include "epoll_sockets.hpp"

using Clock = std::chrono::steady_clock;

struct Script {
    std::string sends, expects;
    Clock::duration stays_open_for;
};

struct Visit {
    Descriptor socket;
    const Script &script;
    Clock::time_point began;
    std::string heard{};
};

inline Visit begin_visit(const sockaddr_in &server, const Script &script, Clock::duration idle_timeout) {
    for (;;) {
        Visit visit{Descriptor(checked(socket(AF_INET, SOCK_STREAM, 0), "socket")), script, Clock::now()};
        checked(connect(visit.socket, reinterpret_cast<const sockaddr *>(&server), sizeof server), "connect");
        const bool sent = send_text(visit.socket, script.sends);
        // A busy machine may stall us for so long that the server is right to hang up first.
        if (Clock::now() - visit.began > idle_timeout / 2) continue;
        if (!sent) throw std::runtime_error("the client could not send");
        return visit;
    }
}

inline void check_ending(const Visit &visit) {
    if (visit.heard != visit.script.expects)
        throw std::runtime_error("expected \"" + visit.script.expects + "\", got \"" + visit.heard + '"');
    if (Clock::now() - visit.began < visit.script.stays_open_for)
        throw std::runtime_error("closed too early: " + visit.heard);
}

// The connections take the scripts in turn. Throws if one of them goes otherwise.
inline void run_client(const sockaddr_in &server, int connections, const std::vector<Script> &scripts,
                       Clock::duration idle_timeout) {
    Epoll epoll;
    std::unordered_map<int, Visit> visits;
    for (int i = 0; i < connections; i++) {
        Visit visit = begin_visit(server, scripts[i % scripts.size()], idle_timeout);
        const int fd = visit.socket;
        epoll.watch(fd);
        visits.emplace(fd, std::move(visit));
    }
    while (!visits.empty()) {
        for (const int fd : epoll.wait_for_readable()) {
            Visit &visit = visits.at(fd);
            if (const auto bytes = receive(fd)) {
                visit.heard += *bytes;
            } else {
                check_ending(visit);
                visits.erase(fd);
            }
        }
    }
}

#endif
