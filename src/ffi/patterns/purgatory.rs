//! `tw_purgatory`.

use std::ffi::c_void;

use super::handle::{Handle, Held};
use super::{Data, TW_END_COMPLETED, TW_END_EXPIRED};
use crate::Error;
use crate::abi::pointers::{Out, key_bytes, read, read_options, slice, versioned};
use crate::abi::status::found;
use crate::ffi::{
    TW_END_CANCELLED, TW_END_STOPPED, TW_OK, tw_id, tw_release, tw_scheduler, tw_status, tw_time,
};
use crate::memory::{Arc, boxed};
use crate::patterns::{Completion, Operation, OperationId, Purgatory};

/// Operations that wait for a condition or a timeout, whichever comes first. Any thread may use it.
pub struct tw_purgatory {}

impl Handle for tw_purgatory {
    type Pattern = Purgatory;
    const IS_NULL: &str = "purgatory is NULL";
    const STOP: fn(&Purgatory) -> Result<(), Error> = Purgatory::stop;
}

/// How to make a purgatory.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct tw_purgatory_options {
    /// sizeof(tw_purgatory_options).
    pub size: u32,
    /// Zero.
    pub flags: u32,
    /// Handed to every hook.
    pub context: *mut c_void,
}

// SAFETY: only integers and a raw pointer, in an order that needs no padding.
versioned!(tw_purgatory_options, "options");

/// Any bytes, as an item of an array. Its size is fixed.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct tw_key {
    /// May be NULL if `length` is 0.
    pub bytes: *const c_void,
    /// The number of bytes.
    pub length: usize,
}

/// Describes a delayed operation. Its hooks never overlap, and may call back into the purgatory.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct tw_operation_spec {
    /// sizeof(tw_operation_spec).
    pub size: u32,
    /// Zero.
    pub flags: u32,
    /// They are copied.
    pub keys: *const tw_key,
    /// At least 1.
    pub key_count: u64,
    /// A delay, as for any timer.
    pub timeout: tw_time,
    /// Returns non-zero to complete the operation. It is tried twice by tw_purgatory_watch, the second time
    /// with the keys in force, and at each check of one of them, on the calling thread. NULL: never ready.
    pub ready: Option<unsafe extern "C" fn(user_data: *mut c_void, context: *mut c_void) -> i32>,
    /// May be NULL. Called exactly once, with TW_END_COMPLETED, _EXPIRED or _STOPPED, unless it is cancelled.
    pub done: tw_release,
    /// May be NULL. The last hook, called exactly once for an accepted operation, TW_END_CANCELLED included.
    pub release: tw_release,
    /// Handed to the hooks.
    pub user_data: *mut c_void,
}

// SAFETY: only integers, raw pointers and optional functions, in an order that needs no padding.
versioned!(tw_operation_spec, "spec");

struct Hooks {
    ready: Option<unsafe extern "C" fn(*mut c_void, *mut c_void) -> i32>,
    done: tw_release,
    release: tw_release,
    data: Data,
    _in_use: Arc<Held<Purgatory>>,
}

impl Operation for Hooks {
    fn is_ready(&mut self) -> bool {
        let Some(ready) = self.ready else { return false };
        // SAFETY: the user gave this function for this data.
        let answer = unsafe { ready(self.data.user_data, self.data.context) };
        answer != 0 && self.data.heeds_results
    }

    fn end(self: Box<Self>, id: OperationId, completion: Option<Completion>) {
        let why = match completion {
            Some(Completion::Completed) => TW_END_COMPLETED,
            Some(Completion::Expired) => TW_END_EXPIRED,
            Some(Completion::Stopped) => TW_END_STOPPED,
            None => TW_END_CANCELLED,
        };
        // SAFETY: the user gave these functions for this data, and an operation is called under no lock.
        unsafe {
            self.data.tell(completion.and(self.done), id.0, why);
            self.data.tell(self.release, id.0, why);
        }
    }
}

/// Makes a purgatory. NULL options mean defaults; `out` must not be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_purgatory_new(
    scheduler: *mut tw_scheduler,
    options: *const tw_purgatory_options,
    out: *mut *mut tw_purgatory,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        tw_purgatory::create(scheduler, "tw_purgatory_new", out, |timers, data| match read_options(
            options,
        )? {
            tw_purgatory_options { flags: 0, context, .. } => {
                data.context = context;
                Ok((Purgatory::on(timers)?, None))
            }
            _ => Err(Error::Argument("options->flags is not 0")),
        })
    }
}

