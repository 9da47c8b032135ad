//! A timer's next deadline, on its group's clock if it follows one.

use super::Engine;
use super::clock::{Clock, extended};
use crate::timer::When;
use crate::wheel::scale::Scale;
use crate::wheel::table::{Plan, State};
use crate::{Cadence, NEVER, Time};

#[derive(Clone, Copy)]
pub(super) struct Deadline {
    /// In the wheel's time.
    pub due: Time,
    /// What that was rounded up from.
    pub exact: Option<(Clock, i128)>,
}

impl Deadline {
    pub fn on(clock: Clock, countdown: i128) -> Self {
        Self { due: clock.due(countdown), exact: Some((clock, countdown)) }
    }

    #[inline(always)]
    pub fn plain(due: Time) -> Self {
        Self { due, exact: None }
    }

    /// On the timer's own clock, and never negative.
    pub fn remaining(&self, now: Time) -> Time {
        match self.exact {
            Some((clock, countdown)) => clock.ticks(clock.left(countdown, now)),
            None if self.due == NEVER => NEVER,
            None => self.due.max(now) - now,
        }
    }

    pub fn is_frozen(&self) -> bool {
        self.exact.is_some_and(|(clock, _)| clock.freezes != 0)
    }
}

impl<T, A, S: Scale> Engine<T, A, S> {
    /// The clock that a timer follows, and its countdown.
    #[inline(always)]
    pub(super) fn clock_of(&self, index: u32) -> Option<(Clock, i128)> {
        let countdown = self.table.countdown(index)?;
        Some((self.clocks.get(self.table.details(index)?.group)?, countdown))
    }

    /// The deadline that `when` means on a clock, or on none.
    #[inline(always)]
    pub(super) fn deadline(&self, clock: Option<Clock>, when: When) -> Deadline {
        match clock {
            Some(clock) => Deadline::on(clock, clock.countdown(when, self.now)),
            None => Deadline::plain(when.due(self.now)),
        }
    }

    /// The cadence and period that set a running timer's next deadline, unless a reset has.
    #[inline(always)]
    pub(super) fn repeat_of(&self, index: u32, state: State) -> Option<(Cadence, Time)> {
        let is_by_period = matches!(state, State::Running { plan, .. } if !plan.has(Plan::RESET));
        self.table.details(index).filter(|_| is_by_period).map(|it| (it.cadence(), it.period))
    }

    /// A timer's next deadline, if it were resumed now, and if its run finished now.
    #[inline(always)]
    pub(super) fn next_deadline(&self, index: u32, state: State) -> Deadline {
        let exact = self.clock_of(index);
        if let Some((Cadence::FixedDelay, period)) = self.repeat_of(index, state) {
            return self.deadline(exact.map(|it| it.0), When::After(period));
        }
        match (state, exact) {
            (State::Paused { .. }, Some((clock, left))) => {
                Deadline::on(clock, extended(left, clock.elapsed(self.now)))
            }
            (_, Some((clock, countdown))) if !matches!(state, State::Waiting { .. }) => {
                Deadline::on(clock, countdown)
            }
            (State::Paused { remaining }, _) => self.deadline(None, When::After(remaining)),
            (State::Waiting { due } | State::Running { next: due, .. }, exact) => {
                Deadline { due, exact }
            }
            (State::Doomed { .. }, _) => Deadline::plain(NEVER),
        }
    }

    /// Keeps the exact form of a timer's new deadline, and returns the rounded one.
    #[inline(always)]
    pub(super) fn note(&mut self, index: u32, deadline: Deadline) -> Time {
        if let Some((_, countdown)) = deadline.exact {
            self.table.set_countdown(index, countdown);
        }
        deadline.due
    }

    #[inline(never)]
    pub(super) fn wait_for(&mut self, index: u32, deadline: Deadline) {
        let due = self.note(index, deadline);
        // The end of a stun must come in its turn, or a later stun in the same step would get ahead of it.
        let is_unscaled =
            due <= self.now && self.table.details(index).is_some_and(|it| it.is_unscaled());
        match is_unscaled.then(|| self.current_run()).flatten() {
            None => self.file(index, due),
            Some((_, moment)) if self.file_after(index, due, moment) => {
                self.backlog.drop_dead(&self.table)
            }
            Some(_) => {}
        }
    }

    /// Leaves a timer paused, with the time from now to the deadline remaining. Its countdown is then that time.
    pub(super) fn hold(&mut self, index: u32, deadline: Deadline) {
        if let Some((clock, countdown)) = deadline.exact {
            self.table.set_countdown(index, clock.left(countdown, self.now));
        }
        self.table.set_state(index, State::Paused { remaining: deadline.remaining(self.now) });
    }
}
