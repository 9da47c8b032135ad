//! Changing a group's clock, and taking a group away and back.

use timewheel::ffi::*;

use super::clock::{Clock, Deadline, PARTS, parts};
use super::timer::{Run, State, Then, Timer};
use super::{Model, Rank};
use crate::support::values::{ClockChange, TW_NEVER};

impl Model {
    /// Members, freezes, numerator and denominator.
    pub fn group_info(&self, group: u64) -> [u64; 4] {
        let Clock { freezes, speed, .. } = *self.clocks.get(&group).unwrap_or(&Clock::ORDINARY);
        let denominator = (1..).find(|denominator| speed * denominator % PARTS == 0).unwrap();
        let rate = [speed * denominator / PARTS, denominator].map(|term| term as u64);
        [self.members(group).len() as u64, freezes, rate[0], rate[1]]
    }

    pub fn drop_clock(&mut self, group: u64) {
        self.clocks.remove(&group);
    }

    pub(super) fn review_clock(&mut self, group: u64) {
        if self.clocks.contains_key(&group) && self.group_info(group) == [0, 0, 1, 1] {
            self.drop_clock(group);
        }
    }

    pub fn change_clock(&mut self, group: u64, change: ClockChange) -> (tw_status, tw_time) {
        let is_new = !self.clocks.contains_key(&group);
        let old = *self.clocks.get(&group).unwrap_or(&Clock::ORDINARY);
        let since = self.current_due().unwrap_or(self.now).max(old.since);
        let mut new = Clock { since, reading_then: old.reading(since), ..old };
        match change {
            _ if self.stopped => return (TW_ERR_STOPPED, 0),
            _ if group == 0 => return (TW_ERR_ARGUMENT, 0),
            ClockChange::Rate(0, _) | ClockChange::Rate(_, 0) => return (TW_ERR_ARGUMENT, 0),
            ClockChange::Thaw if old.freezes == 0 => return (TW_NOT_FOUND, 0),
            ClockChange::Thaw => new.freezes -= 1,
            ClockChange::Freeze => new.freezes += 1,
            ClockChange::Rate(over, under) => {
                new.speed = PARTS * i128::from(over) / i128::from(under)
            }
        }
        self.clocks.insert(group, new);
        let reading = |deadline: Deadline| {
            deadline.reading.filter(|_| !is_new).unwrap_or(parts(deadline.due))
        };
        for id in self.members(group) {
            match self.timers[&id].state {
                _ if self.timers[&id].spec.unscaled => {}
                State::Running(Run { then: Then::End | Then::After(_), .. })
                | State::Paused { .. } => {}
                State::Running(mut run) => {
                    if let Then::At(deadline) | Then::CatchUp(deadline) = &mut run.then {
                        *deadline = new.at(reading(*deadline));
                    }
                    self.set(id, State::Running(run));
                }
                State::Waiting { deadline, place } => {
                    let (reading, next) = (reading(deadline), new.at(reading(deadline)));
                    let runs_on = old.freezes == 0 && new.freezes == 0;
                    if runs_on && (old.speed == new.speed || reading <= new.reading_then) {
                        let deadline = Deadline { due: deadline.due, ..next };
                        self.timer(id).state = State::Waiting { deadline, place };
                    } else {
                        self.refile(id, next, since);
                    }
                }
            }
        }
        self.review_clock(group);
        (TW_OK, since)
    }

    pub(super) fn current_due(&self) -> Option<tw_time> {
        let (id, due) = self.begun?;
        (self.pass_is_open && self.has(id) && self.rank(id) == Rank::Running).then_some(due)
    }

    pub(super) fn refile(&mut self, id: tw_id, deadline: Deadline, since: tw_time) {
        let due = deadline.due;
        if !(self.pass_is_open
            && due > since
            && due != TW_NEVER
            && (self.reached..=self.now).contains(&due))
        {
            return self.wait_for_next_pass(id, deadline);
        }
        let turn = self.next_in_sequence();
        let place =
            if due == self.now { (due, self.sequence_at_pass, turn) } else { (due, turn, 0) };
        self.file(id, deadline, place, true);
    }

    /// By way of a wheel whose time is `start`. Returns how the way back went, and how many left.
    pub fn round_trip(
        &mut self,
        group: u64,
        start: tw_time,
        moves: &[(tw_id, tw_id)],
    ) -> (tw_status, usize) {
        let mut leavers = Vec::new();
        for id in self.members(group) {
            let next = match self.timers[&id].state {
                State::Running(run) => match self.planned(id, run) {
                    None => continue,
                    Some(deadline) if run.paused => State::Paused { left: self.left(id, deadline) },
                    Some(deadline) => State::Waiting { deadline, place: (TW_NEVER, u64::MAX, 0) },
                },
                state => state,
            };
            leavers.push((id, Timer { state: next, ..self.timers[&id] }));
        }
        let clock = self.clocks.remove(&group);
        leavers.iter().for_each(|&(id, _)| _ = self.end(id, TW_END_CANCELLED));
        let (count, limit) = (leavers.len(), self.options.max_pending);
        if !self.members(group).is_empty() {
            return (TW_ERR_STATE, count);
        } else if limit != 0 && count != 0 && self.counters.pending + count as u64 > limit {
            return (TW_ERR_FULL, count);
        }
        assert!(leavers.iter().map(|it| it.0).eq(moves.iter().map(|it| it.0)));

        let clock = clock.map(|old| {
            let since = old.since.max(self.now - start);
            Clock { since, reading_then: old.reading(since), ..old }
        });
        self.clocks.extend(clock.map(|clock| (group, clock)));
        let mut waiting = Vec::new();
        for ((_, timer), &(_, id)) in leavers.into_iter().zip(moves) {
            self.add(id, timer.spec);
            self.timer(id).runs = timer.runs;
            match timer.state {
                State::Waiting { deadline, place } => waiting.push((place, id, deadline)),
                paused => self.set(id, paused),
            }
        }
        // Those that are overdue all sort at the other wheel's time, in the order in which they came.
        waiting.sort_by_key(|&(place, ..)| place);
        for (_, id, deadline) in waiting {
            let stretched = |due: tw_time| {
                if due == TW_NEVER {
                    due
                } else {
                    due.saturating_add(start - self.now) + (self.now - start)
                }
            };
            let deadline = match self.clock(id).zip(deadline.reading) {
                Some((clock, reading)) => clock.at(reading),
                None => Deadline { due: stretched(deadline.due), reading: None },
            };
            self.wait(id, deadline);
        }
        (TW_OK, count)
    }
}
