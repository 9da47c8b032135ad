/* Each way in which a retry, a watch, a lease and an operation can go. */
#include "patterns_rig.h"

static void *report_success(void *unused) {
    OK(tw_retrier_report(retrier, retry_id, 2, TW_OUTCOME_SUCCESS));
    OK(tw_lease_keeper_report(keeper, lease_id, 1, TW_OUTCOME_SUCCESS));
    return unused;
}

static void returned_outcome(int32_t answer, int32_t retry_end, int32_t lease_end) {
    start_all(0);
    retry.answer = lease.answer = answer;
    for (int second = 1; second <= 5; second++) pass_at(second);
    TOLD_ONCE(retry, retry_end);
    TOLD_ONCE(operation, TW_END_EXPIRED);
    CHECK_EQ(retry.timeouts, answer == TW_OUTCOME_LATER ? 2 : 0);
    finish_all();
    TOLD_ONCE(lease, lease_end);
}

static void outcomes_reported_later(void) {
    start_all(0);
    CHECK_EQ(pass_at(1), 3);
    CHECK_EQ(tw_retrier_report(retrier, retry_id, 1, TW_OUTCOME_SUCCESS), TW_NOT_FOUND);
    OK(tw_retrier_awaits(retrier, retry_id, 2));
    OK(tw_lease_keeper_awaits(keeper, lease_id, 1));
    join_thread(start_thread(report_success, NULL));
    CHECK_EQ(tw_retrier_awaits(retrier, retry_id, 2), TW_NOT_FOUND);
    CHECK_EQ(tw_lease_keeper_awaits(keeper, lease_id, 1), TW_NOT_FOUND);
    TOLD_ONCE(retry, TW_END_COMPLETED);
    CHECK_EQ(tw_lease_keeper_report(keeper, lease_id, 1, TW_OUTCOME_GIVE_UP), TW_NOT_FOUND);
    pass_at(3);
    CHECK_EQ(tw_lease_keeper_holds(keeper, lease_id), 1);
    OK(tw_scheduler_set_time(scheduler, 4 * TW_SECOND));
    CHECK_EQ(tw_lease_keeper_release(keeper, lease_id), TW_NOT_FOUND);
    TOLD_ONCE(lease, TW_END_EXPIRED);
    finish_all();
}

static void ended_by_the_owner(void) {
    size_t count;
    start_all(0);
    CHECK(tw_retrier_in_flight(retrier) == 1 && tw_purgatory_pending(purgatory) == 1);
    OK(tw_retrier_cancel(retrier, retry_id));
    TOLD_ONCE(retry, TW_END_CANCELLED);
    OK(tw_lease_keeper_release(keeper, lease_id));
    OK(tw_purgatory_cancel_key(purgatory, NULL, 0, &count));
    CHECK(count == 1 && operation.why == TW_END_CANCELLED);
    CHECK_EQ(tw_purgatory_cancel(purgatory, operation_id), TW_NOT_FOUND);
    CHECK_EQ(tw_scheduler_pending(scheduler), 1);
    finish_all();
    CHECK(lease.notices == 0 && operation.notices == 0);
}

static void completed_operation(bool by_force) {
    size_t count;
    start_all(0);
    operation.answer = 1;
    if (by_force) OK(tw_purgatory_complete(purgatory, operation_id));
    OK(tw_purgatory_check(purgatory, "a", 1, &count));
    CHECK_EQ(count, !by_force);
    TOLD_ONCE(operation, TW_END_COMPLETED);
    finish_all();
}

static void activity_puts_off_the_event(void (*mark)(tw_idle *)) {
    start_all(0);
    OK(tw_scheduler_set_time(scheduler, TW_SECOND));
    mark(idle);
    pass_at(1);
    CHECK_EQ(watch.calls, 0);
    pass_at(2);
    CHECK_EQ(watch.calls, 1);
    finish_all();
}

static void a_bindings_results_are_ignored(void) {
    size_t count;
    start_all(TW_STEP_HOOKS);
    retry.answer = lease.answer = TW_OUTCOME_GIVE_UP;
    operation.answer = 1;
    pass_at(1);
    OK(tw_purgatory_check(purgatory, "a", 1, &count));
    CHECK(retry.calls == 2 && lease.calls == 1 && count == 0);
    CHECK(retry.notices == 0 && lease.notices == 0 && operation.notices == 0);
    finish_all();
}

static void next_runs_the_hooks(uint32_t flags, int steps) {
    tw_event event = {0};
    start_all(flags);
    OK(tw_scheduler_set_time(scheduler, TW_SECOND));
    while (steps--) CHECK(tw_scheduler_next(scheduler, &event) == TW_MORE && event.id == 0);
    CHECK_EQ(tw_scheduler_next(scheduler, &event), TW_NOT_FOUND);
    CHECK(retry.calls == 2 && watch.calls == 1 && lease.calls == 1);
    finish_all();
}

int main(void) {
    returned_outcome(TW_OUTCOME_SUCCESS, TW_END_COMPLETED, TW_END_STOPPED);
    returned_outcome(TW_OUTCOME_GIVE_UP, TW_END_GAVE_UP, TW_END_GAVE_UP);
    returned_outcome(TW_OUTCOME_AGAIN, TW_END_EXPIRED, TW_END_EXPIRED);
    returned_outcome(TW_OUTCOME_LATER, TW_END_EXPIRED, TW_END_EXPIRED);
    returned_outcome(99, TW_END_EXPIRED, TW_END_EXPIRED);
    outcomes_reported_later();
    ended_by_the_owner();
    completed_operation(false);
    completed_operation(true);
    activity_puts_off_the_event(tw_idle_read);
    activity_puts_off_the_event(tw_idle_wrote);
    next_runs_the_hooks(0, 0);
    next_runs_the_hooks(TW_STEP_HOOKS, 3);
    a_bindings_results_are_ignored();
    return 0;
}
