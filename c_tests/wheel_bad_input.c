/* Bad input gets its documented status and a message that names the cause, and changes nothing. */
#include <stddef.h>

#include "recorder.h"

#define FAILS(call, status, word)                                                                                      \
    do {                                                                                                               \
        set_an_unrelated_error(word);                                                                                  \
        CHECK_EQ(call, status);                                                                                        \
        CHECK(strstr(tw_last_error(), word));                                                                          \
    } while (0)
#define REFUSED(call, word) FAILS(call, TW_ERR_ARGUMENT, word)

/* Holds one timer, A, which must come through everything. */
static tw_wheel *wheel;
static tw_id bystander;

/* So that a message left by an earlier call cannot pass for a new one. */
static void set_an_unrelated_error(const char *word) {
    tw_wheel *unused;
    tw_wheel_new(&(tw_wheel_options){.size = sizeof(tw_wheel_options), .start = -1}, &unused);
    if (strstr(tw_last_error(), word)) tw_wheel_cancel_group(wheel, 0, NULL);
}

static int visit(void *arg, const tw_timer_info *timer) {
    (void)arg, (void)timer;
    return 0;
}

static void null_handles(void) {
    tw_timer_spec spec = {.size = sizeof spec};
    tw_timer_info info = {.size = sizeof info};
    tw_counters counters = {.size = sizeof counters};
    tw_event event = {0};
    tw_id id = 1;
    size_t count = 1, fired = 1;
    tw_time time = 1;
    REFUSED(tw_wheel_schedule(NULL, 1, NULL, NULL, &id), "wheel");
    REFUSED(tw_wheel_schedule_at(NULL, 1, NULL, NULL, NULL), "wheel");
    REFUSED(tw_wheel_add(NULL, &spec, NULL), "wheel");
    REFUSED(tw_wheel_cancel(NULL, 1), "wheel");
    REFUSED(tw_wheel_reset(NULL, 1, 1), "wheel");
    REFUSED(tw_wheel_reset_at(NULL, 1, 1), "wheel");
    REFUSED(tw_wheel_pause(NULL, 1), "wheel");
    REFUSED(tw_wheel_resume(NULL, 1), "wheel");
    REFUSED(tw_wheel_cancel_group(NULL, 1, &count), "wheel");
    REFUSED(tw_wheel_pause_group(NULL, 1, NULL), "wheel");
    REFUSED(tw_wheel_resume_group(NULL, 1, NULL), "wheel");
    REFUSED(tw_wheel_advance(NULL, 1, 0, &fired), "wheel");
    REFUSED(tw_wheel_next(NULL, 1, &event), "wheel");
    REFUSED(tw_wheel_finish(NULL, 1), "wheel");
    REFUSED(tw_wheel_remaining(NULL, 1, &time), "wheel");
    REFUSED(tw_wheel_info(NULL, 1, &info), "wheel");
    REFUSED(tw_wheel_walk(NULL, visit, NULL), "wheel");
    REFUSED(tw_wheel_walk_group(NULL, 1, visit, NULL), "wheel");
    REFUSED(tw_wheel_counters(NULL, &counters), "wheel");
    REFUSED(tw_wheel_shrink(NULL), "NULL");
    CHECK(id == 0 && count == 0 && fired == 0 && time == 0);
    tw_wheel_discard(NULL, 1);
    tw_wheel_touch(NULL, 1, 1);
    tw_wheel_free(NULL);
    CHECK_EQ(tw_wheel_now(NULL), 0);
    CHECK_EQ(tw_wheel_pending(NULL), 0);
    CHECK_EQ(tw_wheel_next_wakeup(NULL), TW_NEVER);
}

static void null_arguments(void) {
    REFUSED(tw_wheel_new(NULL, NULL), "out");
    REFUSED(tw_wheel_add(wheel, NULL, NULL), "spec");
    REFUSED(tw_wheel_next(wheel, 1000, NULL), "event");
    REFUSED(tw_wheel_info(wheel, bystander, NULL), "NULL");
    REFUSED(tw_wheel_counters(wheel, NULL), "NULL");
    REFUSED(tw_wheel_walk(wheel, NULL, NULL), "visit");
    REFUSED(tw_wheel_walk_group(wheel, 1, NULL, NULL), "visit");
    OK(tw_wheel_remaining(wheel, bystander, NULL));
    OK(tw_wheel_pause_group(wheel, 1, NULL));
}

