//! No connection crosses a fork.
//!
//! SQLite remembers, for the whole process, which file locks it holds. A child inherits that memory
//! and not the locks, so even a queue that it opened afresh would write to the file unprotected.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard, Weak};

use super::Connections;
use crate::{Error, lock};

static GATE: RwLock<()> = RwLock::new(());
/// Locked only inside the gate, so never at a fork.
static ALL: Mutex<Vec<Weak<Connections>>> = Mutex::new(Vec::new());

thread_local! {
    static SHUT_GATE: Cell<Option<RwLockWriteGuard<'static, ()>>> = const { Cell::new(None) };
}

/// Held during every use of SQLite, and never twice by one thread.
pub(super) fn hold_off() -> RwLockReadGuard<'static, ()> {
    GATE.read().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn close_before_each(connections: &Arc<Connections>) -> Result<(), Error> {
    // Not a `Once`, which a fork could leave locked. Registering twice does no harm.
    static IS_REGISTERED: AtomicBool = AtomicBool::new(false);
    if !IS_REGISTERED.load(Ordering::Acquire) {
        // SAFETY: the handlers are never unloaded, and in the child they only release a lock.
        match unsafe { libc::pthread_atfork(Some(before), Some(after), Some(after)) } {
            0 => IS_REGISTERED.store(true, Ordering::Release),
            code => return Err(timewheel::Error::System { call: "pthread_atfork", code }.into()),
        }
    }
    let _no_fork = hold_off();
    let mut all = lock(&ALL);
    all.retain(|connections| connections.strong_count() > 0);
    all.push(Arc::downgrade(connections));
    Ok(())
}

extern "C" fn before() {
    let already_shut = SHUT_GATE.try_with(Cell::take).ok().flatten();
    let gate = already_shut.unwrap_or_else(|| GATE.write().unwrap_or_else(PoisonError::into_inner));
    lock(&ALL).iter().filter_map(Weak::upgrade).for_each(|connections| connections.close());
    // A thread that forks as it exits has no locals left, and leaves the gate open.
    let _ = SHUT_GATE.try_with(|shut| shut.set(Some(gate)));
}

extern "C" fn after() {
    let _ = SHUT_GATE.try_with(Cell::take);
}
