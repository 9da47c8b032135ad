//! The timer contract, written as plainly as possible over sorted maps.

mod clock;
mod groups;
mod timer;

use std::collections::{BTreeMap, BTreeSet};

use timewheel::ffi::*;

use crate::support::values::{Counters, Ending, Event, Info, Options, Spec, TW_NEVER, When};
use clock::{Clock, Deadline, PARTS, parts, rounded_up, sum};
pub use timer::Rank;
use timer::{Place, Run, State, Then, Timer};

#[derive(Default)]
pub struct Model {
    options: Options,
    pub now: tw_time,
    pub counters: Counters,
    pub stopped: bool,
    timers: BTreeMap<tw_id, Timer>,
    groups: BTreeSet<(u64, u64, tw_id)>,
    /// What the open pass has yet to run.
    pass: BTreeMap<Place, tw_id>,
    pub pass_is_open: bool,
    /// Every other timer that waits for a deadline short of `TW_NEVER`.
    later: BTreeMap<Place, tw_id>,
    sequence: u64,
    sequence_at_pass: u64,
    clocks: BTreeMap<u64, Clock>,
    /// The run that the pass began last, and its deadline.
    pub begun: Option<(tw_id, tw_time)>,
    /// The latest time that a run has sorted at, or a pass has ended at.
    reached: tw_time,
}