#define OPTIONS(...) (&(tw_wheel_options){.size = sizeof(tw_wheel_options), __VA_ARGS__})
#define SPEC(...) (&(tw_timer_spec){.size = sizeof(tw_timer_spec), .release = record_end, __VA_ARGS__})

static void bad_options(void) {
    tw_wheel *out = wheel;
    REFUSED(tw_wheel_new(OPTIONS(.start = INT64_MIN), &out), "start");
    CHECK(out == NULL);
    REFUSED(tw_wheel_new(OPTIONS(.capacity = (1 << 29) + 1), &out), "capacity");
    REFUSED(tw_wheel_new(OPTIONS(.capacity = UINT64_MAX), &out), "capacity");
    for (int bit = 0; bit < 32; bit++) REFUSED(tw_wheel_new(OPTIONS(.flags = 1u << bit), &out), "flag");
}

static void bad_specs(void) {
    tw_id id = 1;
    REFUSED(tw_wheel_add(wheel, SPEC(.period = -1), &id), "period");
    CHECK_EQ(id, 0);
    REFUSED(tw_wheel_add(wheel, SPEC(.cadence = TW_CADENCE_CATCH_UP), NULL), "cadence");
    REFUSED(tw_wheel_add(wheel, SPEC(.max_runs = 1), NULL), "max_runs");
    REFUSED(tw_wheel_add(wheel, SPEC(.period = 1, .cadence = 99), NULL), "cadence");
    REFUSED(tw_wheel_add(wheel, SPEC(.period = 1, .cadence = 1ull << 32), NULL), "cadence");
    REFUSED(tw_wheel_add(wheel, SPEC(.flags = TW_UNSCALED), NULL), "no group");
    for (int bit = 0; bit < 32; bit++) {
        if (1u << bit & ~(TW_ABSOLUTE | TW_UNSCALED))
            REFUSED(tw_wheel_add(wheel, SPEC(.flags = 1u << bit), NULL), "flag");
    }
}

static void group_zero(void) {
    REFUSED(tw_wheel_cancel_group(wheel, 0, NULL), "group");
    REFUSED(tw_wheel_pause_group(wheel, 0, NULL), "group");
    REFUSED(tw_wheel_resume_group(wheel, 0, NULL), "group");
    REFUSED(tw_wheel_walk_group(wheel, 0, visit, NULL), "group");
}

static void impossible_sizes(void) {
    const uint32_t sizes[] = {0, 4, 7, 4097, UINT32_MAX};
    tw_wheel *out;
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        REFUSED(tw_wheel_new(&(tw_wheel_options){.size = sizes[i]}, &out), "size");
        REFUSED(tw_wheel_add(wheel, &(tw_timer_spec){.size = sizes[i]}, NULL), "size");
        REFUSED(tw_wheel_info(wheel, bystander, &(tw_timer_info){.size = sizes[i]}), "size");
        REFUSED(tw_wheel_counters(wheel, &(tw_counters){.size = sizes[i]}), "size");
    }
}

/* What lies past `size` would be refused if it were read, and must not be written. */
static void short_structs(void) {
    tw_wheel *other;
    tw_id id;
    OK(tw_wheel_new(&(tw_wheel_options){.size = 8, .start = -1}, &other));
    CHECK_EQ(tw_wheel_now(other), 0);
    OK(tw_wheel_add(other, &(tw_timer_spec){.size = offsetof(tw_timer_spec, period), .first = 7, .period = -1}, &id));

    tw_timer_info info = {.size = offsetof(tw_timer_info, remaining), .remaining = -1};
    OK(tw_wheel_info(other, id, &info));
    CHECK(info.size == offsetof(tw_timer_info, remaining) && info.due == 7 && info.remaining == -1);
    tw_counters counters = {.size = offsetof(tw_counters, peak), .peak = 99};
    OK(tw_wheel_counters(other, &counters));
    CHECK(counters.pending == 1 && counters.peak == 99);
    tw_wheel_free(other);
}

