//! The counters. Those that follow from the others are not kept, which saves schedule and cancel a store each.

use super::Engine;
use crate::wheel::scale::Scale;
use crate::{Counters, End};

#[derive(Clone, Copy, Default)]
pub(super) struct Ledger {
    pub peak: u64,
    pub scheduled: u64,
    pub refused: u64,
    pub runs: u64,
    pub fired: u64,
    pub stopped: u64,
    /// Live timers that are no longer pending: on their last run, or doomed.
    pub spent: u64,
    /// Those of them that already count as cancelled.
    pub doomed: u64,
}

impl Ledger {
    #[inline(always)]
    pub fn count_end(&mut self, why: End) {
        self.fired += u64::from(why == End::Fired);
        self.stopped += u64::from(why == End::Stopped);
    }
}

impl<T, A, S: Scale> Engine<T, A, S> {
    #[inline(always)]
    pub fn pending(&self) -> usize {
        self.table.live() - self.ledger.spent as usize
    }

    #[inline(always)]
    pub(super) fn note_peak(&mut self) {
        if self.pending() as u64 > self.ledger.peak {
            crate::wheel::blocks::rarely();
            self.ledger.peak = self.pending() as u64;
        }
    }

    pub fn counters(&self) -> Counters {
        let Ledger { peak, scheduled, refused, runs, fired, stopped, doomed, .. } = self.ledger;
        let cancelled = scheduled + doomed - self.table.live() as u64 - fired - stopped;
        let tables = self.table.bytes() + self.levels.lists.bytes();
        let groups = self.groups.bytes() + self.clocks.bytes();
        let bytes = (size_of::<Self>() + tables + groups + self.backlog.bytes()) as u64;
        let pending = self.pending() as u64;
        Counters { pending, peak, scheduled, refused, runs, fired, cancelled, stopped, bytes }
    }
}
