//! Every call to the operating system.

#[cfg(target_os = "linux")]
mod linux;
mod portable;
mod process;

use std::ffi::c_int;

pub(super) use process::{forks, now, now_with_suspends, spawn, watch_forks};

use crate::memory::boxed;
use crate::{Error, Time};

/// Once it rings, it goes on ringing until it is set again. `set` and `ring` are never called at once.
pub(super) trait Alarm: Send + Sync {
    /// Silences it until [`now`] reaches `time`.
    fn set(&self, time: Time);
    /// Makes it ring before returning, with a new edge on the descriptor.
    fn ring(&self);
    /// Blocks until it rings or [`now`] reaches `limit`. It may return early.
    fn wait(&self, limit: Time);
    /// A descriptor that is readable while it rings.
    fn descriptor(&self) -> Result<c_int, Error>;
}

pub(super) fn alarm(portable: bool) -> Result<Box<dyn Alarm>, Error> {
    match portable {
        #[cfg(target_os = "linux")]
        false => Ok(boxed(linux::Descriptors::new()?)?),
        _ => Ok(boxed(portable::Condition::new())?),
    }
}

fn failure(call: &'static str, error: &std::io::Error) -> Error {
    Error::System { call, code: error.raw_os_error().unwrap_or(0) }
}
