//! Runs the programs in `c_tests/` against the shared and the static library.

use crate::support::native::build_and_run;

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
fn wheel_can_be_called_and_freed_from_callbacks() {
    build_and_run("c_tests/wheel_callbacks.c", &[]);
}

#[test]
fn wheel_refuses_bad_input_and_names_the_cause() {
    build_and_run("c_tests/wheel_bad_input.c", &[]);
}
