//! The list work that schedule, cancel and reset leave for later.
//!
//! On a large wheel each of those calls waits for one record to load, and the processor can overlap
//! that wait with the next call's only if few instructions lie between them. So they change the record,
//! which settles the answer, and queue the rest to be done in bulk.

use super::Engine;
use crate::NEVER;
use crate::wheel::scale::Scale;
use crate::wheel::storage::Place;

pub(super) const CAPACITY: usize = 128;

/// In place of the index of a timer that has ended.
const ENDED: u32 = u32::MAX;

pub(super) struct Queue {
    /// A record to file, and the place that its timer has left.
    moves: [(u32, Place); CAPACITY],
    len: usize,
    has_removals: bool,
}

impl Queue {
    pub const fn new() -> Self {
        Self { moves: [(ENDED, Place::PARKED); CAPACITY], len: 0, has_removals: false }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline(always)]
    pub fn has_removals(&self) -> bool {
        self.has_removals
    }

    /// The position of the next move, if there is room for one.
    #[inline(always)]
    pub fn opening(&self) -> Option<Opening> {
        (self.len < CAPACITY).then_some(Opening(self.len))
    }

    /// Queues the filing of a new timer, and returns the place to store in its record meanwhile.
    #[inline(always)]
    pub fn add(&mut self, opening: Opening, index: u32) -> Place {
        self.push(opening, index, Place::PARKED)
    }

    /// Queues a record's move from `left`, and returns the place to store in it meanwhile.
    #[inline(always)]
    pub fn refile(&mut self, opening: Opening, index: u32, left: Place) -> Place {
        self.has_removals = true;
        self.push(opening, index, left)
    }

    #[inline(always)]
    fn push(&mut self, Opening(position): Opening, index: u32, left: Place) -> Place {
        self.moves[position % CAPACITY] = (index, left);
        self.len = position + 1;
        Place(Place::QUEUED.0 + position as u32)
    }

    #[inline(always)]
    pub fn remove(&mut self, opening: Opening, left: Place) {
        self.refile(opening, ENDED, left);
    }
}

pub(super) struct Opening(usize);

impl<T, A, S: Scale> Engine<T, A, S> {
    /// Room in the queue, unless a batched request must go first.
    #[inline(always)]
    pub(super) fn opening(&self) -> Option<Opening> {
        if self.batch.len() != 0 {
            return None;
        }
        self.queue.opening()
    }

    /// Brings the lists up to date with the records.
    #[inline(never)]
    pub(super) fn apply_queue(&mut self) {
        let moves = &self.queue.moves[..std::mem::take(&mut self.queue.len)];
        // Removals come first: filing may compact chunks, which takes every entry at its word.
        if std::mem::take(&mut self.queue.has_removals) {
            let left = moves.iter().map(|&(_, place)| place).filter(|place| place.is_listed());
            if self.table.is_large() {
                left.clone().for_each(|place| self.levels.lists.prefetch_removal(place));
            }
            left.for_each(|place| self.levels.lists.remove(place));
        }
        for (&(index, _), queued) in moves.iter().zip(Place::QUEUED.0..) {
            if index == ENDED {
                continue;
            }
            self.levels.file_if(index, &mut self.table, |record| match record.due {
                // The timer has since ended, or been queued again.
                _ if record.place != Place(queued) || !record.is_live() => None,
                NEVER => {
                    record.place = Place::PARKED;
                    None
                }
                due => Some(self.scale.ceil(due) as u64),
            });
        }
    }
}
