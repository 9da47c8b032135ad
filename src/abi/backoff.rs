//! `tw_backoff`.

use super::pointers::{read, slice, versioned};
use super::tw_time;
use crate::Error;
use crate::patterns::Backoff;

/// The gaps between attempts: fixed, growing, or a ladder. n gaps give n + 1 attempts.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct tw_backoff {
    /// sizeof(tw_backoff).
    pub size: u32,
    /// Zero.
    pub flags: u32,
    /// The first gap.
    pub first: tw_time,
    /// Each gap is this many times the one before: at least 1. 0: 1.
    pub factor: f64,
    /// The attempts that may follow the first. UINT64_MAX: no limit.
    pub retries: u64,
    /// No gap is longer. 0: no cap.
    pub cap: tw_time,
    /// From 0 to 1. A random part of each gap, up to this fraction, is taken off it.
    pub jitter: f64,
    /// NULL, or exactly these gaps, which are copied. Then first, factor and retries must be 0.
    pub ladder: *const tw_time,
    /// The number of gaps in `ladder`.
    pub ladder_length: u64,
    /// Makes the jitter the same on every run of the program. Give each client its own. 0: none.
    pub seed: u64,
}

// SAFETY: only numbers and a raw pointer, in an order that needs no padding.
versioned!(tw_backoff, "backoff");

/// # Safety
///
/// The header's conventions hold for the struct and its ladder.
pub unsafe fn translate(backoff: *const tw_backoff) -> Result<Backoff, Error> {
    // SAFETY: promised by the caller.
    let tw_backoff {
        flags, first, factor, retries, cap, jitter, ladder, ladder_length, seed, ..
    } = unsafe { read(backoff) }?;
    let gaps = if flags != 0 {
        return Err(Error::Argument("backoff->flags is not 0"));
    } else if ladder.is_null() && ladder_length == 0 {
        Backoff::exponential(first, if factor == 0.0 { 1.0 } else { factor }).retries(retries)
    } else if (first, factor, retries) == (0, 0.0, 0) {
        let length = usize::try_from(ladder_length).unwrap_or(usize::MAX);
        // SAFETY: promised by the caller.
        let gaps = unsafe { slice(ladder, length, "backoff->ladder is NULL, or too long") }?;
        let mut copy = Vec::new();
        copy.try_reserve_exact(length).map_err(|_| Error::Memory)?;
        copy.extend_from_slice(gaps);
        Backoff::ladder(copy)
    } else {
        return Err(Error::Argument("backoff has a ladder, and first, factor or retries too"));
    };
    let gaps = if seed == 0 { gaps } else { gaps.seed(seed) };
    Ok(if cap == 0 { gaps } else { gaps.cap(cap) }.jitter(jitter))
}
