//! What a user tells a retrier, and what it answers.

use super::{Attempt, Backoff};
use crate::{Delay, NEVER, Time, nanoseconds};

/// Names a retry to its [`Retrier`](super::Retrier), and to no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RetryId(pub(crate) u64);

/// How a retry ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RetryEnd {
    /// An attempt succeeded.
    Completed,
    /// An attempt said to give up.
    GaveUp,
    /// The last attempt failed or timed out, or the retry's own time ran out.
    Expired,
    /// It was the oldest, and made room for a new one.
    Dropped,
    /// It was cancelled.
    Cancelled,
    /// The scheduler stopped, or the retrier was dropped.
    Stopped,
}

/// A bound on the retries in flight.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum RetryLimit {
    /// There is none.
    #[default]
    None,
    /// With this many, a new one gets [`Error::Full`](crate::Error::Full).
    RefuseNewest(usize),
    /// With this many, a new one ends the oldest as [`RetryEnd::Dropped`].
    DropOldest(usize),
}

/// When one retry makes its attempts. The first is due at once, and a gap counts from the failure.
#[derive(Clone, Debug)]
#[must_use]
pub struct RetrySpec {
    pub(super) backoff: Backoff,
    pub(super) attempt_timeout: Time,
    pub(super) timeout: Time,
    pub(super) is_attempted: bool,
}

impl RetrySpec {
    /// Attempts may take any time.
    pub fn new(backoff: Backoff) -> Self {
        Self { backoff, attempt_timeout: NEVER, timeout: NEVER, is_attempted: false }
    }

    /// An attempt that has not reported within this time has failed.
    pub fn attempt_timeout(self, attempt_timeout: impl Delay) -> Self {
        Self { attempt_timeout: nanoseconds(attempt_timeout), ..self }
    }

    /// The whole retry ends within this time of its start. An attempt in progress then times out. A failure ends it
    /// at once if the next attempt would come too late.
    pub fn timeout(self, timeout: impl Delay) -> Self {
        Self { timeout: nanoseconds(timeout), ..self }
    }

    /// The caller has made the first attempt already, and it has just failed.
    pub fn attempted(self) -> Self {
        Self { is_attempted: true, ..self }
    }
}

/// The work of one retry. Its calls never overlap. A closure that takes the [`Attempt`] is one.
pub trait RetryTask: Send + 'static {
    /// Makes an attempt, and reports on it now or later.
    fn attempt(&mut self, attempt: Attempt);
    /// That attempt has not reported in time. Its report will be ignored.
    fn timed_out(&mut self, _id: RetryId, _attempt: u64) {}
    /// The last call, made exactly once for a retry that was accepted.
    fn done(&mut self, _id: RetryId, _end: RetryEnd) {}
}

impl<F: FnMut(Attempt) + Send + 'static> RetryTask for F {
    fn attempt(&mut self, attempt: Attempt) {
        self(attempt);
    }
}
