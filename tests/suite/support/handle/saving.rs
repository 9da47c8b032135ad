//! Save and load, with hooks that number the callback and the release function as 0 or 1.

use std::ffi::c_void;
use std::{ptr, slice};

use timewheel::ffi::*;

use super::upcalls::{on_release, on_run};
use super::{Handle, Notice, Wheel};
use crate::support::allocator::metered;
use crate::support::values::Options;

impl Wheel {
    pub fn load(
        bytes: &[u8],
        options: Options,
        hook: impl Fn(&Handle, Notice) + 'static,
    ) -> Result<Self, tw_status> {
        let handle = Handle::without_wheel(hook);
        let status = handle.load(bytes, options);
        (status == TW_OK).then(|| Self(handle)).ok_or(status)
    }

    pub fn load_silent(bytes: &[u8]) -> Result<Self, tw_status> {
        Self::load(bytes, Options::default(), |_, _| {})
    }
}

impl Handle {
    pub fn save(&self) -> Result<Vec<u8>, tw_status> {
        let mut bytes = Vec::new();
        let arg = ptr::from_mut(&mut bytes).cast();
        // SAFETY: the wheel is live or null, and `arg` is what `write` expects.
        let status =
            self.enter(|raw| unsafe { tw_wheel_save(raw, Some(encode), Some(write), arg) });
        assert_eq!(bytes.is_empty(), status != TW_OK);
        (status == TW_OK).then_some(bytes).ok_or(status)
    }

    /// Saves the wheel, frees it unseen, and goes on with one loaded from the bytes.
    pub fn reload(&self, options: Options) -> tw_status {
        let bytes = self.save().unwrap();
        self.muted.set(true);
        // SAFETY: the wheel is live, and `load` replaces the pointer.
        self.enter(|raw| unsafe { tw_wheel_free(raw) });
        self.muted.set(false);
        self.load(&bytes, options)
    }

    fn load(&self, bytes: &[u8], options: Options) -> tw_status {
        let (start, length, options) = (bytes.as_ptr().cast(), bytes.len(), self.options(options));
        self.raw.set(ptr::dangling_mut());
        // SAFETY: the pointers outlast the call. Release functions find the new wheel in `raw`.
        let status = self.enter(|_| unsafe {
            tw_wheel_load(start, length, &options, Some(decode), ptr::null_mut(), self.raw.as_ptr())
        });
        assert_eq!(self.raw.get().is_null(), status != TW_OK);
        status
    }
}

pub(super) unsafe extern "C" fn encode(
    _: *mut c_void,
    _: tw_id,
    pointers: *const tw_pointers,
    out: *mut tw_numbers,
) -> i32 {
    // SAFETY: both last for the call.
    let (pointers, out) = unsafe { (*pointers, &mut *out) };
    out.callback = pointers.callback.is_some().into();
    out.release = pointers.release.is_some().into();
    out.user_data = pointers.user_data.addr() as u64;
    0
}

pub(super) unsafe extern "C" fn decode(
    _: *mut c_void,
    _: tw_id,
    numbers: *const tw_numbers,
    out: *mut tw_pointers,
) -> i32 {
    // SAFETY: both last for the call.
    let (numbers, out) = unsafe { (*numbers, &mut *out) };
    out.callback = (numbers.callback == 1).then_some(on_run);
    out.release = (numbers.release == 1).then_some(on_release::<true>);
    out.user_data = ptr::without_provenance_mut(numbers.user_data as usize);
    (numbers.callback > 1 || numbers.release > 1).into()
}

pub(super) unsafe extern "C" fn write(
    arg: *mut c_void,
    bytes: *const c_void,
    length: usize,
) -> i32 {
    // SAFETY: `arg` is the vector in `save`, and the bytes last for the call.
    let (out, bytes) =
        unsafe { (&mut *arg.cast::<Vec<u8>>(), slice::from_raw_parts(bytes.cast(), length)) };
    metered(false, || out.extend_from_slice(bytes));
    0
}
