//! Which operations are watched under which key.
//!
//! Most keys are short and have one operation, which then takes no allocation.

use std::collections::BTreeSet;

use smallvec::SmallVec;

use super::OperationId;
use super::table::{Map, reserve, trim};
use crate::Error;

pub(crate) type Key = SmallVec<[u8; 16]>;
pub(crate) type Keys = SmallVec<[Key; 1]>;

struct Ids {
    oldest: OperationId,
    #[expect(clippy::box_collection, reason = "it keeps the table's entries small")]
    later: Option<Box<BTreeSet<OperationId>>>,
}

#[derive(Default)]
pub(super) struct Watchers(Map<Key, Ids>);

impl Watchers {
    pub fn reserve(&mut self, keys: usize) -> Result<(), Error> {
        reserve(&mut self.0, keys)
    }

    /// `id` is the newest so far.
    pub fn insert(&mut self, key: &[u8], id: OperationId) {
        let ids = self.0.entry(Key::from_slice(key)).or_insert(Ids { oldest: id, later: None });
        if ids.oldest != id {
            ids.later.get_or_insert_default().insert(id);
        }
    }

    pub fn remove(&mut self, key: &[u8], id: OperationId) {
        let Some(ids) = self.0.get_mut(key) else { return };
        if ids.oldest != id {
            if let Some(later) = &mut ids.later {
                later.remove(&id);
            }
        } else if let Some(next) = ids.later.as_mut().and_then(|later| later.pop_first()) {
            ids.oldest = next;
        } else {
            self.0.remove(key);
            trim(&mut self.0);
        }
    }

    /// Oldest first.
    pub fn of(&self, key: &[u8]) -> SmallVec<[OperationId; 2]> {
        let Some(Ids { oldest, later }) = self.0.get(key) else { return SmallVec::new() };
        std::iter::once(oldest)
            .chain(later.iter().flat_map(|later| later.iter()))
            .copied()
            .collect()
    }
}
