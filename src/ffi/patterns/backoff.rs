//! Asking a `tw_backoff` for a gap.

use crate::abi::backoff::{translate, tw_backoff};
use crate::abi::pointers::Out;
use crate::abi::status::{found, guard};
use crate::ffi::{tw_status, tw_time};

/// The gap after attempt number `attempt` has failed, counting from 1. TW_NOT_FOUND: that was the last.
/// TW_ERR_ARGUMENT: the policy makes no sense.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_backoff_gap(
    backoff: *const tw_backoff,
    attempt: u64,
    out: *mut tw_time,
) -> tw_status {
    // SAFETY: the header's conventions.
    guard("tw_backoff_gap", || unsafe {
        let out = Out::new(out, 0);
        Ok(found(translate(backoff)?.gap(attempt)?.inspect(|&gap| out.set(gap)).is_some()))
    })
}
