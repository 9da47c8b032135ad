//! The C and C++ programs in the README and in `docs/` compile and run.

use std::fs;
use std::path::PathBuf;

use crate::support::native::{Linkage, Program, in_repository};

#[test]
fn c_examples_run() {
    run_examples("c");
}

#[test]
fn cpp_examples_run() {
    run_examples("cpp");
}

/// `language` is both the tag of a code block and the extension of its source file.
fn run_examples(language: &str) {
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let mut examples_run = 0;
    for page in pages() {
        let name = page.file_stem().unwrap().display();
        for (line, code) in programs(&fs::read_to_string(&page).unwrap(), language) {
            let source = scratch.path().join(format!("{name}-line-{line}.{language}"));
            fs::write(&source, code).unwrap();
            Program::build(&source, &["-pthread"], Some(Linkage::Shared)).run();
            examples_run += 1;
        }
    }
    assert!(examples_run > 0, "no page has a {language} block with a main function");
}

fn pages() -> impl Iterator<Item = PathBuf> {
    fs::read_dir(in_repository("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"))
        .chain([in_repository("README.md")])
}

/// The code blocks that have a `main`, each with the line of its opening fence.
fn programs(markdown: &str, language: &str) -> Vec<(usize, String)> {
    let mut lines = (1..).zip(markdown.lines());
    let mut found = Vec::new();
    while let Some((start, _)) =
        lines.find(|(_, line)| line.trim().strip_prefix("```") == Some(language))
    {
        let block = lines.by_ref().map(|(_, line)| line).take_while(|line| line.trim() != "```");
        let code: String = block.flat_map(|line| [line, "\n"]).collect();
        // The queue's own tests run its examples, since they build its library.
        if code.contains(" main(") && !code.contains("timewheel_queue") {
            found.push((start, code));
        }
    }
    found
}
