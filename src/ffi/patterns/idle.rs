//! `tw_idle`.

use std::ffi::c_void;

use super::Data;
use crate::Error;
use crate::abi::pointers::{Out, read, versioned};
use crate::abi::status::guard;
use crate::ffi::timer::why_of;
use crate::ffi::{TW_OK, tw_release, tw_scheduler, tw_status, tw_time};
use crate::memory::{Arc, erased};
use crate::patterns::{Idle, IdleThresholds, Watch};

/// Kind of silence: nothing was read.
pub const TW_IDLE_READ: i32 = 1;
/// Kind of silence: nothing was written.
pub const TW_IDLE_WRITE: i32 = 2;
/// Kind of silence: nothing was read and nothing was written.
pub const TW_IDLE_BOTH: i32 = 3;

/// Tells when one connection has been silent for too long. Any thread may mark activity.
pub struct tw_idle {}

/// How to watch a connection. At least one threshold must be set.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct tw_idle_options {
    /// sizeof(tw_idle_options).
    pub size: u32,
    /// Zero.
    pub flags: u32,
    /// The threshold of TW_IDLE_READ. 0: not watched.
    pub read: tw_time,
    /// The same for TW_IDLE_WRITE.
    pub write: tw_time,
    /// The same for TW_IDLE_BOTH.
    pub both: tw_time,
    /// Called each threshold while a silence lasts, with a TW_IDLE_* value. `first` is 1 for the first call
    /// since activity, and otherwise 0.
    pub on_idle: Option<
        unsafe extern "C" fn(user_data: *mut c_void, context: *mut c_void, kind: i32, first: i32),
    >,
    /// May be NULL. The last hook, called exactly once, with id 0 and TW_END_CANCELLED or TW_END_STOPPED.
    pub release: tw_release,
    /// Handed to the hooks.
    pub user_data: *mut c_void,
    /// Handed to the hooks.
    pub context: *mut c_void,
}

// SAFETY: only integers, raw pointers and optional functions, in an order that needs no padding.
versioned!(tw_idle_options, "options");

impl tw_idle_options {
    fn thresholds(&self) -> IdleThresholds {
        let setters = [IdleThresholds::read, IdleThresholds::write, IdleThresholds::both];
        let given = setters.into_iter().zip([self.read, self.write, self.both]);
        given
            .filter(|&(_, time)| time != 0)
            .fold(IdleThresholds::new(), |all, (set, time)| set(all, time))
    }
}

/// Starts watching, as if a read and a write had just happened. `*out` is written before any hook runs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_idle_new(
    scheduler: *mut tw_scheduler,
    options: *const tw_idle_options,
    out: *mut *mut tw_idle,
) -> tw_status {
    // SAFETY: the header's conventions; the user gave the hooks for this data.
    unsafe {
        let out = Out::required(out);
        tw_scheduler::enter_holding(scheduler, "tw_idle_new", |core| {
            let (out, options) = (out?, read(options)?);
            if options.flags != 0 {
                return Err(Error::Argument("options->flags is not 0"));
            }
            let hook = options.on_idle.ok_or(Error::Argument("options->on_idle is NULL"))?;
            let (data, release) = (
                Data {
                    user_data: options.user_data,
                    context: options.context,
                    heeds_results: true,
                },
                options.release,
            );
            let on_idle = move |kind, is_first: bool| {
                let Data { user_data, context, .. } = { data };
                let kind = match kind {
                    Idle::Read => TW_IDLE_READ,
                    Idle::Write => TW_IDLE_WRITE,
                    Idle::Both => TW_IDLE_BOTH,
                };
                hook(user_data, context, kind, is_first.into());
            };
            let on_end = move |why| data.tell(release, 0, why_of(why));
            Watch::start(erased!(core.clone()), options.thresholds(), on_idle, on_end, |watch| {
                out.set(Arc::into_raw(watch).cast_mut().cast());
            })?;
            Ok(TW_OK)
        })
    }
}

/// Ends the watch and frees it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_idle_free(idle: *mut tw_idle) {
    // SAFETY: the header's conventions. Only the first `close` is true, so C's count is given up once.
    guard("tw_idle_free", || unsafe {
        if idle.cast::<Watch>().as_ref().is_some_and(Watch::close) {
            drop(Arc::from_raw(idle.cast::<Watch>()));
        }
        Ok(TW_OK)
    });
}

/// Notes that something was read. It reads the clock, takes no lock and does not touch the wheel.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_idle_read(idle: *mut tw_idle) {
    // SAFETY: the header's conventions.
    unsafe { idle.cast::<Watch>().as_ref() }.inspect(|watch| watch.read());
}

/// The same for a write.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_idle_wrote(idle: *mut tw_idle) {
    // SAFETY: the header's conventions.
    unsafe { idle.cast::<Watch>().as_ref() }.inspect(|watch| watch.wrote());
}
