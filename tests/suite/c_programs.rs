//! Runs the programs in `c_tests/` against the shared and the static library.

use crate::support::native::{build_and_run, build_and_run_unlinked};

/// C11 is for its atomics.
const THREADED: &[&str] = &["-std=c11", "-pthread"];

#[test]
fn constants_and_names_are_as_documented() {
    build_and_run("c_tests/header.c", &[]);
}

#[test]
fn cpp_links_to_the_c_functions() {
    build_and_run("c_tests/linkage.cpp", &[]);
}

#[test]
fn wheel_avoids_the_faults_of_other_libraries() {
    build_and_run("c_tests/wheel_known_faults.c", &[]);
}

#[test]
fn wheel_keeps_time_and_order() {
    build_and_run("c_tests/wheel_timing.c", &[]);
}

#[test]
fn wheel_cancels_resets_and_pauses() {
    build_and_run("c_tests/wheel_control.c", &[]);
}

#[test]
fn wheel_moves_groups_and_counts_its_timers() {
    build_and_run("c_tests/wheel_zones.c", &[]);
}

#[test]
fn wheel_can_be_called_and_freed_from_callbacks() {
    build_and_run("c_tests/wheel_callbacks.c", &[]);
}

#[test]
fn wheel_refuses_bad_input_and_names_the_cause() {
    build_and_run("c_tests/wheel_bad_input.c", &[]);
}

#[test]
fn scheduler_takes_calls_from_many_threads() {
    build_and_run("c_tests/scheduler_threads.c", THREADED);
}

#[test]
fn scheduler_feeds_a_thread_pool() {
    build_and_run("c_tests/scheduler_pool.c", THREADED);
}

#[test]
fn scheduler_serves_a_binding() {
    build_and_run("c_tests/scheduler_bindings.c", THREADED);
}

#[test]
fn scheduler_stops_and_is_freed_from_anywhere() {
    build_and_run("c_tests/scheduler_stopping.c", THREADED);
}

#[test]
fn scheduler_signals_its_descriptor_only_for_work() {
    build_and_run("c_tests/scheduler_epoll.c", THREADED);
}

#[test]
fn scheduler_is_refused_in_a_forked_child() {
    build_and_run("c_tests/scheduler_fork.c", THREADED);
}

#[test]
fn scheduler_can_be_unloaded_after_free() {
    build_and_run_unlinked("c_tests/scheduler_dlclose.c", THREADED);
}

#[test]
fn scheduler_keeps_its_threads_and_descriptors_to_itself() {
    build_and_run("c_tests/scheduler_resources.c", THREADED);
}

#[test]
fn scheduler_ignores_the_wall_clock() {
    build_and_run("c_tests/scheduler_wall_clock.c", THREADED);
}

#[test]
fn scheduler_refuses_bad_input_and_names_the_cause() {
    build_and_run("c_tests/scheduler_bad_input.c", THREADED);
}

#[test]
fn patterns_take_outcomes_returned_or_reported_later() {
    build_and_run("c_tests/patterns_outcomes.c", THREADED);
}

#[test]
fn patterns_are_stopped_and_freed_from_hooks_and_refused_after_fork() {
    build_and_run("c_tests/patterns_lifetimes.c", THREADED);
}

#[test]
fn patterns_refuse_bad_input_and_name_the_cause() {
    build_and_run("c_tests/patterns_bad_input.c", THREADED);
}

#[test]
fn patterns_lose_nothing_under_a_cap_on_memory() {
    build_and_run("c_tests/patterns_memory_cap.c", THREADED);
}

#[test]
fn leases_count_time_spent_in_a_suspend() {
    build_and_run("c_tests/patterns_suspend.c", THREADED);
}
