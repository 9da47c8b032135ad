//! Looking past the timers that are due.

use super::{LEVELS, Levels};

impl Levels {
    /// A tick after the cursor's, and not after the first timer that is.
    pub fn later_wakeup(&self) -> Option<u64> {
        let from = self.cursor + 1;
        // Otherwise the search has come round to the cursor's own slot.
        let near = self.first_occupied(0, from).filter(|&tick| tick < self.horizons[0]);
        let upper = (1..LEVELS).filter_map(|level| self.first_upper(level));
        upper.chain(near).min().map(|tick| tick.max(from))
    }
}
