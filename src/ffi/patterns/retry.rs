//! `tw_retrier`.

use std::ffi::c_void;

use super::handle::{Handle, Held};
use super::{Data, TW_END_COMPLETED, TW_END_DROPPED, TW_END_EXPIRED, TW_END_GAVE_UP};
use crate::Error;
use crate::abi::backoff::{translate, tw_backoff};
use crate::abi::flags::{TW_ATTEMPTED, TW_DROP_OLDEST};
use crate::abi::outcome::reported;
use crate::abi::pointers::{Out, read, read_options, versioned};
use crate::abi::status::found;
use crate::ffi::{
    TW_END_CANCELLED, TW_END_STOPPED, TW_OK, tw_id, tw_release, tw_scheduler, tw_status, tw_time,
};
use crate::memory::{Arc, boxed};
use crate::patterns::{
    Attempt, Outcome, Retrier, RetryEnd, RetryId, RetryLimit, RetrySpec, RetryTask,
};

/// Tries things again until they succeed. Any thread may use it.
pub struct tw_retrier {}

impl Handle for tw_retrier {
    type Pattern = Retrier;
    const IS_NULL: &str = "retrier is NULL";
    const STOP: fn(&Retrier) -> Result<(), Error> = Retrier::stop;
}

/// How to make a retrier.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct tw_retrier_options {
    /// sizeof(tw_retrier_options).
    pub size: u32,
    /// TW_DROP_OLDEST, or 0.
    pub flags: u32,
    /// 0: no limit.
    pub max_in_flight: u64,
    /// Handed to every hook.
    pub context: *mut c_void,
}

// SAFETY: only integers and a raw pointer, in an order that needs no padding.
versioned!(tw_retrier_options, "options");

/// Describes a retry. The first attempt is due at once, and a gap counts from the failure.
/// Its hooks never overlap.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct tw_retry_spec {
    /// sizeof(tw_retry_spec).
    pub size: u32,
    /// TW_ATTEMPTED, or 0.
    pub flags: u32,
    /// It is copied.
    pub backoff: *const tw_backoff,
    /// An attempt that has not reported within this time has failed. 0: no limit.
    pub attempt_timeout: tw_time,
    /// Makes an attempt, counting from 1, and returns a TW_OUTCOME_* value.
    pub attempt: Option<
        unsafe extern "C" fn(
            user_data: *mut c_void,
            context: *mut c_void,
            id: tw_id,
            attempt: u64,
        ) -> i32,
    >,
    /// May be NULL. That attempt has timed out.
    pub timed_out: Option<
        unsafe extern "C" fn(user_data: *mut c_void, context: *mut c_void, id: tw_id, attempt: u64),
    >,
    /// May be NULL. The last hook, called exactly once for an accepted retry, with TW_END_COMPLETED,
    /// _GAVE_UP, _EXPIRED, _DROPPED, _CANCELLED or _STOPPED.
    pub done: tw_release,
    /// Handed to the hooks.
    pub user_data: *mut c_void,
    /// The whole retry ends within this time of its start, as TW_END_EXPIRED. An attempt in progress then times
    /// out. A failure ends it at once if the next attempt would come too late. 0: no limit.
    pub timeout: tw_time,
}

// SAFETY: only integers, raw pointers and optional functions, in an order that needs no padding.
versioned!(tw_retry_spec, "spec");

struct Hooks {
    attempt: unsafe extern "C" fn(*mut c_void, *mut c_void, tw_id, u64) -> i32,
    timed_out: Option<unsafe extern "C" fn(*mut c_void, *mut c_void, tw_id, u64)>,
    done: tw_release,
    data: Data,
    _in_use: Arc<Held<Retrier>>,
}

impl RetryTask for Hooks {
    fn attempt(&mut self, attempt: Attempt) {
        let Data { user_data, context, .. } = self.data;
        // SAFETY: the user gave this function for this data.
        let result =
            unsafe { (self.attempt)(user_data, context, attempt.id().0, attempt.number()) };
        match self.data.outcome(result) {
            None => attempt.detach(),
            Some(outcome) => _ = attempt.report(outcome),
        }
    }

    fn timed_out(&mut self, id: RetryId, attempt: u64) {
        if let Some(timed_out) = self.timed_out {
            // SAFETY: the user gave this function for this data.
            unsafe { timed_out(self.data.user_data, self.data.context, id.0, attempt) };
        }
    }

    fn done(&mut self, id: RetryId, end: RetryEnd) {
        let why = match end {
            RetryEnd::Completed => TW_END_COMPLETED,
            RetryEnd::GaveUp => TW_END_GAVE_UP,
            RetryEnd::Expired => TW_END_EXPIRED,
            RetryEnd::Dropped => TW_END_DROPPED,
            RetryEnd::Cancelled => TW_END_CANCELLED,
            RetryEnd::Stopped => TW_END_STOPPED,
        };
        // SAFETY: the user gave this function for this data, and a task is called under no lock.
        unsafe { self.data.tell(self.done, id.0, why) };
    }
}

