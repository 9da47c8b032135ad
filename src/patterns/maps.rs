//! Keys and hash maps that never abort for memory, and give it back.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, Hash, Hasher};

use foldhash::fast::RandomState;
use smallvec::SmallVec;

use crate::Error;
use crate::error::OutOfMemory;

/// Most keys are short, and then take no allocation.
pub(super) type Key = SmallVec<[u8; 16]>;

pub(super) fn copy_key(bytes: &[u8]) -> Result<Key, Error> {
    let mut key = Key::new();
    key.try_reserve_exact(bytes.len()).map_err(|_| Error::Memory)?;
    key.extend_from_slice(bytes);
    Ok(key)
}

pub(super) type Keyed<V> = HashMap<Key, V, RandomState>;

/// A map by numbers that we hand out in order.
pub(super) type Numbered<V> = HashMap<u64, V, BuildHasherDefault<InRuns>>;

/// Keeps runs of 16 numbers side by side, since they mostly come and go together.
#[derive(Default)]
pub(super) struct InRuns(u64);

impl Hasher for InRuns {
    fn write(&mut self, _: &[u8]) {
        unreachable!("the keys are 64-bit numbers");
    }

    fn write_u64(&mut self, number: u64) {
        // The low bits choose the bucket, and the high ones tell neighbours apart.
        let run = foldhash::fast::FixedState::default().hash_one(number / 16);
        self.0 = (run << 4 | (number % 16)) ^ (number << 57);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

pub(super) fn reserve_one<K: Eq + Hash, V>(
    map: &mut HashMap<K, V, impl BuildHasher>,
) -> Result<(), Error> {
    Ok(map.try_reserve(1).map_err(OutOfMemory::from)?)
}

/// Keeps a map's memory in proportion to what it holds.
pub(super) fn trim<K: Eq + Hash, V, S: BuildHasher + Default>(map: &mut HashMap<K, V, S>) {
    if map.capacity() > 1024 && map.len() < map.capacity() / 16 {
        let mut smaller = HashMap::<K, V, S>::default();
        if smaller.try_reserve(2 * map.len()).is_ok() {
            smaller.extend(map.drain());
            *map = smaller;
        }
    }
}