/// Ends the operations as TW_END_STOPPED. New ones get TW_ERR_STOPPED.
/// It does not wait for another thread's `ready`, which `done` then follows on that thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_purgatory_stop(purgatory: *mut tw_purgatory) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe { tw_purgatory::stop(purgatory, "tw_purgatory_stop") }
}

/// Stops the purgatory and frees it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_purgatory_free(purgatory: *mut tw_purgatory) {
    // SAFETY: the header's conventions.
    unsafe { tw_purgatory::free(purgatory, "tw_purgatory_free") }
}

/// Watches an operation, which may be done before this returns. `*out` is written before any hook runs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_purgatory_watch(
    purgatory: *mut tw_purgatory,
    spec: *const tw_operation_spec,
    out: *mut tw_id,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        let out = Out::new(out, 0);
        tw_purgatory::enter(purgatory, "tw_purgatory_watch", |held| {
            let tw_operation_spec {
                flags,
                keys,
                key_count,
                timeout,
                ready,
                done,
                release,
                user_data,
                ..
            } = read(spec)?;
            if flags != 0 {
                return Err(Error::Argument("spec->flags is not 0"));
            }
            let key_count = usize::try_from(key_count).unwrap_or(usize::MAX);
            let keys = slice(keys, key_count, "spec->keys is NULL, or too long")?.iter();
            let keys = keys.map(|key| key_bytes(key.bytes, key.length));
            keys.clone().try_for_each(|key| key.map(drop))?;
            let hooks = boxed(Hooks {
                ready,
                done,
                release,
                data: held.data(user_data),
                _in_use: held.clone(),
            })?;
            held.pattern
                .watch_noting(keys.flatten(), timeout, hooks, |id| out.set(id.0))
                .map(|_| TW_OK)
        })
    }
}

/// Tries the operations that are watched under a key, oldest first, and counts those that it completes.
/// One whose `ready` is in progress is left to that thread, which tries it once more.
/// A check that is left to an enclosing call, as the top of this file describes, counts 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_purgatory_check(
    purgatory: *mut tw_purgatory,
    key: *const c_void,
    key_length: usize,
    count: *mut usize,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        key_call(purgatory, "tw_purgatory_check", (key, key_length), count, |it, key| it.check(key))
    }
}

/// Cancels the operations that are watched under a key, and counts them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_purgatory_cancel_key(
    purgatory: *mut tw_purgatory,
    key: *const c_void,
    key_length: usize,
    count: *mut usize,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        key_call(purgatory, "tw_purgatory_cancel_key", (key, key_length), count, |it, key| {
            it.cancel_key(key)
        })
    }
}

unsafe fn key_call(
    purgatory: *mut tw_purgatory,
    name: &str,
    (key, key_length): (*const c_void, usize),
    count: *mut usize,
    action: fn(&Purgatory, &[u8]) -> Result<usize, Error>,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        let count = Out::new(count, 0);
        tw_purgatory::enter(purgatory, name, |held| {
            count.set(action(&held.pattern, key_bytes(key, key_length)?)?);
            Ok(TW_OK)
        })
    }
}

/// Completes an operation, ready or not. If its `ready` is in progress, `done` follows that, on its thread.
/// TW_NOT_FOUND: it had ended already.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_purgatory_complete(
    purgatory: *mut tw_purgatory,
    id: tw_id,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        tw_purgatory::enter(purgatory, "tw_purgatory_complete", |held| {
            held.pattern.complete(OperationId(id)).map(found)
        })
    }
}

/// Ends an operation without `done`. TW_NOT_FOUND: it had ended already.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_purgatory_cancel(purgatory: *mut tw_purgatory, id: tw_id) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        tw_purgatory::enter(purgatory, "tw_purgatory_cancel", |held| {
            held.pattern.cancel(OperationId(id)).map(found)
        })
    }
}

/// The number of operations that have not ended.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_purgatory_pending(purgatory: *mut tw_purgatory) -> usize {
    // SAFETY: the header's conventions.
    unsafe { tw_purgatory::count(purgatory, "tw_purgatory_pending", Purgatory::pending) }
}
