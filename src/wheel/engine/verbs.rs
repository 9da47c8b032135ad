//! Cancel, reset, pause, resume and stop, for one timer and for a group.

use super::groups::member_mut;
use super::{Ended, Engine};
use crate::timer::When;
use crate::wheel::scale::Scale;
use crate::wheel::table::{Plan, State};
use crate::{End, Error, Event, Status, Time, TimerId, TimerState};

const BURST: usize = 64;

pub(crate) enum Cancelled<T, A> {
    Ended(Ended<T, A>),
    Running,
    NotFound,
}

/// The members of a cancelled group whose payloads are yet to be collected, in order of joining.
#[must_use]
pub(crate) struct Doomed {
    next: u32,
    left: usize,
}

impl<T, A, S: Scale> Engine<T, A, S> {
    #[inline(always)]
    pub fn cancel(&mut self, id: TimerId) -> Cancelled<T, A> {
        match self.try_cancel(id) {
            Some(payload) => {
                Cancelled::Ended(Ended { id, why: End::Cancelled, payload, attachment: None })
            }
            None => self.cancel_any(id),
        }
    }

    /// Cancels a timer whose badge is young. Cannot panic.
    #[inline(always)]
    pub fn try_cancel(&mut self, id: TimerId) -> Option<T> {
        self.table.try_remove(id)
    }

    #[inline(never)]
    fn cancel_any(&mut self, id: TimerId) -> Cancelled<T, A> {
        match self.find(id) {
            None => Cancelled::NotFound,
            Some((index, _)) if self.amend_plan(index, Plan::CANCEL, 0) => Cancelled::Running,
            Some((index, _)) => Cancelled::Ended(self.end(index, End::Cancelled)),
        }
    }

    /// Changes what the finish of a timer's run will do. False if it is not running.
    #[inline(always)]
    fn amend_plan(&mut self, index: u32, set: u8, clear: u8) -> bool {
        let State::Running { next, plan } = self.table.state(index) else { return false };
        self.table.set_state(index, State::Running { next, plan: Plan(plan.0 & !clear | set) });
        true
    }

    /// For each `place` of a call on many timers: starts loading their badges and perhaps records, a burst at a
    /// time. A prefetch waits for its page, so only those that are side by side overlap.
    #[inline(always)]
    pub fn look_ahead(
        &self,
        place: usize,
        ids: &mut impl Iterator<Item = TimerId>,
        with_records: bool,
    ) {
        if place.is_multiple_of(BURST) {
            ids.take(BURST).for_each(|id| self.table.prefetch_id(id, with_records));
        }
    }

    #[inline(always)]
    pub fn reset(&mut self, id: TimerId, when: When) -> Status {
        if self.try_reset(id, when) { Status::Done } else { self.reset_any(id, when) }
    }

    #[inline(always)]
    pub fn reset_many(
        &mut self,
        timers: impl Iterator<Item = (TimerId, Time)> + Clone,
        mut answer: impl FnMut(usize, Status),
    ) {
        let mut ahead = timers.clone().map(|(id, _)| id);
        for (place, (id, delay)) in timers.enumerate() {
            self.look_ahead(place, &mut ahead, true);
            answer(place, self.reset(id, When::After(delay)));
        }
    }

    /// Resets a timer whose badge is young, in the common case. Cannot panic.
    #[inline(always)]
    pub fn try_reset(&mut self, id: TimerId, when: When) -> bool {
        let Some(due) = when.future(self.now) else { return false };
        let Some(timer) = self.table.young(id) else { return false };
        let Some(mut claim) = self.levels.try_claim(self.scale.ceil(due) as u64) else {
            return false;
        };
        claim.fill(timer.move_to(due, claim.position()));
        true
    }

    #[inline(never)]
    pub fn reset_any(&mut self, id: TimerId, when: When) -> Status {
        // What the common case lacks is mostly a chunk, and the rest would wait for the record.
        if let Some(due) = when.future(self.now).filter(|_| self.table.young(id).is_some()) {
            self.levels.make_room(self.scale.ceil(due) as u64, &mut self.table);
        }
        if self.try_reset(id, when) {
            return Status::Done;
        }
        let Some((index, state)) = self.find(id) else { return Status::NotFound };
        let status = self.set_deadline(index, state, when);
        if let Some(details) = self.table.details_mut(index).filter(|_| status != Status::NotFound)
        {
            details.set_runs(0);
        }
        status
    }

    #[inline(always)]
    fn set_deadline(&mut self, index: u32, state: State, when: When) -> Status {
        let deadline = self.deadline(self.clock_of(index).map(|it| it.0), when);
        match state {
            State::Running { plan, .. } if plan.has(Plan::CANCEL) => return Status::NotFound,
            State::Running { plan, .. } => {
                self.ledger.spent -= u64::from(!plan.has(Plan::AGAIN));
                self.note_peak();
                let plan = Plan(plan.0 | Plan::AGAIN | Plan::RESET);
                let next = self.note(index, deadline);
                self.table.set_state(index, State::Running { next, plan });
                return Status::Running;
            }
            State::Paused { .. } => self.hold(index, deadline),
            _ => self.wait_for(index, deadline),
        }
        Status::Done
    }