impl Model {
    pub fn new(options: Options) -> Self {
        Self { options, now: options.start, reached: options.start, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.timers.len()
    }

    pub fn has(&self, id: tw_id) -> bool {
        self.timers.contains_key(&id)
    }

    pub fn ids(&self) -> Vec<tw_id> {
        self.timers.keys().copied().collect()
    }

    /// In order of joining.
    pub fn members(&self, group: u64) -> Vec<tw_id> {
        let range = (group, 0, 0)..=(group, u64::MAX, u64::MAX);
        self.groups.range(range).map(|member| member.2).collect()
    }

    /// The waiting timers, soonest first.
    pub fn upcoming(&self) -> impl Iterator<Item = tw_id> {
        self.pass.values().chain(self.later.values()).copied()
    }

    /// The earliest deadline, or now if that has passed.
    pub fn earliest(&self) -> Option<tw_time> {
        let (time, ..) = self.pass.keys().chain(self.later.keys()).next()?;
        Some(self.now.max(*time))
    }

    pub fn is_full(&self) -> bool {
        self.options.max_pending != 0 && self.counters.pending >= self.options.max_pending
    }

    pub fn rank(&self, id: tw_id) -> Rank {
        match self.timers[&id].state {
            State::Running(_) => Rank::Running,
            State::Waiting { deadline: Deadline { due: TW_NEVER, .. }, .. } => Rank::Never,
            State::Waiting { place, .. } => Rank::Waiting(place),
            State::Paused { .. } => Rank::Paused,
        }
    }

    pub fn info(&self, id: tw_id) -> Option<Info> {
        let timer = self.timers.get(&id)?;
        let (state, due, remaining) = match timer.state {
            State::Waiting { deadline, .. } if self.clock(id).is_some_and(|it| it.freezes != 0) => {
                (TW_TIMER_FROZEN, TW_NEVER, self.left(id, deadline))
            }
            State::Waiting { deadline, .. } => {
                (TW_TIMER_WAITING, deadline.due, self.left(id, deadline))
            }
            State::Paused { left } => (TW_TIMER_PAUSED, TW_NEVER, left),
            State::Running(run) => match self.planned(id, run) {
                Some(deadline) => (TW_TIMER_RUNNING, deadline.due, self.left(id, deadline)),
                None => (TW_TIMER_RUNNING, TW_NEVER, 0),
            },
        };
        Some(Info {
            id,
            state,
            due,
            remaining: rounded_up(remaining, PARTS, 0),
            period: timer.spec.period,
            cadence: timer.spec.cadence.into(),
            runs: timer.runs,
            max_runs: timer.spec.max_runs,
            group: timer.spec.group,
            tag: timer.spec.tag,
            unscaled: timer.spec.unscaled,
            callback: timer.spec.callback,
            release: timer.spec.release,
            data: timer.spec.data,
        })
    }

    pub fn add(&mut self, id: tw_id, spec: Spec) {
        let joined = self.next_in_sequence();
        let timer = Timer { spec, joined, runs: 0, state: State::Paused { left: 0 } };
        self.timers.insert(id, timer);
        if spec.group != 0 {
            self.groups.insert((spec.group, joined, id));
        }
        self.counters.scheduled += 1;
        self.count_pending();
        self.wait(id, self.deadline(id, spec.first));
    }

    /// Also gives the release call that is now owed, if any.
    pub fn cancel(&mut self, id: tw_id) -> (tw_status, Option<Ending>) {
        match self.state(id) {
            None => (TW_NOT_FOUND, None),
            Some(State::Running(mut run)) => {
                run.cancelled = true;
                self.set(id, State::Running(run));
                (TW_RUNNING, None)
            }
            Some(_) => (TW_OK, self.end(id, TW_END_CANCELLED)),
        }
    }

    pub fn reset(&mut self, id: tw_id, when: When) -> tw_status {
        let due = self.deadline(id, when);
        let status = match self.state(id) {
            _ if self.stopped => return TW_ERR_STOPPED,
            None => return TW_NOT_FOUND,
            Some(State::Running(run)) if run.cancelled => return TW_NOT_FOUND,
            Some(State::Running(mut run)) => {
                if run.then == Then::End {
                    self.count_pending();
                }
                run.then = Then::At(due);
                self.set(id, State::Running(run));
                TW_RUNNING
            }
            Some(State::Paused { .. }) => {
                self.hold(id, due);
                TW_OK
            }
            Some(State::Waiting { .. }) => {
                self.wait(id, due);
                TW_OK
            }
        };
        self.timer(id).runs = 0;
        status
    }

    pub fn retime(&mut self, id: tw_id, remaining: tw_time, period: tw_time) -> tw_status {
        let before = match self.timers.get(&id) {
            _ if self.stopped => return TW_ERR_STOPPED,
            _ if period < 0 => return TW_ERR_ARGUMENT,
            None => return TW_NOT_FOUND,
            Some(timer) if period != 0 && timer.spec.period == 0 => return TW_ERR_ARGUMENT,
            Some(&timer) => timer,
        };
        match before.state {
            State::Running(run) if run.cancelled => return TW_NOT_FOUND,
            State::Running(run) if run.then == Then::End => return TW_RUNNING,
            _ => {}
        }
        let status = self.reset(id, When::After(remaining));
        self.timer(id).runs = before.runs;
        if period != 0 {
            self.timer(id).spec.period = period;
        }
        status
    }

    pub fn pause(&mut self, id: tw_id) -> tw_status {
        match self.state(id) {
            None => return TW_NOT_FOUND,
            Some(State::Running(run)) => return self.pause_at_finish(id, run, true),
            Some(State::Waiting { deadline, .. }) => self.hold(id, deadline),
            Some(State::Paused { .. }) => {}
        }
        TW_OK
    }

    pub fn resume(&mut self, id: tw_id) -> tw_status {
        match self.state(id) {
            _ if self.stopped => return TW_ERR_STOPPED,
            None => return TW_NOT_FOUND,
            Some(State::Running(run)) => return self.pause_at_finish(id, run, false),
            Some(State::Paused { left }) => self.wait(
                id,
                match self.clock(id) {
                    Some(clock) => clock.at(sum(clock.reading(self.now), left)),
                    None => self.deadline(id, When::After(rounded_up(left, PARTS, 0))),
                },
            ),
            Some(State::Waiting { .. }) => {}
        }
        TW_OK
    }

    /// Continues the open pass, unless `now` is later than its time.
    pub fn open_pass(&mut self, now: tw_time) {
        if self.pass_is_open && now <= self.now {
            return;
        }
        self.now = self.now.max(now);
        (self.pass_is_open, self.begun) = (true, None);
        self.sequence_at_pass = self.sequence;
        while let Some(first) = self.later.first_entry().filter(|e| e.key().0 <= self.now) {
            let (place, id) = first.remove_entry();
            self.pass.insert(place, id);
        }
    }

    /// Closes the pass if it has nothing left to run, and says whether it did.
    pub fn try_close_pass(&mut self) -> bool {
        self.pass_is_open = !self.pass.is_empty();
        if !self.pass_is_open {
            self.reached = self.now;
        }
        !self.pass_is_open
    }

    pub fn begin(&mut self) -> Option<Event> {
        let id = *self.pass.values().next().filter(|_| !self.stopped)?;
        let Some(State::Waiting { deadline: Deadline { due, reading }, place }) = self.state(id)
        else {
            unreachable!("only waiting timers are in a pass");
        };
        (self.begun, self.reached) = (Some((id, due)), self.reached.max(place.0));
        self.counters.runs += 1;
        self.timer(id).runs += 1;
        let Timer { spec, runs, .. } = self.timers[&id];
        let skips = spec.period != 0 && spec.cadence == TW_CADENCE_SKIP;
        let (missed, next) = match self.clock(id).zip(reading) {
            Some((clock, reading)) => {
                let missed = if skips {
                    (clock.reading(self.now) - reading).max(0) / parts(spec.period)
                } else {
                    0
                };
                (
                    missed.try_into().unwrap_or(u64::MAX),
                    clock.at(sum(reading, parts(spec.period) * (missed + 1))),
                )
            }
            None => {
                let missed = if skips { self.now.abs_diff(due) / spec.period as u64 } else { 0 };
                let next = i128::from(due) + (i128::from(missed) + 1) * i128::from(spec.period);
                (missed, Deadline { due: next.try_into().unwrap_or(TW_NEVER), reading: None })
            }
        };
        let then = match spec.cadence {
            _ if spec.period == 0 || runs == spec.max_runs => Then::End,
            TW_CADENCE_SKIP => Then::At(next),
            TW_CADENCE_CATCH_UP => Then::CatchUp(next),
            _ => Then::After(spec.period),
        };
        let last = then == Then::End;
        self.counters.pending -= u64::from(last);
        let run = Run { then, cancelled: false, paused: false };
        self.set(id, State::Running(run));
        Some(Event {
            id,
            data: spec.data,
            callback: spec.callback,
            due,
            now: self.now,
            run: runs,
            missed,
            group: spec.group,
            tag: spec.tag,
            flags: if last { TW_EVENT_LAST.into() } else { 0 },
        })
    }

    pub fn finish(&mut self, id: tw_id) -> Option<Ending> {
        let Some(State::Running(run)) = self.state(id) else {
            unreachable!("only a running timer is finished");
        };
        let Some(deadline) = self.planned(id, run) else {
            return self.stop(id);
        };
        if run.paused {
            self.hold(id, deadline);
        } else if matches!(run.then, Then::CatchUp(_)) {
            let place = (deadline.due, self.next_in_sequence(), 0);
            self.file(id, deadline, place, self.pass_is_open && deadline.due <= self.now);
        } else {
            self.wait(id, deadline);
        }
        None
    }

    /// Ends a timer, for the reason that its state implies.
    pub fn stop(&mut self, id: tw_id) -> Option<Ending> {
        let why = match self.timers[&id].state {
            State::Running(run) if run.then == Then::End => TW_END_FIRED,
            State::Running(run) if run.cancelled => TW_END_CANCELLED,
            _ => TW_END_STOPPED,
        };
        self.end(id, why)
    }

    fn end(&mut self, id: tw_id, why: i32) -> Option<Ending> {
        self.unfile(id);
        let Timer { spec, joined, .. } = self.timers.remove(&id).unwrap();
        self.groups.remove(&(spec.group, joined, id));
        self.review_clock(spec.group);
        self.counters.pending -= u64::from(why != TW_END_FIRED);
        match why {
            TW_END_FIRED => self.counters.fired += 1,
            TW_END_CANCELLED => self.counters.cancelled += 1,
            _ => self.counters.stopped += 1,
        }
        (spec.release || self.options.release).then_some(Ending {
            id,
            data: spec.data,
            why,
            own: spec.release,
        })
    }

    fn clock(&self, id: tw_id) -> Option<Clock> {
        let spec = self.timers.get(&id)?.spec;
        self.clocks.get(&spec.group).copied().filter(|_| !spec.unscaled)
    }

    fn deadline(&self, id: tw_id, when: When) -> Deadline {
        let due = match when {
            When::After(delay) => self.now.saturating_add(delay.max(0)),
            When::At(due) => due,
        };
        self.clock(id)
            .map_or(Deadline { due, reading: None }, |clock| clock.deadline(when, self.now))
    }

    /// The parts of a tick from now to a deadline.
    fn left(&self, id: tw_id, deadline: Deadline) -> i128 {
        match self.clock(id).zip(deadline.reading) {
            Some((clock, reading)) => sum(reading, -clock.reading(self.now)).max(0),
            None => sum(parts(deadline.due), -i128::from(self.now) * PARTS).max(0),
        }
    }

    /// The next deadline, were the run to finish now.
    fn planned(&self, id: tw_id, run: Run) -> Option<Deadline> {
        match run.then {
            _ if run.cancelled => None,
            Then::End => None,
            Then::At(deadline) | Then::CatchUp(deadline) => Some(deadline),
            Then::After(period) => Some(self.deadline(id, When::After(period))),
        }
    }

    fn pause_at_finish(&mut self, id: tw_id, run: Run, paused: bool) -> tw_status {
        self.set(id, State::Running(Run { paused, ..run }));
        TW_RUNNING
    }

    fn hold(&mut self, id: tw_id, deadline: Deadline) {
        let left = self.left(id, deadline);
        self.set(id, State::Paused { left });
    }

    fn wait(&mut self, id: tw_id, deadline: Deadline) {
        match self.current_due().filter(|_| self.timers[&id].spec.unscaled) {
            Some(moment) => self.refile(id, deadline, moment),
            None => self.wait_for_next_pass(id, deadline),
        }
    }

    fn wait_for_next_pass(&mut self, id: tw_id, deadline: Deadline) {
        let place = (deadline.due.max(self.now), self.next_in_sequence(), 0);
        self.file(id, deadline, place, false);
    }

    fn file(&mut self, id: tw_id, deadline: Deadline, place: Place, joins_pass: bool) {
        self.set(id, State::Waiting { deadline, place });
        if deadline.due != TW_NEVER && joins_pass {
            self.pass.insert(place, id);
        } else if deadline.due != TW_NEVER {
            self.later.insert(place, id);
        }
    }

    fn unfile(&mut self, id: tw_id) {
        if let Some(State::Waiting { place, .. }) = self.state(id) {
            self.pass.remove(&place);
            self.later.remove(&place);
        }
    }

    fn set(&mut self, id: tw_id, state: State) {
        self.unfile(id);
        self.timer(id).state = state;
    }

    fn state(&self, id: tw_id) -> Option<State> {
        self.timers.get(&id).map(|timer| timer.state)
    }

    fn timer(&mut self, id: tw_id) -> &mut Timer {
        self.timers.get_mut(&id).unwrap()
    }

    fn count_pending(&mut self) {
        self.counters.pending += 1;
        self.counters.peak = self.counters.peak.max(self.counters.pending);
    }

    fn next_in_sequence(&mut self) -> u64 {
        self.sequence += 1;
        self.sequence
    }
}
