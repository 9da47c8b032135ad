/* Under a cap on the address space, each pattern is added until it is refused, and none is lost. */
#include "scheduler_refusals.h"

#include <sys/resource.h>

static size_t accepted, ended;
static int32_t is_ready;

static void note_end(void *user_data, void *context, tw_id id, int32_t why) {
    (void)user_data, (void)context, (void)id, (void)why;
    ended++;
}

static void count_loss(void *context, const void *key, size_t length, tw_id id, int32_t why) {
    (void)key, (void)length;
    note_end(NULL, context, id, why);
}

static int32_t ready(void *user_data, void *context) { return (void)user_data, (void)context, is_ready; }

static int32_t attempt(void *user_data, void *context, tw_id id, uint64_t number) {
    return (void)user_data, (void)context, (void)id, (void)number, TW_OUTCOME_SUCCESS;
}

static int32_t renew(void *context, const void *key, size_t length, tw_id id, uint64_t number) {
    return (void)key, (void)length, attempt(NULL, context, id, number);
}

static void on_idle(void *user_data, void *context, int32_t kind, int32_t first) {
    (void)context, (void)kind, (void)first;
    tw_idle_free(*(tw_idle **)user_data);
}

#define UNTIL_REFUSED(call)                                                                                            \
    do {                                                                                                               \
        tw_status status;                                                                                              \
        OK(tw_scheduler_shrink(scheduler));                                                                            \
        for (accepted = ended = 0; (status = (call)) == TW_OK;) accepted++;                                            \
        CHECK_EQ(status, TW_ERR_MEMORY);                                                                               \
        CHECK(accepted > 1000 && ended == 0 && tw_scheduler_pending(scheduler) == accepted);                           \
    } while (0)

static void cap_address_space(size_t spare_bytes) {
    size_t pages;
    FILE *sizes = fopen("/proc/self/statm", "r");
    CHECK(sizes && fscanf(sizes, "%zu", &pages) == 1 && fclose(sizes) == 0);
    rlim_t bytes = pages * (size_t)sysconf(_SC_PAGESIZE) + spare_bytes;
    CHECK_EQ(setrlimit(RLIMIT_AS, &(struct rlimit){bytes, bytes}), 0);
}

static tw_idle *watches[1 << 20];

static tw_status add_watch(tw_scheduler *scheduler) {
    tw_idle_options options = {.size = sizeof options, .read = TW_SECOND, .on_idle = on_idle, .release = note_end,
                               .user_data = &watches[accepted]};
    return tw_idle_new(scheduler, &options, &watches[accepted]);
}

int main(void) {
    static const tw_time gaps[] = {TW_SECOND, TW_MINUTE};
    tw_backoff ladder = {.size = sizeof ladder, .ladder = gaps, .ladder_length = 2};
    tw_retry_spec retry = {.size = sizeof retry, .backoff = &ladder, .attempt = attempt, .done = note_end};
    tw_operation_spec operation = {.size = sizeof operation, .keys = &(tw_key){"hot", 3}, .key_count = 1,
                                   .timeout = TW_HOUR, .ready = ready, .done = note_end};
    tw_lease_keeper_options leases = {.size = sizeof leases, .ttl = TW_HOUR, .renew = renew, .on_lost = count_loss};
    tw_scheduler *scheduler = new_scheduler(TW_MANUAL_CLOCK, 0);
    tw_retrier *retrier;
    tw_purgatory *purgatory;
    tw_lease_keeper *keeper;
    OK(tw_retrier_new(scheduler, NULL, &retrier));
    OK(tw_purgatory_new(scheduler, NULL, &purgatory));
    OK(tw_lease_keeper_new(scheduler, &leases, &keeper));
    cap_address_space(16 << 20);

    UNTIL_REFUSED(add_watch(scheduler));
    OK(tw_scheduler_set_time(scheduler, TW_SECOND));
    CHECK(run_due(scheduler) == accepted && ended == accepted);

    UNTIL_REFUSED(tw_retrier_start(retrier, &retry, NULL));
    CHECK(run_due(scheduler) == accepted && ended == accepted);

    size_t completed;
    UNTIL_REFUSED(tw_purgatory_watch(purgatory, &operation, NULL));
    is_ready = 1;
    OK(tw_purgatory_check(purgatory, "hot", 3, &completed));
    CHECK(completed == accepted && ended == accepted);

    UNTIL_REFUSED(tw_lease_keeper_hold(keeper, &accepted, sizeof accepted, NULL));
    tw_lease_keeper_free(keeper);
    CHECK_EQ(ended, accepted);

    tw_purgatory_free(purgatory);
    tw_retrier_free(retrier);
    tw_scheduler_free(scheduler);
    return 0;
}
