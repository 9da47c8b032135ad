//! The messages that this process's consumers have in hand, whichever handle they came through.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use super::hand::Hand;
use crate::store::{Condition, Target};
use crate::{DelayQueue, Error, QueueItem, forks, lock};

static ALL: Mutex<Vec<Weak<Hand>>> = Mutex::new(Vec::new());

/// Not std's id, which allocates for a C program's threads, and never frees that for its main one.
pub(super) fn this_thread() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    thread_local!(static NUMBER: u64 = NEXT.fetch_add(1, Relaxed));
    NUMBER.with(|&number| number)
}

pub(super) fn list(hand: &Arc<Hand>) {
    let _no_fork = forks::hold_off();
    let mut all = lock(&ALL);
    all.retain(|other| other.strong_count() > 0);
    all.push(Arc::downgrade(hand));
}

impl DelayQueue {
    /// A handler's put of its own id would be skipped, and the acknowledgement would then end the chain.
    pub(crate) fn refuse_own_ids(&self, items: &[QueueItem]) -> Result<(), Error> {
        self.bell()?;
        let hands = {
            let _no_fork = forks::hold_off();
            Vec::from_iter(lock(&ALL).iter().filter_map(Weak::upgrade))
        };
        // A fork may have left the lock of an inherited one held.
        for hand in hands.iter().filter(|hand| hand.queue.bell().is_ok()) {
            for item in items.iter().filter(|item| !item.replaces && item.recurs.is_none()) {
                let state = hand.state();
                let held = state.claims_on(item.id).find(|(_, claim)| claim.is_held());
                let Some((token, thread)) = held.map(|(key, it)| (key.token, it.thread)) else {
                    continue;
                };
                drop(state);
                // Otherwise that claim is void, or is on another queue.
                if self
                    .meets(Target { id: item.id.as_bytes(), condition: Condition::Token(token) })?
                {
                    let advice =
                        format!("{:?} is being handled; to put it again, use replace", item.id);
                    if item.is_from_handler || thread == Some(this_thread()) {
                        return Err(Error::argument(advice));
                    }
                    self.log(format_args!("a put is skipped, because {advice}"));
                }
            }
        }
        Ok(())
    }
}
