/* What only C can get wrong in a move, a count, a scan or a hook for lag. */
#include <string.h>

#include "check.h"

#define REFUSED(status, cause, call) (CHECK_EQ(call, status), CHECK(strstr(tw_last_error(), cause)))

enum { ORC = 7 };

static void count_release(void *user_data, void *context, tw_id id, int32_t why) {
    (void)user_data, (void)id, (void)why;
    ++*(int *)context;
}

static tw_wheel *zone(int *releases, tw_release release) {
    tw_wheel *wheel;
    tw_wheel_options options = {.size = sizeof options, .context = releases, .release = release};
    OK(tw_wheel_new(&options, &wheel));
    return wheel;
}

static void add(tw_wheel *wheel, uint64_t tag, tw_callback callback) {
    tw_timer_spec spec = {.size = sizeof spec, .first = 5, .group = ORC, .tag = tag, .callback = callback};
    OK(tw_wheel_add(wheel, &spec, NULL));
}

static void free_the_wheel(void *wheel, tw_id old_id, const tw_timer_info *timer) {
    (void)old_id, (void)timer;
    tw_wheel_free(wheel);
}

static void a_move_hands_over_the_duty_to_release(void) {
    int here_releases = 0, there_releases = 0;
    tw_wheel *here = zone(&here_releases, count_release), *there = zone(&there_releases, count_release);
    tw_wheel *careless = zone(NULL, NULL);
    add(here, 1, NULL), add(here, 2, NULL);
    REFUSED(TW_ERR_ARGUMENT, "release function", tw_wheel_move_group(here, ORC, careless, ORC, NULL, NULL));
    REFUSED(TW_ERR_ARGUMENT, "same wheel", tw_wheel_move_group(here, ORC, here, 8, NULL, NULL));
    REFUSED(TW_ERR_ARGUMENT, "to is NULL", tw_wheel_move_group(here, ORC, NULL, ORC, NULL, NULL));
    REFUSED(TW_ERR_ARGUMENT, "no group", tw_wheel_move_group(here, ORC, there, 0, NULL, NULL));
    OK(tw_wheel_move_group(here, ORC, there, ORC, free_the_wheel, there));
    tw_wheel_free(here);
    tw_wheel_free(careless);
    CHECK(here_releases == 0 && there_releases == 2);
}

static void nothing(void *user_data, const tw_event *event) { (void)user_data, (void)event; }

static void counts_fit_the_rows_that_they_are_given(void) {
    tw_wheel *wheel = zone(NULL, NULL);
    add(wheel, 1, NULL), add(wheel, 1, nothing), add(wheel, 1, nothing), add(wheel, 2, nothing);
    tw_tally rows[3] = {{0}};
    size_t kinds;
    CHECK_EQ(tw_wheel_count_by(wheel, TW_BY_TAG | TW_BY_CALLBACK, rows, 2, &kinds), TW_MORE);
    CHECK(kinds == 3 && rows[0].tag == 1 && rows[0].callback == nothing && rows[0].timers == 2 && !rows[2].timers);
    CHECK_EQ(tw_wheel_count_by(wheel, TW_BY_TAG, NULL, 0, &kinds), TW_MORE);
    CHECK_EQ(kinds, 2);
    REFUSED(TW_ERR_ARGUMENT, "TW_BY_TAG", tw_wheel_count_by(wheel, 0, rows, 3, NULL));
    REFUSED(TW_ERR_ARGUMENT, "rows is NULL", tw_wheel_count_by(wheel, TW_BY_TAG, NULL, 3, NULL));

    tw_timer_info info = {.size = sizeof info};
    uint64_t cursor = UINT64_MAX;
    CHECK_EQ(tw_wheel_scan(wheel, &cursor, &info), TW_NOT_FOUND);
    REFUSED(TW_ERR_ARGUMENT, "cursor is NULL", tw_wheel_scan(wheel, NULL, &info));
    tw_wheel_free(wheel);
}

static void count_lag(const tw_event *event, tw_time late, tw_time took) {
    CHECK(late == 95 && took >= 0);
    ++*(int *)event->context;
}

static void free_own_wheel(void *user_data, const tw_event *event) {
    (void)user_data;
    tw_wheel_free(event->wheel);
}

static void lag_is_not_reported_once_the_wheel_is_freed(void) {
    int reports = 0;
    tw_wheel *wheel;
    tw_wheel_options options = {.size = sizeof options, .context = &reports, .late = 1};
    REFUSED(TW_ERR_ARGUMENT, "on_lag is NULL", tw_wheel_new(&options, &wheel));
    options.on_lag = count_lag;
    OK(tw_wheel_new(&options, &wheel));
    add(wheel, 0, nothing), add(wheel, 0, free_own_wheel);
    OK(tw_wheel_advance(wheel, 100, 0, NULL));
    CHECK_EQ(reports, 1);
}

int main(void) {
    a_move_hands_over_the_duty_to_release();
    counts_fit_the_rows_that_they_are_given();
    lag_is_not_reported_once_the_wheel_is_freed();
}
