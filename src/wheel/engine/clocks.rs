//! The clocks that groups have been given, and changing them.
//!
//! A member is filed by its deadline in the wheel's time, like any other timer, so a change refiles the members.
//! A frozen one waits for `NEVER`.

use std::hash::BuildHasher;

use foldhash::quality::RandomState;
use hashbrown::HashMap;

use super::Engine;
use super::clock::{Clock, ClockChange, extended};
use crate::error::OutOfMemory;
use crate::timer::When;
use crate::wheel::scale::Scale;
use crate::wheel::table::State;
use crate::{Error, GroupInfo, Time, TimerId};

const SHARDS: usize = 64;

/// By group. Many small maps, so that no growth rehashes all the clocks.
#[derive(Default)]
pub(super) struct Clocks {
    shards: Vec<HashMap<u64, Clock, RandomState>>,
    hasher: RandomState,
}

impl Clocks {
    fn shard_of(&self, group: u64) -> usize {
        (self.hasher.hash_one(group) >> 32) as usize % SHARDS
    }

    #[inline(always)]
    pub fn get(&self, group: u64) -> Option<Clock> {
        if self.shards.is_empty() { None } else { self.look_up(group) }
    }

    #[inline(never)]
    fn look_up(&self, group: u64) -> Option<Clock> {
        self.shards[self.shard_of(group)].get(&group).copied()
    }

    /// It needs no memory for a group that has a clock already.
    pub fn set(&mut self, group: u64, clock: Clock) -> Result<(), OutOfMemory> {
        self.shards.try_reserve_exact(SHARDS - self.shards.len())?;
        self.shards.resize_with(SHARDS, HashMap::default);
        let shard = self.shard_of(group);
        let shard = &mut self.shards[shard];
        match shard.get_mut(&group) {
            Some(old) => *old = clock,
            None => {
                shard.try_reserve(1).or(Err(OutOfMemory))?;
                shard.insert(group, clock);
            }
        }
        Ok(())
    }

    #[inline(never)]
    pub fn remove(&mut self, group: u64) {
        let shard = self.shard_of(group);
        self.shards.get_mut(shard).map(|shard| shard.remove(&group));
    }

    /// In no set order.
    pub fn all(&self) -> impl Iterator<Item = (u64, Clock)> {
        self.shards.iter().flatten().map(|(&group, &clock)| (group, clock))
    }

    pub fn shrink(&mut self) {
        for shard in self.shards.iter_mut().filter(|shard| shard.len() < shard.capacity() / 2) {
            let mut smaller = HashMap::default();
            if smaller.try_reserve(shard.len()).is_ok() {
                shard.drain().for_each(|(group, clock)| _ = smaller.insert(group, clock));
                *shard = smaller;
            }
        }
        if self.all().next().is_none() {
            self.shards = Vec::new();
        }
    }

    pub fn bytes(&self) -> usize {
        let shards = self.shards.capacity() * size_of::<HashMap<u64, Clock, RandomState>>();
        shards + self.shards.iter().map(HashMap::allocation_size).sum::<usize>()
    }
}

impl<T, A, S: Scale> Engine<T, A, S> {
    /// The run that this pass began last, with its deadline, if it has not finished.
    pub fn current_run(&self) -> Option<(TimerId, Time)> {
        let is_running = matches!(self.find(self.begun.0), Some((_, State::Running { .. })));
        (self.pass.open && is_running).then_some(self.begun)
    }

    /// Changes a group's clock as of the current run.
    pub fn change_clock(&mut self, group: u64, change: ClockChange) -> Result<Option<Time>, Error> {
        self.change_clock_at(group, change, self.current_run().map(|(_, due)| due))
    }

    pub fn group_info(&self, group: u64) -> GroupInfo {
        let Clock { freezes, rate, .. } = self.clocks.get(group).unwrap_or(Clock::ORDINARY);
        GroupInfo { members: self.groups.members(group, &self.table).count(), freezes, rate }
    }

    /// Changes a group's clock as of `moment`, or else as of now. Returns that time, or `None`
    /// for a thaw with no freeze.
    pub fn change_clock_at(
        &mut self,
        group: u64,
        change: ClockChange,
        moment: Option<Time>,
    ) -> Result<Option<Time>, Error> {
        if group == 0 {
            return Err(Error::NO_GROUP);
        }
        let old = self.clocks.get(group).unwrap_or(Clock::ORDINARY);
        let moment = moment.unwrap_or(self.now).clamp(old.since, self.now);
        let Some(new) = old.changed(change, moment)? else { return Ok(None) };
        if self.clocks.get(group).is_none() {
            self.start_clock(group)?;
        }
        self.clocks.set(group, new)?;
        let mut may_be_owed_twice = false;
        let members = self.for_each_member(group, |engine, index| {
            may_be_owed_twice |= engine.follow_change(index, &old, &new);
        });
        if may_be_owed_twice {
            self.backlog.drop_dead(&self.table);
        }
        if members == 0 {
            self.drop_clock_if_ordinary(group);
        }
        Ok(Some(moment))
    }

    /// Gives a group the ordinary clock, and its members their countdowns.
    fn start_clock(&mut self, group: u64) -> Result<(), OutOfMemory> {
        let mut provided = Ok(());
        self.for_each_member(group, |engine, index| {
            if let Err(error) = engine.table.provide_countdown(index) {
                provided = Err(error);
            }
        });
        provided.and_then(|()| self.clocks.set(group, Clock::ORDINARY))?;
        self.for_each_member(group, |engine, index| {
            let (State::Waiting { due: time }
            | State::Running { next: time, .. }
            | State::Paused { remaining: time }
            | State::Doomed { by: time }) = engine.table.state(index);
            if engine.table.details(index).is_some_and(|it| !it.is_unscaled()) {
                engine.table.set_countdown(index, Clock::ORDINARY.countdown(When::At(time), 0));
            }
        });
        Ok(())
    }

    /// Returns as [`Self::file_after`] does.
    fn follow_change(&mut self, index: u32, old: &Clock, new: &Clock) -> bool {
        let Some(countdown) = self.table.countdown(index) else { return false };
        let state = self.table.state(index);
        let elapsed = if let State::Paused { .. } = state { 0 } else { old.elapsed(new.since) };
        let countdown = old.in_parts_of(new, extended(countdown, -elapsed));
        self.table.set_countdown(index, countdown);
        let keeps_its_place = match (old.freezes, new.freezes) {
            (0, 0) => old.rate == new.rate || countdown <= 0,
            (before, after) => before != 0 && after != 0,
        };
        if keeps_its_place || !matches!(state, State::Waiting { .. }) {
            return false;
        }
        let due = new.due(countdown);
        self.file_after(index, due, new.since)
    }

    /// For a group with no members. While it has any, even an ordinary clock keeps their fractions of a tick.
    #[inline(always)]
    pub(super) fn drop_clock_if_ordinary(&mut self, group: u64) {
        if self.clocks.get(group).is_some_and(|clock| clock.is_ordinary()) {
            self.clocks.remove(group);
        }
    }

    /// For a group whose members, if it has any, will not run again.
    #[inline(always)]
    pub(super) fn drop_clock(&mut self, group: u64) {
        if self.clocks.get(group).is_some() {
            self.clocks.remove(group);
            self.for_each_member(group, |engine, index| engine.table.clear_countdown(index));
        }
    }
}
