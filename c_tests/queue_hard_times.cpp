// C and C++ when memory is short or the server is down. The arguments are an address, a name and a case.
#include <csignal>
#include <fstream>
#include <malloc.h>
#include <sys/resource.h>
#include <thread>
#include <timewheel_queue.hpp>
#include <unistd.h>

#include "queue_check.h"

using namespace std::chrono_literals;

static void leave_spare(rlim_t megabytes) {
    rlim_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    const rlimit limit{pages * getpagesize() + megabytes * 1000000, RLIM_INFINITY};
    CHECK_EQ(setrlimit(RLIMIT_AS, &limit), 0);
}

template <class Take> static void does_not_fit(tw::DelayQueue &queue, rlim_t spare, Take take) {
    leave_spare(spare);
    try {
        take();
        CHECK(false);
    } catch (const tw::Error &error) {
        CHECK_EQ(error.status(), tw::Status::no_memory);
    }
    CHECK_EQ(queue.stats().due, 4);
}

// The queue holds four payloads of 16 MiB. With 24 MB, one fits in the library, but its copy does not.
static void short_of_memory(tw::DelayQueue &queue) {
    tw::Consumer consumer(queue);
    tw_queue_batch *batch;
    leave_spare(40);
    CHECK_EQ(tw_queue_claim(queue.native_handle(), 4, 0, TW_MINUTE, &batch), TW_ERR_MEMORY);
    CHECK(batch == nullptr);
    does_not_fit(queue, 40, [&] { return queue.claim(4); });
    does_not_fit(queue, 24, [&] { return queue.claim(1); });
    does_not_fit(queue, 24, [&] { return consumer.next(0s); });
    does_not_fit(queue, 24, [&] { consumer.run([](const tw::Message &) { CHECK(false); }); });
}

// Consumes until SIGTERM.
static void stopping(tw::DelayQueue &queue, const sigset_t &signals, bool is_whole_queue) {
    tw::Consumer consumer(queue);
    std::thread thread([&] { OK(consumer.run([](const tw::Message &) { CHECK(false); })); });
    int number;
    CHECK_EQ(sigwait(&signals, &number), 0);
    OK(is_whole_queue ? queue.stop() : consumer.stop());
    thread.join();
}

int main(int argc, char **argv) {
    CHECK_EQ(argc, 4);
    // Or a payload could hide from the limit, in address space that the allocator has kept.
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    tw::DelayQueue queue(argv[1], {argv[2], 1h});
    const std::string how = argv[3];
    if (how == "memory") short_of_memory(queue);
    else stopping(queue, signals, how == "tw_queue_stop");
    puts("passed");
}
