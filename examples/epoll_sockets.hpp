// The system calls that epoll_server.cpp and its client share.
#ifndef EPOLL_SOCKETS_HPP
#define EPOLL_SOCKETS_HPP

#include <netinet/in.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

inline int checked(int result, const char *call) {
    if (result < 0) throw std::system_error(errno, std::generic_category(), call);
    return result;
}

// Closing a descriptor also takes it out of epoll.
class Descriptor {
public:
    explicit Descriptor(int fd) : fd_(fd) {}
    Descriptor(Descriptor &&other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
    ~Descriptor() {
        if (fd_ >= 0) close(fd_);
    }
    operator int() const { return fd_; }

private:
    int fd_;
};

class Epoll {
public:
    void watch(int fd) {
        epoll_event event{};
        event.events = EPOLLIN;
        event.data.fd = fd;
        checked(epoll_ctl(epoll_, EPOLL_CTL_ADD, fd, &event), "epoll_ctl");
    }

    std::vector<int> wait_for_readable() {
        epoll_event events[256];
        const int count = epoll_wait(epoll_, events, std::size(events), -1);
        if (count < 0 && errno != EINTR) checked(count, "epoll_wait");
        std::vector<int> readable;
        for (int i = 0; i < count; i++) readable.push_back(events[i].data.fd);
        return readable;
    }

private:
    Descriptor epoll_{checked(epoll_create1(EPOLL_CLOEXEC), "epoll_create1")};
};

// Never blocks. An empty string if nothing has arrived, and no string once the connection has ended.
inline std::optional<std::string> receive(int fd) {
    char bytes[512];
    const ssize_t length = recv(fd, bytes, sizeof bytes, MSG_DONTWAIT);
    if (length > 0) return std::string(bytes, length);
    if (length < 0 && errno == EAGAIN) return "";
    return std::nullopt;
}

// Never blocks. False unless all of it was sent.
inline bool send_text(int fd, std::string_view text) {
    return send(fd, text.data(), text.size(), MSG_DONTWAIT | MSG_NOSIGNAL) == ssize_t(text.size());
}

#endif
