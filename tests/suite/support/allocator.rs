//! A global allocator that measures, and can refuse, what the library allocates.
//!
//! Everything is per thread and applies only inside [`metered`], so tests run side by side and
//! their own bookkeeping is neither counted nor refused.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr;

/// Which allocations to refuse, counting from 1.
#[derive(Clone, Copy, Debug)]
pub enum Refuse {
    Nothing,
    Only(u64),
    From(u64),
}

/// What the library has asked for on this thread.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub bytes: isize,
    pub requests: u64,
    pub refusals: u64,
}

thread_local! {
    static METERED: Cell<bool> = const { Cell::new(false) };
    static REFUSE: Cell<Refuse> = const { Cell::new(Refuse::Nothing) };
    static SINCE_REFUSE: Cell<u64> = const { Cell::new(0) };
    static PEAK: Cell<isize> = const { Cell::new(0) };
    static USAGE: Cell<Usage> = const { Cell::new(Usage { bytes: 0, requests: 0, refusals: 0 }) };
}

pub fn usage() -> Usage {
    USAGE.get()
}

/// Runs `body` with metering on (library code) or off (test code that the library calls back).
pub fn metered<T>(on: bool, body: impl FnOnce() -> T) -> T {
    let _restore = Restore(METERED.replace(on));
    body()
}

struct Restore(bool);

impl Drop for Restore {
    fn drop(&mut self) {
        METERED.set(self.0);
    }
}

/// Runs `body` under `plan`, and also says whether any allocation was refused.
pub fn refusing<T>(plan: Refuse, body: impl FnOnce() -> T) -> (T, bool) {
    let before = usage().refusals;
    SINCE_REFUSE.set(0);
    REFUSE.set(plan);
    let result = body();
    REFUSE.set(Refuse::Nothing);
    (result, usage().refusals > before)
}

/// Runs `body`, and also gives the most bytes that the library held during it, beyond those it held before.
pub fn peak_of<T>(body: impl FnOnce() -> T) -> (T, usize) {
    let before = usage().bytes;
    PEAK.set(before);
    (body(), (PEAK.get() - before) as usize)
}

/// Grants or refuses a request that would change the bytes held by `growth`.
fn grant(growth: isize) -> bool {
    if !METERED.get() || std::thread::panicking() {
        return true;
    }
    let nth = SINCE_REFUSE.get() + 1;
    SINCE_REFUSE.set(nth);
    let refused = match REFUSE.get() {
        Refuse::Nothing => false,
        Refuse::Only(n) => nth == n,
        Refuse::From(n) => nth >= n,
    };
    let mut usage = usage();
    usage.requests += 1;
    if refused {
        usage.refusals += 1;
    } else {
        usage.bytes += growth;
        PEAK.set(PEAK.get().max(usage.bytes));
    }
    USAGE.set(usage);
    !refused
}

struct Meter;

#[global_allocator]
static METER: Meter = Meter;

// SAFETY: each request either goes to `System` unchanged or fails with null.
unsafe impl GlobalAlloc for Meter {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if !grant(layout.size() as isize) {
            return ptr::null_mut();
        }
        // SAFETY: the caller's promises are the ones `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if !grant(size as isize - layout.size() as isize) {
            return ptr::null_mut();
        }
        // SAFETY: the block came from `System`, and the caller vouches for the rest.
        unsafe { System.realloc(block, layout, size) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if METERED.get() {
            let mut usage = usage();
            usage.bytes -= layout.size() as isize;
            USAGE.set(usage);
        }
        // SAFETY: the block came from `System` with this layout.
        unsafe { System.dealloc(block, layout) }
    }
}
