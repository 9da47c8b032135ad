/* A wheel whose timers write down what happens to them. A timer's user data is its name: one letter. */
#ifndef RECORDER_H
#define RECORDER_H

#include <string.h>

#include "check.h"

#define NAME(letter) ((void *)(uintptr_t)(letter))
#define LOG_SIZE 256

static struct {
    char runs[LOG_SIZE];       /* a name for each run */
    tw_event events[LOG_SIZE]; /* and its event */
    char ends[LOG_SIZE];       /* for each release, a name and f, c or s: fired, cancelled or stopped */
} seen;

/* Each compares one log with the text given, and empties it. */
#define CHECK_RUNS(wanted) check_log(seen.runs, wanted, __FILE__, __LINE__)
#define CHECK_ENDS(wanted) check_log(seen.ends, wanted, __FILE__, __LINE__)

static inline void check_log(char *got, const char *wanted, const char *file, int line) {
    if (strcmp(got, wanted) != 0) {
        fprintf(stderr, "%s:%d: saw \"%s\", not \"%s\"\n", file, line, got, wanted);
        exit(1);
    }
    memset(got, 0, LOG_SIZE);
}

static inline void record_run(void *name, const tw_event *event) {
    size_t length = strlen(seen.runs);
    CHECK(length + 1 < LOG_SIZE);
    seen.runs[length] = (char)(uintptr_t)name;
    seen.events[length] = *event;
}

static inline void record_end(void *name, void *context, tw_id id, int32_t why) {
    size_t length = strlen(seen.ends);
    CHECK(length + 2 < LOG_SIZE && context == &seen && id != 0);
    seen.ends[length] = (char)(uintptr_t)name;
    seen.ends[length + 1] = why == TW_END_FIRED       ? 'f'
                            : why == TW_END_CANCELLED ? 'c'
                            : why == TW_END_STOPPED   ? 's'
                                                      : '?';
}

/* Also empties the logs. */
static inline tw_wheel *new_wheel(tw_time start, uint64_t max_pending) {
    tw_wheel_options options = {
        .size = sizeof options, .start = start, .max_pending = max_pending, .context = &seen, .release = record_end};
    tw_wheel *wheel;
    memset(&seen, 0, sizeof seen);
    OK(tw_wheel_new(&options, &wheel));
    return wheel;
}

/* Fills in the size, and `record_run` if the spec has no callback. */
static inline tw_id add(tw_wheel *wheel, char name, tw_timer_spec spec) {
    tw_id id;
    spec.size = sizeof spec;
    spec.user_data = NAME(name);
    if (!spec.callback) spec.callback = record_run;
    OK(tw_wheel_add(wheel, &spec, &id));
    return id;
}

static inline tw_id after(tw_wheel *wheel, char name, tw_time delay) {
    tw_id id;
    OK(tw_wheel_schedule(wheel, delay, record_run, NAME(name), &id));
    return id;
}

static inline tw_id at(tw_wheel *wheel, char name, tw_time due) {
    tw_id id;
    OK(tw_wheel_schedule_at(wheel, due, record_run, NAME(name), &id));
    return id;
}

/* Runs a whole pass, and gives the number of runs. */
static inline size_t advance(tw_wheel *wheel, tw_time now) {
    size_t fired;
    OK(tw_wheel_advance(wheel, now, 0, &fired));
    return fired;
}

static inline tw_time remaining(tw_wheel *wheel, tw_id id) {
    tw_time time;
    OK(tw_wheel_remaining(wheel, id, &time));
    return time;
}

#endif
