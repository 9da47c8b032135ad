//! The version, and what a status means.

use std::ffi::c_char;

use crate::abi::status::{TW_VERSION, last_error, status_name, tw_status};

/// The version of the library in use. It serves any program whose TW_VERSION is not higher.
#[unsafe(no_mangle)]
pub extern "C" fn tw_version() -> u32 {
    TW_VERSION
}

/// The name of a status, such as "TW_ERR_FULL". Never NULL, and valid for good.
#[unsafe(no_mangle)]
pub extern "C" fn tw_status_name(status: tw_status) -> *const c_char {
    status_name(status).as_ptr()
}

/// This thread's last error, naming the call, the argument and the cause; "" if it has had none.
/// The text is overwritten by the thread's next error, and lives as long as the thread.
#[unsafe(no_mangle)]
pub extern "C" fn tw_last_error() -> *const c_char {
    last_error()
}
