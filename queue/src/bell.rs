use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

use crate::lock;

/// Wakes the threads that wait for a message, so that they look again.
#[derive(Default)]
pub(crate) struct Bell {
    rings: Mutex<u64>,
    /// Counted, because a notification is a system call even when nobody waits.
    sleepers: AtomicUsize,
    rung: Condvar,
    /// What the last look at the store found, so that short or many waits do not each look again.
    quiet: Mutex<Option<(u64, Instant)>>,
    is_stopped: AtomicBool,
}

impl Bell {
    /// Read before looking at the store, so that a ring in between is not missed.
    pub fn rings(&self) -> u64 {
        *lock(&self.rings)
    }

    pub fn ring(&self) {
        *lock(&self.rings) += 1;
        if self.sleepers.load(Ordering::SeqCst) > 0 {
            self.rung.notify_all();
        }
    }

    /// Whether it rang.
    pub fn sleep(&self, rings_seen: u64, longest: Duration) -> bool {
        let is_silent = |rings: &mut u64| *rings == rings_seen;
        self.sleepers.fetch_add(1, Ordering::SeqCst);
        let woken = self.rung.wait_timeout_while(lock(&self.rings), longest, is_silent);
        self.sleepers.fetch_sub(1, Ordering::SeqCst);
        !woken.is_ok_and(|(_, wait)| wait.timed_out())
    }

    pub fn expect_quiet(&self, rings_seen: u64, until: Instant) {
        *lock(&self.quiet) = Some((rings_seen, until));
    }

    pub fn quiet_until(&self, rings_seen: u64) -> Option<Instant> {
        lock(&self.quiet).filter(|&(rings, _)| rings == rings_seen).map(|(_, until)| until)
    }

    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        self.ring();
    }

    pub fn is_stopped(&self) -> bool {
        self.is_stopped.load(Ordering::SeqCst)
    }
}
