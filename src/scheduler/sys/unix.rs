//! The clock, forks and threads on Unix.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::thread::{Builder, JoinHandle};

use super::failure;
use crate::{Error, SECOND, Time};

/// That of `std::chrono::steady_clock`. On macOS, `CLOCK_MONOTONIC` has only microseconds.
#[cfg(target_vendor = "apple")]
const CLOCK: libc::clockid_t = libc::CLOCK_MONOTONIC_RAW;
#[cfg(not(target_vendor = "apple"))]
const CLOCK: libc::clockid_t = libc::CLOCK_MONOTONIC;

/// High half: the forks that led to this process. Low half: forks that have begun, and have yet to reach our
/// handlers after them. One word, because another thread may look while a child's handler moves both.
static FORKS: AtomicU64 = AtomicU64::new(0);
static FORKING_PROCESS: AtomicU32 = AtomicU32::new(0);

/// Differs between a process and its forked children, once [`watch_forks`] has been called.
#[inline(always)]
pub fn forks() -> u32 {
    let forks = FORKS.load(Ordering::Acquire);
    // A child runs the host's fork handlers first, if they were registered first.
    let is_uncounted =
        forks as u32 != 0 && FORKING_PROCESS.load(Ordering::Relaxed) != std::process::id();
    (forks >> 32) as u32 + u32::from(is_uncounted)
}

/// Starts a thread that takes no signals but those of its own faults.
pub fn spawn(
    builder: Builder,
    body: impl FnOnce() + Send + 'static,
) -> Result<JoinHandle<()>, Error> {
    with_signals_blocked(|| builder.spawn(body)).map_err(|error| failure("pthread_create", &error))
}

#[inline(always)]
pub fn now() -> Time {
    read(CLOCK)
}

#[cfg(target_os = "linux")]
pub fn now_with_suspends() -> Time {
    read(libc::CLOCK_BOOTTIME)
}

#[cfg(not(target_os = "linux"))]
pub use now as now_with_suspends;

#[inline(always)]
fn read(clock: libc::clockid_t) -> Time {
    let mut time = std::mem::MaybeUninit::uninit();
    // SAFETY: with a clock that exists and a valid pointer, the call fills in the time.
    let time = unsafe {
        libc::clock_gettime(clock, time.as_mut_ptr());
        time.assume_init()
    };
    time.tv_sec as Time * SECOND + time.tv_nsec as Time
}

pub fn watch_forks() -> Result<(), Error> {
    use std::sync::atomic::AtomicBool;

    extern "C" fn before() {
        FORKING_PROCESS.store(std::process::id(), Ordering::Relaxed);
        FORKS.fetch_add(1, Ordering::Release);
    }
    extern "C" fn in_parent() {
        FORKS.fetch_sub(1, Ordering::Relaxed);
    }
    extern "C" fn in_child() {
        FORKS.store(FORKS.load(Ordering::Relaxed).next_multiple_of(1 << 32), Ordering::Relaxed);
    }
    // Not a `Once`, which a fork could leave locked. Registering twice does no harm.
    static IS_WATCHING: AtomicBool = AtomicBool::new(false);
    if !IS_WATCHING.load(Ordering::Acquire) {
        // SAFETY: the handlers only touch atomics, which is allowed after a fork.
        match unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) } {
            0 => IS_WATCHING.store(true, Ordering::Release),
            code => return Err(Error::System { call: "pthread_atfork", code }),
        }
    }
    Ok(())
}

/// A thread inherits its mask, so there is no moment at which it could take a signal.
fn with_signals_blocked<R>(body: impl FnOnce() -> R) -> R {
    // SAFETY: zeros are a valid signal set, and the pointers are to locals.
    unsafe {
        let (mut all, mut before) = std::mem::zeroed();
        libc::sigfillset(&mut all);
        // A fault whose signal is blocked is undefined, and on Linux kills past the host's handler.
        for fault in [libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGSEGV] {
            libc::sigdelset(&mut all, fault);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let result = body();
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, std::ptr::null_mut());
        result
    }
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
pub fn checked(call: &'static str, result: libc::c_int) -> Result<libc::c_int, Error> {
    if result < 0 { Err(failure(call, &std::io::Error::last_os_error())) } else { Ok(result) }
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
pub fn timespec(time: Time) -> libc::timespec {
    // Where `time_t` has 32 bits, a later time would wrap.
    let tv_sec = (time / SECOND).min(libc::time_t::MAX as Time) as libc::time_t;
    libc::timespec { tv_sec, tv_nsec: (time % SECOND) as _ }
}
