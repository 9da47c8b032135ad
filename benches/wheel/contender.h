/* What the workloads ask of a timer library.
 *
 * Each contender is one .c file that defines these functions and then includes main.h, so the
 * compiler sees adapter and workloads together and no call goes through a pointer. Timers are
 * named by their place, 0..count-1, in an array that the adapter keeps. */
#ifndef BENCH_CONTENDER_H
#define BENCH_CONTENDER_H

#include <stddef.h>
#include <stdint.h>

#include "../measure.h"

/* Virtual time, in ticks of 1 ms. Only the workloads move it. */
static int64_t now_tick;

/* The adapter calls this for every timer that fires. */
static inline void on_fire(uint32_t timer);

static void timers_open(uint32_t count);
static size_t timers_pending(void);

/* Bytes that the caller keeps per timer merely to name it; reported apart from the timers. */
static size_t timers_id_bytes(void);

/* Runs everything that is due at now_tick. */
static inline void timers_advance(void);

/* Completes any work that the library has put off, so that it falls inside the timed span. */
static inline void timers_flush(void);

static inline void timer_start(uint32_t timer, int64_t delay);
static inline void timer_cancel(uint32_t timer);

/* rpc and heartbeat give every timer one delay, and some libraries have a faster way for that. */
static void timers_set_timeout(int64_t delay);
static inline void timer_start_timeout(uint32_t timer);
static inline void timer_push_back(uint32_t timer);

/* A library with repeats and groups defines HAS_BUFFS and these two. The workloads do it for the others. */
enum { BUFFS_PER_GROUP = 5 };
static inline int64_t buff_period(uint32_t timer);
static inline void buff_start(uint32_t timer);
static inline void buffs_cancel(uint32_t group);

#endif
