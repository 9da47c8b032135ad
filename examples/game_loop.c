/* A game server's main loop: 60 frames a second, a million live timers, one tick a millisecond.
 *
 * Build and run it with `make demo`. Each frame gives the wheel the time, which runs whatever is
 * due, and then handles the players' input. The program checks every firing against its own
 * record of the deadline, and exits with 1 if anything was early, late or lost. */
#define _POSIX_C_SOURCE 200809L

#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <timewheel.h>

enum {
    FRAMES_PER_SECOND = 60,
    FRAMES = 5 * FRAMES_PER_SECOND,
    PLAYERS = 100000,
    PLAYERS_AT_KEYBOARD = 90000, /* the others never act, and get kicked */
    ACTIONS_PER_FRAME = 1000,
    IDLE_LIMIT_MS = 30000,
    LIVE_TIMERS = 1000000,
};

typedef enum { IDLE_KICK, BUFF, COOLDOWN, RESPAWN, KINDS } timer_kind;

static const struct {
    const char *name;
    uint32_t shortest_ms, longest_ms;
} RULES[KINDS] = {
    [IDLE_KICK] = {"idle kicks", IDLE_LIMIT_MS, IDLE_LIMIT_MS},
    [BUFF] = {"buffs", 5000, 60000},
    [COOLDOWN] = {"cooldowns", 500, 20000},
    [RESPAWN] = {"respawns", 30000, 120000},
};

/* In a real game this would be part of a player, a spell or a monster. */
typedef struct {
    tw_id id;
    tw_time due; /* only for the checks: the wheel does not need it */
    timer_kind kind;
} game_timer;

typedef struct {
    tw_wheel *wheel;
    game_timer *timers; /* timers[p] is the idle kick of player p; the other kinds follow */
    tw_time now, previous_frame;
    uint64_t random;
    uint64_t fired[KINDS], actions;
    uint64_t early, late, frames_with_wrong_count;
} game_server;

static void check(tw_status status) {
    if (status < 0) {
        fprintf(stderr, "%s: %s\n", tw_status_name(status), tw_last_error());
        exit(EXIT_FAILURE);
    }
}

static uint32_t random_between(game_server *server, uint32_t lowest, uint32_t highest) {
    server->random = server->random * UINT64_C(6364136223846793005) + 1;
    return lowest + (uint32_t)((server->random >> 32) * (highest - lowest + 1) >> 32);
}

static uint32_t random_duration(game_server *server, timer_kind kind) {
    return random_between(server, RULES[kind].shortest_ms, RULES[kind].longest_ms);
}

/* ---- Timers ---- */

static void on_timer(void *user_data, const tw_event *event);

static void start_timer(game_server *server, game_timer *timer, tw_time delay) {
    timer->due = server->now + delay;
    check(tw_wheel_schedule(server->wheel, delay, on_timer, timer, &timer->id));
}

static void on_timer(void *user_data, const tw_event *event) {
    game_server *server = event->context;
    game_timer *timer = user_data;

    server->fired[timer->kind]++;
    server->early += timer->due > server->now;
    server->late += timer->due <= server->previous_frame;

    /* The world stays full: a buff is cast again, a new player takes the kicked one's place. */
    start_timer(server, timer, random_duration(server, timer->kind));
}

static void on_player_action(game_server *server, uint32_t player) {
    game_timer *idle_kick = &server->timers[player];

    /* A reset that gives no answer. The id stays the same. */
    tw_wheel_touch(server->wheel, idle_kick->id, IDLE_LIMIT_MS);
    idle_kick->due = server->now + IDLE_LIMIT_MS;
    server->actions++;
}

/* ---- The server ---- */

static void open_server(game_server *server) {
    *server = (game_server){.timers = calloc(LIVE_TIMERS, sizeof *server->timers), .random = 1};
    if (server->timers == NULL) {
        perror("calloc");
        exit(EXIT_FAILURE);
    }

    /* Every callback finds the context in its event. */
    tw_wheel_options options = {.size = sizeof options, .capacity = LIVE_TIMERS, .context = server};
    check(tw_wheel_new(&options, &server->wheel));

    for (uint32_t i = 0; i < LIVE_TIMERS; i++) {
        game_timer *timer = &server->timers[i];
        timer->kind = i < PLAYERS ? IDLE_KICK : (timer_kind)random_between(server, BUFF, RESPAWN);
        /* Start partway through, as on a server that has been up for a while. */
        start_timer(server, timer, random_between(server, 1, random_duration(server, timer->kind)));
    }
}

