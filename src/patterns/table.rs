//! What the patterns' tables have in common.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard};

use foldhash::fast::RandomState;

use crate::error::OutOfMemory;
use crate::scheduler::Timers;
use crate::{Error, Time};

pub(super) type Map<K, V> = HashMap<K, V, RandomState>;

/// A pattern's state, and the scheduler that it runs on.
pub(super) struct Locked<State> {
    pub timers: Arc<dyn Timers>,
    state: Mutex<State>,
}

impl<State: Default> Locked<State> {
    pub fn new(timers: Arc<dyn Timers>) -> Result<Self, Error> {
        timers.usable()?;
        Ok(Self { timers, state: Mutex::default() })
    }

    pub fn lock(&self) -> Result<MutexGuard<'_, State>, Error> {
        self.timers.usable()?;
        Ok(self.state.lock().expect("an earlier call failed; only free is valid now"))
    }
}

pub(super) fn reserve<K: Eq + Hash, V>(map: &mut Map<K, V>, more: usize) -> Result<(), Error> {
    Ok(map.try_reserve(more).map_err(OutOfMemory::from)?)
}

/// Keeps a map's memory in proportion to what it holds.
pub(super) fn trim<K: Eq + Hash, V>(map: &mut Map<K, V>) {
    if map.capacity() > 1024 && map.len() < map.capacity() / 16 {
        let mut smaller = Map::default();
        if smaller.try_reserve(2 * map.len()).is_ok() {
            smaller.extend(map.drain());
            *map = smaller;
        }
    }
}

pub(super) fn after(time: Time, delay: Time) -> Time {
    time.saturating_add(delay.max(0))
}
