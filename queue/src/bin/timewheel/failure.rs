//! Why the command failed, and the exit status that says so.

use std::fmt::Display;
use std::io;
use std::path::Path;
use std::process::ExitCode;

use timewheel_queue::{Error, ErrorKind};

pub type Result<T = ()> = std::result::Result<T, Failure>;

#[derive(Clone, Copy, PartialEq)]
pub enum Status {
    No = 1,
    BadInput = 2,
    Failed = 3,
    TryAgain = 4,
    /// What a shell reports for a program that SIGPIPE ended.
    ClosedPipe = 141,
}

pub struct Failure {
    pub status: Status,
    pub cause: String,
    pub is_damage: bool,
}

impl Status {
    pub fn because(self, cause: impl Display) -> Failure {
        Failure { status: self, cause: cause.to_string(), is_damage: false }
    }
}

impl Failure {
    /// For a file that the user named.
    pub fn of_path(path: &Path, error: io::Error) -> Self {
        Status::BadInput.because(format_args!("{}: {error}", path.display()))
    }

    pub fn within(self, place: impl Display) -> Self {
        self.status.because(format_args!("{place}: {}", self.cause))
    }
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(status as u8)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error.kind() {
            ErrorKind::Argument => Status::BadInput.because(error),
            ErrorKind::Unavailable | ErrorKind::UnknownOutcome => Status::TryAgain.because(error),
            ErrorKind::Format => Self { is_damage: true, ..Status::Failed.because(error) },
            _ => Status::Failed.because(error),
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Status::ClosedPipe.because(error),
            _ => Status::Failed.because(error),
        }
    }
}
