//! Ids in the order in which they were given out, for walks that hold no lock and take no memory.

use smallvec::SmallVec;

use crate::Error;

/// An id that has left stays listed until half of them have, so that leaving needs no search.
#[derive(Default)]
pub(super) struct Roster {
    ids: SmallVec<[u64; 2]>,
    members: usize,
}

impl Roster {
    pub fn reserve(&mut self) -> Result<(), Error> {
        self.ids.try_reserve(1).map_err(|_| Error::Memory)
    }

    /// `id` is the newest so far, and room has been reserved.
    pub fn push(&mut self, id: u64) {
        self.ids.push(id);
        self.members += 1;
    }

    /// Notes that one has left.
    pub fn note_leaver(&mut self, is_member: impl Fn(u64) -> bool) {
        self.members -= 1;
        if 2 * self.members < self.ids.len() {
            let has_members = self.members != 0;
            self.retain(|id| has_members && is_member(id));
            if self.ids.capacity() > 4 * self.ids.len().max(4) {
                // If even less cannot be had, it keeps what it has.
                let _ = self.ids.try_grow(2 * self.ids.len());
            }
        }
    }

    pub fn retain(&mut self, mut is_member: impl FnMut(u64) -> bool) {
        self.ids.retain(|&mut id| is_member(id));
        self.members = self.ids.len();
    }

    pub fn is_empty(&self) -> bool {
        self.members == 0
    }

    /// 0 if there is none.
    pub fn newest(&self) -> u64 {
        self.ids.last().copied().unwrap_or(0)
    }

    /// The ids above `id`, oldest first, some of which may have left.
    pub fn after(&self, id: u64) -> impl Iterator<Item = u64> {
        self.ids[self.ids.partition_point(|&other| other <= id)..].iter().copied()
    }
}
