/* The rules of game_server.c. Times are milliseconds of game time.
 *
 * A timer's group is its entity, and its tag says what it does, so no timer needs user data. */
#ifndef GAME_RULES_H
#define GAME_RULES_H

#include <stdbool.h>

#include "require_ok.h"

enum { TOWN, DUNGEON, ZONE_COUNT };
enum { KNIGHT = 1, TROLL, GOBLIN, ENTITY_LIMIT }; /* group 0 means no group */
enum { FULL_HEALTH = 100, SWING_MS = 200, HASTE_MS = 1000, STUN_MS = 500 };
enum { POISON_MS = 150, POISON_TICKS = 6, POISON_DAMAGE = 5 };

/* The tags. They are saved, so only ever append. */
typedef enum { SWING, DESPAWN, HASTE, END_HASTE, STUN, END_STUN, POISON, POISON_TICK, TRAVEL } deed;

typedef struct {
    bool poisoned;
    int health, swings, stuns;
    tw_time stunned_ms;
    tw_id swing; /* still valid after a restore, and replaced in a move */
} entity;

/* No pointers, so that a copy is a save. */
typedef struct {
    int step;
    uint64_t checksum;
    entity entities[ENTITY_LIMIT];
} world;

/* The context of every zone's wheel. */
typedef struct {
    world state;
    tw_wheel *zones[ZONE_COUNT];
} realm;

static void obey(void *unused, const tw_event *event);

/* It keeps to the zone's time, whatever happens to its entity's clock. */
static tw_timer_spec effect(uint64_t who, deed what, tw_time due) {
    return (tw_timer_spec){.size = sizeof(tw_timer_spec), .flags = TW_ABSOLUTE | TW_UNSCALED, .first = due,
                           .group = who, .tag = what, .callback = obey};
}

static void add(tw_wheel *zone, tw_timer_spec spec) { require_ok(tw_wheel_add(zone, &spec, NULL)); }

static void spawn(realm *game, uint64_t who) {
    game->state.entities[who] = (entity){.health = FULL_HEALTH};
    tw_timer_spec swings = {.size = sizeof swings, .first = SWING_MS, .period = SWING_MS, .group = who,
                            .cadence = TW_CADENCE_CATCH_UP, .tag = SWING, .callback = obey};
    require_ok(tw_wheel_add(game->zones[TOWN], &swings, &game->state.entities[who].swing));
}

static void poison(tw_wheel *zone, uint64_t who, tw_time began) {
    tw_timer_spec ticks = effect(who, POISON_TICK, began + POISON_MS);
    ticks.period = POISON_MS;
    ticks.max_runs = POISON_TICKS;
    ticks.cadence = TW_CADENCE_CATCH_UP;
    add(zone, ticks);
}

static void note_new_id(void *traveller, tw_id old_id, const tw_timer_info *timer) {
    entity *self = traveller;
    if (self->swing == old_id) self->swing = timer->id;
}

static void fold_into_checksum(world *state, const tw_event *event) {
    const uint64_t facts[] = {event->id, event->group, event->tag, event->run, event->due, event->now};
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++)
        state->checksum = (state->checksum ^ facts[i]) * UINT64_C(0x100000001b3);
}

static void obey(void *unused, const tw_event *event) {
    (void)unused;
    realm *game = event->context;
    tw_wheel *zone = event->wheel;
    const uint64_t who = event->group;
    entity *self = &game->state.entities[who];
    fold_into_checksum(&game->state, event);
    switch ((deed)event->tag) {
    case SWING:
        self->swings++;
        break;
    case DESPAWN:
        *self = (entity){0};
        require_ok(tw_wheel_cancel_group(zone, who, NULL));
        break;
    case HASTE:
        require_ok(tw_wheel_set_group_rate(zone, who, 2, 1, NULL));
        add(zone, effect(who, END_HASTE, event->due + HASTE_MS));
        break;
    case END_HASTE:
        require_ok(tw_wheel_set_group_rate(zone, who, 1, 1, NULL));
        break;
    case STUN:
        require_ok(tw_wheel_freeze_group(zone, who, NULL));
        add(zone, effect(who, END_STUN, event->due + STUN_MS));
        if (self->stuns++ == 0) self->stunned_ms -= event->due;
        break;
    case END_STUN:
        require_ok(tw_wheel_thaw_group(zone, who, NULL));
        if (--self->stuns == 0) self->stunned_ms += event->due;
        break;
    case POISON:
        self->poisoned = true;
        poison(zone, who, event->due);
        break;
    case POISON_TICK:
        self->health -= POISON_DAMAGE;
        /* A second timer for the expiry would fire before the last tick. */
        if (event->flags & TW_EVENT_LAST) self->poisoned = false;
        break;
    case TRAVEL:
        require_ok(tw_wheel_move_group(zone, who, game->zones[DUNGEON], who, note_new_id, self));
        break;
    }
}

#endif
