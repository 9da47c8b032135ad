/* Schedulers whose timers count what happens to them, from any thread. A timer's user data is a tally. */
#ifndef SCHEDULER_TALLY_H
#define SCHEDULER_TALLY_H

#include "scheduler_os.h"

typedef struct tally {
    atomic_int runs, fired, cancelled, stopped;
    atomic_bool is_held; /* `hold_run` does not return while this is set */
} tally;

static inline int ends(tally *counts) { return counts->fired + counts->cancelled + counts->stopped; }

static inline void count_run(void *counts, const tw_event *event) {
    CHECK(event->due <= event->now && event->scheduler && !event->wheel);
    ((tally *)counts)->runs++;
}

static inline void hold_run(void *counts, const tw_event *event) {
    count_run(counts, event);
    AWAIT(!((tally *)counts)->is_held);
}

static inline void count_end(void *user_data, void *context, tw_id id, int32_t why) {
    tally *counts = user_data;
    (void)context;
    CHECK(id != 0 && why >= TW_END_FIRED && why <= TW_END_STOPPED);
    ++*(why == TW_END_FIRED ? &counts->fired : why == TW_END_CANCELLED ? &counts->cancelled : &counts->stopped);
}

static inline tw_scheduler *new_scheduler(uint32_t flags, uint64_t threads) {
    tw_scheduler_options options = {.size = sizeof options, .flags = flags, .threads = threads, .release = count_end};
    tw_scheduler *scheduler;
    OK(tw_scheduler_new(&options, &scheduler));
    return scheduler;
}

/* Fills in the size, and `count_run` if the spec has no callback. */
static inline tw_id add(tw_scheduler *scheduler, void *user_data, tw_timer_spec spec) {
    tw_id id;
    spec.size = sizeof spec;
    spec.user_data = user_data;
    spec.callback = spec.callback ? spec.callback : count_run;
    OK(tw_scheduler_add(scheduler, &spec, &id));
    return id;
}

static inline tw_id after(tw_scheduler *scheduler, tally *counts, tw_time delay) {
    return add(scheduler, counts, (tw_timer_spec){.first = delay});
}

/* Runs a whole pass without waiting, and gives the number of runs. */
static inline size_t run_due(tw_scheduler *scheduler) {
    size_t fired;
    OK(tw_scheduler_poll(scheduler, 0, 0, &fired));
    return fired;
}

static inline tw_counters counters_of(tw_scheduler *scheduler) {
    tw_counters counters = {.size = sizeof counters};
    OK(tw_scheduler_counters(scheduler, &counters));
    return counters;
}

static inline int keep_walking(void *arg, const tw_timer_info *timer) {
    (void)arg;
    CHECK(timer->id != 0);
    return 0;
}

#endif
