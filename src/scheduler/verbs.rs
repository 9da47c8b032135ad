//! The wheel's verbs and questions, under the lock.

use super::attached::Attached;
use super::state::{Core, Guard, Host, SchedulerCounters, State};
use super::sync::Thread;
use crate::timer::When;
use crate::unix_time::{check_moment, check_span};
use crate::wheel::{Cancelled, ClockChange};
use crate::{Error, GroupInfo, Refused, Status, Time, TimerId, TimerInfo, TimerSpec};

impl<H: Host> Core<H> {
    /// `accepted` gets the id before the timer can run.
    #[inline(always)]
    pub fn add(
        &self,
        spec: &TimerSpec,
        payload: H::Payload,
        attachment: Option<H::Attachment>,
        accepted: impl FnOnce(TimerId),
    ) -> Result<TimerId, Refused<H::Payload>> {
        match self.check(spec.first).and(check_span(spec.period)) {
            Ok(()) => self.add_attached(spec, payload, attachment.map(Attached::Host), accepted),
            Err(error) => Err(Refused { error, payload }),
        }
    }

    #[inline(always)]
    pub(super) fn check(&self, when: When) -> Result<(), Error> {
        match when {
            When::After(delay) => check_span(delay),
            When::At(due) => check_moment(due, || self.now()),
        }
    }

    #[inline(always)]
    pub(super) fn add_attached(
        &self,
        spec: &TimerSpec,
        payload: H::Payload,
        attachment: Option<Attached<H::Attachment>>,
        accepted: impl FnOnce(TimerId),
    ) -> Result<TimerId, Refused<H::Payload>> {
        match self.lock_accepting() {
            Ok(mut state) => {
                self.add_locked(&mut state, spec, payload, attachment).inspect(|&id| accepted(id))
            }
            Err(error) => Err(Refused { error, payload }),
        }
    }

    #[inline(always)]
    pub(super) fn add_locked(
        &self,
        state: &mut State<H>,
        spec: &TimerSpec,
        payload: H::Payload,
        attachment: Option<Attached<H::Attachment>>,
    ) -> Result<TimerId, Refused<H::Payload>> {
        let waiting_runs = state.activities.waiting_runs();
        if waiting_runs != 0
            && let Err(error) = state.engine.check_room_beside(waiting_runs)
        {
            return Err(Refused { error, payload });
        }
        let id = state.engine.add(spec, payload, attachment)?;
        let due = match spec.group {
            0 => spec.first.due(state.engine.now()),
            _ => state.engine.due(id),
        };
        self.wake_by(state, due);
        Ok(id)
    }

    /// Adds plain timers under one lock and one reading of the clock. Neither closure may run user code.
    pub fn schedule_many(
        &self,
        timers: impl Iterator<Item = (Time, H::Payload)>,
        mut answer: impl FnMut(usize, Result<TimerId, Refused<H::Payload>>),
    ) -> Result<(), Error> {
        let mut state = self.lock_now()?;
        state.accepting()?;
        for (place, (delay, payload)) in timers.enumerate() {
            answer(
                place,
                match check_span(delay) {
                    Ok(()) => self.add_locked(&mut state, &TimerSpec::after(delay), payload, None),
                    Err(error) => Err(Refused { error, payload }),
                },
            );
        }
        Ok(())
    }

    /// The same for cancels, though the lock is let go for each release.
    pub fn cancel_many(
        &self,
        ids: impl Iterator<Item = TimerId> + Clone,
        mut answer: impl FnMut(usize, Status),
    ) -> Result<(), Error> {
        let (mut state, mut ahead) = (self.lock()?, ids.clone());
        for (place, id) in ids.enumerate() {
            state.engine.look_ahead(place, &mut ahead, true);
            let status;
            (state, status) = self.cancel_locked(state, id)?;
            answer(place, status);
        }
        Ok(())
    }

    /// The same for resets.
    pub fn reset_many(
        &self,
        timers: impl Iterator<Item = (TimerId, Time)> + Clone,
        mut answer: impl FnMut(usize, Result<Status, Error>),
    ) -> Result<(), Error> {
        let (mut state, mut ahead) = (self.lock_now()?, timers.clone().map(|(id, _)| id));
        state.accepting()?;
        for (place, (id, delay)) in timers.enumerate() {
            state.engine.look_ahead(place, &mut ahead, true);
            let checked = check_span(delay);
            answer(place, checked.map(|()| self.reset_locked(&mut state, id, When::After(delay))));
        }
        Ok(())
    }

    /// Cancels in the common case where no user code must run.
    #[cfg(feature = "c-api")]
    #[inline(always)]
    pub fn try_cancel(&self, id: TimerId) -> Result<bool, Error> {
        if self.host.releases_all() {
            return Ok(false);
        }
        let mut state = self.lock()?;
        let is_cancelled = state.engine.try_cancel(id).is_some();
        self.announce(&mut state);
        Ok(is_cancelled)
    }

    pub fn cancel(&self, id: TimerId) -> Result<Status, Error> {
        self.cancel_locked(self.lock()?, id).map(|(_, status)| status)
    }

