/* The rules of game_server.c. Times are milliseconds of game time.
 *
 * A timer's group is its entity, and the wheel's context is the world, so no timer needs user data. */
#ifndef GAME_RULES_H
#define GAME_RULES_H

#include <stdbool.h>

#include "require_ok.h"

enum { KNIGHT = 1, TROLL, GOBLIN, ENTITY_LIMIT }; /* group 0 means no group */
enum { FULL_HEALTH = 100, SWING_MS = 200, HASTE_MS = 1000 };
enum { POISON_MS = 150, POISON_TICKS = 6, POISON_DAMAGE = 5 };

typedef struct {
    bool hasted, poisoned;
    int health, hasted_swings;
    tw_id swing; /* still valid after a restore */
} entity;

/* No pointers, so that a copy is a save. */
typedef struct {
    int step;
    uint64_t checksum;
    entity entities[ENTITY_LIMIT];
} world;

/* Folds a run into the checksum, and returns the entity that it is for. */
static entity *begin_run(const tw_event *event) {
    world *state = event->context;
    const uint64_t facts[] = {event->id, event->group, event->run, event->due, event->now};
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++)
        state->checksum = (state->checksum ^ facts[i]) * UINT64_C(0x100000001b3);
    return &state->entities[event->group];
}

static tw_timer_spec timer_for(uint64_t who, tw_time delay, tw_callback callback) {
    return (tw_timer_spec){.size = sizeof(tw_timer_spec), .first = delay, .group = who, .callback = callback};
}

static void swing(void *unused, const tw_event *event) {
    (void)unused;
    entity *attacker = begin_run(event);
    if (attacker->hasted) attacker->hasted_swings++;
}

static void spawn(tw_wheel *wheel, world *state, uint64_t who) {
    state->entities[who] = (entity){.health = FULL_HEALTH};
    tw_timer_spec swings = timer_for(who, SWING_MS, swing);
    swings.period = SWING_MS;
    require_ok(tw_wheel_add(wheel, &swings, &state->entities[who].swing));
}

static void despawn(void *unused, const tw_event *event) {
    (void)unused;
    *begin_run(event) = (entity){0};
    require_ok(tw_wheel_cancel_group(event->wheel, event->group, NULL));
}

/* Scales what is left of the present swing too, so that its progress is kept. */
static void set_swing_period(tw_wheel *wheel, const entity *attacker, tw_time period) {
    tw_timer_info now = {.size = sizeof now};
    if (tw_wheel_info(wheel, attacker->swing, &now) == TW_NOT_FOUND) return;
    require_ok(tw_wheel_retime(wheel, attacker->swing, now.remaining * period / now.period, period));
}

static void end_haste(void *unused, const tw_event *event) {
    (void)unused;
    entity *target = begin_run(event);
    target->hasted = false;
    set_swing_period(event->wheel, target, SWING_MS);
}

static void cast_haste(void *unused, const tw_event *event) {
    (void)unused;
    entity *target = begin_run(event);
    target->hasted = true;
    set_swing_period(event->wheel, target, SWING_MS / 2);
    tw_timer_spec expiry = timer_for(event->group, HASTE_MS, end_haste);
    require_ok(tw_wheel_add(event->wheel, &expiry, NULL));
}

static void poison_tick(void *unused, const tw_event *event) {
    (void)unused;
    entity *victim = begin_run(event);
    victim->health -= POISON_DAMAGE;
    /* A second timer for the expiry would fire before the last tick. */
    if (event->flags & TW_EVENT_LAST) victim->poisoned = false;
}

static void cast_poison(void *unused, const tw_event *event) {
    (void)unused;
    begin_run(event)->poisoned = true;
    tw_timer_spec ticks = timer_for(event->group, POISON_MS, poison_tick);
    ticks.period = POISON_MS;
    ticks.max_runs = POISON_TICKS;
    ticks.cadence = TW_CADENCE_CATCH_UP;
    require_ok(tw_wheel_add(event->wheel, &ticks, NULL));
}

/* A save names a callback by its place here, so only ever append. */
static const tw_callback RULES[] = {swing, despawn, end_haste, cast_haste, poison_tick, cast_poison};
enum { RULE_COUNT = sizeof RULES / sizeof *RULES };

#endif