    /// Like a reset, but it keeps the run count and revives nothing. A `period` of 0 stays as it is.
    pub fn retime(&mut self, id: TimerId, remaining: Time, period: Time) -> Result<Status, Error> {
        if period < 0 {
            return Err(Error::Argument("period is negative"));
        }
        let Some((index, state)) = self.find(id) else { return Ok(Status::NotFound) };
        if period != 0 && self.table.details(index).is_none_or(|it| it.period == 0) {
            return Err(Error::Argument("period is set, but the timer does not repeat"));
        }
        if matches!(state, State::Running { plan, .. } if !plan.has(Plan::AGAIN | Plan::CANCEL)) {
            return Ok(Status::Running);
        }
        let status = self.set_deadline(index, state, When::After(remaining));
        if period != 0 && status != Status::NotFound {
            member_mut(&mut self.table, index).period = period;
        }
        Ok(status)
    }

    pub fn set_paused(&mut self, id: TimerId, paused: bool) -> Status {
        self.find(id).map_or(Status::NotFound, |(index, _)| self.set_index_paused(index, paused))
    }

    fn set_index_paused(&mut self, index: u32, paused: bool) -> Status {
        if self.amend_plan(index, if paused { Plan::PAUSE } else { 0 }, Plan::PAUSE) {
            return Status::Running;
        }
        let state = self.table.state(index);
        match (state, paused) {
            (State::Waiting { .. }, true) => self.hold(index, self.next_deadline(index, state)),
            (State::Paused { .. }, false) => self.wait_for(index, self.next_deadline(index, state)),
            _ => {}
        }
        Status::Done
    }

    /// Calls `action`, which may remove the member that it is given, for each one. Returns how many.
    pub(super) fn for_each_member(
        &mut self,
        group: u64,
        mut action: impl FnMut(&mut Self, u32),
    ) -> usize {
        let Some((mut index, last)) = self.groups.ends(group, &self.table) else { return 0 };
        for count in 1.. {
            let next = member_mut(&mut self.table, index).next;
            self.table.prefetch(next);
            action(self, index);
            if std::mem::replace(&mut index, next) == last {
                return count;
            }
        }
        unreachable!("a ring has a last member")
    }

    /// Pauses or resumes every member. Returns how many there are.
    pub fn set_group_paused(&mut self, group: u64, paused: bool) -> usize {
        self.for_each_member(group, |engine, index| _ = engine.set_index_paused(index, paused))
    }

    /// Cancels every member at once, forgets the clock, and returns how many there were. Pass the rest to [`Self::reap`].
    /// Until then, [`Self::doomed_by`] gives `canceller` for them.
    pub fn cancel_group(&mut self, group: u64, canceller: i64) -> (usize, Doomed) {
        let (mut doomed, mut last) = (Doomed { next: 0, left: 0 }, None);
        let count = self.for_each_member(group, |engine, index| {
            if !engine.amend_plan(index, Plan::CANCEL, 0) {
                engine.groups.leave(index, &mut engine.table);
                engine.table.set_state(index, State::Doomed { by: canceller });
                match last.replace(index) {
                    Some(last) => member_mut(&mut engine.table, last).next = index,
                    None => doomed.next = index,
                }
                doomed.left += 1;
            }
        });
        self.drop_clock(group);
        self.ledger.spent += doomed.left as u64;
        self.ledger.doomed += doomed.left as u64;
        (count, doomed)
    }

    pub fn doomed_by(&self, id: TimerId) -> Option<i64> {
        if let (_, State::Doomed { by }) = self.table.find(id)? { Some(by) } else { None }
    }

    /// Collects the next member of a cancelled group.
    pub fn reap(&mut self, doomed: &mut Doomed) -> Option<Ended<T, A>> {
        doomed.left = doomed.left.checked_sub(1)?;
        let index = doomed.next;
        doomed.next = member_mut(&mut self.table, index).next;
        self.ledger.spent -= 1;
        self.ledger.doomed -= 1;
        Some(self.remove(index, End::Cancelled))
    }

    /// Ends as stopped the next timer from index `*from` on that is not running.
    /// The event is the run that it was waiting for, or would be if resumed now.
    pub fn stop_next(&mut self, from: &mut u32) -> Option<(Event, Ended<T, A>)> {
        let waits = |&index: &u32| {
            matches!(self.table.state(index), State::Waiting { .. } | State::Paused { .. })
        };
        let index = self.table.live_from(*from).find(waits)?;
        *from = index + 1;
        let info = self.info(self.table.id(index))?;
        let due = match info.state {
            TimerState::Paused | TimerState::Frozen => When::After(info.remaining).due(self.now),
            _ => info.due,
        };
        let (id, now, run, group) = (info.id, self.now, info.runs + 1, info.group);
        let last = info.period == 0 || run == info.max_runs;
        let event = Event { id, due, now, run, missed: 0, group, tag: info.tag, last };
        Some((event, self.end(index, End::Stopped)))
    }
}