    #[inline(always)]
    fn cancel_locked<'a>(
        &'a self,
        mut state: Guard<'a, H>,
        id: TimerId,
    ) -> Result<(Guard<'a, H>, Status), Error> {
        Ok(match state.engine.cancel(id) {
            Cancelled::Ended(ended) => (self.release(state, ended)?, Status::Done),
            Cancelled::Running => (state, Status::Running),
            Cancelled::NotFound => (state, Status::NotFound),
        })
    }

    #[inline(always)]
    pub fn reset(&self, id: TimerId, when: When) -> Result<Status, Error> {
        self.check(when)?;
        self.set_deadline(id, when)
    }

    #[inline(always)]
    pub(super) fn set_deadline(&self, id: TimerId, when: When) -> Result<Status, Error> {
        Ok(self.reset_locked(&mut *self.lock_accepting()?, id, when))
    }

    #[inline(always)]
    fn reset_locked(&self, state: &mut State<H>, id: TimerId, when: When) -> Status {
        let (status, due) = match state.engine.try_reset(id, when) {
            true => (Status::Done, when.due(state.engine.now())),
            false => (state.engine.reset_any(id, when), state.engine.due(id)),
        };
        self.wake_by(state, due);
        status
    }

    pub fn retime(&self, id: TimerId, remaining: Time, period: Time) -> Result<Status, Error> {
        check_span(remaining).and(check_span(period))?;
        let mut state = self.lock_accepting()?;
        let status = state.engine.retime(id, remaining, period)?;
        self.set_alarm(&mut state);
        Ok(status)
    }

    pub fn pause(&self, id: TimerId) -> Result<Status, Error> {
        Ok(self.lock_now()?.engine.set_paused(id, true))
    }

    pub fn resume(&self, id: TimerId) -> Result<Status, Error> {
        let mut state = self.lock_accepting()?;
        let status = state.engine.set_paused(id, false);
        self.set_alarm(&mut state);
        Ok(status)
    }

    pub fn cancel_group(&self, group: u64) -> Result<usize, Error> {
        let mut state = self.lock()?;
        let (members, mut doomed) = state.engine.cancel_group(group, Thread::current().0);
        while let Some(ended) = state.engine.reap(&mut doomed) {
            state = self.release(state, ended)?;
        }
        Ok(members)
    }

    pub fn pause_group(&self, group: u64) -> Result<usize, Error> {
        Ok(self.lock_now()?.engine.set_group_paused(group, true))
    }

    pub fn resume_group(&self, group: u64) -> Result<usize, Error> {
        let mut state = self.lock_accepting()?;
        let members = state.engine.set_group_paused(group, false);
        self.set_alarm(&mut state);
        Ok(members)
    }

    pub fn change_clock(&self, group: u64, change: ClockChange) -> Result<Option<Time>, Error> {
        let mut state = self.lock_accepting()?;
        let is_here = |id| state.activities.thread_of(id) == Some(Thread::current());
        let lent = || state.engine.current_run().filter(|&(id, _)| is_here(id)).map(|(_, due)| due);
        let due = self.due_of_callback().or_else(lent);
        let moment = state.engine.change_clock_at(group, change, due)?;
        self.set_alarm(&mut state);
        Ok(moment)
    }

    pub fn group_info(&self, group: u64) -> Result<GroupInfo, Error> {
        Ok(self.lock()?.engine.group_info(group))
    }

    pub fn shrink(&self) -> Result<(), Error> {
        self.lock().map(|mut state| state.engine.shrink())
    }

    pub fn next_wakeup(&self) -> Result<Time, Error> {
        Ok(self.lock_now()?.engine.next_wakeup())
    }

    pub fn pending(&self) -> Result<usize, Error> {
        Ok(self.lock()?.engine.pending())
    }

    pub fn counters(&self) -> Result<SchedulerCounters, Error> {
        self.lock()
            .map(|state| SchedulerCounters { timers: state.engine.counters(), ..state.counters })
    }

    /// Shows one of the host's live timers to `view`, under the lock.
    pub fn inspect<R>(
        &self,
        id: TimerId,
        view: impl FnOnce(&TimerInfo, &H::Payload, Option<&H::Attachment>) -> R,
    ) -> Result<Option<R>, Error> {
        let seen = self.lock_now()?.engine.inspect(id, |info, payload, attached| match attached {
            Some(Attached::Hook(..)) => None,
            Some(Attached::Host(attachment)) => Some(view(info, payload, Some(attachment))),
            None => Some(view(info, payload, None)),
        });
        Ok(seen.flatten())
    }

    /// The same for the host's next timer from index `*from` on.
    pub fn scan<R>(
        &self,
        from: &mut u32,
        view: impl Fn(&TimerInfo, &H::Payload, Option<&H::Attachment>) -> R,
    ) -> Result<Option<R>, Error> {
        loop {
            let Some(id) = self.lock()?.engine.scan(from) else { return Ok(None) };
            if let Some(seen) = self.inspect(id, &view)? {
                return Ok(Some(seen));
            }
        }
    }

    pub fn snapshot(
        &self,
        group: Option<u64>,
    ) -> Result<impl ExactSizeIterator<Item = TimerId> + use<H>, Error> {
        let state = self.lock()?;
        let mut unsorted = state.engine.snapshot(group)?;
        unsorted.retain(|id| state.hook_of(id).is_none());
        drop(state);
        Ok(unsorted.sorted())
    }

    /// Runs user code that belongs to no one timer, as a callback.
    #[cfg(feature = "c-api")]
    pub fn visit(&self, visitor: impl FnOnce()) -> Result<(), Error> {
        let mut state = self.call_out(self.lock()?, TimerId::default(), visitor)?;
        self.announce(&mut state);
        Ok(())
    }
}
