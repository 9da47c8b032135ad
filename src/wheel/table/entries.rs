//! What the lists need. An entry counts only while its timer is live and names the entry's position.

use std::mem::MaybeUninit;

use super::badges::Entry;
use super::record::Record;
use super::{DETAILS, Table};
use crate::error::OutOfMemory;
use crate::wheel::blocks::prefetch;
use crate::wheel::scale::Scale;
use crate::{Time, TimerId};

/// A plain timer that is in a list.
pub(crate) struct Young<'a, T, A> {
    table: &'a mut Table<T, A>,
    index: u32,
    badge: u8,
}

impl<T, A> Young<'_, T, A> {
    /// Gives it a new deadline and position, and returns the entry for that.
    #[inline(always)]
    pub fn move_to(self, due: Time, position: u32) -> Entry {
        let entry = self.table.badges.count_move(self.index, self.badge);
        // SAFETY: its badge is live, and the table is borrowed.
        let record = unsafe { self.table.records.get_mut(self.index as usize).assume_init_mut() };
        // Otherwise the line is asked for only when the store's turn comes.
        prefetch(record);
        record.set_due(due);
        record.set_position(position);
        entry
    }
}

impl<T, A> Table<T, A> {
    #[inline(always)]
    pub fn entry(&self, index: u32) -> Entry {
        Entry::new(index, self.badges.get(index))
    }

    /// The record that an entry may stand for. Most dead entries give none.
    #[inline(always)]
    fn candidate(&self, entry: Entry) -> Option<&Record<T>> {
        // SAFETY: the badge is live.
        self.badges
            .may_hold(entry)
            .then(|| unsafe { self.records.get(entry.index() as usize).assume_init_ref() })
    }

    /// Whether the entry at a position is live.
    #[inline(always)]
    pub fn holds(&self, entry: Entry, position: u32) -> bool {
        self.candidate(entry).is_some_and(|record| record.is_at(position))
    }

    pub fn position(&self, index: u32) -> Option<u32> {
        self.record(index).position()
    }

    /// For a waiting timer, listed or not.
    #[inline(always)]
    pub fn set_position(&mut self, index: u32, position: u32) {
        let record = self.record_mut(index);
        let was_unlisted = record.position().is_none();
        record.set_position(position);
        self.unlisted -= u32::from(was_unlisted);
    }

    /// [`Self::sort_tick`], if the entry at a position is live.
    #[inline(always)]
    pub fn tick_of_entry(&self, entry: Entry, position: u32, scale: impl Scale) -> Option<i64> {
        let record = self.candidate(entry).filter(|record| record.is_at(position))?;
        let noted = self.sort_ticks.get(&self.badges, entry.index());
        Some(noted.map_or_else(|| scale.ceil(record.due()), |&tick| tick))
    }

    /// # Safety
    ///
    /// The entry's timer is live.
    #[inline(always)]
    pub unsafe fn move_entry(&mut self, entry: Entry, position: u32) {
        // SAFETY: promised by the caller.
        unsafe { self.records.get_mut(entry.index() as usize).assume_init_mut() }
            .set_position(position);
    }

    /// Ready to be moved, if the timer's badge is young.
    #[inline(always)]
    pub fn young(&mut self, id: TimerId) -> Option<Young<'_, T, A>> {
        let id = self.space.identity(id);
        Some(Young { badge: self.badges.young_badge(id)?, index: id.index, table: self })
    }

    /// The tick that a cascade files a waiting timer by.
    #[inline(always)]
    pub fn sort_tick(&self, index: u32, scale: impl Scale) -> i64 {
        let due = self.record(index).due();
        self.sort_ticks.get(&self.badges, index).map_or_else(|| scale.ceil(due), |&tick| tick)
    }

    pub fn provide_sort_tick(&mut self, index: u32) -> Result<(), OutOfMemory> {
        self.sort_ticks.provide(index)
    }

    /// With no memory to note the tick, the timer still fires in its turn, but reports the tick's time.
    pub fn set_sort_tick(&mut self, index: u32, tick: i64, scale: impl Scale) {
        self.sort_ticks.take(&mut self.badges, index);
        if self.sort_tick(index, scale) == tick {
        } else if self.provide_sort_tick(index).is_ok() {
            self.sort_ticks.put(&mut self.badges, index, tick);
        } else {
            self.record_mut(index).set_due(scale.time(tick));
        }
    }

    #[inline(always)]
    pub fn prefetch(&self, index: u32) {
        self.records.prefetch(index as usize);
    }

    /// Starts loading an entry's badge and record.
    #[inline(always)]
    pub fn prefetch_entry(&self, entry: Entry) {
        self.badges.prefetch(entry.index());
        self.prefetch(entry.index());
    }

    /// Starts loading the rest of what a run needs.
    #[inline(always)]
    pub fn warm(&self, entry: Entry, warm_payload: impl Fn(&T)) {
        if let Some(record) = self.candidate(entry) {
            warm_payload(&record.payload);
            if self.badges.flags(entry.index()) & DETAILS != 0 {
                self.details.prefetch(entry.index());
            }
        }
    }
}

/// Picks the live ones out of up to `N` entries: by their badges, and the rest by their records. No step
/// branches on what it finds, so that many loads overlap.
pub(crate) struct Sieve<'a, T, A, const N: usize> {
    table: &'a mut Table<T, A>,
    /// The first `count` are written, and their badges are live.
    entries: [MaybeUninit<(Entry, u32)>; N],
    count: usize,
}

impl<'a, T, A, const N: usize> Sieve<'a, T, A, N> {
    #[inline(always)]
    pub fn new(table: &'a mut Table<T, A>) -> Self {
        Self { table, entries: [const { MaybeUninit::uninit() }; N], count: 0 }
    }

    /// Takes entries with their positions.
    #[inline(always)]
    pub fn add(&mut self, entries: impl Iterator<Item = (Entry, u32)>) {
        let mut count = self.count;
        for (entry, position) in entries {
            self.entries[count].write((entry, position));
            count += usize::from(self.table.badges.may_hold(entry));
        }
        self.count = count;
    }

    /// Hands the live entries to `place` in order, `group` at a time. It gives each group's new first position.
    #[inline(always)]
    pub fn move_live(&mut self, group: usize, mut place: impl FnMut(&[(Entry, u32)]) -> u32) {
        // SAFETY: they are written.
        let entries: &mut [(Entry, u32)] =
            unsafe { std::slice::from_raw_parts_mut(self.entries.as_mut_ptr().cast(), self.count) };
        let records = &mut self.table.records;
        let mut live = 0;
        for next in 0..entries.len() {
            let (entry, position) = entries[next];
            entries[live].0 = entry;
            // SAFETY: its badge is live.
            let record = unsafe { records.get(entry.index() as usize).assume_init_ref() };
            live += usize::from(record.is_at(position));
        }
        for group in entries[..live].chunks(group) {
            for (position, (entry, _)) in (place(group)..).zip(group) {
                // SAFETY: its badge is live.
                unsafe { records.get_mut(entry.index() as usize).assume_init_mut() }
                    .set_position(position);
            }
        }
    }
}
