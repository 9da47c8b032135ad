/* The instruments, the same for every contender: real clocks and the allocator's byte count. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include <dlfcn.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline void require(bool holds, const char *complaint) {
    if (__builtin_expect(!holds, 0)) {
        fprintf(stderr, "benchmark failed: %s\n", complaint);
        exit(1);
    }
}

static inline void *allocate_zeroed(size_t count, size_t size) {
    void *memory = calloc(count, size);
    require(memory != NULL, "out of memory");
    return memory;
}

static int (*libc_clock_gettime)(clockid_t, struct timespec *);

/* Some executables replace clock_gettime (wheel/virtual_time.h), so look past them to libc's. */
static inline void find_real_clock(void) {
    *(void **)&libc_clock_gettime = dlsym(RTLD_NEXT, "clock_gettime");
    require(libc_clock_gettime != NULL, "libc's clock_gettime was not found");
}

static inline int64_t real_ns(void) {
    struct timespec time;
    libc_clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

static inline int64_t process_cpu_ns(void) {
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (int64_t)used.tv_sec * 1000000000 + used.tv_nsec;
}

/* For qsort, to find percentiles of times. */
static inline int ascending(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

/* In use on the heap, plus the large blocks that malloc maps by themselves. */
static inline size_t allocated_bytes(void) {
    struct mallinfo2 usage = mallinfo2();
    return usage.uordblks + usage.hblkhd;
}

#endif
