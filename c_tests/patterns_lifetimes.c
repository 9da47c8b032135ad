/* Stop and free from hooks, and fork. */
#include "patterns_rig.h"

#ifndef _WIN32
#include <sys/wait.h>
#endif

/* The last hooks come after the free, and call these again. */
static void free_retrier(void) {
    tw_retrier_free(retrier);
    CHECK_EQ(tw_retrier_start(retrier, &retry_spec, NULL), TW_ERR_STOPPED);
}

static void free_idle(void) {
    tw_idle_free(idle);
    tw_idle_wrote(idle);
}

static void free_keeper(void) {
    tw_lease_keeper_free(keeper);
    CHECK_EQ(tw_lease_keeper_hold(keeper, "new", 3, NULL), TW_ERR_STOPPED);
}

static void free_purgatory(void) {
    tw_purgatory_free(purgatory);
    CHECK_EQ(tw_purgatory_watch(purgatory, &operation_spec, NULL), TW_ERR_STOPPED);
}

static void each_is_freed_from_its_own_hooks(void) {
    start_all(0);
    retry.in_hook = free_retrier;
    watch.in_hook = free_idle;
    lease.in_hook = free_keeper;
    operation.in_hook = free_purgatory;
    pass_at(1);
    OK(tw_purgatory_check(purgatory, "a", 1, NULL));
    CHECK_EQ(tw_scheduler_pending(scheduler), 0);
    TOLD_ONCE(watch, TW_END_CANCELLED);
    retrier = NULL, idle = NULL, keeper = NULL, purgatory = NULL;
    finish_all();
}

static void stop_patterns(void) {
    OK(tw_retrier_stop(retrier));
    OK(tw_lease_keeper_stop(keeper));
    OK(tw_purgatory_stop(purgatory));
}

static void stop_scheduler(void) { CHECK_EQ(tw_scheduler_stop(scheduler, NULL), TW_RUNNING); }

static void free_scheduler(void) {
    tw_scheduler_free(scheduler);
    scheduler = NULL;
}

static void stopped_from_a_hook(owner *whose, void (*stop)(void)) {
    start_all(0);
    whose->in_hook = stop;
    if (whose == &operation) OK(tw_purgatory_check(purgatory, "a", 1, NULL));
    else pass_at(1);
    TOLD_ONCE(retry, TW_END_STOPPED);
    TOLD_ONCE(lease, TW_END_STOPPED);
    TOLD_ONCE(operation, TW_END_STOPPED);
    check_none_starts(TW_ERR_STOPPED, "stopped");
    whose->in_hook = NULL;
    finish_all();
}

#ifndef _WIN32
static void a_forked_child_is_refused_and_runs_no_hook(void) {
    int status;
    start_all(0);
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        tw_idle *refused;
        check_none_starts(TW_ERR_FORKED, "fork");
        GIVES(tw_idle_new(scheduler, &idle_options, &refused), TW_ERR_FORKED, "fork");
        GIVES(tw_retrier_cancel(retrier, retry_id), TW_ERR_FORKED, "fork");
        GIVES(tw_lease_keeper_release(keeper, lease_id), TW_ERR_FORKED, "fork");
        GIVES(tw_purgatory_check(purgatory, "a", 1, NULL), TW_ERR_FORKED, "fork");
        free_all();
        _exit(retry.notices + watch.notices + lease.notices + lease.releases + operation.releases);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    CHECK_EQ(pass_at(1), 3);
    finish_all();
}
#endif

int main(void) {
    owner *owners[] = {&retry, &watch, &lease, &operation};
#ifndef _WIN32
    a_forked_child_is_refused_and_runs_no_hook();
#endif
    each_is_freed_from_its_own_hooks();
    for (size_t i = 0; i < COUNT_OF(owners); i++) {
        stopped_from_a_hook(owners[i], stop_patterns);
        stopped_from_a_hook(owners[i], stop_scheduler);
        stopped_from_a_hook(owners[i], free_scheduler);
    }
    return 0;
}
