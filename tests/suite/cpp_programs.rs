//! Runs the tests of the C++ wrapper in `c_tests/`, under sanitizers.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use crate::support::native::{Linkage, Program, in_repository, library, output_of};

/// Unoptimised, which compiles several times faster.
const SANITIZED: &[&str] =
    &["-O0", "-pedantic", "-pthread", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"];

/// The wrapper has no use for these: `reset` tells of a refusal, and `dispatch` starts a run.
const UNWRAPPED: &[&str] = &[
    "tw_scheduler_touch",
    "tw_scheduler_start_run",
    "tw_scheduler_packed_schedule",
    "tw_scheduler_packed_refusal",
    "tw_scheduler_packed_reset",
    "tw_scheduler_packed_cancel",
    "tw_scheduler_take",
    "tw_scheduler_later_wakeup",
    "tw_scheduler_halt",
];

fn build(source: &str, flags: &[&str]) -> Program {
    Program::build(&in_repository(source), flags, Some(Linkage::Shared))
}

/// The functions with this prefix that a binary imports or exports.
fn functions(binary: &Path, prefix: &str) -> BTreeSet<String> {
    output_of(Command::new("nm").arg("-D").arg(binary))
        .split_whitespace()
        .filter(|name| name.starts_with(prefix))
        .map(str::to_owned)
        .collect()
}

fn assert_pass_and_reach(sources: &[&str], prefixes: &[&str]) {
    let mut used: BTreeSet<_> = UNWRAPPED.iter().map(|name| name.to_string()).collect();
    for source in sources {
        let program = build(source, SANITIZED);
        program.run();
        used.extend(functions(&program.path(), "tw_"));
    }
    for prefix in prefixes {
        let exported = functions(&library(Linkage::Shared), prefix);
        assert!(!exported.is_empty(), "the library exports no {prefix}*");
        let unreached: Vec<_> = exported.difference(&used).collect();
        assert!(unreached.is_empty(), "no call in {sources:?} leads to {unreached:?}");
    }
}

#[test]
fn public_calls_work_and_reach_every_c_function() {
    let sources = ["c_tests/cpp_calls.cpp", "c_tests/cpp_game.cpp", "c_tests/cpp_zones.cpp"];
    assert_pass_and_reach(&sources, &["tw_wheel_", "tw_scheduler_", "tw_inbox_"]);
}

#[test]
fn patterns_work_and_reach_every_c_function() {
    let prefixes = ["tw_backoff_", "tw_retrier_", "tw_idle_", "tw_lease_keeper_", "tw_purgatory_"];
    assert_pass_and_reach(&["c_tests/cpp_patterns.cpp"], &prefixes);
}

#[test]
fn chrono_times_are_converted_or_refused() {
    build("c_tests/cpp_time.cpp", SANITIZED).run();
}

#[test]
fn timers_callables_and_owners_can_die_in_any_order() {
    build("c_tests/cpp_lifetimes.cpp", SANITIZED).run();
}

#[test]
fn coroutines_sleep_and_can_be_destroyed_first() {
    build("c_tests/cpp_coroutines.cpp", &[SANITIZED, &["-std=c++20"]].concat()).run();
}

#[test]
fn destructors_wait_for_other_threads() {
    build("c_tests/cpp_threads.cpp", SANITIZED).run();
}

#[test]
fn exceptions_reach_the_caller_or_the_handler() {
    build("c_tests/cpp_exceptions.cpp", SANITIZED).run();
}

#[test]
fn errors_are_returned_without_exceptions() {
    build("c_tests/cpp_no_exceptions.cpp", &["-O2", "-pthread", "-fno-exceptions", "-fno-rtti"])
        .run();
}
