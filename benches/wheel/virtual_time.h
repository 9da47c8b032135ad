/* Makes an event loop follow now_tick: the dynamic linker prefers these definitions to libc's. */
#ifndef BENCH_VIRTUAL_TIME_H
#define BENCH_VIRTUAL_TIME_H

#include <sys/epoll.h>
#include <sys/time.h>

#include "contender.h"

/* A clock that reads zero would look unset to some loops. */
enum { EPOCH_SECONDS = 1000 };

int clock_gettime(clockid_t clock, struct timespec *time) {
    (void)clock;
    time->tv_sec = EPOCH_SECONDS + now_tick / 1000;
    time->tv_nsec = now_tick % 1000 * 1000000;
    return 0;
}

int gettimeofday(struct timeval *restrict time, void *restrict zone) {
    (void)zone;
    time->tv_sec = EPOCH_SECONDS + now_tick / 1000;
    time->tv_usec = now_tick % 1000 * 1000;
    return 0;
}

/* A loop polls for I/O on every turn. That system call is no timer work, and with few timers it
 * would outweigh them, so the loops are spared it. */
int epoll_wait(int poller, struct epoll_event *events, int capacity, int timeout) {
    (void)poller, (void)events, (void)capacity, (void)timeout;
    return 0;
}

int epoll_pwait(int poller, struct epoll_event *events, int capacity, int timeout,
                const sigset_t *signals) {
    (void)signals;
    return epoll_wait(poller, events, capacity, timeout);
}

#endif
