//! The wheel's verbs and questions, under the lock.

use super::hooks::Attached;
use super::state::{Core, Host, SchedulerCounters, State};
use super::sync::Thread;
use crate::timer::When;
use crate::unix_time::{check_moment, check_span};
use crate::wheel::Cancelled;
use crate::{Error, Refused, Status, Time, TimerId, TimerInfo, TimerSpec};

impl<H: Host> State<H> {
    pub fn cancel(&mut self, id: TimerId) -> Cancelled<H::Payload, Attached<H::Attachment>> {
        self.roll.strike(id);
        self.engine.cancel(id)
    }
}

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
    fn check(&self, when: When) -> Result<(), Error> {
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
        let mut state = match self.lock_accepting() {
            Ok(state) => state,
            Err(error) => return Err(Refused { error, payload }),
        };
        let waiting_runs = state.activities.waiting_runs();
        if waiting_runs != 0
            && let Err(error) = state.engine.check_room_beside(waiting_runs)
        {
            return Err(Refused { error, payload });
        }
        let needs_no_release = attachment.is_none() && !self.host.releases_all();
        let id = state.engine.add(spec, payload, attachment)?;
        if needs_no_release && spec.group == 0 && state.engine.batching_pays() {
            state.roll.enter(id);
        }
        accepted(id);
        let due = spec.first.due(state.engine.now());
        self.wake_by(&mut state, due);
        Ok(id)
    }

    /// Cancels in the common case where no user code must run.
    #[cfg(feature = "c-api")]
    #[inline(always)]
    pub fn try_cancel(&self, id: TimerId) -> Result<bool, Error> {
        if self.host.releases_all() {
            return Ok(false);
        }
        let mut state = self.lock()?;
        let is_cancelled = if state.roll.strike(id) {
            state.engine.discard(id);
            true
        } else {
            state.engine.try_cancel(id).is_some()
        };
        self.announce(&mut state);
        Ok(is_cancelled)
    }

    pub fn cancel(&self, id: TimerId) -> Result<Status, Error> {
        let mut state = self.lock()?;
        match state.cancel(id) {
            Cancelled::Ended(ended) => self.release(state, ended).map(|_| Status::Done),
            Cancelled::Running => Ok(Status::Running),
            Cancelled::NotFound => Ok(Status::NotFound),
        }
    }

    #[inline(always)]
    pub fn reset(&self, id: TimerId, when: When) -> Result<Status, Error> {
        self.check(when)?;
        self.set_deadline(id, when)
    }

    #[inline(always)]
    pub(super) fn set_deadline(&self, id: TimerId, when: When) -> Result<Status, Error> {
        let mut state = self.lock_accepting()?;
        let status = state.engine.reset(id, when);
        if status == Status::Done {
            let due = when.due(state.engine.now());
            self.wake_by(&mut state, due);
        }
        Ok(status)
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

    pub fn shrink(&self) -> Result<(), Error> {
        let mut state = self.lock()?;
        state.engine.shrink();
        state.roll.shrink();
        Ok(())
    }

    pub fn next_wakeup(&self) -> Result<Time, Error> {
        Ok(self.lock_now()?.engine.next_wakeup())
    }

    pub fn pending(&self) -> Result<usize, Error> {
        Ok(self.lock()?.engine.pending())
    }

    pub fn counters(&self) -> Result<SchedulerCounters, Error> {
        let mut state = self.lock()?;
        let mut timers = state.engine.counters();
        timers.bytes += state.roll.bytes();
        Ok(SchedulerCounters { timers, ..state.counters })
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

    pub fn snapshot(
        &self,
        group: Option<u64>,
    ) -> Result<impl ExactSizeIterator<Item = TimerId> + use<H>, Error> {
        let mut state = self.lock()?;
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
