//! Allocations that report a failure where the standard library's would abort.

pub(crate) use triomphe::Arc;

use crate::Error;

pub(crate) fn boxed<T>(value: T) -> Result<Box<T>, Error> {
    trybox::or_drop(value).map_err(|_| Error::Memory)
}

pub(crate) fn shared<T>(value: T) -> Result<Arc<T>, Error> {
    Arc::try_new(value).map_err(|_| Error::Memory)
}

/// Turns an `Arc<T>` into the `Arc<dyn Trait>` that is expected, which only std's does by itself.
macro_rules! erased {
    ($arc:expr) => {{
        let pointer = $crate::memory::Arc::into_raw($arc);
        #[allow(unused_unsafe, reason = "the caller may be in an unsafe block")]
        // SAFETY: the pointer has just come from `into_raw`, and only gains a vtable.
        unsafe {
            $crate::memory::Arc::from_raw(pointer)
        }
    }};
}
pub(crate) use erased;

/// A new count of the `Arc` that C holds as `pointer`.
///
/// # Safety
///
/// The pointer came from `Arc::<T>::into_raw`, and a count is left.
#[cfg(feature = "c-api")]
pub(crate) unsafe fn share<T>(pointer: *const T) -> Arc<T> {
    // SAFETY: promised by the caller.
    unsafe { triomphe::ArcBorrow::from_ptr(pointer) }.clone_arc()
}