static void run_frame(game_server *server, tw_time now_ms) {
    server->previous_frame = server->now;
    server->now = now_ms;

    /* Advance first, so that the delays set in this frame count from its time. */
    check(tw_wheel_advance(server->wheel, now_ms, 0, NULL));

    for (int action = 0; action < ACTIONS_PER_FRAME; action++)
        on_player_action(server, random_between(server, 0, PLAYERS_AT_KEYBOARD - 1));

    server->frames_with_wrong_count += tw_wheel_pending(server->wheel) != LIVE_TIMERS;
}

static void close_server(game_server *server) {
    tw_wheel_free(server->wheel);
    free(server->timers);
}

/* ---- Reporting ---- */

static uint64_t total_fired(const game_server *server) {
    uint64_t total = 0;
    for (int kind = 0; kind < KINDS; kind++)
        total += server->fired[kind];
    return total;
}

static void print_progress(const game_server *server) {
    printf("  %4.1f s  %zu live  %7" PRIu64 " fired  %7" PRIu64 " idle kicks pushed back\n",
           (double)server->now / 1000, tw_wheel_pending(server->wheel), total_fired(server),
           server->actions);
    fflush(stdout);
}

static void print_fired(const game_server *server) {
    printf("\nTimers fired\n");
    for (int kind = 0; kind < KINDS; kind++)
        printf("  %-10s %8" PRIu64 "\n", RULES[kind].name, server->fired[kind]);
    printf("  %-10s %8" PRIu64 "\n", "total", total_fired(server));
}

static int compare_times(const void *a, const void *b) {
    tw_time left = *(const tw_time *)a, right = *(const tw_time *)b;
    return (left > right) - (left < right);
}

static void print_frame_costs(tw_time cost_ns[FRAMES]) {
    qsort(cost_ns, FRAMES, sizeof *cost_ns, compare_times);
    printf("\nTime spent per frame, callbacks and input included, of %.1f ms available\n",
           1000.0 / FRAMES_PER_SECOND);
    printf("  median %8.3f ms\n", (double)cost_ns[FRAMES / 2] / TW_MILLISECOND);
    printf("  p99    %8.3f ms\n", (double)cost_ns[FRAMES * 99 / 100 - 1] / TW_MILLISECOND);
    printf("  worst  %8.3f ms\n", (double)cost_ns[FRAMES - 1] / TW_MILLISECOND);
}

static bool report_checks(const game_server *server) {
    uint64_t lost = 0;
    for (uint32_t i = 0; i < LIVE_TIMERS; i++)
        lost += server->timers[i].due <= server->now;

    bool passed = server->early + server->late + lost + server->frames_with_wrong_count == 0;
    printf("\n%s: %" PRIu64 " early, %" PRIu64 " a frame late, %" PRIu64 " lost, %" PRIu64
           " frames without exactly %d live timers\n",
           passed ? "OK" : "FAILED", server->early, server->late, lost,
           server->frames_with_wrong_count, LIVE_TIMERS);
    return passed;
}

/* ---- The loop. The wheel reads no clock and never sleeps: both are the caller's. ---- */

static tw_time clock_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * TW_SECOND + time.tv_nsec;
}

static void sleep_until(tw_time wake_ns) {
    struct timespec wake = {.tv_sec = wake_ns / TW_SECOND, .tv_nsec = wake_ns % TW_SECOND};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &wake, NULL) == EINTR)
        continue;
}

int main(void) {
    game_server server;
    tw_time frame_cost_ns[FRAMES];

    open_server(&server);
    printf("Running %d frames at %d Hz with %zu live timers\n", FRAMES, FRAMES_PER_SECOND,
           tw_wheel_pending(server.wheel));

    tw_time started = clock_ns();
    for (int frame = 1; frame <= FRAMES; frame++) {
        /* Counted from the start, so that a slow frame does not delay all the later ones. */
        sleep_until(started + frame * TW_SECOND / FRAMES_PER_SECOND);

        tw_time frame_began = clock_ns();
        run_frame(&server, (frame_began - started) / TW_MILLISECOND);
        frame_cost_ns[frame - 1] = clock_ns() - frame_began;

        if (frame % FRAMES_PER_SECOND == 0)
            print_progress(&server);
    }

    print_fired(&server);
    print_frame_costs(frame_cost_ns);
    bool passed = report_checks(&server);
    close_server(&server);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
