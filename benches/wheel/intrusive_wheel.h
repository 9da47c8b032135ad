/* The baseline: a textbook hierarchical wheel of doubly linked slots, with the links inside the
 * caller's timers. It has no ids, no checks and no order among equal deadlines. */
#ifndef BENCH_INTRUSIVE_WHEEL_H
#define BENCH_INTRUSIVE_WHEEL_H

#include <stddef.h>
#include <stdint.h>

enum { LEVELS = 8, SLOT_BITS = 8, SLOTS = 1 << SLOT_BITS };

typedef struct ring {
    struct ring *next, *previous;
} ring;

typedef struct {
    ring link; /* first, so that a link is its timer; next is NULL unless pending */
    uint64_t deadline;
    void (*callback)(void *user_data);
    void *user_data;
} intrusive_timer;

typedef struct {
    uint64_t tick;
    ring slots[LEVELS][SLOTS];
} intrusive_wheel;

static inline void ring_clear(ring *head) { head->next = head->previous = head; }

static inline void intrusive_init(intrusive_wheel *wheel) {
    wheel->tick = 0;
    for (int level = 0; level < LEVELS; level++)
        for (int slot = 0; slot < SLOTS; slot++)
            ring_clear(&wheel->slots[level][slot]);
}

static inline ring *intrusive_slot(intrusive_wheel *wheel, int level, uint64_t tick) {
    return &wheel->slots[level][(tick >> (level * SLOT_BITS)) % SLOTS];
}

static inline void intrusive_insert(intrusive_wheel *wheel, intrusive_timer *timer,
                                    uint64_t deadline) {
    unsigned highest_bit = 63 - (unsigned)__builtin_clzll((deadline - wheel->tick) | 1);
    ring *head = intrusive_slot(wheel, (int)(highest_bit / SLOT_BITS), deadline);
    ring *last = head->previous;
    timer->deadline = deadline;
    timer->link = (ring){.next = head, .previous = last};
    last->next = head->previous = &timer->link;
}

static inline void intrusive_remove(intrusive_timer *timer) {
    ring *link = &timer->link;
    if (link->next == NULL)
        return;
    link->previous->next = link->next;
    link->next->previous = link->previous;
    link->next = NULL;
}

static inline void intrusive_cascade(intrusive_wheel *wheel, int level) {
    ring *head = intrusive_slot(wheel, level, wheel->tick);
    ring *link = head->next;
    ring_clear(head);
    while (link != head) {
        intrusive_timer *timer = (intrusive_timer *)link;
        link = link->next;
        intrusive_insert(wheel, timer, timer->deadline);
    }
}

static inline void intrusive_advance(intrusive_wheel *wheel, uint64_t now) {
    while (wheel->tick < now) {
        uint64_t tick = ++wheel->tick;
        for (int level = 1; level <= __builtin_ctzll(tick) / SLOT_BITS; level++)
            intrusive_cascade(wheel, level);
        ring *head = intrusive_slot(wheel, 0, tick);
        while (head->next != head) {
            intrusive_timer *timer = (intrusive_timer *)head->next;
            intrusive_remove(timer);
            timer->callback(timer->user_data);
        }
    }
}

#endif
