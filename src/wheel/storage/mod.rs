//! Where timers live. All of the wheel's `unsafe` is in this module.

mod pages;
mod record;
mod restoring;
mod table;
mod vacancies;

pub(super) use pages::Pages;
pub(super) use record::{Content, Place, Record};
pub(super) use restoring::WORDS_PER_PAGE;
pub(super) use table::{GROWTH, MAX_RECORDS, Table};

use crate::error::OutOfMemory;

/// Boxes `N` values, reporting a failure where `Box::new` would abort.
pub(crate) fn try_box<T, const N: usize>(
    values: impl IntoIterator<Item = T>,
) -> Result<Box<[T; N]>, OutOfMemory> {
    let mut vec = Vec::new();
    vec.try_reserve_exact(N)?;
    vec.extend(values.into_iter().take(N));
    Ok(vec.try_into().unwrap_or_else(|_| panic!("fewer than {N} values")))
}

/// Gives back a vector's room beyond `capacity`, unless even that cannot be allocated.
pub(crate) fn try_shrink<T>(vec: &mut Vec<T>, capacity: usize) {
    let capacity = capacity.max(vec.len());
    let mut smaller = Vec::new();
    if capacity < vec.capacity() && smaller.try_reserve_exact(capacity).is_ok() {
        smaller.append(vec);
        *vec = smaller;
    }
}

/// Asks the processor to start loading `address`, which need not be valid.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing that the program can see and cannot fault; x86-64 has SSE.
    unsafe {
        std::arch::x86_64::_mm_prefetch(address.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = address;
}
