//! Running timers: poll and wait, and the threads that are loops over poll.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

use smallvec::SmallVec;

use super::state::{Core, Guard, Host, State};
use super::sys;
use crate::timer::When;
use crate::wheel::{Budget, Due, Finished, Seek, prefetch};
use crate::{Error, Event, NEVER, Progress, Time, TimerId};

std::thread_local! {
    /// The address of the scheduler whose callback this thread is in, and that run's deadline.
    static CALLING: Cell<(usize, Time)> = const { Cell::new((0, 0)) };
}

/// What a call may still do. Refiling comes in slices, between which others get the lock.
struct Allowance {
    runs: usize,
    slices: usize,
}

impl Allowance {
    fn new(budget: usize) -> Self {
        let runs = if budget == 0 { usize::MAX } else { budget };
        Self { runs, slices: runs / 64 }
    }
}

fn take_one(left: &mut usize) -> bool {
    left.checked_sub(1).map(|fewer| *left = fewer).is_some()
}

/// When, on the system's clock, a wait of `max_wait` ends.
pub(super) fn limit_of(max_wait: Time) -> Result<Time, Error> {
    match max_wait {
        ..0 => Err(Error::Argument("max_wait is negative")),
        0 | NEVER => Ok(max_wait),
        _ => Ok(When::After(max_wait).due(sys::now())),
    }
}

impl<H: Host> State<H> {
    /// Looks for the open pass's next run, with one slice of refiling.
    pub(super) fn seek(&mut self) -> Seek {
        let mut budget = Budget::new(1);
        let seek = self.engine.seek(&mut budget, |_| {});
        if let Seek::Done = seek {
            self.sleep.owes_refiling = budget.has_run_out_of_refiling();
        }
        seek
    }

    #[inline(always)]
    fn is_for_future(&self, due: Due) -> bool {
        H::waker(self.engine.payload_of(due)).is_some()
    }

    pub(super) fn begin(&mut self, due: Due) -> (Event, H::Payload) {
        let (event, payload) = self.engine.begin(due, |event, payload| (*event, payload.clone()));
        self.counters.count_lateness(self.engine.now().saturating_sub(event.due));
        (event, payload)
    }
}

impl<H: Host> Core<H> {
    /// The body of the scheduler's own threads.
    pub(super) fn work(&self) {
        while self.lock().and_then(|state| self.poll_locked(state, NEVER, 0)).is_ok() {}
    }

    pub(super) fn host_driven(&self) -> Result<&Self, Error> {
        match self.not_forked()?.is_host_driven {
            true => Ok(self),
            false => Err(Error::State("the scheduler has its own threads, and is not host-driven")),
        }
    }

