//! What a scheduler's timer may have beside its payload.

use crate::memory::Arc;
use crate::{End, TimerId};

/// A pattern's side of its timers, each known to it by a number. Both calls count as callbacks.
pub(crate) trait Hook: Send + Sync {
    /// The deadline has come, unless another thread has just moved it. The timer then waits for a new one.
    fn fire(&self, number: u64, timer: TimerId);
    /// Once, after the last `fire` has returned.
    fn ended(&self, number: u64, why: End);
}

pub(crate) enum Attached<A> {
    Host(A),
    Hook(Arc<dyn Hook>, u64),
}
