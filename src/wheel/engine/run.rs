//! Begin and finish: the one way in which a timer fires.

use super::clock::{Clock, extended};
use super::pass::Due;
use super::{Ended, Engine};
use crate::wheel::scale::Scale;
use crate::wheel::table::{Plan, State};
use crate::{Cadence, End, Event, Time, TimerId};

pub(crate) enum Finished<T, A> {
    Ended(Ended<T, A>),
    /// The timer will run again, or is paused.
    Kept,
    /// That id has no run in progress.
    NotFound,
}

impl<T, A, S: Scale> Engine<T, A, S> {
    #[inline(always)]
    pub fn payload_of(&self, due: Due) -> &T {
        self.table.payload(due.index)
    }

    /// Begins the run that `seek` has just found, and shows it to `view` with the timer's payload.
    ///
    /// An event returned instead would be merged from both kinds of timer in memory, and reading that
    /// back waits for every store before it, the last callback's cache misses among them.
    #[inline(always)]
    pub fn begin<R>(&mut self, due: Due, view: impl FnOnce(&Event, &T) -> R) -> R {
        let Due { index, is_from_backlog } = due;
        if is_from_backlog {
            self.backlog.pop()
        } else {
            self.levels.lists.pass_front()
        }
        self.ledger.runs += 1;
        let now = self.pass.now;
        if let Some((id, due, payload)) = self.table.try_start_only_run(index) {
            self.ledger.spent += 1;
            self.begun = (id, due);
            let event = Event { id, due, now, run: 1, missed: 0, group: 0, tag: 0, last: true };
            return view(&event, payload);
        }
        let (id, due, max_runs) =
            (self.table.id(index), self.table.due(index), self.table.max_runs(index));
        let (run, period, group, cadence) =
            self.table.details_mut(index).map_or((1, 0, 0, Cadence::Skip), |it| {
                it.set_runs(it.runs() + 1);
                (it.runs(), it.period, it.group, it.cadence())
            });
        let (missed, next) = match (cadence, self.clock_of(index)) {
            _ if period == 0 || cadence == Cadence::FixedDelay => (0, due),
            (_, Some(exact)) => self.repeat_on_clock(index, exact, cadence, period),
            (_, None) => cadence.after_run(due, period, now),
        };
        let last = period == 0 || run == max_runs;
        let plan = Plan(if last { 0 } else { Plan::AGAIN });
        self.table.set_state(index, State::Running { next, plan });
        self.ledger.spent += u64::from(last);
        self.begun = (id, due);
        let event = Event { id, due, now, run, missed, group, tag: self.table.tag(index), last };
        view(&event, self.table.payload(index))
    }

    /// Moves a countdown on to the next run. Returns the periods missed, and that run's deadline.
    #[inline(never)]
    fn repeat_on_clock(
        &mut self,
        index: u32,
        (clock, countdown): (Clock, i128),
        cadence: Cadence,
        period: Time,
    ) -> (u64, Time) {
        let (late, period) =
            (clock.elapsed(self.pass.now).saturating_sub(countdown), clock.span(period));
        let missed = if cadence == Cadence::Skip { late.max(0) / period } else { 0 };
        let next = extended(countdown, period.saturating_mul(missed.saturating_add(1)));
        self.table.set_countdown(index, next);
        (missed.try_into().unwrap_or(u64::MAX), clock.due(next))
    }

    /// Finishes a run. If the owner is `stopping`, a timer that would run again ends instead.
    #[inline(always)]
    pub fn finish(&mut self, id: TimerId, stopping: bool) -> Finished<T, A> {
        let Some(payload) = self.table.try_end_only_run(id) else {
            return self.finish_any(id, stopping);
        };
        self.ledger.spent -= 1;
        self.ledger.fired += 1;
        Finished::Ended(Ended { id, why: End::Fired, payload, attachment: None })
    }

    #[inline(never)]
    fn finish_any(&mut self, id: TimerId, stopping: bool) -> Finished<T, A> {
        let Some((index, state @ State::Running { next, plan })) = self.table.find(id) else {
            return Finished::NotFound;
        };
        if !plan.has(Plan::AGAIN) {
            self.ledger.spent -= 1;
            return Finished::Ended(self.end(index, End::Fired));
        }
        if plan.has(Plan::CANCEL) || stopping {
            let why = if plan.has(Plan::CANCEL) { End::Cancelled } else { End::Stopped };
            return Finished::Ended(self.end(index, why));
        }
        let is_as_planned = plan == Plan(Plan::AGAIN) && self.table.countdown(index).is_none();
        match self.repeat_of(index, state) {
            Some((Cadence::Skip, _)) if is_as_planned && next > self.now => self.file(index, next),
            _ if plan.has(Plan::PAUSE) => self.hold(index, self.next_deadline(index, state)),
            Some((Cadence::CatchUp, _)) => {
                self.file_catching_up(index, self.next_deadline(index, state).due)
            }
            _ => self.wait_for(index, self.next_deadline(index, state)),
        }
        Finished::Kept
    }

    /// Whether a timer is in a run, and has another planned.
    pub fn will_run_again(&self, id: TimerId) -> bool {
        matches!(self.find(id), Some((_, State::Running { plan, .. })) if plan.runs_again())
    }

    /// The next open run from index `*from` on.
    pub fn next_open_run(&self, from: &mut u32) -> Option<TimerId> {
        let is_running = |&index: &u32| matches!(self.table.state(index), State::Running { .. });
        let index = self.table.live_from(*from).find(is_running)?;
        *from = index + 1;
        Some(self.table.id(index))
    }
}
