/* Seeded random numbers without a division, so that they cost little beside a timer operation. */
#ifndef BENCH_RANDOM_H
#define BENCH_RANDOM_H

#include <stdint.h>

/* 2^64 over the golden ratio: odd, so stepping by it visits every state. */
#define RANDOM_STRIDE UINT64_C(0x9e3779b97f4a7c15)

static inline uint32_t scramble(uint64_t value) {
    value ^= value >> 32;
    value *= UINT64_C(0xd1342543de82ef95);
    value ^= value >> 32;
    return (uint32_t)((value * RANDOM_STRIDE) >> 32);
}

static inline uint32_t scale_below(uint32_t bits, uint32_t bound) {
    return (uint32_t)(((uint64_t)bits * bound) >> 32);
}

static inline uint32_t random_below(uint64_t *stream, uint32_t bound) {
    *stream += RANDOM_STRIDE;
    return scale_below(scramble(*stream), bound);
}

static inline void shuffle(uint64_t *stream, uint32_t *items, uint32_t count) {
    for (uint32_t left = count; left > 1; left--) {
        uint32_t chosen = random_below(stream, left);
        uint32_t item = items[chosen];
        items[chosen] = items[left - 1];
        items[left - 1] = item;
    }
}

#endif
