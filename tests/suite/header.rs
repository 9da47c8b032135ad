//! The committed header is current, portable, and matches what the shared library exports.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use crate::support::native::{Language, Linkage, compiler, in_repository, library, output_of};

const HEADER: &str = "include/timewheel.h";

#[test]
fn committed_header_equals_the_generated_one() {
    let committed = fs::read_to_string(in_repository(HEADER)).unwrap();
    let fresh = include_str!(concat!(env!("OUT_DIR"), "/timewheel.h"));
    assert!(committed == fresh, "{HEADER} is stale: run `make header`");
}

#[test]
fn header_is_strict_c99_and_cpp() {
    for (language, name) in [(Language::C, "c"), (Language::Cpp, "c++")] {
        output_of(
            compiler(language)
                .args(["-pedantic", "-fsyntax-only", "-x", name])
                .arg(in_repository("c_tests/header.c")),
        );
    }
}

#[test]
fn shared_library_exports_exactly_the_declared_functions() {
    let symbols =
        output_of(Command::new("nm").args(["-D", "--defined-only"]).arg(library(Linkage::Shared)));
    let exported: BTreeSet<_> =
        symbols.lines().filter_map(|line| line.split_whitespace().last()).collect();

    let code = output_of(compiler(Language::C).args(["-E", "-P"]).arg(in_repository(HEADER)));
    let declared = declared_functions(&code);
    assert!(declared.contains("tw_wheel_new"));
    assert_eq!(exported, declared);
}

/// The `tw_` names in preprocessed C that a parenthesis follows directly.
fn declared_functions(code: &str) -> BTreeSet<&str> {
    code.match_indices('(')
        .filter_map(|(at, _)| code[..at].rsplit(|c: char| !c.is_alphanumeric() && c != '_').next())
        .filter(|name| name.starts_with("tw_"))
        .collect()
}
