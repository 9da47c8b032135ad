/* Two zones at 60 Hz, with commands from a network thread: haste, stuns that overlap, poison and a change of zone.
 * The match is paused, and saved midway; then the save is restored and replayed to the same checksum.
 * What each timer does is in game_rules.h. */
#include <inttypes.h>
#include <pthread.h>
#include <string.h>
#include <time.h>

#include "game_rules.h"

enum { STEPS_PER_SECOND = 60, PAUSE_FROM_FRAME = 30, PAUSE_UNTIL_FRAME = 45 };

typedef struct {
    deed what;
    uint64_t target;
} command;

/* Stands in for what the players send. */
static const command PACKETS[] = {{HASTE, KNIGHT},  {POISON, TROLL},  {STUN, TROLL},    {STUN, TROLL},
                                  {TRAVEL, KNIGHT}, {POISON, GOBLIN}, {DESPAWN, GOBLIN}};
enum { PACKET_COUNT = sizeof PACKETS / sizeof *PACKETS };

/* The step that a command lands in depends on thread timing, so a replay needs it written down. */
typedef struct {
    struct {
        int step;
        command given;
    } entries[PACKET_COUNT];
    int length;
} journal;

typedef struct {
    realm game;
    tw_inbox *inbox;
    journal commands;
} match;

typedef struct {
    void *bytes;
    size_t length;
} saved_zone;

typedef struct {
    world state;
    saved_zone zones[ZONE_COUNT];
} saved_match;

static void expect(bool holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "expected %s\n", what);
    exit(EXIT_FAILURE);
}

/* A command is a timer that is due at once, even for an entity that is stunned. */
static void post(tw_inbox *inbox, command given) {
    tw_timer_spec spec = effect(given.target, given.what, 0);
    spec.flags = TW_UNSCALED;
    require_ok(tw_inbox_add(inbox, &spec)); /* on TW_ERR_FULL, a real server would slow the sender down */
}

static void *network_thread(void *inbox) {
    for (int i = 0; i < PACKET_COUNT; i++) {
        nanosleep(&(struct timespec){.tv_nsec = 180 * TW_MILLISECOND}, NULL);
        post(inbox, PACKETS[i]);
    }
    return NULL;
}

static void record_command(void *arg, const tw_timer_info *timer) {
    match *self = arg;
    journal *log = &self->commands;
    log->entries[log->length].step = self->game.state.step;
    log->entries[log->length++].given = (command){(deed)timer->tag, timer->group};
}

static void open_inbox(match *self) {
    tw_inbox_options options = {.size = sizeof options, .on_added = record_command, .arg = self};
    require_ok(tw_inbox_new(self->game.zones[TOWN], &options, &self->inbox));
}

static void warn_of_lag(const tw_event *event, tw_time late, tw_time took) {
    printf("deed %" PRIu64 " began %" PRId64 " ms late, and took %" PRId64 " ns\n", event->tag, late, took);
}

static tw_wheel_options zone_options(match *self) {
    return (tw_wheel_options){
        .size = sizeof(tw_wheel_options), .context = &self->game, .slow = 2 * TW_MILLISECOND, .on_lag = warn_of_lag};
}

static void start_match(match *self) {
    for (int zone = 0; zone < ZONE_COUNT; zone++) {
        tw_wheel_options options = zone_options(self);
        options.id_space = zone + 1;
        require_ok(tw_wheel_new(&options, &self->game.zones[zone]));
    }
    open_inbox(self);
    for (uint64_t who = KNIGHT; who < ENTITY_LIMIT; who++) spawn(&self->game, who);
}

static void free_match(match *self) {
    tw_inbox_free(self->inbox);
    for (int zone = 0; zone < ZONE_COUNT; zone++) tw_wheel_free(self->game.zones[zone]);
}

/* Time comes from the step number, so that rounding never adds up. The dungeon goes first, so that both zones have
 * the same time when someone travels there. */
static void step(match *self) {
    tw_time now = (tw_time)++self->game.state.step * 1000 / STEPS_PER_SECOND;
    require_ok(tw_wheel_advance(self->game.zones[DUNGEON], now, 0, NULL));
    require_ok(tw_wheel_advance(self->game.zones[TOWN], now, 0, NULL));
}

/* Tags are saved anyway, and every timer has the same callback. */
static int encode_timer(void *arg, tw_id id, const tw_pointers *timer, tw_numbers *out) {
    (void)arg, (void)id, (void)out;
    return timer->callback != obey;
}

static int decode_timer(void *arg, tw_id id, const tw_numbers *numbers, tw_pointers *out) {
    (void)arg, (void)id;
    out->callback = obey;
    return numbers->tag > TRAVEL;
}

