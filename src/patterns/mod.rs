//! What servers build on timers: retries, idle detection, lease renewal and delayed operations.
//!
//! They run on any [`Scheduler`](crate::Scheduler), whichever way it is driven. Each retry, watch, lease and
//! operation takes one timer when it starts and gives it back when it ends, so `max_pending` can refuse one
//! but never break it midway. Stopping the scheduler ends them all, and tells each owner once.
//!
//! Hooks run under no lock, count as callbacks, and should not block: slow work reports its outcome later,
//! from any thread. A hook that panics harms nothing else. Hooks may call back into the patterns. Once such
//! calls are nested 16 deep, a further one returns first, and the call that encloses it runs its hooks.

// A pattern's lock comes before the scheduler's, and is never held around user code, drops included. The
// last notice always comes from the timer's release, so it comes once, and after every other hook.

mod backoff;
mod idle;
mod lease;
mod maps;
mod nesting;
mod outcome;
mod purgatory;
mod retry;
mod retry_terms;
mod roster;
mod table;
mod watchers;

pub use backoff::Backoff;
pub use idle::{Idle, IdleThresholds, IdleWatch};
pub use lease::{Lease, LeaseKeeper, Loss, Renewal};
pub use outcome::Outcome;
pub use purgatory::{Completion, OperationId, Purgatory};
pub use retry::{Attempt, Retrier};
pub use retry_terms::{RetryEnd, RetryId, RetryLimit, RetrySpec, RetryTask};

#[cfg(feature = "c-api")]
pub(crate) use {idle::Watch, purgatory::Operation};
