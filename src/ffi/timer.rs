//! What a timer is in C, for every kind of owner.

use std::ffi::c_void;

use super::{tw_scheduler, tw_wheel};
use crate::abi::flags::{TW_ABSOLUTE, TW_EVENT_LAST, TW_UNSCALED};
use crate::abi::pointers::versioned;
use crate::abi::tw_time;
use crate::timer::When;
use crate::wheel::{Ended, prefetch};
use crate::{Cadence, End, Error, Event, Lag, LagLimits, TimerId, TimerSpec};

/// Names a timer to its owner. 0 is never a timer, and any value is safe to pass.
pub type tw_id = u64;

/// Cadence: a late timer runs once, reports the periods missed, and keeps its phase.
pub const TW_CADENCE_SKIP: u32 = 0;
/// Cadence: a late timer runs once for every period, in the same pass.
pub const TW_CADENCE_CATCH_UP: u32 = 1;
/// Cadence: the next run is a whole period after this one finishes.
pub const TW_CADENCE_FIXED_DELAY: u32 = 2;

/// Why a timer ended: its last run finished.
pub const TW_END_FIRED: i32 = 1;
/// Why a timer ended: it was cancelled.
pub const TW_END_CANCELLED: i32 = 2;
/// Why a timer ended: its owner was stopped or freed.
pub const TW_END_STOPPED: i32 = 3;
/// Why a timer ended: it was posted to an inbox, or decoded by a load, and never got into the wheel.
pub const TW_END_REFUSED: i32 = 4;

/// Called for each run. It may be NULL. The event is valid until it returns.
pub type tw_callback = Option<unsafe extern "C" fn(user_data: *mut c_void, event: *const tw_event)>;

/// Called exactly once for each accepted timer, after its last run. `why` is a TW_END_* value.
pub type tw_release =
    Option<unsafe extern "C" fn(user_data: *mut c_void, context: *mut c_void, id: tw_id, why: i32)>;

/// One run of a timer. Its size is fixed.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct tw_event {
    /// The timer.
    pub id: tw_id,
    /// As given when the timer was added.
    pub user_data: *mut c_void,
    /// As given when the timer was added: a tw_callback.
    // Spelled out, because cbindgen cannot order two types that name each other.
    pub callback: Option<unsafe extern "C" fn(user_data: *mut c_void, event: *const tw_event)>,
    /// From the owner's options.
    pub context: *mut c_void,
    /// The owner, if it is a wheel; otherwise NULL.
    pub wheel: *mut tw_wheel,
    /// The owner, if it is a scheduler; otherwise NULL.
    pub scheduler: *mut tw_scheduler,
    /// The deadline of this run, as asked for.
    pub due: tw_time,
    /// The time of the pass.
    pub now: tw_time,
    /// 1 for the first run since the timer was added or last reset.
    pub run: u64,
    /// With TW_CADENCE_SKIP: (now - due) / period.
    pub missed: u64,
    /// The timer's group, or 0.
    pub group: u64,
    /// TW_EVENT_LAST, or 0.
    pub flags: u64,
    /// As in tw_timer_spec.
    pub tag: u64,
    /// Zero.
    pub reserved: [u64; 1],
}

/// Told of a run that was late or slow, just after its callback, on the same thread. It counts as a callback.
/// `late` is how long after `due` the run started, and `took` is in real nanoseconds.
pub type tw_lag_hook =
    Option<unsafe extern "C" fn(event: *const tw_event, late: tw_time, took: tw_time)>;

/// Describes any timer.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct tw_timer_spec {
    /// sizeof(tw_timer_spec).
    pub size: u32,
    /// Any of TW_ABSOLUTE and TW_UNSCALED.
    pub flags: u32,
    /// The delay to the first run.
    pub first: tw_time,
    /// 0: one run, and then cadence and max_runs must be 0 too.
    pub period: tw_time,
    /// A TW_CADENCE_* value.
    pub cadence: u64,
    /// Counted like tw_event.run. 0: no limit.
    pub max_runs: u64,
    /// An entity, a connection, a match. 0: none.
    pub group: u64,
    /// May be NULL.
    pub callback: tw_callback,
    /// NULL: the one in the owner's options, if any.
    pub release: tw_release,
    /// Handed to the callback and the release function.
    pub user_data: *mut c_void,
    /// Any number, such as the kind of timer. It comes back in events and infos, and is saved.
    pub tag: u64,
}

// SAFETY: only integers, raw pointers and optional functions, in an order that needs no padding.
versioned!(tw_timer_spec, "spec");

/// The payload of every C timer.
#[derive(Clone, Copy, Default)]
pub(crate) struct Call {
    pub callback: tw_callback,
    pub user_data: *mut c_void,
}

// SAFETY: the library never reads through the pointer; the header says which threads get it.
unsafe impl Send for Call {}

impl Call {
    /// Most callbacks start by reading their user data. A prefetch is harmless if it is no address.
    #[inline(always)]
    pub fn warm(&self) {
        prefetch(self.user_data);
    }
}

