//! Catch-up repeats that must run in the open pass, but cannot be found through the cursor's slot:
//! their tick has gone by, or they stand among the timers that wait for the next pass.
//!
//! An entry counts while its timer is marked as owed. Only a run marks one again, and none begins while a dead
//! entry is ahead of it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::error::OutOfMemory;
use crate::wheel::blocks::shrink_to;
use crate::wheel::lists::{Allowance, Front};
use crate::wheel::table::Table;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry {
    pub tick: i64,
    /// Rises with each entry, and so orders those of one tick.
    pub stamp: u64,
    pub index: u32,
}

pub(super) struct Backlog {
    /// Has room for an entry for each catch-up timer. The room is not touched until it is needed.
    heap: BinaryHeap<Reverse<Entry>>,
    timers: usize,
    pub last_stamp: u64,
    /// No entry has a later tick.
    latest: i64,
}

impl Backlog {
    pub const fn new() -> Self {
        Self { heap: BinaryHeap::new(), timers: 0, last_stamp: 0, latest: 0 }
    }

    pub fn reserve_one(&mut self) -> Result<(), OutOfMemory> {
        if self.timers >= self.heap.capacity() {
            // A new heap copies only the entries, which are few.
            let mut larger = BinaryHeap::new();
            larger.try_reserve_exact(self.timers + self.timers / 8 + 4)?;
            larger.extend(self.heap.drain());
            self.heap = larger;
        }
        Ok(())
    }

    /// Counts a new catch-up timer, for which room was reserved.
    pub fn admit(&mut self) {
        self.timers += 1;
    }

    pub fn dismiss(&mut self) {
        self.timers -= 1;
        if self.timers == 0 {
            self.heap.clear();
        }
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.heap.is_empty()
    }

    pub fn push<T, A>(&mut self, tick: i64, index: u32, table: &mut Table<T, A>) {
        self.last_stamp += 1;
        self.restore(Entry { tick, stamp: self.last_stamp, index }, table);
    }

    pub fn restore<T, A>(&mut self, entry: Entry, table: &mut Table<T, A>) {
        self.latest = self.latest.max(entry.tick);
        self.heap.push(Reverse(entry));
        table.set_owed(entry.index, true);
    }

    /// The first timer, if its tick is before any `end` that is given.
    #[inline(always)]
    pub fn front<T, A>(
        &mut self,
        end: Option<i64>,
        allowance: &mut Allowance,
        table: &Table<T, A>,
    ) -> Front {
        while let Some(&Reverse(first)) =
            self.heap.peek().filter(|first| end.is_none_or(|end| first.0.tick < end))
        {
            if table.is_owed(first.index) {
                return Front::Timer(first.index);
            }
            // A pop costs about as much as refiling this many.
            if !allowance.spend(8) {
                return Front::Refiling;
            }
            self.heap.pop();
        }
        Front::Nothing
    }

    /// The first timer's run begins.
    pub fn pop(&mut self) {
        self.heap.pop();
    }

    /// Forgets the entries of `tick`, which no other follows. They are in a list too.
    pub fn forget_tick<T, A>(&mut self, tick: i64, table: &mut Table<T, A>) {
        if self.latest >= tick {
            self.heap.retain(|&Reverse(entry)| {
                if entry.tick == tick && table.is_owed(entry.index) {
                    table.set_owed(entry.index, false);
                }
                entry.tick < tick
            });
            self.latest = tick - 1;
        }
    }

    pub fn entries<T, A>(&self, table: &Table<T, A>) -> impl Iterator<Item = Entry> {
        self.heap.iter().map(|entry| entry.0).filter(|entry| table.is_owed(entry.index))
    }

    pub fn drop_dead<T, A>(&mut self, table: &Table<T, A>) {
        self.heap.retain(|entry| table.is_owed(entry.0.index));
    }

    pub fn shrink<T, A>(&mut self, table: &Table<T, A>) {
        self.drop_dead(table);
        let mut entries = std::mem::take(&mut self.heap).into_vec();
        shrink_to(&mut entries, self.timers);
        self.heap = entries.into();
    }

    pub fn bytes(&self) -> usize {
        self.heap.capacity() * size_of::<Entry>()
    }
}
