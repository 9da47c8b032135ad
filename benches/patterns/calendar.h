/* Keys that wait for their time, in a ring of 1 ms buckets: a heap would cost as much as the work measured. */
#ifndef BENCH_CALENDAR_H
#define BENCH_CALENDAR_H

#include "../measure.h"

enum { BUCKET_NS = 1000000, BUCKETS = 256 };

typedef struct {
    uint32_t *keys;
    size_t length, capacity;
} bucket;

typedef struct {
    bucket ring[BUCKETS];
    /* When the oldest bucket that has not been drained begins, over BUCKET_NS. */
    uint64_t oldest;
    uint32_t waiting;
} calendar;

/* `due` must be less than a lap after the last drain, and not before it. */
static inline void calendar_add(calendar *self, int64_t due, uint32_t key) {
    bucket *into = &self->ring[(uint64_t)due / BUCKET_NS % BUCKETS];
    if (into->length == into->capacity) {
        into->capacity = 2 * into->capacity + 64;
        into->keys = realloc(into->keys, into->capacity * sizeof *into->keys);
        require(into->keys != NULL, "out of memory");
    }
    into->keys[into->length++] = key;
    self->waiting++;
}

/* Takes only the buckets that have ended, so that no key is early. */
static inline void calendar_drain(calendar *self, int64_t now, void (*visit)(uint64_t key)) {
    for (; self->oldest < (uint64_t)now / BUCKET_NS; self->oldest++) {
        bucket *from = &self->ring[self->oldest % BUCKETS];
        for (size_t next = 0; next < from->length; next++)
            visit(from->keys[next]);
        self->waiting -= from->length;
        from->length = 0;
    }
}

static void calendar_free(calendar *self) {
    for (int each = 0; each < BUCKETS; each++)
        free(self->ring[each].keys);
}

#endif