/// A timer's own release function: its attachment.
pub(super) type Release = unsafe extern "C" fn(*mut c_void, *mut c_void, tw_id, i32);

/// The cadences, by their numbers in C.
pub(super) fn cadences() -> [Cadence; 3] {
    [Cadence::Skip, Cadence::CatchUp, Cadence::FixedDelay]
}

impl tw_timer_spec {
    #[inline]
    pub(super) fn translate(&self) -> Result<(TimerSpec, Call), Error> {
        let first = match self.flags & !TW_UNSCALED {
            0 => When::After(self.first),
            TW_ABSOLUTE => When::At(self.first),
            _ => {
                return Err(Error::Argument(
                    "spec->flags has a flag other than TW_ABSOLUTE and TW_UNSCALED",
                ));
            }
        };
        let cadence =
            usize::try_from(self.cadence).ok().and_then(|number| cadences().get(number).copied());
        let cadence =
            cadence.ok_or(Error::Argument("spec->cadence is not a TW_CADENCE_* value"))?;
        let spec = TimerSpec::once(first).every(self.period).cadence(cadence);
        let call = Call { callback: self.callback, user_data: self.user_data };
        let spec = spec.max_runs(self.max_runs).group(self.group).tag(self.tag);
        Ok((TimerSpec { is_unscaled: self.flags & TW_UNSCALED != 0, ..spec }, call))
    }
}

impl tw_event {
    /// Fills in all that depends on the run, and leaves what depends on the owner.
    #[inline(always)]
    pub(super) fn describe(&mut self, event: &Event, call: &Call) {
        (self.id, self.user_data, self.callback) =
            (event.id.to_bits(), call.user_data, call.callback);
        (self.due, self.now, self.run, self.missed) =
            (event.due, event.now, event.run, event.missed);
        (self.group, self.tag) = (event.group, event.tag);
        self.flags = if event.last { TW_EVENT_LAST.into() } else { 0 };
    }

    /// The inverse of [`Self::describe`].
    pub(super) fn run(&self) -> Event {
        let &Self { id, due, now, run, missed, group, flags, tag, .. } = self;
        let last = flags & u64::from(TW_EVENT_LAST) != 0;
        Event { id: TimerId::from_bits(id), due, now, run, missed, group, tag, last }
    }

    /// # Safety
    ///
    /// Runs the user's code, so no borrow or lock of the owner may be held.
    #[inline(always)]
    pub(super) unsafe fn fire(&self) {
        if let Some(callback) = self.callback {
            // SAFETY: the user gave this function for this data.
            unsafe { callback(self.user_data, self) };
        }
    }
}

/// What an owner's options say about all its timers.
#[derive(Clone, Copy)]
pub(super) struct Defaults {
    pub context: *mut c_void,
    pub release: tw_release,
    pub on_lag: tw_lag_hook,
}

// SAFETY: as for `Call`.
unsafe impl Send for Defaults {}
// SAFETY: as for `Call`.
unsafe impl Sync for Defaults {}

impl Defaults {
    pub fn lag_limits(self, late: tw_time, slow: tw_time) -> Result<Option<LagLimits>, Error> {
        match self.on_lag {
            Some(_) => LagLimits::new().late(late).slow(slow).validate().map(Some),
            None if (late, slow) == (0, 0) => Ok(None),
            None => Err(Error::Argument("late or slow is set, but on_lag is NULL")),
        }
    }

    /// # Safety
    ///
    /// As for [`Self::release`].
    pub unsafe fn tell_lag(self, event: &tw_event, lag: Lag) {
        if let Some(on_lag) = self.on_lag {
            // SAFETY: the user gave this function for these events.
            unsafe { on_lag(event, lag.late, lag.took) };
        }
    }

    /// # Safety
    ///
    /// As for [`Self::release`].
    pub unsafe fn refuse(self, call: Call, own: Option<Release>) {
        if let Some(release) = own.or(self.release) {
            // SAFETY: the user gave this function for this data, and a timer is refused only once.
            unsafe { release(call.user_data, self.context, 0, TW_END_REFUSED) };
        }
    }

    /// # Safety
    ///
    /// Runs the user's code, so no borrow or lock of the owner may be held.
    #[inline(always)]
    pub unsafe fn release(self, ended: &Ended<Call, Release>) {
        if let Some(release) = ended.attachment.or(self.release) {
            let why = why_of(ended.why);
            // SAFETY: the user gave this function for this data, and a timer ends only once.
            unsafe { release(ended.payload.user_data, self.context, ended.id.to_bits(), why) };
        }
    }
}

pub(super) fn checked_group(group: u64) -> Result<u64, Error> {
    if group == 0 { Err(Error::NO_GROUP) } else { Ok(group) }
}

#[inline(always)]
pub(super) fn why_of(end: End) -> i32 {
    match end {
        End::Fired => TW_END_FIRED,
        End::Cancelled => TW_END_CANCELLED,
        End::Stopped => TW_END_STOPPED,
    }
}
