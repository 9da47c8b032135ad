/* The rpc workload: producers cancel a random timer of their own and replace it. Rpc.java is its twin. */
#ifndef BENCH_RPC_H
#define BENCH_RPC_H

#include <inttypes.h>
#include <pthread.h>

#include "../random.h"
#include "scheduler.h"

#define RPC_TIMEOUT (5 * TW_SECOND)

enum { WARM_UP_ROUNDS = 4, WARM_UP_SHARE = 12 };

typedef struct {
    pthread_t thread;
    tw_id *ids;
    uint32_t in_flight, pairs;
    uint64_t stream, cancelled, checksum;
} producer;

/* Written by the scheduler's thread, and read once that has stopped. */
static uint64_t timed_out;
static uint64_t unfired;

static void count_event(void *total, const tw_event *event) {
    (void)event;
    ++*(uint64_t *)total;
}

static void count_unfired(void *user_data, const tw_event *event) {
    (void)user_data;
    count_event(&unfired, event);
}

static inline void start_timeout(tw_id *id) {
    require_ok(tw_scheduler_schedule(scheduler, RPC_TIMEOUT, count_event, &timed_out, id));
}

static void *produce(void *argument) {
    producer *shared = argument;
    /* Locals, because neighbouring producers share cache lines. */
    tw_id *ids = shared->ids;
    uint32_t in_flight = shared->in_flight;
    uint64_t stream = shared->stream, cancelled = 0, checksum = 0;
    for (uint32_t left = shared->pairs; left > 0; left--) {
        uint32_t chosen = random_below(&stream, in_flight);
        cancelled += tw_scheduler_cancel(scheduler, ids[chosen]) == TW_OK;
        start_timeout(&ids[chosen]);
        checksum += chosen;
    }
    shared->stream = stream;
    shared->cancelled += cancelled;
    shared->checksum += checksum;
    return NULL;
}

static void run_round(producer *producers, uint32_t count, uint32_t pairs) {
    for (producer *each = producers; each < producers + count; each++) {
        each->pairs = pairs / count;
        require(pthread_create(&each->thread, NULL, produce, each) == 0, "a thread did not start");
    }
    for (uint32_t joined = 0; joined < count; joined++)
        pthread_join(producers[joined].thread, NULL);
    catch_up();
}

static void run_rpc(uint32_t count, uint32_t in_flight, uint32_t pairs) {
    require(in_flight % count == 0 && pairs % count == 0, "the producers need equal shares");
    producer *producers = allocate_zeroed(count, sizeof *producers);
    for (uint32_t number = 0; number < count; number++) {
        producer *each = &producers[number];
        each->stream = number;
        each->in_flight = in_flight / count;
        each->ids = allocate_zeroed(each->in_flight, sizeof *each->ids);
        for (uint32_t timer = 0; timer < each->in_flight; timer++)
            start_timeout(&each->ids[timer]);
    }
    for (int round = 0; round < WARM_UP_ROUNDS; round++)
        run_round(producers, count, pairs / WARM_UP_SHARE);

    int64_t cpu_before = process_cpu_ns(), wall_before = real_ns();
    run_round(producers, count, pairs);
    int64_t wall_ns = real_ns() - wall_before, cpu_ns = process_cpu_ns() - cpu_before;

    require_ok(tw_scheduler_stop(scheduler, count_unfired));
    uint64_t ended = timed_out + unfired, checksum = 0;
    for (uint32_t number = 0; number < count; number++) {
        ended += producers[number].cancelled;
        checksum += producers[number].checksum;
        free(producers[number].ids);
    }
    free(producers);
    printf("{\"cpu_ns\": %.1f, \"wall_ns\": %.1f, \"timed_out\": %" PRIu64 ", \"timers\": %" PRIu64
           ", \"checksum\": %" PRIu64 "}\n",
           (double)cpu_ns / pairs, (double)wall_ns / pairs, timed_out, ended, checksum);
}

#endif