static int keep_bytes(void *arg, const void *bytes, size_t length) {
    saved_zone *saved = arg;
    if (!(saved->bytes = malloc(length))) return 1;
    memcpy(saved->bytes, bytes, saved->length = length);
    return 0;
}

static void save_match(const match *self, saved_match *saved) {
    saved->state = self->game.state;
    for (int zone = 0; zone < ZONE_COUNT; zone++)
        require_ok(tw_wheel_save(self->game.zones[zone], encode_timer, keep_bytes, &saved->zones[zone]));
}

static void restore_match(match *self, const saved_match *saved) {
    self->game.state = saved->state;
    tw_wheel_options options = zone_options(self);
    for (int zone = 0; zone < ZONE_COUNT; zone++) {
        const saved_zone *from = &saved->zones[zone];
        require_ok(tw_wheel_load(from->bytes, from->length, &options, decode_timer, NULL, &self->game.zones[zone]));
    }
    open_inbox(self);
}

static void sleep_until_frame(struct timespec start, int frame) {
    tw_time nanoseconds = start.tv_nsec + frame * TW_SECOND / STEPS_PER_SECOND;
    struct timespec due = {start.tv_sec + nanoseconds / TW_SECOND, nanoseconds % TW_SECOND};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
}

static void play(match *self, saved_match *saved) {
    pthread_t network;
    expect(pthread_create(&network, NULL, network_thread, self->inbox) == 0, "a network thread");
    struct timespec start;
    clock_gettime(CLOCK_MONOTONIC, &start);

    /* The match ends once the last command's effects have had time to wear off. */
    for (int frame = 0, steps_left = STEPS_PER_SECOND * 5 / 4; steps_left > 0; frame++) {
        sleep_until_frame(start, frame);
        /* A paused match takes no steps: its timers stand still, and commands wait in the inbox. */
        if (frame >= PAUSE_FROM_FRAME && frame < PAUSE_UNTIL_FRAME) continue;
        step(self);
        if (!saved->state.step && self->game.state.entities[TROLL].stuns) save_match(self, saved);
        if (self->commands.length == PACKET_COUNT) steps_left--;
    }
    pthread_join(network, NULL);
}

static void replay(match *self, const journal *log, int last_step) {
    while (self->game.state.step < last_step) {
        for (int i = 0; i < log->length; i++)
            if (log->entries[i].step == self->game.state.step + 1) post(self->inbox, log->entries[i].given);
        step(self);
    }
}

static void expect_only_one_swing_left(tw_wheel *zone) {
    tw_tally commonest;
    size_t kinds;
    require_ok(tw_wheel_count_by(zone, TW_BY_TAG, &commonest, 1, &kinds));
    expect(kinds == 1 && commonest.tag == SWING && commonest.timers == 1, "no timer to have leaked");
}

static void check_outcome(const realm *game) {
    const entity *knight = &game->state.entities[KNIGHT], *troll = &game->state.entities[TROLL];
    const tw_time now = tw_wheel_now(game->zones[TOWN]);
    expect(knight->swings == (now + HASTE_MS) / SWING_MS, "haste to double the swings, in both zones");
    expect(troll->swings == (now - troll->stunned_ms) / SWING_MS, "no swing while any stun lasts");
    expect(troll->health == FULL_HEALTH - POISON_TICKS * POISON_DAMAGE && !troll->poisoned, "every tick of the poison");
    expect(game->state.entities[GOBLIN].health == 0, "no damage after a despawn");
    expect(tw_wheel_remaining(game->zones[DUNGEON], knight->swing, NULL) == TW_OK, "the knight in the dungeon");
    expect(tw_wheel_remaining(game->zones[TOWN], knight->swing, NULL) == TW_NOT_FOUND, "each zone to have its own ids");
    for (int zone = 0; zone < ZONE_COUNT; zone++) expect_only_one_swing_left(game->zones[zone]);
}

int main(void) {
    match live = {0}, restored = {0};
    saved_match saved = {0};
    start_match(&live);
    play(&live, &saved);
    check_outcome(&live.game);

    restore_match(&restored, &saved);
    replay(&restored, &live.commands, live.game.state.step);
    check_outcome(&restored.game);
    printf("%d steps: checksum %016" PRIx64 "\n", live.game.state.step, live.game.state.checksum);
    printf("replayed from step %d: checksum %016" PRIx64 "\n", saved.state.step, restored.game.state.checksum);
    expect(restored.game.state.checksum == live.game.state.checksum, "the checksums to match");

    for (int zone = 0; zone < ZONE_COUNT; zone++) free(saved.zones[zone].bytes);
    free_match(&restored);
    free_match(&live);
    return EXIT_SUCCESS;
}
