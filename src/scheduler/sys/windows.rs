//! The clock, threads and the alarm on Windows.

use std::ffi::c_void;
use std::io;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::ptr::{null, null_mut};
use std::thread::{Builder, JoinHandle};

use windows_sys::Win32::System::LibraryLoader::{
    GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, GET_MODULE_HANDLE_EX_FLAG_PIN, GetModuleHandleExW,
};
use windows_sys::Win32::System::Performance::{QueryPerformanceCounter, QueryPerformanceFrequency};
use windows_sys::Win32::System::Threading::{
    CREATE_WAITABLE_TIMER_HIGH_RESOLUTION, CREATE_WAITABLE_TIMER_MANUAL_RESET,
    CreateWaitableTimerExW, INFINITE, SetWaitableTimer, TIMER_ALL_ACCESS, WaitForMultipleObjects,
};

use super::{Alarm, failure};
use crate::{Error, NEVER, SECOND, Time};

/// The nanoseconds in a waitable timer's unit.
const TIMER_UNIT: u64 = 100;

/// The performance counter in nanoseconds, which is also what `std::chrono::steady_clock` reads.
#[inline]
pub fn now() -> Time {
    let (mut count, mut per_second) = (0, 0);
    // SAFETY: the pointers are to locals. Given that, neither call fails.
    unsafe {
        QueryPerformanceFrequency(&mut per_second);
        QueryPerformanceCounter(&mut count);
    }
    count / per_second * SECOND + count % per_second * SECOND / per_second
}

pub use now as now_with_suspends;

#[inline(always)]
pub fn forks() -> u32 {
    0
}

pub fn watch_forks() -> Result<(), Error> {
    Ok(())
}

/// Also keeps the library loaded: a scheduler freed from its own callback has a thread still on its way out
/// at `FreeLibrary`.
pub fn spawn(
    builder: Builder,
    body: impl FnOnce() + Send + 'static,
) -> Result<JoinHandle<()>, Error> {
    static IN_THIS_MODULE: u16 = 0;
    let flags = GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN;
    // SAFETY: with these flags the name is only an address, and the result goes to a local.
    if unsafe { GetModuleHandleExW(flags, &IN_THIS_MODULE, &mut null_mut()) } == 0 {
        return Err(failure("GetModuleHandleExW", &io::Error::last_os_error()));
    }
    builder.spawn(body).map_err(|error| failure("CreateThread", &error))
}

/// Stays signalled until it is set again.
struct Timer(OwnedHandle);

impl Timer {
    fn new() -> Result<Self, Error> {
        let flags = CREATE_WAITABLE_TIMER_MANUAL_RESET | CREATE_WAITABLE_TIMER_HIGH_RESOLUTION;
        // SAFETY: both pointers may be NULL, and the new handle gets one owner.
        let handle = unsafe {
            let handle = CreateWaitableTimerExW(null(), null(), flags, TIMER_ALL_ACCESS);
            HandleOrNull::from_raw_handle(handle)
        };
        let refusal = |_| failure("CreateWaitableTimerExW", &io::Error::last_os_error());
        handle.try_into().map(Self).map_err(refusal)
    }

    /// Never is centuries ahead, because cancelling would leave it signalled.
    fn set(&self, time: Time) {
        let left = time.saturating_sub(now()).clamp(0, NEVER / 2).cast_unsigned();
        // A negative time counts from now, whatever the wall clock does. Zero is at once.
        let due = -left.div_ceil(TIMER_UNIT).cast_signed();
        // SAFETY: the handle is open, and the pointer is to a local. Given that, the call does not fail.
        unsafe { SetWaitableTimer(self.0.as_raw_handle(), &due, 0, None, null(), 0) };
    }
}

pub(super) struct Timers {
    alarm: Timer,
    /// Ends a wait. A wait's own timeout is only as fine as the system's tick, about 16 ms.
    limit: Timer,
}

impl Timers {
    pub fn new() -> Result<Self, Error> {
        Ok(Self { alarm: Timer::new()?, limit: Timer::new()? })
    }
}

impl Alarm for Timers {
    fn set(&self, time: Time) {
        self.alarm.set(time);
    }

    fn ring(&self) {
        self.alarm.set(0);
    }

    fn wait(&self, limit: Time) {
        let is_limited = limit != NEVER;
        if is_limited {
            self.limit.set(limit);
        }
        let handles = [&self.alarm, &self.limit].map(|timer| timer.0.as_raw_handle());
        // SAFETY: the handles are open, and the count is at most theirs.
        unsafe { WaitForMultipleObjects(1 + u32::from(is_limited), handles.as_ptr(), 0, INFINITE) };
    }

    fn wait_handle(&self) -> Result<*mut c_void, Error> {
        Ok(self.alarm.0.as_raw_handle())
    }
}
