//! Runs that the host makes itself: next, finish and dispatch.

use super::state::{Core, Host};
use crate::wheel::Seek;
use crate::{Error, Event, TimerId};

pub(crate) enum Next<P> {
    Lent(Event, P),
    RanHook,
    /// The pass has ended.
    Done,
}

impl<H: Host> Core<H> {
    /// Finishes the run `held`, if the host holds it, then begins the next and lends it to the host.
    /// A pattern's timer is run here instead.
    pub fn next(&self, held: TimerId) -> Result<Next<H::Payload>, Error> {
        let mut state = self.lock_to_fire()?;
        if state.activities.take_back(held) {
            state = self.finish_locked(state, held)?;
        }
        state.activities.pass_on();
        loop {
            if state.is_stopped {
                return Err(Error::Stopped);
            }
            self.enter_pass(&mut state);
            match state.seek() {
                Seek::More => state = self.state.give_way(state),
                Seek::Done => {
                    self.set_alarm(&mut state);
                    return Ok(Next::Done);
                }
                Seek::Due(due) => {
                    state.activities.reserve_loan()?;
                    let (event, payload) = state.begin(due);
                    if state.hook_of(event.id).is_none() {
                        state.activities.lend(&event);
                        return Ok(Next::Lent(event, payload));
                    }
                    return self.run(state, &event, payload).map(|_| Next::RanHook);
                }
            }
        }
    }

    /// Moves a lent run to this thread. False if the host holds no such run.
    #[cfg(feature = "c-api")]
    pub fn start_run(&self, id: TimerId) -> Result<bool, Error> {
        Ok(self.host_driven()?.lock()?.activities.start(id))
    }

    /// Stops without waiting, if at most `room` timers are pending, and gives that number. Shows the host's
    /// timers that had a run still to begin, under the lock, then finishes the lent runs.
    #[cfg(feature = "c-api")]
    pub fn halt_and_list(
        &self,
        room: usize,
        mut each_unfired: impl FnMut(&H::Payload),
    ) -> Result<usize, Error> {
        let mut state = self.host_driven()?.lock_now()?;
        let pending = state.engine.pending();
        if pending > room {
            return Ok(pending);
        }
        self.halt(&mut state);
        let mut from = 0;
        while let Some(id) = state.engine.scan(&mut from) {
            let is_spent =
                state.activities.thread_of(id).is_some() && !state.engine.will_run_again(id);
            if !is_spent && state.hook_of(id).is_none() {
                each_unfired(state.engine.payload(id).expect("a scanned timer is live"));
            }
        }
        from = 0;
        while let Some(id) = state.engine.next_open_run(&mut from) {
            if state.activities.take_back(id) {
                state = self.finish_locked(state, id)?;
            }
        }
        Ok(pending)
    }

    #[cfg(feature = "c-api")]
    pub fn later_wakeup(&self) -> Result<crate::Time, Error> {
        Ok(self.lock_now()?.engine.later_wakeup())
    }

    /// Finishes a lent run. False if the host holds no such run.
    pub fn finish(&self, id: TimerId) -> Result<bool, Error> {
        let mut state = self.host_driven()?.lock_now()?;
        Ok(state.activities.take_back(id) && self.finish_locked(state, id).map(|_| true)?)
    }

    /// Moves a lent run to this thread, calls it and finishes it. False if the host holds no such run.
    pub fn dispatch(&self, event: &Event) -> Result<bool, Error> {
        let mut state = self.host_driven()?.lock()?;
        if !state.activities.take_back(event.id) {
            return Ok(false);
        }
        let payload = state.engine.payload(event.id).expect("a running timer is live").clone();
        self.run(state, event, payload).map(|_| true)
    }
}
