//! A pattern's object as C holds it: one count of an `Arc`, so that a hook may free it during a call.
//!
//! Each retry, lease and operation has a count too, so that its last hooks may still call the freed object.

use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, Ordering};

use super::Data;
use crate::Error;
use crate::abi::pointers::Out;
use crate::abi::status::guard;
use crate::ffi::{TW_OK, tw_scheduler, tw_status};
use crate::memory::{Arc, erased, share, shared};
use crate::scheduler::Timers;

pub(super) struct Held<T> {
    pub pattern: T,
    data: Data,
    is_freed: AtomicBool,
    release: ContextRelease,
}

pub(super) type ContextRelease = Option<unsafe extern "C" fn(context: *mut c_void)>;

impl<T> Drop for Held<T> {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: the user gave this function for this context, and no lock is held at a drop.
            unsafe { release(self.data.context) };
        }
    }
}

impl<T> Held<T> {
    pub fn data(&self, user_data: *mut c_void) -> Data {
        Data { user_data, ..self.data }
    }
}

/// An opaque C type.
pub(super) trait Handle: Sized {
    type Pattern: Send + Sync;
    const IS_NULL: &str;
    const STOP: fn(&Self::Pattern) -> Result<(), Error>;

    /// Runs the body of a constructor, which fills in the context, and returns the pattern and the
    /// function that releases the context.
    ///
    /// # Safety
    ///
    /// The header's conventions hold for both pointers.
    unsafe fn create(
        scheduler: *mut tw_scheduler,
        call: &str,
        out: *mut *mut Self,
        body: impl FnOnce(Arc<dyn Timers>, &mut Data) -> Result<(Self::Pattern, ContextRelease), Error>,
    ) -> tw_status {
        // SAFETY: promised by the caller.
        unsafe {
            let out = Out::required(out);
            tw_scheduler::enter_holding(scheduler, call, |core| {
                let (none, heeds_results) = (std::ptr::null_mut(), !core.host.steps_hooks);
                let mut data = Data { user_data: none, context: none, heeds_results };
                let (out, (pattern, release)) = (out?, body(erased!(core.clone()), &mut data)?);
                // An object that is refused releases nothing.
                let mut held =
                    shared(Held { pattern, data, is_freed: false.into(), release: None })?;
                Arc::get_mut(&mut held).expect("it is not shared yet").release = release;
                out.set(Arc::into_raw(held).cast_mut().cast());
                Ok(TW_OK)
            })
        }
    }

    /// Runs the body of the C function `call`.
    ///
    /// # Safety
    ///
    /// `handle` is NULL, or came from `create` and has not been deallocated.
    unsafe fn enter(
        handle: *mut Self,
        call: &str,
        body: impl FnOnce(&Arc<Held<Self::Pattern>>) -> Result<tw_status, Error>,
    ) -> tw_status {
        guard(call, || {
            if handle.is_null() {
                return Err(Error::Argument(Self::IS_NULL));
            }
            // SAFETY: the pointer came from `Arc::into_raw`, and the caller promises that a count is left.
            body(&unsafe { share(handle.cast()) })
        })
    }

    /// A getter with no status, which gives 0 on a bad handle.
    ///
    /// # Safety
    ///
    /// As for [`Self::enter`].
    unsafe fn count(
        handle: *mut Self,
        call: &str,
        getter: impl FnOnce(&Self::Pattern) -> Result<usize, Error>,
    ) -> usize {
        let mut count = 0;
        // SAFETY: promised by the caller.
        unsafe {
            Self::enter(handle, call, |held| {
                getter(&held.pattern).map(|it| count = it).map(|()| TW_OK)
            })
        };
        count
    }

    /// # Safety
    ///
    /// As for [`Self::enter`].
    unsafe fn stop(handle: *mut Self, call: &str) -> tw_status {
        // SAFETY: promised by the caller.
        unsafe { Self::enter(handle, call, |held| Self::STOP(&held.pattern).map(|()| TW_OK)) }
    }

    /// # Safety
    ///
    /// As for [`Self::enter`].
    unsafe fn free(handle: *mut Self, call: &str) {
        if handle.is_null() {
            return;
        }
        // SAFETY: promised by the caller. The flag sees to it that C's count is given up once.
        unsafe {
            Self::enter(handle, call, |held| {
                if !held.is_freed.swap(true, Ordering::Relaxed) {
                    // A forked child only forgets it.
                    Self::STOP(&held.pattern)?;
                    drop(Arc::<Held<Self::Pattern>>::from_raw(handle.cast()));
                }
                Ok(TW_OK)
            });
        }
    }
}
