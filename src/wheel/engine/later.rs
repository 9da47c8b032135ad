//! Looking past the timers that are due.

use super::Engine;
use crate::wheel::scale::Scale;
use crate::{NEVER, Time};

impl<T, A, S: Scale> Engine<T, A, S> {
    /// A time to advance to that leaves out what was due at the last pass.
    pub fn later_wakeup(&self) -> Time {
        let tick = self.levels.later_wakeup().and_then(|tick| i64::try_from(tick).ok());
        tick.map_or(NEVER, |tick| self.scale.time(tick).max(self.now))
    }
}
