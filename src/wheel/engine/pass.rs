//! Passes: moving time, and finding the next timer that is due.

use super::Engine;
use crate::Time;
use crate::wheel::lists::{Allowance, DEFERRED, Front};
use crate::wheel::scale::Scale;
use crate::wheel::table::Table;

/// The open pass, or else the latest one.
pub(super) struct Pass {
    pub now: Time,
    pub tick: i64,
    pub open: bool,
}

/// Where the next timer to run is. Valid until the wheel next changes.
#[derive(Clone, Copy)]
pub(crate) struct Due {
    pub(super) index: u32,
    pub(super) is_from_backlog: bool,
}

/// What one call may still do.
pub(crate) struct Budget {
    runs: usize,
    refiling: Allowance,
}

impl Budget {
    /// At most this many runs (0: any number), and refiling in proportion.
    #[inline]
    pub fn new(runs: usize) -> Self {
        let runs = if runs == 0 { usize::MAX } else { runs };
        // The floor lets even a budget of one bring 256 timers down all the levels.
        Self { runs, refiling: Allowance(runs.saturating_mul(32).saturating_add(2048)) }
    }

    pub fn has_run_out_of_refiling(&self) -> bool {
        self.refiling.0 == 0
    }
}

pub(crate) enum Seek {
    Due(Due),
    /// The pass has ended.
    Done,
    /// The budget ran out first.
    More,
}

impl<T, A, S: Scale> Engine<T, A, S> {
    #[inline]
    pub fn now(&self) -> Time {
        self.now
    }

    /// Moves what delays count from, and leaves the pass where it is. Time never goes back.
    #[inline(always)]
    pub fn set_now(&mut self, now: Time) {
        self.now = self.now.max(now);
    }

    /// The `now` of the open pass.
    pub fn open_pass(&self) -> Option<Time> {
        self.pass.open.then_some(self.pass.now)
    }

    /// Ends the pass, even if early. What it had left is first in the next.
    #[inline(always)]
    pub fn leave_pass(&mut self) {
        self.pass.open = false;
        if !self.backlog.is_empty() {
            self.backlog.forget_tick(self.pass.tick, &mut self.table);
        }
        if !self.levels.lists.is_empty(DEFERRED) {
            self.admit_deferred();
        }
    }

    /// Files the timers that waited for the pass to end behind the others of its tick.
    #[inline(never)]
    fn admit_deferred(&mut self) {
        let (tick, scale) = (self.pass.tick, self.scale);
        if self.levels.cascades(tick as u64) {
            let note_tick =
                |table: &mut Table<T, A>, index| table.set_sort_tick(index, tick, scale);
            self.levels.lists.for_each(DEFERRED, &mut self.table, note_tick);
        }
        let slot = self.levels.slot_for(tick as u64);
        self.levels.lists.splice(DEFERRED, slot);
    }

    /// Continues the open pass, unless there is none or `now` is later; then starts one.
    #[inline(always)]
    pub fn enter_pass(&mut self, now: Time) {
        if self.prepare_pass(now) {
            self.pass = Pass { now: self.now, tick: self.scale.floor(self.now), open: true };
            self.begun = Default::default();
        }
    }

    /// Does the whole of a pass in which nothing is due and nothing drains, if this is one. Cannot panic.
    #[inline(always)]
    pub fn try_empty_pass(&mut self, now: Time) -> bool {
        let now = self.now.max(now);
        let tick = self.scale.floor(now);
        let is_empty =
            !self.pass.open && self.backlog.is_empty() && self.levels.try_skip_to(tick as u64);
        if is_empty {
            (self.now, self.pass) = (now, Pass { now, tick, open: false });
        }
        is_empty
    }

    /// If [`Self::enter_pass`] would start a pass, moves time now, so that what is set first runs in that pass.
    #[inline(always)]
    pub fn prepare_pass(&mut self, now: Time) -> bool {
        if self.pass.open && now > self.pass.now {
            self.leave_pass();
        }
        if !self.pass.open {
            self.set_now(now);
        }
        !self.pass.open
    }

    /// Finds the next timer of the open pass, or ends the pass. `warm` is shown payloads shortly before their
    /// turn, to prefetch what they point at.
    #[inline(always)]
    pub fn seek(&mut self, budget: &mut Budget, warm: impl Fn(&T)) -> Seek {
        let (front, is_from_backlog) = if self.backlog.is_empty() {
            (self.seek_in_levels(&mut budget.refiling, &warm), false)
        } else {
            self.seek_with_backlog(&mut budget.refiling, &warm)
        };
        match front {
            Front::Timer(index) if budget.runs != 0 => {
                budget.runs -= 1;
                Seek::Due(Due { index, is_from_backlog })
            }
            Front::Timer(_) | Front::Refiling => {
                self.begun = Default::default();
                Seek::More
            }
            Front::Nothing => {
                self.leave_pass();
                self.levels.pace(&mut budget.refiling, &mut self.table, self.scale);
                Seek::Done
            }
        }
    }

    #[inline(always)]
    fn seek_in_levels(&mut self, allowance: &mut Allowance, warm: &impl Fn(&T)) -> Front {
        self.levels.seek(self.pass.tick as u64, allowance, &mut self.table, self.scale, warm)
    }

    /// Also says whether the timer is from the backlog.
    #[inline(never)]
    fn seek_with_backlog(
        &mut self,
        allowance: &mut Allowance,
        warm: &impl Fn(&T),
    ) -> (Front, bool) {
        match self.backlog.front(Some(self.levels.cursor() as i64), allowance, &self.table) {
            Front::Nothing => match self.seek_in_levels(allowance, warm) {
                Front::Nothing => (self.backlog.front(None, allowance, &self.table), true),
                listed => (listed, false),
            },
            behind => (behind, true),
        }
    }
}
