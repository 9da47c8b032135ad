//! Taking a group from one wheel to another.

use std::mem;

use super::Engine;
use super::add::AT_MAX_PENDING;
use super::clock::{Clock, extended};
use super::deadline::Deadline;
use super::groups::member_mut;
use crate::error::OutOfMemory;
use crate::wheel::table::{Plan, State};
use crate::{End, Error, Moved, NEVER, Time, TimerId};

fn collect<I>(items: impl Iterator<Item = I>, most: usize) -> Result<Vec<I>, OutOfMemory> {
    let mut all = Vec::new();
    all.try_reserve_exact(most)?;
    all.extend(items);
    Ok(all)
}

impl<T, A: Copy> Engine<T, A> {
    /// Moves the members that have a run to come, and the clock. Returns them in order of joining.
    pub fn move_group(
        &mut self,
        group: u64,
        to: &mut Self,
        new_group: u64,
    ) -> Result<Vec<Moved>, Error> {
        // SAFETY: only one of each payload's two copies is ever used or dropped. `copy_group` forgets the new ones
        // if it fails, the old ones are forgotten below if it does not, and no user code runs in between.
        let duplicate =
            |_, payload: &T, attachment| (unsafe { std::ptr::read(payload) }, attachment);
        let moved = self.copy_group(group, to, new_group, duplicate)?;
        for timer in &moved {
            mem::forget(self.end(self.table.space.identity(timer.old).index, End::Cancelled));
        }
        self.drop_clock(group);
        Ok(moved)
    }

    /// The members that [`Self::move_group`] would move.
    pub fn movers(&self, group: u64) -> impl Iterator<Item = TimerId> {
        let stays = |state| matches!(state, State::Running { plan, .. } if !Plan::runs_again(plan));
        let members = self.groups.members(group, &self.table);
        members
            .filter(move |&index| !stays(self.table.state(index)))
            .map(|index| self.table.id(index))
    }

    /// Gives `to` timers like those that a move would. If that fails, what `duplicate` made is not dropped.
    pub(super) fn copy_group<U, B>(
        &self,
        group: u64,
        to: &mut Engine<U, B>,
        new_group: u64,
        mut duplicate: impl FnMut(TimerId, &T, Option<A>) -> (U, Option<B>),
    ) -> Result<Vec<Moved>, Error> {
        if group == 0 || new_group == 0 {
            return Err(Error::NO_GROUP);
        }
        if to.groups.first(new_group, &to.table).is_some() || to.clocks.get(new_group).is_some() {
            return Err(Error::State("the group has timers or a clock in the other wheel already"));
        }
        let count = self.movers(group).count();
        if count != 0 && (to.pending() + count) as u64 > to.max_pending {
            return Err(AT_MAX_PENDING);
        }
        let index_of = |id| self.table.space.identity(id).index;
        let mut moved = collect(self.movers(group).map(|old| Moved { old, new: old }), count)?;
        // A running timer's next deadline is set last.
        let stamps = self.backlog_stamps()?;
        let turn = |place: usize| {
            let index = index_of(moved[place].old);
            let is_running = matches!(self.table.state(index), State::Running { .. });
            (is_running, self.walk_key(index, &stamps), place)
        };
        let mut turns = collect((0..count).map(turn), count)?;
        turns.sort_unstable();

        // The other wheel's time may be lower, and has no room for a change before its 0.
        let shift = to.now - self.now;
        let clock = self.clocks.get(group);
        let clock = clock.map(|it| Clock { since: it.since.max(-shift) + shift, ..it });
        clock.map(|clock| to.clocks.set(new_group, clock)).transpose()?;
        for timer in &mut moved {
            let index = index_of(timer.old);
            let (spec, attachment) =
                (self.spec(index).group(new_group), self.table.attachment(index));
            if let Err(error) = to.make_room(&spec, attachment.is_some(), clock) {
                to.for_each_member(new_group, |to, index| {
                    mem::forget(to.end(index, End::Cancelled))
                });
                to.drop_clock(new_group);
                return Err(error);
            }
            let (payload, attachment) =
                duplicate(timer.old, self.table.payload(index), attachment.copied());
            let new_index = to.insert(&spec, payload, attachment);
            // At once, or making room for the next could free this one's.
            if let Some((_, countdown)) = self.clock_of(index) {
                to.table.set_countdown(new_index, countdown);
            }
            timer.new = to.table.id(new_index);
        }
        for (.., place) in turns {
            let Moved { old, new } = moved[place];
            self.copy_state(index_of(old), to, to.table.space.identity(new).index, clock);
        }
        to.ledger.scheduled += count as u64;
        to.note_peak();
        Ok(moved)
    }

    /// A deadline is as far from the other wheel's time as from this one's, so an overdue timer keeps its phase.
    fn copy_state<U, B>(
        &self,
        index: u32,
        to: &mut Engine<U, B>,
        new_index: u32,
        clock: Option<Clock>,
    ) {
        let runs = self.table.details(index).map_or(0, |it| it.runs());
        member_mut(&mut to.table, new_index).set_runs(runs);
        let state = self.table.state(index);
        let next = self.next_deadline(index, state);
        let shifted = |due: Time| due.saturating_add(to.now - self.now);
        let next = match next.exact.zip(clock) {
            Some(((old, countdown), new)) => {
                Deadline::on(new, extended(countdown, new.elapsed(to.now) - old.elapsed(self.now)))
            }
            None => Deadline::plain(if next.due == NEVER { NEVER } else { shifted(next.due) }),
        };
        match state {
            State::Paused { .. } => to.table.set_state(new_index, state),
            State::Running { plan, .. } if plan.has(Plan::PAUSE) => to.hold(new_index, next),
            _ => to.wait_for(new_index, next),
        }
    }
}
