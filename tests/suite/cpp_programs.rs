//! Runs the tests of the C++ wrapper in `c_tests/`, under sanitizers.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use crate::support::native::{Linkage, Program, in_repository, library, output_of};

/// Unoptimised, which compiles several times faster.
const SANITIZED: &[&str] =
    &["-O0", "-pedantic", "-pthread", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"];

fn build(source: &str, flags: &[&str]) -> Program {
    Program::build(&in_repository(source), flags, Some(Linkage::Shared))
}

/// The functions of wheels and schedulers that a binary imports or exports.
fn owner_functions(binary: &Path) -> BTreeSet<String> {
    output_of(Command::new("nm").arg("-D").arg(binary))
        .split_whitespace()
        .filter(|name| name.starts_with("tw_wheel_") || name.starts_with("tw_scheduler_"))
        .map(str::to_owned)
        .collect()
}

#[test]
fn public_calls_work_and_reach_every_c_function() {
    let program = build("c_tests/cpp_calls.cpp", SANITIZED);
    program.run();

    let (exported, used) =
        (owner_functions(&library(Linkage::Shared)), owner_functions(&program.path()));
    assert!(exported.contains("tw_wheel_new"));
    let unreached: Vec<_> = exported.difference(&used).collect();
    assert!(unreached.is_empty(), "no call in cpp_calls.cpp leads to {unreached:?}");
}

#[test]
fn timers_callables_and_owners_can_die_in_any_order() {
    build("c_tests/cpp_lifetimes.cpp", SANITIZED).run();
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