/// Makes a retrier. NULL options mean defaults; `out` must not be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_retrier_new(
    scheduler: *mut tw_scheduler,
    options: *const tw_retrier_options,
    out: *mut *mut tw_retrier,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        tw_retrier::create(scheduler, "tw_retrier_new", out, |timers, data| {
            let options = read_options(options)?;
            data.context = options.context;
            let limit =
                match (options.flags, options.max_in_flight.try_into().unwrap_or(usize::MAX)) {
                    (0, 0) => RetryLimit::None,
                    (0, most) => RetryLimit::RefuseNewest(most),
                    (TW_DROP_OLDEST, most) => RetryLimit::DropOldest(most),
                    _ => {
                        return Err(Error::Argument(
                            "options->flags has a flag other than TW_DROP_OLDEST",
                        ));
                    }
                };
            Ok((Retrier::on(timers, limit)?, None))
        })
    }
}

/// Ends the retries in flight as TW_END_STOPPED. New ones get TW_ERR_STOPPED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_retrier_stop(retrier: *mut tw_retrier) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe { tw_retrier::stop(retrier, "tw_retrier_stop") }
}

/// Stops the retrier and frees it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_retrier_free(retrier: *mut tw_retrier) {
    // SAFETY: the header's conventions.
    unsafe { tw_retrier::free(retrier, "tw_retrier_free") }
}

/// Starts a retry. `*out` is written before any hook runs. TW_ERR_FULL: max_in_flight, or max_pending.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_retrier_start(
    retrier: *mut tw_retrier,
    spec: *const tw_retry_spec,
    out: *mut tw_id,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        let out = Out::new(out, 0);
        tw_retrier::enter(retrier, "tw_retrier_start", |held| {
            let tw_retry_spec {
                flags,
                backoff,
                attempt_timeout,
                attempt,
                timed_out,
                done,
                user_data,
                timeout,
                ..
            } = read(spec)?;
            let mut spec = RetrySpec::new(translate(backoff)?);
            if attempt_timeout != 0 {
                spec = spec.attempt_timeout(attempt_timeout);
            }
            if timeout != 0 {
                spec = spec.timeout(timeout);
            }
            spec = match flags {
                0 => spec,
                TW_ATTEMPTED => spec.attempted(),
                _ => return Err(Error::Argument("spec->flags has a flag other than TW_ATTEMPTED")),
            };
            let attempt = attempt.ok_or(Error::Argument("spec->attempt is NULL"))?;
            let hooks = Hooks {
                attempt,
                timed_out,
                done,
                data: held.data(user_data),
                _in_use: held.clone(),
            };
            held.pattern.start_noting(spec, boxed(hooks)?, |id| out.set(id.0)).map(|_| TW_OK)
        })
    }
}

/// Reports on an attempt whose hook returns TW_OUTCOME_LATER, even before it has returned.
/// TW_NOT_FOUND: ignored, because that attempt has reported or timed out, or the retry has ended.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_retrier_report(
    retrier: *mut tw_retrier,
    id: tw_id,
    attempt: u64,
    outcome: i32,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        tw_retrier::enter(retrier, "tw_retrier_report", |held| {
            held.pattern.report(RetryId(id), attempt, reported(outcome)?, None).map(found)
        })
    }
}

/// Reports TW_OUTCOME_AGAIN, with `delay` in place of the backoff's next gap, as a server's Retry-After asks.
/// If the attempt's own hook calls it, what the hook returns is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_retrier_retry_after(
    retrier: *mut tw_retrier,
    id: tw_id,
    attempt: u64,
    delay: tw_time,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        tw_retrier::enter(retrier, "tw_retrier_retry_after", |held| {
            held.pattern.report(RetryId(id), attempt, Outcome::Again, Some(delay)).map(found)
        })
    }
}

/// TW_OK while that attempt's report is wanted, and otherwise TW_NOT_FOUND. Work that has waited in a queue
/// asks this before it starts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_retrier_awaits(
    retrier: *mut tw_retrier,
    id: tw_id,
    attempt: u64,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        tw_retrier::enter(retrier, "tw_retrier_awaits", |held| {
            held.pattern.awaits(RetryId(id), attempt).map(found)
        })
    }
}

/// Ends a retry as TW_END_CANCELLED. It does not wait for a hook in progress, which `done` follows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_retrier_cancel(retrier: *mut tw_retrier, id: tw_id) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        tw_retrier::enter(retrier, "tw_retrier_cancel", |held| {
            held.pattern.cancel(RetryId(id)).map(found)
        })
    }
}

/// The number of retries that have not ended.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_retrier_in_flight(retrier: *mut tw_retrier) -> usize {
    // SAFETY: the header's conventions.
    unsafe { tw_retrier::count(retrier, "tw_retrier_in_flight", Retrier::in_flight) }
}
