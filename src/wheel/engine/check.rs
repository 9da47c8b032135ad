//! The invariant checker, and other hooks for tests.

use super::Engine;
use crate::NEVER;
use crate::wheel::lists::{DEFERRED, LEVELS, RING};
use crate::wheel::scale::Scale;
use crate::wheel::table::{Plan, State};

impl<T, A, S: Scale> Engine<T, A, S> {
    /// Panics unless all the structures agree. Returns the entries in the lists, dead ones included.
    pub fn check(&self) -> usize {
        self.table.check();
        self.levels.check(&self.table, self.scale);
        assert!(self.levels.cursor() as i64 <= self.pass.tick && self.pass.now <= self.now);
        assert!(self.pass.open || self.levels.lists.is_empty(DEFERRED));

        let stamps = self.backlog_stamps().expect("memory for the check");
        assert_eq!(stamps.len(), self.backlog.entries(&self.table).count(), "an entry came back");
        let (mut spent, mut doomed, mut groups, mut members) = (0, 0, 0, 0);
        for index in self.table.live_from(0) {
            assert_eq!(self.table.is_owed(index), stamps.contains_key(&index));
            match self.table.state(index) {
                State::Doomed { .. } => {
                    doomed += 1;
                    continue;
                }
                State::Running { plan, .. } => spent += u64::from(!plan.has(Plan::AGAIN)),
                State::Waiting { due } if self.table.position(index).is_none() => {
                    assert!(due == NEVER || self.table.is_owed(index));
                }
                _ => {}
            }
            if let Some(member) = self.table.details(index).filter(|it| it.group != 0) {
                let next = self.table.details(member.next).expect("a member has details");
                assert_eq!((next.group, next.previous), (member.group, index));
                members += 1;
                if self.groups.first(member.group, &self.table) == Some(index) {
                    groups += 1;
                    members -= self.groups.members(member.group, &self.table).count() as i64;
                }
            }
        }
        assert_eq!((groups, members), (self.groups.len(), 0));
        assert_eq!((spent + doomed, doomed), (self.ledger.spent, self.ledger.doomed));
        assert!(self.ledger.peak >= self.pending() as u64);
        self.levels.lists.check(&self.table)
    }

    /// The timers in each level.
    pub fn survey(&self) -> [usize; LEVELS] {
        let (lists, mut timers) = (&self.levels.lists, [0; LEVELS]);
        for list in lists.occupied().filter(|&list| list != DEFERRED) {
            timers[list / RING - 1] += lists.timers(list, &self.table).count();
        }
        timers
    }

    pub fn skip_to_lap(&mut self, lap: u32) {
        self.table.skip_to_lap(lap);
    }
}
