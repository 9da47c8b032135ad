/* Threads, waits and a look at the process. Include it first: it asks for the GNU interfaces. */
#ifndef SCHEDULER_OS_H
#define SCHEDULER_OS_H

#define _GNU_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Only there to turn a hang into a failure that names its line. */
#define PATIENCE TW_MINUTE

#define AWAIT(condition)                                                                                               \
    for (tw_time give_up = monotonic_now() + PATIENCE; !(condition); sleep_for(100 * TW_MICROSECOND))                  \
    check_eq(monotonic_now() < give_up, 1, #condition, __FILE__, __LINE__)

/* These programs never have more open. */
#define MAX_DESCRIPTORS 64

static inline tw_time monotonic_now(void) {
    struct timespec now;
    CHECK_EQ(clock_gettime(CLOCK_MONOTONIC, &now), 0);
    return now.tv_sec * TW_SECOND + now.tv_nsec;
}

static inline void sleep_for(tw_time span) {
    nanosleep(&(struct timespec){.tv_sec = span / TW_SECOND, .tv_nsec = span % TW_SECOND}, NULL);
}

/* Gives other threads time to block, or to do what they must not. No test needs it in order to pass. */
static inline void linger(void) { sleep_for(10 * TW_MILLISECOND); }

static inline pthread_t start_thread(void *(*body)(void *), void *arg) {
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, body, arg), 0);
    return thread;
}

static inline void join_thread(pthread_t thread) { CHECK_EQ(pthread_join(thread, NULL), 0); }

#ifdef _WIN32
static inline int pipe(int ends[2]) { return _pipe(ends, 65536, _O_BINARY); }
#else
static int emulator_threads;

static inline int count_threads(void) {
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;
    CHECK(tasks);
    for (struct dirent *task; (task = readdir(tasks));) count += task->d_name[0] != '.';
    closedir(tasks);
#ifdef __SANITIZE_THREAD__
    /* It starts a thread of its own with the first other one. */
    count -= count > 1;
#endif
    return count - emulator_threads;
}

/* qemu-user has a thread of its own in the process. */
__attribute__((constructor)) static void count_emulator_threads(void) { emulator_threads = count_threads() - 1; }

/* A bit for each open descriptor that has all of the FD_* `flags`. */
static inline uint64_t descriptors_with(int flags) {
    uint64_t found = 0;
    for (int fd = 0; fd < MAX_DESCRIPTORS; fd++) {
        int got = fcntl(fd, F_GETFD);
#ifdef __SANITIZE_THREAD__
        /* To match a suppression it opens pipes to a symbolizer. */
        struct stat about;
        if (fstat(fd, &about) == 0 && S_ISFIFO(about.st_mode)) continue;
#endif
        if (got >= 0 && (got & flags) == flags) found |= UINT64_C(1) << fd;
    }
    return found;
}

static inline uint64_t open_descriptors(void) { return descriptors_with(0); }
#endif

#endif
