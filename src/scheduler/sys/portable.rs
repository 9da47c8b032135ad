//! The alarm for any system, on a condition variable.

use super::{Alarm, now};
use crate::scheduler::sync::{Lock, Signal};
use crate::{NEVER, Time};

pub(super) struct Condition {
    rings_at: Lock<Time>,
    moved_up: Signal,
}

impl Condition {
    pub fn new() -> Self {
        Self { rings_at: Lock::new(NEVER), moved_up: Signal::new() }
    }
}

impl Alarm for Condition {
    fn set(&self, time: Time) {
        if time < std::mem::replace(&mut *self.rings_at.lock(), time) {
            self.moved_up.notify_all();
        }
    }

    fn ring(&self) {
        self.set(0);
    }

    fn wait(&self, limit: Time) {
        let mut rings_at = self.rings_at.lock();
        while now() < limit.min(*rings_at) {
            let until = limit.min(*rings_at);
            rings_at = self.moved_up.wait(rings_at, until);
        }
    }
}
