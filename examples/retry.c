/* Dubbo's failback: a call that failed is tried 3 more times, 5 s apart, with at most 100 waiting.
 *
 * The manual clock makes it instant. Without that flag, the scheduler's thread makes the attempts. */
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>

#include "require_ok.h"

typedef struct {
    const char *service;
    uint64_t failures; /* how many attempts the pretend service fails */
    uint64_t attempts;
    int32_t end;
} remote_call;

static int32_t attempt_call(void *user_data, void *context, tw_id id, uint64_t attempt) {
    (void)context, (void)id;
    remote_call *call = user_data;
    call->attempts = attempt;
    /* A slow call would return TW_OUTCOME_LATER, and use tw_retrier_report when it knows. */
    return attempt > call->failures ? TW_OUTCOME_SUCCESS : TW_OUTCOME_AGAIN;
}

static void on_done(void *user_data, void *context, tw_id id, int32_t why) {
    (void)context, (void)id;
    remote_call *call = user_data;
    call->end = why;
    printf("%s: %s after %" PRIu64 " attempts\n", call->service,
           why == TW_END_COMPLETED ? "delivered" : "abandoned", call->attempts);
}

static void fail_back(tw_retrier *retrier, remote_call *failed) {
    tw_backoff backoff = {.size = sizeof backoff, .first = 5 * TW_SECOND, .retries = 3};
    tw_retry_spec spec = {.size = sizeof spec,
                          .flags = TW_ATTEMPTED,
                          .backoff = &backoff,
                          .attempt = attempt_call,
                          .done = on_done,
                          .user_data = failed};
    require_ok(tw_retrier_start(retrier, &spec, NULL));
}

int main(void) {
    tw_scheduler *scheduler;
    tw_scheduler_options manual = {.size = sizeof manual, .flags = TW_MANUAL_CLOCK};
    require_ok(tw_scheduler_new(&manual, &scheduler));

    tw_retrier *retrier;
    tw_retrier_options bound = {.size = sizeof bound, .max_in_flight = 100};
    require_ok(tw_retrier_new(scheduler, &bound, &retrier));

    remote_call mail = {.service = "mail", .failures = 2};
    remote_call audit = {.service = "audit", .failures = UINT64_MAX};
    fail_back(retrier, &mail);
    fail_back(retrier, &audit);

    for (int second = 1; second <= 15; second++) {
        require_ok(tw_scheduler_set_time(scheduler, second * TW_SECOND));
        require_ok(tw_scheduler_poll(scheduler, 0, 0, NULL));
    }
    tw_retrier_free(retrier);
    tw_scheduler_free(scheduler);

    bool delivered = mail.end == TW_END_COMPLETED && mail.attempts == 3;
    bool abandoned = audit.end == TW_END_EXPIRED && audit.attempts == 4;
    return delivered && abandoned ? EXIT_SUCCESS : EXIT_FAILURE;
}
