//! The calls that wait for user code on other threads: `cancel_wait`, `join`, `stop` and `close`.

use super::activities::{Awaited, Threads};
use super::attached::Attached;
use super::driving::limit_of;
use super::state::{Core, Guard, Host, State};
use super::sync::Thread;
use super::sys;
use crate::wheel::Cancelled;
use crate::{Error, Event, NEVER, Status, Time, TimerId};

impl<H: Host> State<H> {
    /// The thread that has a timer's run or release still to finish.
    fn thread_of(&self, id: TimerId) -> Option<Thread> {
        self.activities.thread_of(id).or_else(|| self.engine.doomed_by(id).map(Thread))
    }

    fn dependants(&self) -> Threads {
        self.activities.dependants(|id| self.thread_of(id))
    }
}

impl<H: Host> Core<H> {
    fn wait_while<'a>(
        &'a self,
        mut state: Guard<'a, H>,
        awaited: Awaited,
        is_busy: impl Fn(&State<H>) -> bool,
    ) -> Guard<'a, H> {
        state.activities.begin_wait(awaited);
        while is_busy(&state) {
            state = self.activity_ended.wait(state, NEVER);
        }
        state.activities.end_wait();
        state
    }

    /// `Done`: it cancelled. `NotFound`: it did not. `Running`: it could not wait.
    pub fn cancel_wait(&self, id: TimerId) -> Result<Status, Error> {
        let mut state = self.lock()?;
        let status = if state.engine.will_run_again(id) { Status::Done } else { Status::NotFound };
        if let Cancelled::Ended(ended) = state.engine.cancel(id) {
            return self.release(state, ended).map(|_| Status::Done);
        }
        // Asking once is enough: whoever would close a cycle later finds it, and does not wait.
        if state.thread_of(id).is_some_and(|thread| state.dependants().contains(&thread)) {
            return Ok(Status::Running);
        }
        drop(self.wait_while(state, Awaited::Timer(id), |state| state.thread_of(id).is_some()));
        Ok(status)
    }

    /// Whether nothing is pending or running within `max_wait`.
    pub fn join(&self, max_wait: Time) -> Result<bool, Error> {
        let (mut state, limit) = (self.lock()?, limit_of(max_wait)?);
        if state.activities.is_in_callback() {
            return Err(Error::FROM_CALLBACK);
        }
        state.joiners += 1;
        while !state.is_idle() && sys::now() < limit {
            state = self.activity_ended.wait(state, limit);
        }
        state.joiners -= 1;
        Ok(state.is_idle())
    }

    /// `Running`: some run or release could not be waited for.
    pub fn stop(&self, each_unfired: impl FnMut(&Event, &H::Payload)) -> Result<Status, Error> {
        let mut state = self.lock()?;
        self.halt(&mut state);
        state.collectors += 1;
        state = self.wait_for_others(state);
        state.collectors -= 1;
        state = self.end_unfired(state, each_unfired)?;
        // Another stop, or a cancel, may have taken some of them.
        let state = self.wait_for_others(state);
        Ok(if state.activities.is_idle() { Status::Done } else { Status::Running })
    }

    pub(super) fn halt(&self, state: &mut State<H>) {
        state.is_stopped = true;
        self.set_alarm(state);
        self.alarm_is_free.notify_all();
    }

    fn wait_for_others<'a>(&'a self, state: Guard<'a, H>) -> Guard<'a, H> {
        self.wait_while(state, Awaited::Everything, |state| {
            let dependants = state.dependants();
            state.activities.busy_threads().any(|thread| !dependants.contains(&thread))
        })
    }

    fn end_unfired<'a>(
        &'a self,
        mut state: Guard<'a, H>,
        mut each_unfired: impl FnMut(&Event, &H::Payload),
    ) -> Result<Guard<'a, H>, Error> {
        let mut from = 0;
        state.engine.set_now(self.now());
        while let Some((event, ended)) = state.engine.stop_next(&mut from) {
            state = self.call_out(state, event.id, || {
                if !matches!(ended.attachment, Some(Attached::Hook(..))) {
                    each_unfired(&event, &ended.payload);
                }
                self.hand_back(ended);
            })?;
            self.announce(&mut state);
        }
        Ok(state)
    }

    /// Stops for good: ends the lent runs too, and joins the threads. From a callback it waits for nothing.
    /// False if that has been done already.
    pub fn close(&self) -> Result<bool, Error> {
        let mut state = self.lock()?;
        if std::mem::replace(&mut state.is_closed, true) {
            return Ok(false);
        }
        self.halt(&mut state);
        let mut from = 0;
        while let Some(id) = state.engine.next_open_run(&mut from) {
            if state.activities.take_back(id) {
                state = self.finish_locked(state, id)?;
            }
        }
        let threads = std::mem::take(&mut state.threads);
        if state.activities.is_in_callback() {
            return self.end_unfired(state, |_, _| {}).map(|_| true);
        }
        drop(state);
        self.stop(|_, _| {})?;
        for thread in threads {
            // A thread fails only by a fault of the library, which has been reported.
            let _ = thread.join();
        }
        Ok(true)
    }
}
