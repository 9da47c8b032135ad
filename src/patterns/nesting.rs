//! Bounds the stack when hooks call back into the patterns, and so set off further hooks.
//!
//! Up to a depth, such a call runs its hooks before it returns. Beyond it they are left to the enclosing call.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::mem::ManuallyDrop;

use crate::Error;
use crate::memory::boxed;

const DEEPEST: u32 = 16;

type Jobs = VecDeque<Box<dyn FnOnce()>>;

thread_local! {
    static DEPTH: Cell<u32> = const { Cell::new(0) };
    /// It owns no memory between calls, so it needs no destructor, which would keep the library loaded.
    static DEFERRED: RefCell<ManuallyDrop<Jobs>> =
        const { RefCell::new(ManuallyDrop::new(Jobs::new())) };
}

pub(super) fn is_too_deep() -> bool {
    DEPTH.get() >= DEEPEST
}

/// Leaves a job to the enclosing call. Only for a call that [`is_too_deep`].
pub(super) fn defer(job: impl FnOnce() + 'static) -> Result<(), Error> {
    let job = boxed(job)?;
    DEFERRED.with_borrow_mut(|jobs| {
        jobs.try_reserve(1).map_err(|_| Error::Memory)?;
        jobs.push_back(job);
        Ok(())
    })
}

/// Makes a call that may run hooks, and then does what they have deferred.
pub(super) fn enter<R>(call: impl FnOnce() -> R) -> R {
    struct Restore(u32);
    impl Drop for Restore {
        fn drop(&mut self) {
            DEPTH.set(self.0);
        }
    }
    let _restore = Restore(DEPTH.replace(DEPTH.get() + 1));
    let result = call();
    if DEPTH.get() == DEEPEST {
        while let Some(job) = DEFERRED.with_borrow_mut(|jobs| jobs.pop_front()) {
            job();
        }
        DEFERRED.with_borrow_mut(|jobs| **jobs = Jobs::new());
    }
    result
}
