use std::collections::TryReserveError;
use std::fmt;

/// Why a call was refused. A call that fails changes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// An argument is invalid; the text names it and the cause.
    Argument(&'static str),
    /// There is no room for one more; the text names the limit.
    Full(&'static str),
    /// A table could not grow.
    Memory,
    /// The owner has stopped.
    Stopped,
    /// The call is not valid here and now; the text says why.
    State(&'static str),
    /// The scheduler was inherited through `fork`.
    Forked,
    /// Saved bytes are foreign, damaged, or from a newer version; the text says which.
    Format(&'static str),
    /// The operating system refused.
    System {
        /// The function that failed.
        call: &'static str,
        /// Its `errno`, or on Windows its last error.
        code: i32,
    },
}

impl Error {
    pub(crate) const NO_GROUP: Self = Self::Argument("group is 0, which means no group");
    pub(crate) const FROM_CALLBACK: Self =
        Self::State("not allowed from a callback, a release function or a visitor");
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Argument(cause)
            | Self::Full(cause)
            | Self::State(cause)
            | Self::Format(cause) => f.write_str(cause),
            Self::Memory => f.write_str("out of memory"),
            Self::Stopped => f.write_str("the owner has stopped or is being freed"),
            Self::Forked => {
                f.write_str("the scheduler was inherited through fork; make a new one in the child")
            }
            Self::System { call, code } => {
                write!(f, "{call} failed: {}", std::io::Error::from_raw_os_error(*code))
            }
        }
    }
}

impl std::error::Error for Error {}

/// A timer that was not accepted, with its payload. `?` turns it into its [`Error`].
#[derive(Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Refused<T> {
    /// Why.
    pub error: Error,
    /// What the timer would have carried.
    pub payload: T,
}

impl<T> fmt::Debug for Refused<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Refused").field("error", &self.error).finish_non_exhaustive()
    }
}

impl<T> fmt::Display for Refused<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(f)
    }
}

impl<T> std::error::Error for Refused<T> {}

impl<T> From<Refused<T>> for Error {
    fn from(refused: Refused<T>) -> Self {
        refused.error
    }
}

/// A table could not grow. Kept apart from [`Error`] so that std's type stays out of the API.
#[derive(Debug)]
pub(crate) struct OutOfMemory;

impl From<TryReserveError> for OutOfMemory {
    fn from(_: TryReserveError) -> Self {
        Self
    }
}

impl From<OutOfMemory> for Error {
    fn from(_: OutOfMemory) -> Self {
        Self::Memory
    }
}
