/* Retry and idle detection in game time: a player's save is retried, and a player who does nothing is kicked.
 *
 * The patterns run on a scheduler with a manual clock, which the game loop moves. So they stand still while the game
 * is paused, run on the game's thread, and do the same in a replay. */
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

#include "require_ok.h"

enum { STEPS_PER_SECOND = 60, LAST_INPUT_STEP = 120, MOST_ATTEMPTS = 4, PLAYER = 42 };

/* The steps in which things happened. */
typedef struct {
    int attempts[MOST_ATTEMPTS], saved, kicked;
} history;

typedef struct {
    int step;
    tw_retrier *saves;
    history seen;
} session;

/* Stands in for a database that fails twice, then asks for 2 seconds of peace, and then works. */
static int32_t save_player(void *user_data, void *context, tw_id id, uint64_t attempt) {
    (void)context;
    session *self = user_data;
    self->seen.attempts[attempt - 1] = self->step;
    if (attempt == 3) require_ok(tw_retrier_retry_after(self->saves, id, attempt, 2 * TW_SECOND));
    return attempt < MOST_ATTEMPTS ? TW_OUTCOME_AGAIN : TW_OUTCOME_SUCCESS;
}

static void save_ended(void *user_data, void *context, tw_id id, int32_t why) {
    (void)context, (void)id;
    session *self = user_data;
    if (why == TW_END_COMPLETED) self->seen.saved = self->step;
}

static void start_saving(session *self) {
    /* The seed keeps players out of step with each other, and each in step with a replay. */
    tw_backoff backoff = {.size = sizeof backoff, .first = 200 * TW_MILLISECOND, .factor = 2,
                          .retries = MOST_ATTEMPTS - 1, .jitter = 0.5, .seed = PLAYER};
    tw_retry_spec spec = {.size = sizeof spec, .backoff = &backoff, .timeout = 10 * TW_SECOND,
                          .attempt = save_player, .done = save_ended, .user_data = self};
    require_ok(tw_retrier_start(self->saves, &spec, NULL));
}

static void kick(void *user_data, void *context, int32_t kind, int32_t first) {
    (void)context, (void)kind, (void)first;
    session *self = user_data;
    self->seen.kicked = self->step;
}

static history play(void) {
    session self = {0};
    tw_scheduler *game_time;
    tw_scheduler_options manual = {.size = sizeof manual, .flags = TW_MANUAL_CLOCK};
    require_ok(tw_scheduler_new(&manual, &game_time));
    require_ok(tw_retrier_new(game_time, NULL, &self.saves));
    tw_idle *input;
    tw_idle_options away = {.size = sizeof away, .read = 5 * TW_SECOND, .on_idle = kick, .user_data = &self};
    require_ok(tw_idle_new(game_time, &away, &input));
    start_saving(&self);

    while (!self.seen.kicked && ++self.step < 60 * STEPS_PER_SECOND) {
        require_ok(tw_scheduler_set_time(game_time, self.step * TW_SECOND / STEPS_PER_SECOND));
        if (self.step <= LAST_INPUT_STEP) tw_idle_read(input);
        require_ok(tw_scheduler_poll(game_time, 0, 0, NULL));
    }
    tw_idle_free(input);
    tw_retrier_free(self.saves);
    tw_scheduler_free(game_time);
    return self.seen;
}

int main(void) {
    const history live = play(), replayed = play();
    for (int i = 0; i < MOST_ATTEMPTS; i++) printf("step %d: attempt %d to save\n", live.attempts[i], i + 1);
    printf("step %d: saved\nstep %d: kicked\n", live.saved, live.kicked);

    const bool waited = live.saved - live.attempts[2] >= 2 * STEPS_PER_SECOND;
    const bool kicked_on_time = live.kicked == LAST_INPUT_STEP + 5 * STEPS_PER_SECOND;
    return waited && kicked_on_time && !memcmp(&live, &replayed, sizeof live) ? EXIT_SUCCESS : EXIT_FAILURE;
}
