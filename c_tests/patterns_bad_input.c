/* The patterns refuse bad input, name the cause, and call no hook for it. */
#include "patterns_rig.h"

#define REFUSED(call, word) GIVES(call, TW_ERR_ARGUMENT, word)

/* `call` is given `bad`, a copy of `good` with one field changed. */
#define REFUSED_WITH(good, change, call, word)                                                                         \
    do {                                                                                                               \
        bad = good;                                                                                                    \
        bad.change;                                                                                                    \
        REFUSED(call, word);                                                                                           \
    } while (0)

static void backoffs(void) {
    tw_time gap, gaps[] = {5, 7};
    tw_backoff bad, ladder = {.size = sizeof ladder, .ladder = gaps, .ladder_length = 2};
    CHECK(tw_backoff_gap(&ladder, 2, &gap) == TW_OK && gap == 7);
    CHECK(tw_backoff_gap(&ladder, 3, &gap) == TW_NOT_FOUND && gap == 0);
    REFUSED_WITH(ladder, retries = 1, tw_backoff_gap(&bad, 1, NULL), "ladder");
    REFUSED_WITH(ladder, ladder = NULL, tw_backoff_gap(&bad, 1, NULL), "ladder");
    REFUSED_WITH(two_retries, first = -1, tw_backoff_gap(&bad, 1, NULL), "negative");
    REFUSED_WITH(two_retries, factor = 0.5, tw_backoff_gap(&bad, 1, NULL), "factor");
    REFUSED_WITH(two_retries, size = 4, tw_backoff_gap(&bad, 1, NULL), "size");
}

static void retries(void) {
    tw_retry_spec bad;
    GIVES(tw_retrier_start(retrier, &retry_spec, NULL), TW_ERR_FULL, "in flight");
    REFUSED_WITH(retry_spec, backoff = NULL, tw_retrier_start(retrier, &bad, NULL), "backoff");
    REFUSED_WITH(retry_spec, attempt = NULL, tw_retrier_start(retrier, &bad, NULL), "attempt");
    REFUSED_WITH(retry_spec, attempt_timeout = -1, tw_retrier_start(retrier, &bad, NULL), "attempt_timeout");
    REFUSED_WITH(retry_spec, flags = TW_DROP_OLDEST, tw_retrier_start(retrier, &bad, NULL), "flags");
    REFUSED(tw_retrier_report(retrier, retry_id, 1, TW_OUTCOME_LATER), "outcome");
    REFUSED(tw_retrier_new(scheduler, NULL, NULL), "out");
    REFUSED(tw_retrier_cancel(NULL, retry_id), "retrier");
}

static void watches(void) {
    tw_idle_options bad;
    tw_idle *out = idle;
    REFUSED_WITH(idle_options, both = 0, tw_idle_new(scheduler, &bad, &out), "none");
    REFUSED_WITH(idle_options, read = -1, tw_idle_new(scheduler, &bad, &out), "positive");
    REFUSED_WITH(idle_options, on_idle = NULL, tw_idle_new(scheduler, &bad, &out), "on_idle");
    REFUSED(tw_idle_new(NULL, &idle_options, &out), "scheduler");
    CHECK(out == NULL);
}

static void leases(void) {
    tw_lease_keeper_options bad;
    tw_lease_keeper *out;
    REFUSED_WITH(keeper_options, ttl = 0, tw_lease_keeper_new(scheduler, &bad, &out), "ttl");
    REFUSED_WITH(keeper_options, renew = NULL, tw_lease_keeper_new(scheduler, &bad, &out), "renew");
    REFUSED(tw_lease_keeper_hold(keeper, NULL, 1, NULL), "key");
    REFUSED(tw_lease_keeper_report(keeper, lease_id, 1, -1), "outcome");
    GIVES(tw_lease_keeper_holds(NULL, lease_id), 0, "keeper");
}

static void operations(void) {
    tw_operation_spec bad;
    REFUSED_WITH(operation_spec, key_count = 0, tw_purgatory_watch(purgatory, &bad, NULL), "no keys");
    REFUSED_WITH(operation_spec, keys = NULL, tw_purgatory_watch(purgatory, &bad, NULL), "keys");
    REFUSED_WITH(operation_spec, flags = 1, tw_purgatory_watch(purgatory, &bad, NULL), "flags");
    REFUSED(tw_purgatory_watch(purgatory, NULL, NULL), "spec");
    REFUSED(tw_purgatory_check(purgatory, "a", SIZE_MAX, NULL), "key");
    REFUSED(tw_purgatory_complete(NULL, operation_id), "purgatory");
}

int main(void) {
    start_all(0);
    backoffs();
    retries();
    watches();
    leases();
    operations();
    CHECK_EQ(tw_scheduler_pending(scheduler), 4);
    finish_all();
    return 0;
}
