//! The messages that this process's consumers have in hand, whichever handle they came through.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use crate::store::{Change, Condition, Store, Target};
use crate::{Error, Time, forks, lock};

static ALL: Mutex<Vec<Weak<InHand>>> = Mutex::new(Vec::new());

pub(crate) struct InHand {
    pub id: String,
    pub token: u64,
    lease: Time,
    /// The one that took it, and so runs its handler.
    thread: u64,
}

/// Not std's id, which allocates for a C program's threads, and never frees that for its main one.
fn this_thread() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    thread_local!(static NUMBER: u64 = NEXT.fetch_add(1, Relaxed));
    NUMBER.with(|&number| number)
}

impl InHand {
    /// It is listed for as long as the result lives.
    pub fn list(id: String, token: u64, lease: Time) -> Arc<Self> {
        let in_hand = Arc::new(Self { id, token, lease, thread: this_thread() });
        let _no_fork = forks::hold_off();
        let mut all = lock(&ALL);
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(&in_hand));
        in_hand
    }

    pub fn is_on_this_thread(&self) -> bool {
        self.thread == this_thread()
    }

    pub fn all() -> Vec<Arc<Self>> {
        let _no_fork = forks::hold_off();
        lock(&ALL).iter().filter_map(Weak::upgrade).collect()
    }

    /// Renews the lease. False if the claim is void, or is on another queue.
    pub fn extend(&self, store: &dyn Store) -> Result<bool, Error> {
        let target = Target { id: self.id.as_bytes(), condition: Condition::Token(self.token) };
        Ok(store.change(&[target], Change::Lease(self.lease))? == 1)
    }
}
