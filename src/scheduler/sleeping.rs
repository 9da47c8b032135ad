//! Keeping the alarm no later than the next work, and sleeping on it.
//!
//! One thread sleeps on the alarm, and any others wait their turn, so that a ring wakes only one. While
//! nobody listens the alarm is left as it is. Nor does a cancel move it: that would cost a system call
//! each time, where this costs at most one needless wake-up.

use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering;

use super::state::{Core, Guard, Host, State};
use super::sys::Alarm;
use crate::{Error, NEVER, Time};

const RINGING: Time = Time::MIN;

/// A slot that has grown crowded needs a wake-up before its first deadline, so look every so often.
const REVIEW_EVERY: u32 = 1024;

impl<H: Host> Core<H> {
    /// Brings the alarm forward if a deadline that has just been set needs it.
    #[inline(always)]
    pub(super) fn wake_by(&self, state: &mut State<H>, due: Time) {
        let sleep = &mut state.sleep;
        if sleep.has_listener() && sleep.alarm != RINGING {
            sleep.deadlines_set = sleep.deadlines_set.wrapping_add(1);
            let is_earlier = due <= (sleep.alarm - self.tick).max(state.engine.now());
            if is_earlier || sleep.deadlines_set.is_multiple_of(REVIEW_EVERY) {
                self.set_alarm(state);
            }
        }
    }

    /// Sets the alarm to the next work. If there is some already, it rings anew.
    #[inline(never)]
    pub(super) fn set_alarm(&self, state: &mut State<H>) {
        if !state.sleep.has_listener() {
            return;
        }
        let wakeup = state.engine.next_wakeup();
        if wakeup <= state.engine.now() && wakeup != NEVER
            || state.sleep.owes_refiling
            || state.is_stopped
        {
            state.sleep.alarm = RINGING;
            self.alarm.ring();
            return;
        }
        let before = std::mem::replace(&mut state.sleep.alarm, wakeup);
        match self.manual_time {
            None if before != wakeup => self.alarm.set(wakeup),
            Some(_) if before == RINGING => self.alarm.set(NEVER),
            _ => {}
        }
    }

    /// Sleeps until there may be work, or the system's clock reaches `limit`.
    /// A thread that then goes away must [`hand_over_alarm`](Self::hand_over_alarm).
    pub(super) fn sleep<'a>(
        &'a self,
        mut state: Guard<'a, H>,
        limit: Time,
    ) -> Result<Guard<'a, H>, Error> {
        if state.sleep.has_sleeper {
            // The sleeper has not woken, so the alarm that it waits for may be for work now done.
            self.set_alarm(&mut state);
            state.sleep.waiting_their_turn += 1;
            state = self.alarm_is_free.wait(state, limit);
            state.sleep.waiting_their_turn -= 1;
        } else {
            state.sleep.has_sleeper = true;
            self.set_alarm(&mut state);
            drop(state);
            self.alarm.wait(limit);
            state = self.lock()?;
            state.sleep.has_sleeper = false;
        }
        state.counters.wakeups += 1;
        Ok(state)
    }

    pub(super) fn hand_over_alarm(&self, state: &State<H>) {
        if !state.sleep.has_sleeper && state.sleep.waiting_their_turn != 0 {
            self.alarm_is_free.notify_one();
        }
    }

    #[cfg_attr(not(any(unix, feature = "c-api")), allow(dead_code))]
    pub fn descriptor(&self) -> Result<c_int, Error> {
        self.lend_alarm(|alarm| alarm.descriptor())
    }

    #[cfg_attr(not(any(windows, feature = "c-api")), allow(dead_code))]
    pub fn wait_handle(&self) -> Result<*mut c_void, Error> {
        self.lend_alarm(|alarm| alarm.wait_handle())
    }

    /// From now on the host may be listening at any time.
    fn lend_alarm<T>(&self, part: impl FnOnce(&dyn Alarm) -> Result<T, Error>) -> Result<T, Error> {
        let mut state = self.host_driven()?.lock_now()?;
        let lent = part(&*self.alarm)?;
        if !std::mem::replace(&mut state.sleep.has_descriptor, true) {
            self.set_alarm(&mut state);
        }
        Ok(lent)
    }

    pub fn set_time(&self, now: Time) -> Result<(), Error> {
        let mut state = self.lock()?;
        let time = self.manual_time.as_ref().ok_or(Error::State("the clock is not manual"))?;
        if now < time.load(Ordering::Relaxed) {
            return Err(Error::Argument("now is before the scheduler's time"));
        }
        time.store(now, Ordering::Release);
        state.engine.set_now(now);
        if state.sleep.alarm != RINGING {
            self.set_alarm(&mut state);
        }
        Ok(())
    }
}
