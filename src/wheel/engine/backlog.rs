//! Catch-up repeats that must run in the open pass, but cannot be found through the cursor's slot:
//! their tick has gone by, or they stand among the timers that wait for the next pass.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::extension::Extensions;
use crate::error::OutOfMemory;
use crate::wheel::storage::{Content, Record, Table, try_shrink};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry {
    pub tick: i64,
    pub stamp: u64,
    pub index: u32,
}

impl Entry {
    /// An entry is left behind when its timer moves or ends; the stamp tells.
    pub fn is_current<T, A>(&self, table: &Table<T>, extensions: &Extensions<T, A>) -> bool {
        let content = table.get(self.index).filter(|record| record.is_live()).map(Record::content);
        matches!(content, Some(Content::Extended(entry)) if extensions[entry].stamp == self.stamp)
    }
}

pub(super) struct Backlog {
    /// Has room for two entries per catch-up timer, so a full heap is at least half stale.
    heap: BinaryHeap<Reverse<Entry>>,
    timers: usize,
    /// No entry has a later tick.
    latest: i64,
}

impl Backlog {
    pub const fn new() -> Self {
        Self { heap: BinaryHeap::new(), timers: 0, latest: 0 }
    }

    pub fn reserve_one(&mut self) -> Result<(), OutOfMemory> {
        let room = 2 * (self.timers + 1);
        if room > self.heap.capacity() {
            // A new heap copies only the entries, which are few, and leaves the room untouched.
            let mut larger = BinaryHeap::new();
            larger.try_reserve_exact(room + room / 4)?;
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
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.heap.is_empty()
    }

    pub fn push(&mut self, entry: Entry, is_current: impl Fn(&Entry) -> bool) {
        if self.heap.len() == self.heap.capacity() {
            self.retain(is_current);
        }
        self.latest = self.latest.max(entry.tick);
        self.heap.push(Reverse(entry));
    }

    pub fn first(&mut self, is_current: impl Fn(&Entry) -> bool) -> Option<Entry> {
        let mut pops_left = 16 + self.heap.len() / 256;
        while !is_current(&self.heap.peek()?.0) {
            self.heap.pop();
            pops_left -= 1;
            if pops_left == 0 {
                // After a mass cancel, one sweep is far cheaper than a pop for each.
                self.retain(&is_current);
            }
        }
        self.heap.peek().map(|entry| entry.0)
    }

    /// Forgets the entries of `tick`, which no other follows.
    pub fn forget_tick(&mut self, tick: i64) {
        if self.latest >= tick {
            self.retain(|entry| entry.tick < tick);
            self.latest = tick - 1;
        }
    }

    fn retain(&mut self, keep: impl Fn(&Entry) -> bool) {
        self.heap.retain(|entry| keep(&entry.0));
    }

    pub fn iter(&self) -> impl Iterator<Item = &Entry> {
        self.heap.iter().map(|entry| &entry.0)
    }

    pub fn shrink(&mut self, is_current: impl Fn(&Entry) -> bool) {
        self.retain(is_current);
        let mut entries = std::mem::take(&mut self.heap).into_vec();
        try_shrink(&mut entries, 2 * self.timers);
        self.heap = entries.into();
    }

    pub fn bytes(&self) -> usize {
        self.heap.capacity() * size_of::<Entry>()
    }
}
