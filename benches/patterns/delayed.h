/* The delayed workload, after Kafka's purgatory benchmark. An operation's key is its number. */
#ifndef BENCH_DELAYED_H
#define BENCH_DELAYED_H

#include <inttypes.h>
#include <math.h>
#include <stdatomic.h>

#include "../random.h"
#include "../scheduler/scheduler.h"
#include "calendar.h"

#define TIMEOUT (200 * TW_MILLISECOND)
#define COMPLETION_P50 (200 * TW_MILLISECOND)
#define COMPLETION_P75 (400 * TW_MILLISECOND)
#define NORMAL_P75 0.6744897501960817
#define NO_KEY UINT64_MAX

_Static_assert(TIMEOUT < (BUCKETS - 1) * BUCKET_NS, "the calendar must span a timeout");

static tw_purgatory *purgatory;

/* By key. Separate arrays keep what a completion touches, at random, small enough for the cache. */
static int64_t *takes_ns, *due_at, *expired_at;
static atomic_uchar *times_done;

/* Only the enqueuing thread runs `ready`. Aligned, to keep its writes off the line that holds the arrays. */
static struct {
    _Alignas(64) uint64_t key;
} checking = {NO_KEY};

static double random_fraction(uint64_t *stream) {
    return (random_below(stream, UINT32_MAX) + 0.5) / UINT32_MAX;
}

/* Box and Muller's method. */
static int64_t random_completion_ns(uint64_t *stream) {
    double radius = sqrt(-2 * log(random_fraction(stream)));
    double normal = radius * cos(2 * M_PI * random_fraction(stream));
    return (int64_t)(COMPLETION_P50 * pow((double)COMPLETION_P75 / COMPLETION_P50, normal / NORMAL_P75));
}

static void plan_operations(uint32_t count) {
    takes_ns = allocate_zeroed(count, sizeof *takes_ns);
    due_at = allocate_zeroed(count, sizeof *due_at);
    expired_at = allocate_zeroed(count, sizeof *expired_at);
    times_done = allocate_zeroed(count, sizeof *times_done);
    uint64_t stream = 0;
    for (uint32_t key = 0; key < count; key++) {
        takes_ns[key] = random_completion_ns(&stream);
        /* Takes the harness's page faults before the timing. */
        due_at[key] = expired_at[key] = TW_NEVER;
        atomic_store(&times_done[key], 0);
    }
}

static int32_t is_ready(void *key, void *context) {
    (void)context;
    return (uintptr_t)key == checking.key;
}

static void note_done(void *key, void *context, tw_id id, int32_t why) {
    (void)context, (void)id;
    if (why == TW_END_EXPIRED)
        expired_at[(uintptr_t)key] = real_ns();
    else
        require(why == TW_END_COMPLETED, "an operation neither completed nor expired");
    atomic_fetch_add_explicit(&times_done[(uintptr_t)key], 1, memory_order_relaxed);
}

static void complete(uint64_t key) {
    checking.key = key;
    require_ok(tw_purgatory_check(purgatory, &key, sizeof key, NULL));
}

static void enqueue_all(calendar *completions, uint32_t count) {
    uint64_t key;
    tw_key keys = {&key, sizeof key};
    tw_operation_spec spec = {
        .size = sizeof spec, .keys = &keys, .key_count = 1, .timeout = TIMEOUT, .ready = is_ready, .done = note_done};
    for (key = 0; key < count; key++) {
        int64_t now = real_ns();
        due_at[key] = now + TIMEOUT;
        spec.user_data = (void *)(uintptr_t)key;
        require_ok(tw_purgatory_watch(purgatory, &spec, NULL));
        /* After the watch, so that a drain's time does not count as lateness. */
        calendar_drain(completions, now, complete);
        if (takes_ns[key] < TIMEOUT)
            calendar_add(completions, now + takes_ns[key], (uint32_t)key);
    }
}

static void finish_all(calendar *completions) {
    while (completions->waiting > 0) {
        nanosleep(&(struct timespec){.tv_nsec = BUCKET_NS}, NULL);
        calendar_drain(completions, real_ns(), complete);
    }
    require_ok(tw_scheduler_join(scheduler, TW_MINUTE));
}

/* Returns how many expired, with their lateness ascending in `late_ns`. */
static uint32_t audit(uint32_t count, int64_t *late_ns) {
    uint32_t expired = 0;
    for (uint32_t key = 0; key < count; key++) {
        require(times_done[key] == 1, "an operation was not done exactly once");
        require(expired_at[key] >= due_at[key], "an operation expired early");
        if (expired_at[key] == TW_NEVER)
            require(takes_ns[key] < TIMEOUT, "an operation completed without a check");
        else
            late_ns[expired++] = expired_at[key] - due_at[key];
    }
    qsort(late_ns, expired, sizeof *late_ns, ascending);
    return expired;
}

static void run_delayed(uint32_t count) {
    plan_operations(count);
    require_ok(tw_purgatory_new(scheduler, NULL, &purgatory));

    int64_t cpu_before = process_cpu_ns(), began = real_ns();
    calendar completions = {.oldest = (uint64_t)began / BUCKET_NS};
    enqueue_all(&completions, count);
    int64_t enqueue_ns = real_ns() - began;
    finish_all(&completions);
    int64_t cpu_ns = process_cpu_ns() - cpu_before;
    tw_purgatory_free(purgatory);
    calendar_free(&completions);

    int64_t *late_ns = allocate_zeroed(count, sizeof *late_ns);
    uint32_t expired = audit(count, late_ns);
    printf("{\"per_second\": %.0f, \"p99_ns\": %" PRId64 ", \"cpu_ns\": %.1f, \"expired_share\": %.4f}\n",
           (double)count * TW_SECOND / enqueue_ns, late_ns[(uint64_t)expired * 99 / 100], (double)cpu_ns / count,
           (double)expired / count);
    free(late_ns);
    free(times_done);
    free(expired_at);
    free(due_at);
    free(takes_ns);
}

#endif