static void long_structs(void) {
    struct { tw_wheel_options known; char tail[16]; } options = {.known = {.size = sizeof options, .start = 3}};
    struct { tw_timer_spec known; char tail[16]; } spec = {.known = {.size = sizeof spec, .first = 4}};
    struct { tw_timer_info known; char tail[16]; } info = {.known = {.size = sizeof info}, .tail = {[15] = 1}};
    struct { tw_counters known; char tail[16]; } counters = {.known = {.size = sizeof counters}, .tail = {1}};
    tw_wheel *other;
    tw_id id;
    OK(tw_wheel_new(&options.known, &other));
    OK(tw_wheel_add(other, &spec.known, &id));
    OK(tw_wheel_info(other, id, &info.known));
    CHECK(info.known.due == 7 && info.tail[15] == 0);
    OK(tw_wheel_counters(other, &counters.known));
    CHECK(counters.known.pending == 1 && counters.tail[0] == 0);
    tw_wheel_free(other);

    options.tail[0] = spec.tail[15] = 1;
    REFUSED(tw_wheel_new(&options.known, &other), "options");
    REFUSED(tw_wheel_add(wheel, &spec.known, NULL), "spec");
}

static void unknown_id(tw_id id) {
    tw_timer_info info = {.size = sizeof info};
    tw_time time = 1;
    if (id == bystander) return;
    tw_wheel_touch(wheel, id, 1);
    tw_wheel_discard(wheel, id);
    CHECK_EQ(tw_wheel_cancel(wheel, id), TW_NOT_FOUND);
    CHECK_EQ(tw_wheel_reset(wheel, id, 1), TW_NOT_FOUND);
    CHECK_EQ(tw_wheel_reset_at(wheel, id, 1), TW_NOT_FOUND);
    CHECK_EQ(tw_wheel_pause(wheel, id), TW_NOT_FOUND);
    CHECK_EQ(tw_wheel_resume(wheel, id), TW_NOT_FOUND);
    CHECK_EQ(tw_wheel_finish(wheel, id), TW_NOT_FOUND);
    CHECK_EQ(tw_wheel_next(wheel, 0, &(tw_event){.id = id}), TW_NOT_FOUND);
    CHECK_EQ(tw_wheel_info(wheel, id, &info), TW_NOT_FOUND);
    CHECK_EQ(tw_wheel_remaining(wheel, id, &time), TW_NOT_FOUND);
    CHECK_EQ(time, 0);
}

static void unknown_ids(void) {
    for (int bit = 0; bit < 64; bit++) {
        for (tw_id near = 0; near < 64; near++) {
            unknown_id(near << bit);
            unknown_id(~(near << bit));
            unknown_id((bystander ^ (tw_id)1 << bit) + near);
        }
    }
    for (tw_id n = 0; n < 20000; n++) unknown_id(n * 0x9e3779b97f4a7c15u);
}

static void a_full_wheel(void) {
    tw_counters counters = {.size = sizeof counters};
    tw_id id = 1;
    tw_wheel *full;
    OK(tw_wheel_new(OPTIONS(.max_pending = 1), &full));
    OK(tw_wheel_schedule(full, 1, NULL, NULL, NULL));
    FAILS(tw_wheel_schedule(full, 1, NULL, NULL, &id), TW_ERR_FULL, "max_pending");
    FAILS(tw_wheel_add(full, SPEC(.period = 1), NULL), TW_ERR_FULL, "max_pending");
    CHECK_EQ(id, 0);
    OK(tw_wheel_counters(full, &counters));
    CHECK(counters.pending == 1 && counters.scheduled == 1 && counters.refused == 2);
    tw_wheel_free(full);
}

int main(void) {
    CHECK(tw_last_error() != NULL);
    wheel = new_wheel(0, 0);
    bystander = after(wheel, 'A', 100);

    null_handles();
    null_arguments();
    bad_options();
    bad_specs();
    group_zero();
    impossible_sizes();
    short_structs();
    long_structs();
    unknown_ids();
    a_full_wheel();

    CHECK_EQ(tw_wheel_now(wheel), 0);
    CHECK_EQ(remaining(wheel, bystander), 100);
    advance(wheel, 100);
    tw_wheel_free(wheel);
    CHECK_RUNS("A");
    CHECK_ENDS("Af");
    return 0;
}
