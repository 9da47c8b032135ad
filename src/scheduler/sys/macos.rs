//! The alarm on macOS: a kqueue whose events are never collected, so that it stays readable.

use std::ffi::c_int;
use std::ptr::{null, null_mut};

use libc::{EV_ADD, EV_DELETE, EV_ONESHOT, EV_RECEIPT, EVFILT_READ, EVFILT_TIMER, EVFILT_USER};

use super::unix::{checked, timespec};
use super::{Alarm, forks, now};
use crate::{Error, HOUR, NEVER, Time};

/// The kernel refuses a timer whose deadline overflows.
const LONGEST_TIMER: Time = 10 * 365 * 24 * HOUR;
/// And a wait of over three years.
const LONGEST_WAIT: Time = 24 * HOUR;

const NO_TIMER: libc::kevent = change(EVFILT_TIMER, EV_DELETE, 0, 0);
const NO_BELL: libc::kevent = change(EVFILT_USER, EV_DELETE, 0, 0);

/// With a receipt, a change collects no event, and deleting what is not there does not stop the next one.
const fn change(filter: i16, action: u16, fflags: u32, data: isize) -> libc::kevent {
    libc::kevent { ident: 0, filter, flags: action | EV_RECEIPT, fflags, data, udata: null_mut() }
}

struct Queue {
    descriptor: c_int,
    forks: u32,
}

impl Queue {
    fn new() -> Result<Self, Error> {
        // SAFETY: the call takes no pointer. The system closes a kqueue at exec.
        let descriptor = checked("kqueue", unsafe { libc::kqueue() })?;
        Ok(Self { descriptor, forks: forks() })
    }

    fn apply<const N: usize>(&self, changes: [libc::kevent; N]) {
        let (mut receipts, count) = (changes, N as c_int);
        // SAFETY: the descriptor is open, and both arrays have that many elements.
        unsafe {
            libc::kevent(
                self.descriptor,
                changes.as_ptr(),
                count,
                receipts.as_mut_ptr(),
                count,
                null(),
            )
        };
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        // A child does not inherit a kqueue, so there the number may be another file's.
        if self.forks == forks() {
            // SAFETY: the descriptor is open, and has no other owner.
            unsafe { libc::close(self.descriptor) };
        }
    }
}

pub(super) struct Queues {
    alarm: Queue,
    /// Watches the other. `poll` could too, but only with a limit in whole milliseconds.
    sleeper: Queue,
}

impl Queues {
    pub fn new() -> Result<Self, Error> {
        let (alarm, sleeper) = (Queue::new()?, Queue::new()?);
        let ident = alarm.descriptor as usize;
        let watch = libc::kevent { ident, flags: EV_ADD, ..change(EVFILT_READ, 0, 0, 0) };
        // SAFETY: the descriptor is open, and the one change is a local.
        checked("kevent", unsafe {
            libc::kevent(sleeper.descriptor, &watch, 1, null_mut(), 0, null())
        })?;
        Ok(Self { alarm, sleeper })
    }
}

impl Alarm for Queues {
    fn set(&self, time: Time) {
        if time == NEVER {
            return self.alarm.apply([NO_TIMER, NO_BELL]);
        }
        // It counts a suspend, as the clock does, and is not put off to save power.
        let manner = libc::NOTE_NSECONDS | libc::NOTE_MACH_CONTINUOUS_TIME | libc::NOTE_CRITICAL;
        let left = time.saturating_sub(now()).clamp(1, LONGEST_TIMER) as isize;
        let timer = change(EVFILT_TIMER, EV_ADD | EV_ONESHOT, manner, left);
        self.alarm.apply([NO_TIMER, NO_BELL, timer]);
    }

    fn ring(&self) {
        let bell = change(EVFILT_USER, EV_ADD, 0, 0);
        let trigger = change(EVFILT_USER, 0, libc::NOTE_TRIGGER, 0);
        self.alarm.apply([NO_TIMER, NO_BELL, bell, trigger]);
    }

    fn wait(&self, limit: Time) {
        let left = timespec(limit.saturating_sub(now()).clamp(0, LONGEST_WAIT));
        let mut event = change(0, 0, 0, 0);
        // SAFETY: the pointers are NULL or to locals. A signal makes it return early, which is allowed.
        unsafe { libc::kevent(self.sleeper.descriptor, null(), 0, &mut event, 1, &left) };
    }

    fn descriptor(&self) -> Result<c_int, Error> {
        Ok(self.alarm.descriptor)
    }
}
