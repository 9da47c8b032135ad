//! Where a deadline puts a timer, and how a timer ends.

use super::{Ended, Engine};
use crate::wheel::lists::DEFERRED;
use crate::wheel::scale::Scale;
use crate::wheel::table::State;
use crate::{Cadence, End, NEVER, Time, TimerId};

impl<T, A, S: Scale> Engine<T, A, S> {
    /// A timer that has not ended.
    #[inline(always)]
    pub(super) fn find(&self, id: TimerId) -> Option<(u32, State)> {
        self.table.find(id).filter(|(_, state)| !matches!(state, State::Doomed { .. }))
    }

    /// Makes a timer wait for a deadline. An overdue one sorts at the present time.
    #[inline(always)]
    pub(super) fn file(&mut self, index: u32, due: Time) {
        self.table.set_state(index, State::Waiting { due });
        if due == NEVER {
        } else if due > self.now {
            self.levels.file(self.scale.ceil(due) as u64, index, &mut self.table);
        } else {
            self.file_overdue(index, self.scale.floor(self.now));
        }
    }

    /// The same, but a deadline that is after `moment` and within the open pass runs in its turn. It is strictly
    /// later, so the pass still ends. True if the backlog must then drop its dead entries, which could come alive.
    #[must_use]
    pub(super) fn file_after(&mut self, index: u32, due: Time, moment: Time) -> bool {
        let (tick, ticks_ahead) =
            (self.scale.ceil(due), self.levels.cursor() as i64..=self.pass.tick);
        if !(self.pass.open && due > moment && due != NEVER && ticks_ahead.contains(&tick)) {
            self.file(index, due);
            return false;
        }
        self.table.set_state(index, State::Waiting { due });
        self.levels.file(tick as u64, index, &mut self.table);
        self.table.details(index).is_some_and(|it| it.cadence() == Cadence::CatchUp)
    }

    /// The same for the repeat of a catch-up timer, which sorts at its own deadline however late.
    pub(super) fn file_catching_up(&mut self, index: u32, due: Time) {
        if due > self.now || due == NEVER {
            return self.file(index, due);
        }
        self.table.set_state(index, State::Waiting { due });
        let tick = self.scale.ceil(due).min(self.scale.floor(self.now));
        let is_behind = tick < self.levels.cursor() as i64;
        if !is_behind {
            self.file_overdue(index, tick);
        }
        if is_behind || self.is_deferred(tick) && due <= self.pass.now {
            self.backlog.push(tick, index, &mut self.table);
        }
    }

    fn is_deferred(&self, tick: i64) -> bool {
        self.pass.open && tick == self.pass.tick
    }

    #[inline(never)]
    pub(super) fn file_overdue(&mut self, index: u32, tick: i64) {
        if self.is_deferred(tick) {
            return self.levels.lists.push(DEFERRED, index, &mut self.table);
        }
        if self.levels.cascades(tick as u64) {
            self.table.set_sort_tick(index, tick, self.scale);
        }
        self.levels.file(tick as u64, index, &mut self.table);
    }

    /// Ends a timer that is in no group any more, or never was.
    #[inline(always)]
    pub(super) fn remove(&mut self, index: u32, why: End) -> Ended<T, A> {
        if self.table.details(index).is_some_and(|it| it.cadence() == Cadence::CatchUp) {
            self.backlog.dismiss();
        }
        self.ledger.count_end(why);
        let (id, (payload, attachment)) = (self.table.id(index), self.table.remove(index));
        Ended { id, why, payload, attachment }
    }

    #[inline(always)]
    pub(super) fn end(&mut self, index: u32, why: End) -> Ended<T, A> {
        let group = self.table.details(index).map_or(0, |it| it.group);
        if group != 0 && self.groups.leave(index, &mut self.table) {
            self.drop_clock_if_ordinary(group);
        }
        self.remove(index, why)
    }
}
