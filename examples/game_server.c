/* A match at 60 Hz, with commands from a network thread. It is paused, and saved midway; then the save is
 * restored and replayed to the same checksum. The buffs and the damage are in game_rules.h. */
#include <inttypes.h>
#include <pthread.h>
#include <string.h>
#include <time.h>

#include "game_rules.h"

enum { STEPS_PER_SECOND = 60, PAUSE_FROM_FRAME = 30, PAUSE_UNTIL_FRAME = 45 };

typedef struct {
    tw_callback action;
    uint64_t target;
} command;

/* Stands in for what the players send. */
static const command PACKETS[] = {
    {cast_haste, KNIGHT}, {cast_poison, TROLL}, {cast_poison, GOBLIN}, {despawn, GOBLIN}};
enum { PACKET_COUNT = sizeof PACKETS / sizeof *PACKETS };

/* The step that a command lands in depends on thread timing, so a replay needs it written down. */
typedef struct {
    struct {
        int step;
        command what;
    } entries[PACKET_COUNT];
    int length;
} journal;

typedef struct {
    world state;
    tw_wheel *wheel;
    tw_inbox *inbox;
    journal commands;
} match;

typedef struct {
    world state;
    void *timers;
    size_t timers_length;
} saved_match;

static void expect(bool holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "expected %s\n", what);
    exit(EXIT_FAILURE);
}

/* A command is a timer that is due at once. The journal would not see a tw_inbox_cancel_group. */
static void post(tw_inbox *inbox, command what) {
    tw_timer_spec spec = timer_for(what.target, 0, what.action);
    require_ok(tw_inbox_add(inbox, &spec)); /* on TW_ERR_FULL, a real server would slow the sender down */
}

static void *network_thread(void *inbox) {
    for (int i = 0; i < PACKET_COUNT; i++) {
        nanosleep(&(struct timespec){.tv_nsec = 300 * TW_MILLISECOND}, NULL);
        post(inbox, PACKETS[i]);
    }
    return NULL;
}

static void record_command(void *arg, const tw_timer_info *timer) {
    match *game = arg;
    journal *log = &game->commands;
    log->entries[log->length].step = game->state.step;
    log->entries[log->length++].what = (command){timer->callback, timer->group};
}

static void open_inbox(match *game) {
    tw_inbox_options options = {.size = sizeof options, .on_added = record_command, .arg = game};
    require_ok(tw_inbox_new(game->wheel, &options, &game->inbox));
}

static void start_match(match *game) {
    tw_wheel_options options = {.size = sizeof options, .context = &game->state};
    require_ok(tw_wheel_new(&options, &game->wheel));
    open_inbox(game);
    for (uint64_t who = KNIGHT; who < ENTITY_LIMIT; who++) spawn(game->wheel, &game->state, who);
}

static void free_match(match *game) {
    tw_inbox_free(game->inbox);
    tw_wheel_free(game->wheel);
}

/* Time comes from the step number, so that rounding never adds up. */
static void step(match *game) {
    tw_time now = (tw_time)++game->state.step * 1000 / STEPS_PER_SECOND;
    require_ok(tw_wheel_advance(game->wheel, now, 0, NULL));
}

static int encode_timer(void *arg, tw_id id, const tw_pointers *timer, tw_numbers *out) {
    (void)arg, (void)id;
    while (out->callback < RULE_COUNT && RULES[out->callback] != timer->callback) out->callback++;
    return out->callback == RULE_COUNT;
}

static int decode_timer(void *arg, tw_id id, const tw_numbers *numbers, tw_pointers *out) {
    (void)id;
    (void)arg;
    if (numbers->callback >= RULE_COUNT) return 1;
    out->callback = RULES[numbers->callback];
    return 0;
}

static int keep_bytes(void *arg, const void *bytes, size_t length) {
    saved_match *saved = arg;
    if (!(saved->timers = malloc(length))) return 1;
    memcpy(saved->timers, bytes, length);
    saved->timers_length = length;
    return 0;
}

static void save_match(const match *game, saved_match *saved) {
    saved->state = game->state;
    require_ok(tw_wheel_save(game->wheel, encode_timer, keep_bytes, saved));
}

static void restore_match(match *game, const saved_match *saved) {
    game->state = saved->state;
    tw_wheel_options options = {.size = sizeof options, .context = &game->state};
    require_ok(tw_wheel_load(saved->timers, saved->timers_length, &options, decode_timer, NULL, &game->wheel));
    open_inbox(game);
}

static void sleep_until_frame(struct timespec start, int frame) {
    tw_time nanoseconds = start.tv_nsec + frame * TW_SECOND / STEPS_PER_SECOND;
    struct timespec due = {start.tv_sec + nanoseconds / TW_SECOND, nanoseconds % TW_SECOND};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
}

static void play(match *game, saved_match *saved) {
    pthread_t network;
    expect(pthread_create(&network, NULL, network_thread, game->inbox) == 0, "a network thread");
    struct timespec start;
    clock_gettime(CLOCK_MONOTONIC, &start);

    /* The match ends once the last command's effects have had time to wear off. */
    for (int frame = 0, steps_left = STEPS_PER_SECOND * 5 / 4; steps_left > 0; frame++) {
        sleep_until_frame(start, frame);
        /* A paused match takes no steps: its timers stand still, and commands wait in the inbox. */
        if (frame >= PAUSE_FROM_FRAME && frame < PAUSE_UNTIL_FRAME) continue;
        step(game);
        if (!saved->timers && game->state.entities[TROLL].health < FULL_HEALTH) save_match(game, saved);
        if (game->commands.length == PACKET_COUNT) steps_left--;
    }
    pthread_join(network, NULL);
}

static void replay(match *game, const journal *log, int last_step) {
    while (game->state.step < last_step) {
        for (int i = 0; i < log->length; i++)
            if (log->entries[i].step == game->state.step + 1) post(game->inbox, log->entries[i].what);
        step(game);
    }
}

static void check_outcome(const match *game) {
    const entity *knight = &game->state.entities[KNIGHT], *troll = &game->state.entities[TROLL];
    /* Give or take one, for where in a swing the haste lands. */
    expect(abs(knight->hasted_swings - 2 * HASTE_MS / SWING_MS) <= 1, "haste to double the swings");
    expect(troll->health == FULL_HEALTH - POISON_TICKS * POISON_DAMAGE, "every tick of the poison");
    expect(!troll->poisoned && !knight->hasted, "the effects to wear off");
    expect(game->state.entities[GOBLIN].health == 0, "no damage after a despawn");
    expect(tw_wheel_pending(game->wheel) == 2, "only the two survivors' swings to be left");
}

int main(void) {
    match live = {0}, restored = {0};
    saved_match saved = {0};
    start_match(&live);
    play(&live, &saved);
    check_outcome(&live);

    restore_match(&restored, &saved);
    replay(&restored, &live.commands, live.state.step);
    check_outcome(&restored);
    printf("%d steps: checksum %016" PRIx64 "\n", live.state.step, live.state.checksum);
    printf("replayed from step %d: checksum %016" PRIx64 "\n", saved.state.step, restored.state.checksum);
    expect(restored.state.checksum == live.state.checksum, "the checksums to match");

    free(saved.timers);
    free_match(&restored);
    free_match(&live);
    return EXIT_SUCCESS;
}
