/* libtimewheel through its batch calls. The caller notes up to 64 timers, then passes them on. */
#include "timewheel_wheel.h"

enum { BATCH = 64 };

typedef struct {
    uint32_t timers[BATCH];
    size_t count;
} notes;

static notes cancels, starts, push_backs;
static tw_schedule_item start_items[BATCH];

static void flush_starts(void) {
    tw_id added[BATCH];
    require_ok(tw_wheel_schedule_many(wheel, start_items, starts.count, added, NULL));
    for (size_t place = 0; place < starts.count; place++)
        ids[starts.timers[place]] = added[place];
    starts.count = 0;
}

/* rpc may pick a timer twice in a batch. Its second cancel came too soon, and is made again. */
static void replace_singly(const tw_status *statuses) {
    for (size_t place = 0; place < starts.count; place++) {
        tw_id *id = &ids[starts.timers[place]];
        if (statuses[place] != TW_OK)
            require_ok(tw_wheel_cancel(wheel, *id));
        require_ok(tw_wheel_schedule(wheel, timeout, fire, id, id));
    }
    starts.count = 0;
}

static void flush_cancels(void) {
    tw_id doomed[BATCH];
    tw_status statuses[BATCH];
    for (size_t place = 0; place < cancels.count; place++)
        doomed[place] = ids[cancels.timers[place]];
    if (tw_wheel_cancel_many(wheel, doomed, cancels.count, statuses) != TW_OK) {
        require(starts.count == cancels.count, "libtimewheel refused a cancel");
        replace_singly(statuses);
    }
    cancels.count = 0;
}

static void flush_push_backs(void) {
    tw_reset_item items[BATCH];
    for (size_t place = 0; place < push_backs.count; place++)
        items[place] = (tw_reset_item){ids[push_backs.timers[place]], timeout};
    require_ok(tw_wheel_reset_many(wheel, items, push_backs.count, NULL));
    push_backs.count = 0;
}

static inline void timers_flush(void) {
    if (cancels.count > 0)
        flush_cancels();
    if (starts.count > 0)
        flush_starts();
    if (push_backs.count > 0)
        flush_push_backs();
}

static inline void timers_advance(void) {
    timers_flush();
    require_ok(tw_wheel_advance(wheel, now_tick, 0, NULL));
    timers_flush();
}

static inline void note(notes *list, uint32_t timer) {
    if (list->count == BATCH)
        timers_flush();
    list->timers[list->count++] = timer;
}

static inline void timer_start(uint32_t timer, int64_t delay) {
    note(&starts, timer);
    start_items[starts.count - 1] = (tw_schedule_item){delay, fire, &ids[timer]};
}

static inline void timer_cancel(uint32_t timer) { note(&cancels, timer); }

static inline void timer_push_back(uint32_t timer) { note(&push_backs, timer); }

#include "main.h"
