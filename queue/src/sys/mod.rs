//! Every call to the operating system that the standard library does not make portable.

mod locks;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

pub(crate) use locks::OwnLocks;
#[cfg(unix)]
pub use unix::*;
#[cfg(windows)]
pub use windows::*;

/// On macOS a plain `fsync` leaves the data in the drive's cache, and SQLite must be told to do more.
pub(crate) const NEEDS_FULL_SYNC: bool = cfg!(target_vendor = "apple");

/// Tells a file from one that takes its name: its device, its number, and its time of birth if numbers are reused.
pub(crate) type FileIdentity = (u64, u64, Option<std::time::SystemTime>);

pub(crate) enum Transfer {
    Read,
    Write,
}
