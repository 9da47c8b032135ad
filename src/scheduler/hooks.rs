//! Timers that belong to a pattern, and the view of a scheduler that patterns get.
//!
//! They count as pending like any other, but the host never sees them: not in `next`, a walk, a stop or a
//! release function.

use super::attached::{Attached, Hook};
use super::state::{Core, Host};
use super::sys;
use crate::memory::Arc;
use crate::timer::When;
use crate::{Error, NEVER, Time, TimerId, TimerSpec};

pub(crate) trait Timers: Send + Sync {
    fn now(&self) -> Time;
    /// Like `now`, but it goes on while the machine is suspended. No timer runs by it.
    fn now_with_suspends(&self) -> Time;
    /// Fails in a forked child, where a pattern's own lock may be held for good.
    fn usable(&self) -> Result<(), Error>;
    /// The timer lasts until it is cancelled or the scheduler stops.
    fn take(&self, due: Time, hook: Arc<dyn Hook>, number: u64) -> Result<TimerId, Error>;
    /// Runs no hook. If the scheduler has stopped, `ended` is on its way.
    fn move_to(&self, timer: TimerId, due: Time);
    /// Calls `ended` here, or after a `fire` that is in progress.
    fn give_back(&self, timer: TimerId);
    /// The same, and waits for that as `cancel_wait` does.
    fn give_back_and_wait(&self, timer: TimerId);
    /// Runs hooks that no timer started, so that a stop waits for them. Once that has begun, it runs nothing.
    fn as_callback(&self, hooks: &mut dyn FnMut());
}

impl<H: Host> Timers for Core<H> {
    fn now(&self) -> Time {
        Core::now(self)
    }

    fn now_with_suspends(&self) -> Time {
        if self.manual_time.is_some() { Core::now(self) } else { sys::now_with_suspends() }
    }

    fn usable(&self) -> Result<(), Error> {
        self.not_forked().map(drop)
    }

    fn take(&self, due: Time, hook: Arc<dyn Hook>, number: u64) -> Result<TimerId, Error> {
        let (spec, attached) = (TimerSpec::at(due).every(NEVER), Attached::Hook(hook, number));
        Ok(self.add_attached(&spec, H::Payload::default(), Some(attached), |_| {})?)
    }

    fn move_to(&self, timer: TimerId, due: Time) {
        let _ = self.set_deadline(timer, When::At(due));
    }

    fn give_back(&self, timer: TimerId) {
        let _ = self.cancel(timer);
    }

    fn give_back_and_wait(&self, timer: TimerId) {
        let _ = self.cancel_wait(timer);
    }

    fn as_callback(&self, hooks: &mut dyn FnMut()) {
        let Ok(state) = self.lock() else { return };
        if !state.is_stopped
            && let Ok(mut state) = self.call_out(state, TimerId::default(), hooks)
        {
            self.announce(&mut state);
        }
    }
}

/// The panic hook has reported it, and no other timer should suffer.
pub(crate) fn contain<R>(user_code: impl FnOnce() -> R) -> Option<R> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(user_code)).ok()
}
