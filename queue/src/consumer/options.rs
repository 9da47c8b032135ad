use std::fmt;
use std::sync::Arc;

use timewheel::{Delay, nanoseconds};

use crate::queue::check_lease;
use crate::{Backoff, Error, HOUR, Message, NEVER, SECOND, Time};

type DeadHook = Arc<dyn Fn(&Message) + Send + Sync>;

/// How to consume.
#[derive(Clone)]
#[must_use]
pub struct ConsumerOptions {
    pub(super) lease: Time,
    pub(super) backoff: Backoff,
    pub(super) timeout: Time,
    pub(super) on_dead: Option<DeadHook>,
}

impl ConsumerOptions {
    /// A lease of 30 s, no timeout, and 16 retries whose gaps double from 1 s up to an hour.
    pub fn new() -> Self {
        let backoff = Backoff::exponential(SECOND, 2.0).cap(HOUR).retries(16);
        Self { lease: 30 * SECOND, backoff, timeout: NEVER, on_dead: None }
    }

    /// How soon a message is delivered again if this process dies. It is extended at each third.
    pub fn lease(self, lease: impl Delay) -> Self {
        Self { lease: nanoseconds(lease), ..self }
    }

    /// The gaps after failed attempts. A failure with no gap left makes a dead letter, and so does a last
    /// attempt that is never reported, as when it kills its process.
    pub fn backoff(self, backoff: Backoff) -> Self {
        Self { backoff, ..self }
    }

    /// An attempt that takes longer, in real time, has failed. Its claim becomes void, and what its
    /// handler returns is ignored.
    pub fn timeout(self, timeout: impl Delay) -> Self {
        Self { timeout: nanoseconds(timeout), ..self }
    }

    /// Gets each message that this consumer makes a dead letter, once that is stored. It runs in the
    /// `run`, `next` or `report` that found it, which starts no handler meanwhile.
    pub fn on_dead(self, hook: impl Fn(&Message) + Send + Sync + 'static) -> Self {
        Self { on_dead: Some(Arc::new(hook)), ..self }
    }

    pub(super) fn validate(&self) -> Result<(), Error> {
        check_lease(self.lease)?;
        self.backoff.gap(1)?;
        if self.timeout <= 0 { Err(Error::argument("timeout is not positive")) } else { Ok(()) }
    }
}

impl Default for ConsumerOptions {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for ConsumerOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("ConsumerOptions");
        fields.field("lease", &self.lease).field("backoff", &self.backoff);
        fields.field("timeout", &self.timeout).finish_non_exhaustive()
    }
}
