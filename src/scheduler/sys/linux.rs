//! The alarm on Linux. A timerfd can be moved without waking its sleeper, and has no timer slack.

use std::ffi::c_int;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::ptr::{null, null_mut};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::unix::{checked, timespec};
use super::{Alarm, now};
use crate::{Error, NEVER, Time};

pub(super) struct Descriptors {
    timer: OwnedFd,
    /// Rings at once. A timer set to the past does so only after an interrupt.
    bell: OwnedFd,
    is_bell_ringing: AtomicBool,
    /// An epoll instance over the two, made when the host asks.
    both: OnceLock<OwnedFd>,
}

impl Descriptors {
    pub fn new() -> Result<Self, Error> {
        // SAFETY: neither call takes a pointer, and each new descriptor gets one owner.
        unsafe {
            let timer = libc::timerfd_create(libc::CLOCK_MONOTONIC, libc::TFD_CLOEXEC);
            let timer = OwnedFd::from_raw_fd(checked("timerfd_create", timer)?);
            let bell = libc::eventfd(0, libc::EFD_CLOEXEC | libc::EFD_NONBLOCK);
            let bell = OwnedFd::from_raw_fd(checked("eventfd", bell)?);
            Ok(Self { timer, bell, is_bell_ringing: AtomicBool::new(false), both: OnceLock::new() })
        }
    }

    fn sources(&self) -> [c_int; 2] {
        [self.timer.as_raw_fd(), self.bell.as_raw_fd()]
    }
}

impl Alarm for Descriptors {
    fn set(&self, time: Time) {
        // A value of zero disarms the timer.
        let it_value = timespec(if time == NEVER { 0 } else { time.max(1) });
        let setting = libc::itimerspec { it_interval: timespec(0), it_value };
        // SAFETY: the descriptors are open, and the pointers are to locals. Given that, neither call fails.
        unsafe {
            if self.is_bell_ringing.swap(false, Relaxed) {
                libc::eventfd_read(self.bell.as_raw_fd(), &mut 0);
            }
            libc::timerfd_settime(
                self.timer.as_raw_fd(),
                libc::TFD_TIMER_ABSTIME,
                &setting,
                null_mut(),
            );
        }
    }

    fn ring(&self) {
        self.is_bell_ringing.store(true, Relaxed);
        // SAFETY: the descriptor is open. It would take 2^64 rings to fill its counter.
        unsafe { libc::eventfd_write(self.bell.as_raw_fd(), 1) };
    }

    fn wait(&self, limit: Time) {
        let mut sources =
            self.sources().map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 });
        let left = (limit != NEVER).then(|| timespec((limit - now()).max(0)));
        let left = left.as_ref().map_or(null(), std::ptr::from_ref);
        // SAFETY: the pointers are NULL or to locals. A signal makes it return early, which is allowed.
        unsafe { libc::ppoll(sources.as_mut_ptr(), sources.len() as _, left, null()) };
    }

    fn descriptor(&self) -> Result<c_int, Error> {
        if let Some(both) = self.both.get() {
            return Ok(both.as_raw_fd());
        }
        // SAFETY: the new descriptor gets one owner, and the event is a local.
        let both = unsafe {
            let both = checked("epoll_create1", libc::epoll_create1(libc::EPOLL_CLOEXEC))?;
            let owned = OwnedFd::from_raw_fd(both);
            for source in self.sources() {
                let mut event = libc::epoll_event { events: libc::EPOLLIN as u32, u64: 0 };
                checked(
                    "epoll_ctl",
                    libc::epoll_ctl(both, libc::EPOLL_CTL_ADD, source, &mut event),
                )?;
            }
            owned
        };
        Ok(self.both.get_or_init(|| both).as_raw_fd())
    }
}
