/* The system's clock steps both ways under a waiting claim. This program's clock_gettime replaces libc's. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "queue_check.h"

static atomic_long stepped_seconds;

int clock_gettime(clockid_t clock, struct timespec *time) {
    const int result = (int)syscall(SYS_clock_gettime, clock, time);
    if (clock == CLOCK_REALTIME) time->tv_sec += stepped_seconds;
    return result;
}

static void *step_forward(void *unused) {
    usleep(50000);
    stepped_seconds = 3600;
    return unused;
}

int main(int argc, char **argv) {
    tw_queue *queue;
    pthread_t thread;
    CHECK_EQ(argc, 2);
    OK(tw_queue_open(argv[1], NULL, &queue));
    OK(tw_queue_put(queue, "a", 1, NULL, 0, TW_MILLISECOND, 0));
    stepped_seconds = -3600;
    CHECK_EQ(tw_queue_wait(queue, 100 * TW_MILLISECOND), TW_NOT_FOUND);
    CHECK_EQ(pthread_create(&thread, NULL, step_forward, NULL), 0);
    OK(tw_queue_wait(queue, TW_NEVER));
    CHECK_EQ(pthread_join(thread, NULL), 0);
    tw_queue_free(queue);
    puts("passed");
}