    pub(super) fn lock_to_fire(&self) -> Result<Guard<'_, H>, Error> {
        let state = self.host_driven()?.lock_now()?;
        if state.activities.is_in_callback() { Err(Error::FROM_CALLBACK) } else { Ok(state) }
    }

    /// Starts a pass, unless one is open and must go on. True if it did.
    pub(super) fn enter_pass(&self, state: &mut State<H>) -> bool {
        let goes_on = |pass_now| self.manual_time.is_none() || pass_now == self.now();
        if state.engine.open_pass().is_some_and(goes_on) {
            return false;
        }
        state.engine.enter_pass(self.now());
        state.passes += 1;
        true
    }

    /// Refiles and sleeps until a run is due. `Done`: none was by `limit`. `More`: the allowance ran out.
    ///
    /// It starts no pass that lasts, so a later call still runs all that is due by then.
    fn await_due<'a>(
        &'a self,
        mut state: Guard<'a, H>,
        limit: Time,
        allowance: &mut Allowance,
    ) -> Result<(Guard<'a, H>, Seek), Error> {
        loop {
            if state.is_stopped {
                return Err(Error::Stopped);
            }
            // An open pass comes first even if a manual clock has moved on: a poll may be running it.
            let is_fresh = state.engine.open_pass().is_none() && self.enter_pass(&mut state);
            let seek = state.seek();
            if is_fresh {
                state.engine.leave_pass();
            }
            state = match seek {
                Seek::Done if !is_fresh => state,
                Seek::Done if sys::now() < limit && state.sleep.owes_refiling => {
                    self.state.give_way(state)
                }
                Seek::Done if sys::now() < limit => self.sleep(state, limit)?,
                Seek::More if take_one(&mut allowance.slices) => self.state.give_way(state),
                _ => {
                    self.hand_over_alarm(&state);
                    return Ok((state, seek));
                }
            };
        }
    }

    /// Whether a run is due within `max_wait`.
    pub fn wait(&self, max_wait: Time) -> Result<bool, Error> {
        let state = self.host_driven()?.lock()?;
        let (mut state, seek) =
            self.await_due(state, limit_of(max_wait)?, &mut Allowance::new(0))?;
        let is_due = matches!(seek, Seek::Due(_));
        if !is_due {
            self.set_alarm(&mut state);
        }
        Ok(is_due)
    }

    pub fn poll(&self, max_wait: Time, budget: usize) -> Result<Progress, Error> {
        self.poll_locked(self.lock_to_fire()?, limit_of(max_wait)?, budget)
    }

    fn poll_locked(
        &self,
        state: Guard<'_, H>,
        limit: Time,
        budget: usize,
    ) -> Result<Progress, Error> {
        let mut allowance = Allowance::new(budget);
        let (mut state, seek) = self.await_due(state, limit, &mut allowance)?;
        let mut progress = Progress { fired: 0, more: matches!(seek, Seek::More) };
        if let Seek::Due(_) = seek {
            self.enter_pass(&mut state);
            let pass = state.passes;
            // Another thread may end the pass, and start the next.
            while state.passes == pass && state.engine.open_pass().is_some() && !state.is_stopped {
                state = match state.seek() {
                    Seek::Done => break,
                    Seek::More if take_one(&mut allowance.slices) => self.state.give_way(state),
                    Seek::Due(due) if allowance.runs != 0 && state.is_for_future(due) => {
                        let (next_state, fired) = self.wake_batch(state, due, allowance.runs)?;
                        (progress.fired, allowance.runs) =
                            (progress.fired + fired, allowance.runs - fired);
                        next_state
                    }
                    Seek::Due(due) if take_one(&mut allowance.runs) => {
                        progress.fired += 1;
                        let (event, payload) = state.begin(due);
                        self.run(state, &event, payload)?
                    }
                    _ => {
                        progress.more = true;
                        break;
                    }
                };
            }
        }
        self.set_alarm(&mut state);
        Ok(progress)
    }

    /// Fires up to `most` futures' timers in a row, and lets go of the lock once to wake them all.
    fn wake_batch<'a>(
        &'a self,
        mut state: Guard<'a, H>,
        mut due: Due,
        most: usize,
    ) -> Result<(Guard<'a, H>, usize), Error> {
        const BATCH: usize = if cfg!(feature = "loom") { 2 } else { 1024 };
        const PREFETCHED: usize = 8;
        let (mut batch, mut fired, pass_now) =
            (SmallVec::<[_; BATCH]>::new(), 0, state.engine.open_pass());
        loop {
            let (id, deadline) = state.engine.begin(due, |event, _| (event.id, event.due));
            let lateness = state.engine.now().saturating_sub(deadline);
            state.counters.count_lateness(lateness);
            if let Finished::Ended(ended) = state.engine.finish(id, false) {
                batch.push(ended.payload);
            }
            fired += 1;
            match ((fired < most.min(BATCH)).then(|| state.seek()), pass_now) {
                (Some(Seek::Due(next)), _) if state.is_for_future(next) => due = next,
                (Some(Seek::Done), Some(now)) => {
                    break self.woken_through.store(now / self.tick * self.tick, Relaxed);
                }
                _ => break,
            }
        }
        let wake_all = || {
            for place in 0..batch.len() {
                batch.get(place + PREFETCHED).and_then(H::waker).inspect(|it| prefetch(it.data()));
                self.host.wake(std::mem::take(&mut batch[place]));
            }
        };
        state = self.call_out(state, TimerId::default(), wake_all)?;
        state.engine.set_now(self.now());
        self.announce(&mut state);
        Ok((state, fired))
    }

    pub(super) fn run<'a>(
        &'a self,
        state: Guard<'a, H>,
        event: &Event,
        payload: H::Payload,
    ) -> Result<Guard<'a, H>, Error> {
        let (hook, mut lagged) = (state.hook_of(event.id), None);
        let mut state = self.call_out(state, event.id, || match (hook, self.lag_limits) {
            (Some((hook, number)), _) => hook.fire(number, event.id),
            (None, None) => self.call(payload, event),
            (None, Some(limits)) => {
                let call = &mut || self.call(payload.clone(), event);
                lagged = limits.measure(event.due, self.now(), call).zip(Some(payload));
            }
        })?;
        // The callback may have freed the scheduler, and with it what the handler uses.
        if let Some((lag, payload)) = lagged.filter(|_| !state.is_closed) {
            state = self.call_out(state, event.id, || self.host.tell_lag(payload, event, lag))?;
        }
        state.engine.set_now(self.now());
        self.finish_locked(state, event.id)
    }

    fn call(&self, payload: H::Payload, event: &Event) {
        let outer = CALLING.replace((std::ptr::from_ref(self).addr(), event.due));
        self.host.call(payload, event);
        CALLING.set(outer);
    }

    pub(super) fn due_of_callback(&self) -> Option<Time> {
        let (scheduler, due) = CALLING.get();
        (scheduler == std::ptr::from_ref(self).addr()).then_some(due)
    }

    pub(super) fn finish_locked<'a>(
        &'a self,
        mut state: Guard<'a, H>,
        id: TimerId,
    ) -> Result<Guard<'a, H>, Error> {
        // A stop that is waiting for this run will collect the timer with the other unfired ones.
        let ends_repeats = state.is_stopped && state.collectors == 0;
        if let Finished::Ended(ended) = state.engine.finish(id, ends_repeats) {
            return self.release(state, ended);
        }
        let due = state.engine.due(id);
        self.wake_by(&mut state, due);
        self.announce(&mut state);
        Ok(state)
    }
}
