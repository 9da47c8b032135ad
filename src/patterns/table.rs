//! The life that retries, leases and operations share: accepted, ended, and removed once the owner is told.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::maps::{Numbered, reserve_one, trim};
use super::nesting;
use super::roster::Roster;
use crate::memory::Arc;
use crate::scheduler::{Lock, MutexGuard, Timers};
use crate::timer::When;
use crate::{Error, Time, TimerId};

/// What is particular to a pattern: its types, and whatever else it lists its live entries in.
pub(super) trait Index: Default {
    type Record;
    type End: Copy;
    const STOPPED: Self::End;

    /// The entry `id` has just ended.
    fn unlist(&mut self, _id: u64, _entries: &Numbered<Entry<Self>>) {}
}

pub(super) struct Entry<I: Index> {
    pub timer: TimerId,
    pub end: Option<I::End>,
    pub record: I::Record,
}

#[derive(Default)]
pub(super) struct Table<I: Index> {
    entries: Numbered<Entry<I>>,
    order: Roster,
    live: usize,
    /// Every entry then counts as ended, and is marked so when its timer comes back.
    is_closed: bool,
    pub index: I,
}

impl<I: Index> Table<I> {
    /// Makes room for an entry, and gives it an id that no other table ever has.
    pub fn admit(&mut self) -> Result<u64, Error> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        if self.is_closed {
            return Err(Error::Stopped);
        }
        reserve_one(&mut self.entries)?;
        self.order.reserve()?;
        Ok(NEXT_ID.fetch_add(1, Relaxed))
    }

    pub fn insert(&mut self, id: u64, timer: TimerId, record: I::Record) {
        self.entries.insert(id, Entry { timer, end: None, record });
        self.order.push(id);
        self.live += 1;
    }

    /// The entries that have not ended.
    pub fn count(&self) -> usize {
        if self.is_closed { 0 } else { self.live }
    }

    pub fn is_live(&self, id: u64) -> bool {
        !self.is_closed && is_listed(&self.entries, id)
    }

    pub fn live(&mut self, id: u64) -> Option<&mut Entry<I>> {
        self.entries.get_mut(&id).filter(|entry| entry.end.is_none() && !self.is_closed)
    }

    /// An entry in any state, until its owner has been told.
    pub fn get(&mut self, id: u64) -> Option<&mut Entry<I>> {
        self.entries.get_mut(&id)
    }

    /// The index, with the test of whether an id belongs in it.
    pub fn index_mut(&mut self) -> (&mut I, impl Fn(u64) -> bool) {
        (&mut self.index, |id| is_listed(&self.entries, id))
    }

    pub fn oldest_live_after(&self, id: u64) -> Option<u64> {
        self.order.after(id).find(|&id| self.is_live(id))
    }

    /// Returns the timer to give back, once the lock is free. `None`: it had ended already.
    pub fn end(&mut self, id: u64, end: I::End) -> Option<TimerId> {
        if self.is_closed { None } else { self.mark(id, end) }
    }

    fn mark(&mut self, id: u64, end: I::End) -> Option<TimerId> {
        let entry = self.entries.get_mut(&id).filter(|entry| entry.end.is_none())?;
        entry.end = Some(end);
        let timer = entry.timer;
        self.live -= 1;
        self.index.unlist(id, &self.entries);
        Some(timer)
    }

    /// For an entry whose timer has ended: how it did, and its record.
    pub fn conclude(&mut self, id: u64) -> (I::End, &mut I::Record) {
        self.mark(id, I::STOPPED);
        let entry = self.get(id).expect("an entry outlasts its timer");
        (entry.end.unwrap_or(I::STOPPED), &mut entry.record)
    }
}

pub(super) fn is_listed<I: Index>(entries: &Numbered<Entry<I>>, id: u64) -> bool {
    entries.get(&id).is_some_and(|entry| entry.end.is_none())
}

pub(super) type Guard<'a, I> = MutexGuard<'a, Table<I>>;

/// A pattern's table, and the scheduler that it runs on.
pub(super) struct Locked<I: Index> {
    pub timers: Arc<dyn Timers>,
    table: Lock<Table<I>>,
}

impl<I: Index> Locked<I> {
    pub fn new(timers: Arc<dyn Timers>) -> Result<Self, Error> {
        timers.usable()?;
        Ok(Self { timers, table: Lock::new(Table::default()) })
    }

    pub fn lock(&self) -> Result<Guard<'_, I>, Error> {
        self.timers.usable()?;
        Ok(self.table.lock())
    }

    /// Ends an entry and has its owner told. False if it had ended already.
    pub fn end(&self, mut table: Guard<'_, I>, id: u64, end: I::End) -> bool {
        let timer = table.end(id, end);
        drop(table);
        timer.inspect(|&timer| self.give_back(timer)).is_some()
    }

    /// Has an ended entry's owner told: now, or by the enclosing call if hooks are nested too deeply.
    pub fn give_back(&self, timer: TimerId) {
        let deferral = nesting::is_too_deep().then(|| {
            let timers = self.timers.clone();
            nesting::defer(move || timers.give_back(timer))
        });
        if deferral != Some(Ok(())) {
            nesting::enter(|| self.timers.give_back(timer));
        }
    }

    /// Forgets an entry whose owner has been told.
    pub fn remove(&self, id: u64) {
        let Ok(mut table) = self.lock() else { return };
        let Table { entries, order, .. } = &mut *table;
        let entry = entries.remove(&id);
        order.note_leaver(|id| entries.contains_key(&id));
        trim(entries);
        drop((table, entry));
    }

    /// Ends every entry, oldest first, and waits for their hooks on other threads.
    pub fn stop(&self) -> Result<(), Error> {
        let was_closed = std::mem::replace(&mut self.lock()?.is_closed, true);
        if was_closed && nesting::is_too_deep() {
            // The stop that closed it is seeing to the rest.
            return Ok(());
        }
        let next = |after| -> Result<_, Error> {
            let table = self.lock()?;
            let mut ids = table.order.after(after);
            Ok(ids.find_map(|id| Some((id, table.entries.get(&id)?.timer))))
        };
        nesting::enter(|| {
            let mut last = 0;
            while let Some((id, timer)) = next(last)? {
                self.timers.give_back_and_wait(timer);
                last = id;
            }
            Ok(())
        })
    }
}

pub(super) fn after(time: Time, delay: Time) -> Time {
    When::After(delay).due(time)
}
