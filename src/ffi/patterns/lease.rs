//! `tw_lease_keeper`.

use std::ffi::c_void;

use super::handle::Handle;
use super::{TW_END_EXPIRED, TW_END_GAVE_UP};
use crate::Error;
use crate::abi::outcome::reported;
use crate::abi::pointers::{Out, key_bytes, read, versioned};
use crate::abi::status::found;
use crate::ffi::{TW_END_STOPPED, TW_OK, tw_id, tw_scheduler, tw_status, tw_time};
use crate::memory::erased;
use crate::patterns::{LeaseKeeper, Loss, Renewal};

/// Renews the leases that are held, every third of their ttl. Any thread may use it.
///
/// After TW_OUTCOME_AGAIN it tries again in a tenth of the ttl. Once a whole ttl has passed since the last
/// good renewal began, the lease is lost, even if a report is outstanding. Time spent in a suspend counts.
pub struct tw_lease_keeper {}

impl Handle for tw_lease_keeper {
    type Pattern = LeaseKeeper;
    const IS_NULL: &str = "keeper is NULL";
    const STOP: fn(&LeaseKeeper) -> Result<(), Error> = LeaseKeeper::stop;
}

/// How to make a lease keeper. The key that a hook gets is valid until it returns, and is not NUL-terminated.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct tw_lease_keeper_options {
    /// sizeof(tw_lease_keeper_options).
    pub size: u32,
    /// Zero.
    pub flags: u32,
    /// How long a lease lasts unless it is renewed. It must be positive.
    pub ttl: tw_time,
    /// Renews a lease, and returns a TW_OUTCOME_* value. Renewals of one lease count from 1 and never overlap.
    pub renew: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            key: *const c_void,
            key_length: usize,
            id: tw_id,
            renewal: u64,
        ) -> i32,
    >,
    /// May be NULL. Called once for a lease that is lost, with TW_END_GAVE_UP, _EXPIRED or _STOPPED.
    pub on_lost: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            key: *const c_void,
            key_length: usize,
            id: tw_id,
            why: i32,
        ),
    >,
    /// May be NULL. Called once, when the keeper has been freed and its last hook has returned.
    pub release: Option<unsafe extern "C" fn(context: *mut c_void)>,
    /// Handed to the hooks.
    pub context: *mut c_void,
}

// SAFETY: only integers, a raw pointer and optional functions, in an order that needs no padding.
versioned!(tw_lease_keeper_options, "options");

/// Makes a lease keeper. Neither `options` nor `out` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_lease_keeper_new(
    scheduler: *mut tw_scheduler,
    options: *const tw_lease_keeper_options,
    out: *mut *mut tw_lease_keeper,
) -> tw_status {
    // SAFETY: the header's conventions; the user gave the hooks for this context.
    unsafe {
        tw_lease_keeper::create(scheduler, "tw_lease_keeper_new", out, |timers, data| {
            let tw_lease_keeper_options { flags, ttl, renew, on_lost, release, context, .. } =
                read(options)?;
            if flags != 0 {
                return Err(Error::Argument("options->flags is not 0"));
            }
            let hook = renew.ok_or(Error::Argument("options->renew is NULL"))?;
            data.context = context;
            let data = *data;
            let renew = move |renewal: Renewal| {
                let (key, (id, number)) = (renewal.key(), renewal.numbers());
                let result = hook({ data }.context, key.as_ptr().cast(), key.len(), id, number);
                match data.outcome(result) {
                    None => renewal.detach(),
                    Some(outcome) => _ = renewal.report(outcome),
                }
            };
            let on_lost = move |id, key: &[u8], loss| {
                let why = match loss {
                    Loss::GaveUp => TW_END_GAVE_UP,
                    Loss::Expired => TW_END_EXPIRED,
                    Loss::Stopped => TW_END_STOPPED,
                };
                on_lost.inspect(|hook| {
                    hook({ data }.context, key.as_ptr().cast(), key.len(), id, why)
                });
            };
            Ok((LeaseKeeper::on(timers, ttl, renew, on_lost)?, release))
        })
    }
}

/// Loses the leases that are held, as TW_END_STOPPED. New ones get TW_ERR_STOPPED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_lease_keeper_stop(keeper: *mut tw_lease_keeper) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe { tw_lease_keeper::stop(keeper, "tw_lease_keeper_stop") }
}

/// Stops the keeper and frees it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_lease_keeper_free(keeper: *mut tw_lease_keeper) {
    // SAFETY: the header's conventions.
    unsafe { tw_lease_keeper::free(keeper, "tw_lease_keeper_free") }
}

/// Adds a hold of a key, which is any bytes. Call it when the key has just been acquired: it counts as a
/// good renewal. All holds of a key get the same id until the lease ends; a loss clears them all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_lease_keeper_hold(
    keeper: *mut tw_lease_keeper,
    key: *const c_void,
    key_length: usize,
    out: *mut tw_id,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        let out = Out::new(out, 0);
        tw_lease_keeper::enter(keeper, "tw_lease_keeper_hold", |held| {
            let key = key_bytes(key, key_length)?;
            out.set(held.pattern.hold_by_id(key, Some(erased!(held.clone())))?);
            Ok(TW_OK)
        })
    }
}

/// Takes away one hold. The last waits for a renew hook on another thread, and none starts afterwards.
/// TW_NOT_FOUND: the lease has ended, so a holder that has lost it cannot release its successor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_lease_keeper_release(
    keeper: *mut tw_lease_keeper,
    id: tw_id,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        tw_lease_keeper::enter(keeper, "tw_lease_keeper_release", |held| {
            held.pattern.release(id).map(found)
        })
    }
}

/// Reports on a renewal whose hook returns TW_OUTCOME_LATER, even before it has returned.
/// TW_NOT_FOUND: ignored, because it has reported already, or the lease has been released or lost.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_lease_keeper_report(
    keeper: *mut tw_lease_keeper,
    id: tw_id,
    renewal: u64,
    outcome: i32,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        tw_lease_keeper::enter(keeper, "tw_lease_keeper_report", |held| {
            held.pattern.report(id, renewal, reported(outcome)?).map(found)
        })
    }
}

/// TW_OK while that renewal's report is wanted, and otherwise TW_NOT_FOUND. Work that has waited in a queue
/// asks this before it starts.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_lease_keeper_awaits(
    keeper: *mut tw_lease_keeper,
    id: tw_id,
    renewal: u64,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        tw_lease_keeper::enter(keeper, "tw_lease_keeper_awaits", |held| {
            held.pattern.awaits(id, renewal).map(found)
        })
    }
}

/// The holds of a lease. 0: it is released or lost, even if on_lost has yet to be called.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_lease_keeper_holds(keeper: *mut tw_lease_keeper, id: tw_id) -> usize {
    // SAFETY: the header's conventions.
    unsafe { tw_lease_keeper::count(keeper, "tw_lease_keeper_holds", |keeper| keeper.holds(id)) }
}
