//! The lock, and the primitives that loom replaces.

use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

#[cfg(feature = "loom")]
use loom::{sync as primitives, thread_local};
pub(crate) use primitives::MutexGuard;
#[cfg(not(feature = "loom"))]
use std::sync as primitives;

use super::sys;
use crate::{NEVER, Time};

const POISONED: &str = "an earlier call failed; only free is valid now";

/// A few microseconds. A waiter that tried sooner would pull the wheel's cache lines over to its core for
/// one call each, which costs several times the call.
const SPINS_BETWEEN_TRIES: u32 = 256;
const TRIES_BEFORE_BLOCKING: u32 = if cfg!(feature = "loom") { 0 } else { 8 };

pub(crate) struct Lock<T> {
    mutex: primitives::Mutex<T>,
    contenders: AtomicU32,
}

impl<T> Lock<T> {
    pub fn new(value: T) -> Self {
        Self { mutex: primitives::Mutex::new(value), contenders: AtomicU32::new(0) }
    }

    #[inline(always)]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.mutex.try_lock().unwrap_or_else(|_| self.contend())
    }

    #[cold]
    fn contend(&self) -> MutexGuard<'_, T> {
        self.contenders.fetch_add(1, Relaxed);
        let guard = (0..TRIES_BEFORE_BLOCKING).find_map(|_| {
            (0..SPINS_BETWEEN_TRIES).for_each(|_| std::hint::spin_loop());
            self.mutex.try_lock().ok()
        });
        let guard = guard.map_or_else(|| self.mutex.lock(), Ok);
        self.contenders.fetch_sub(1, Relaxed);
        guard.expect(POISONED)
    }

    /// Lets the threads that want the lock go first. The mutex alone would let its holder straight back in.
    pub fn give_way<'a>(&'a self, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
        const MOST_YIELDS: usize = 256;
        drop(guard);
        for _ in (0..MOST_YIELDS).take_while(|_| self.contenders.load(Relaxed) != 0) {
            std::thread::yield_now();
        }
        self.lock()
    }
}

pub(crate) struct Signal(primitives::Condvar);

impl Signal {
    pub fn new() -> Self {
        Self(primitives::Condvar::new())
    }

    /// Waits for a notification, or until the system's clock reaches `limit`. It may return early.
    pub fn wait<'a, T>(&self, guard: MutexGuard<'a, T>, limit: Time) -> MutexGuard<'a, T> {
        if limit == NEVER {
            return self.0.wait(guard).expect(POISONED);
        }
        let left = Duration::from_nanos(limit.saturating_sub(sys::now()).max(0) as u64);
        self.0.wait_timeout(guard, left).expect(POISONED).0
    }

    pub fn notify_one(&self) {
        self.0.notify_one();
    }

    pub fn notify_all(&self) {
        self.0.notify_all();
    }
}

/// Names a thread for good. Unlike the standard library's, it is there while the thread is exiting too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Thread(pub i64);

impl Thread {
    pub fn current() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        thread_local! {
            static NUMBER: u64 = NEXT.fetch_add(1, Relaxed);
        }
        Self(NUMBER.with(|&number| number as i64))
    }
}
