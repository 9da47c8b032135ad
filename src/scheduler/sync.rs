//! The lock, and the primitives that loom replaces.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

#[cfg(feature = "loom")]
use loom::{sync as primitives, thread_local};
pub(crate) use primitives::MutexGuard;
#[cfg(not(feature = "loom"))]
use std::sync as primitives;

use super::sys;
use crate::{MICROSECOND, NEVER, Time};

const POISONED: &str = "an earlier call failed; only free is valid now";

/// A few microseconds. A waiter that tried sooner would pull the wheel's cache lines over to its core for
/// one call each, which costs several times the call.
const SPINS_BETWEEN_TRIES: u32 = 256;
const TRIES_BEFORE_BLOCKING: u32 = if cfg!(feature = "loom") { 0 } else { 8 };

/// A thread that has been calling this often, this many times, gains nothing from a second core: its calls would
/// only take turns with the other thread's. So it sleeps through that one's turn, where any other would spin.
const BUSY_GAP: Time = MICROSECOND / 2;
const BUSY_CALLS: Time = 32;
const TURN: Duration = Duration::from_micros(50);

std::thread_local! {
    /// Since this thread last had to wait for a lock: the locks that it has taken, and when that was.
    static CALLS: Cell<Time> = const { Cell::new(0) };
    static WAITED_AT: Cell<Time> = const { Cell::new(0) };
}

pub(crate) struct Lock<T> {
    mutex: primitives::Mutex<T>,
    contenders: AtomicU32,
    sleepers: AtomicU32,
    /// Times that a contender has got the lock.
    handovers: AtomicU32,
}

impl<T> Lock<T> {
    pub fn new(value: T) -> Self {
        Self {
            mutex: primitives::Mutex::new(value),
            contenders: 0.into(),
            sleepers: 0.into(),
            handovers: 0.into(),
        }
    }

    #[inline(always)]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        CALLS.set(CALLS.get() + 1);
        // A poisoned lock's error holds the guard, and must go before the next try.
        self.mutex.try_lock().ok().unwrap_or_else(|| self.contend())
    }

    #[cold]
    fn contend(&self) -> MutexGuard<'_, T> {
        let calls = CALLS.take();
        if !cfg!(feature = "loom")
            && calls >= BUSY_CALLS
            && sys::now() - WAITED_AT.get() < calls * BUSY_GAP
        {
            std::thread::sleep(TURN * (self.sleepers.fetch_add(1, Relaxed) + 1));
            self.sleepers.fetch_sub(1, Relaxed);
        }
        self.contenders.fetch_add(1, Relaxed);
        let guard = (0..TRIES_BEFORE_BLOCKING).find_map(|_| {
            (0..SPINS_BETWEEN_TRIES).for_each(|_| std::hint::spin_loop());
            self.mutex.try_lock().ok()
        });
        let guard = guard.map_or_else(|| self.mutex.lock(), Ok);
        self.contenders.fetch_sub(1, Relaxed);
        self.handovers.fetch_add(1, Relaxed);
        WAITED_AT.set(sys::now());
        guard.expect(POISONED)
    }

    /// Lets one thread that wants the lock go first. The mutex alone would let its holder straight back in.
    pub fn give_way<'a>(&'a self, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
        // Enough for a blocked thread to wake. A yield could cost a whole time slice on a busy machine.
        const LONGEST: Time = 100 * MICROSECOND;
        let (handovers, limit) = (self.handovers.load(Relaxed), sys::now() + LONGEST);
        drop(guard);
        while self.contenders.load(Relaxed) != 0
            && self.handovers.load(Relaxed) == handovers
            && sys::now() < limit
        {
            std::hint::spin_loop();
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

#[cfg(all(test, not(feature = "loom")))]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    // No public call can panic under the lock on purpose.
    #[test]
    fn a_poisoned_lock_fails_and_does_not_hang() {
        let lock = super::Lock::new(());
        let poison = || {
            let _guard = lock.lock();
            panic!("a fault");
        };
        assert!(catch_unwind(AssertUnwindSafe(poison)).is_err());
        assert!(catch_unwind(AssertUnwindSafe(|| drop(lock.lock()))).is_err());
    }
}
