//! The queue's statuses, and its last error.

use std::ffi::c_char;

use timewheel::abi::status::{self as shared, tw_status};

use crate::{Error, ErrorKind};

/// Status: nothing was stored, because a message with that id is there already.
pub const TW_QUEUE_EXISTS: tw_status = 32;
/// Error: the store could not be reached, or stayed busy, until the timeout. Try again.
pub const TW_QUEUE_ERR_UNAVAILABLE: tw_status = -32;
/// Error: the call may have taken effect, in whole or in part. It is safe to repeat.
pub const TW_QUEUE_ERR_UNKNOWN_OUTCOME: tw_status = -33;
/// Error: a password, a certificate or a permission was refused.
pub const TW_QUEUE_ERR_DENIED: tw_status = -34;

/// The version of the queue library in use, to compare with TW_VERSION.
#[unsafe(no_mangle)]
pub extern "C" fn tw_queue_version() -> u32 {
    shared::TW_VERSION
}

/// The name of any status, such as "TW_QUEUE_EXISTS". Never NULL, and valid for good.
#[unsafe(no_mangle)]
pub extern "C" fn tw_queue_status_name(status: tw_status) -> *const c_char {
    let name = match status {
        TW_QUEUE_EXISTS => c"TW_QUEUE_EXISTS",
        TW_QUEUE_ERR_UNAVAILABLE => c"TW_QUEUE_ERR_UNAVAILABLE",
        TW_QUEUE_ERR_UNKNOWN_OUTCOME => c"TW_QUEUE_ERR_UNKNOWN_OUTCOME",
        TW_QUEUE_ERR_DENIED => c"TW_QUEUE_ERR_DENIED",
        _ => shared::status_name(status),
    };
    name.as_ptr()
}

/// This thread's last error from a queue call, naming the cause; "" if it has had none. It is cut at
/// 255 bytes, never shows a password, and is overwritten by the thread's next error.
#[unsafe(no_mangle)]
pub extern "C" fn tw_queue_last_error() -> *const c_char {
    shared::last_error()
}

/// Runs the body of the C function `call`, turning an error or a panic into its status.
pub(super) fn guard(call: &str, body: impl FnOnce() -> Result<tw_status, Error>) -> tw_status {
    shared::guard(call, || Ok(body().unwrap_or_else(|error| report(call, &error))))
}

fn report(call: &str, error: &Error) -> tw_status {
    shared::remember(call, error);
    match error.kind() {
        ErrorKind::Argument => shared::TW_ERR_ARGUMENT,
        ErrorKind::Full => shared::TW_ERR_FULL,
        ErrorKind::Stopped => shared::TW_ERR_STOPPED,
        ErrorKind::State => shared::TW_ERR_STATE,
        ErrorKind::Forked => shared::TW_ERR_FORKED,
        ErrorKind::System => shared::TW_ERR_SYSTEM,
        ErrorKind::Format => shared::TW_ERR_FORMAT,
        ErrorKind::Unavailable => TW_QUEUE_ERR_UNAVAILABLE,
        ErrorKind::UnknownOutcome => TW_QUEUE_ERR_UNKNOWN_OUTCOME,
        ErrorKind::Memory => shared::TW_ERR_MEMORY,
        ErrorKind::Denied => TW_QUEUE_ERR_DENIED,
    }
}
