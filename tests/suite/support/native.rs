//! Builds C and C++ programs against the release libraries, and runs them under a timeout.
//!
//! For another processor, `TW_LIBRARIES` is the folder of its libraries and `TW_RUNNER` the emulator's command.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::thread;
use std::time::{Duration, Instant};

use tempfile::TempDir;

/// Only there to turn a hang into a failure.
const TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, Debug)]
pub enum Language {
    C,
    Cpp,
}

#[derive(Clone, Copy, Debug)]
pub enum Linkage {
    Shared,
    Static,
}

/// A path below the root of the repository.
pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The release library. The first call builds it, so that no test links a stale one.
pub fn library(linkage: Linkage) -> PathBuf {
    static DIRECTORY: OnceLock<PathBuf> = OnceLock::new();
    let directory = DIRECTORY.get_or_init(|| {
        if let Some(built) = env::var_os("TW_LIBRARIES") {
            return built.into();
        }
        let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
        output_of(
            Command::new(env!("CARGO"))
                .args(["build", "--release", "--lib", "--target-dir"])
                .arg(target)
                .current_dir(in_repository("")),
        );
        target.join("release")
    });
    directory.join(match linkage {
        Linkage::Shared => "libtimewheel.so",
        Linkage::Static => "libtimewheel.a",
    })
}

/// Runs a tool that must succeed, and returns what it printed.
pub fn output_of(command: &mut Command) -> String {
    let output =
        command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?} failed:\n{errors}");
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// The compiler, with warnings as errors and the committed headers on its path.
pub fn compiler(language: Language) -> Command {
    let mut command = cc::Build::new()
        .cargo_metadata(false)
        .emit_rerun_if_env_changed(false)
        .cpp(matches!(language, Language::Cpp))
        .target(env!("TW_TARGET"))
        .host(env!("TW_TARGET"))
        .opt_level(1)
        .debug(false)
        .include(in_repository("include"))
        .get_compiler()
        .to_command();
    command.args(["-Wall", "-Wextra", "-Werror"]);
    command.arg(match language {
        Language::C => "-std=c99",
        Language::Cpp => "-std=c++17",
    });
    command
}

/// Builds `source`, a `.c` or `.cpp` file of the repository, and requires it to exit with 0 against
/// both the shared and the static library. `flags` come last, so they override the defaults.
pub fn build_and_run(source: &str, flags: &[&str]) {
    for linkage in [Linkage::Shared, Linkage::Static] {
        Program::build(&in_repository(source), flags, Some(linkage)).run();
    }
}

/// The same for a program that links no library. Its argument is the path of the shared one.
pub fn build_and_run_unlinked(source: &str, flags: &[&str]) {
    Program::build(&in_repository(source), flags, None).run();
}

/// A built program, which is deleted when this is dropped.
pub struct Program {
    source: PathBuf,
    linkage: Option<Linkage>,
    scratch: TempDir,
}

impl Program {
    pub fn build(source: &Path, flags: &[&str], linkage: Option<Linkage>) -> Self {
        let is_c = source.extension().is_some_and(|extension| extension == "c");
        let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let program = Self { source: source.to_owned(), linkage, scratch };
        let library = library(linkage.unwrap_or(Linkage::Shared));

        let mut build = compiler(if is_c { Language::C } else { Language::Cpp });
        build.arg(source).arg("-o").arg(program.path());
        match linkage {
            Some(Linkage::Shared) => {
                build.arg("-L").arg(library.parent().unwrap()).arg("-ltimewheel")
            }
            Some(Linkage::Static) => build.arg(&library).args(["-lpthread", "-ldl", "-lm"]),
            None => build.arg("-ldl"),
        };
        output_of(build.args(flags));
        program
    }

    pub fn path(&self) -> PathBuf {
        self.scratch.path().join("program")
    }

    /// Requires it to exit with 0.
    pub fn run(&self) {
        let shared = library(Linkage::Shared);
        let mut run = through_runner(&self.path());
        if self.linkage.is_none() {
            run.arg(&shared);
        }
        // Cargo's own search path leads to the debug library, and would win over a run path.
        run.env("LD_LIBRARY_PATH", shared.parent().unwrap());
        if let Err(failure) = run_with_timeout(&mut run, &self.scratch.path().join("log")) {
            panic!("{}, linkage {:?}: {failure}", self.source.display(), self.linkage);
        }
    }
}

fn through_runner(program: &Path) -> Command {
    let runner = env::var("TW_RUNNER").unwrap_or_default();
    let mut words = runner.split_whitespace().map(Path::new).chain([program]);
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    command
}

/// Output goes to the file `log`, which unlike a pipe cannot fill up and block the program.
fn run_with_timeout(command: &mut Command, log: &Path) -> Result<(), String> {
    let file = File::create(log).unwrap();
    command.stdin(Stdio::null());
    command.stdout(file.try_clone().unwrap()).stderr(file);
    let mut child = command.spawn().unwrap();
    let deadline = Instant::now() + TIMEOUT;
    let outcome = loop {
        match child.try_wait().unwrap() {
            Some(status) if status.success() => return Ok(()),
            Some(status) => break status.to_string(),
            None if Instant::now() < deadline => thread::sleep(Duration::from_millis(5)),
            None => {
                child.kill().unwrap();
                child.wait().unwrap();
                break format!("still running after {TIMEOUT:?}");
            }
        }
    };
    let printed = fs::read(log).unwrap();
    Err(format!("{outcome}\n{}", String::from_utf8_lossy(&printed)))
}
