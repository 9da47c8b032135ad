//! The side table, for the timers that need more than a record holds.

use std::ops::{Index, IndexMut};

use super::Engine;
use crate::error::OutOfMemory;
use crate::wheel::scale::Scale;
use crate::wheel::storage::{Content, Pages, prefetch};
use crate::{Cadence, Time, TimerSpec};

pub(super) struct Extension<T, A> {
    pub payload: T,
    pub attachment: Option<A>,
    /// The deadline as asked for. The record's `due` is the time that the timer sorts at.
    pub due: Time,
    pub period: Time,
    pub runs: u64,
    pub max_runs: u64,
    pub group: u64,
    /// Grows with each deadline that is set, so it orders timers of one tick. 0 when not filed.
    pub stamp: u64,
    /// The neighbours in the group's ring, as record indices.
    pub prev: u32,
    pub next: u32,
    pub record: u32,
    pub cadence: Cadence,
}

impl<T, A> Extension<T, A> {
    pub fn new(record: u32, spec: &TimerSpec, payload: T, attachment: Option<A>) -> Self {
        let &TimerSpec { period, cadence, max_runs, group, .. } = spec;
        let (due, runs, stamp, prev, next) = (0, 0, 0, record, record);
        Self {
            payload,
            attachment,
            due,
            period,
            runs,
            max_runs,
            group,
            stamp,
            prev,
            next,
            record,
            cadence,
        }
    }
}

/// Kept dense by moving the last entry into each gap.
pub(super) struct Extensions<T, A> {
    entries: Pages<Extension<T, A>, 12>,
    len: u32,
    attachments: u32,
    stamp: u64,
}

impl<T, A> Extensions<T, A> {
    pub const fn new() -> Self {
        Self { entries: Pages::new(), len: 0, attachments: 0, stamp: 0 }
    }

    #[cfg(feature = "self-check")]
    pub fn len(&self) -> u32 {
        self.len
    }

    pub fn reserve_one(&mut self) -> Result<(), OutOfMemory> {
        self.entries.make_room(self.len)
    }

    pub fn push(&mut self, extension: Extension<T, A>) -> u32 {
        self.attachments += u32::from(extension.attachment.is_some());
        self.entries.push(self.len, extension);
        self.len += 1;
        self.len - 1
    }

    pub fn last_stamp(&self) -> u64 {
        self.stamp
    }

    pub fn restore_stamp(&mut self, stamp: u64) {
        self.stamp = stamp;
    }

    pub fn next_stamp(&mut self) -> u64 {
        self.stamp += 1;
        self.stamp
    }

    #[inline]
    pub fn prefetch(&self, entry: u32) {
        if let Some(extension) = self.entries.get(entry) {
            prefetch(extension);
            prefetch(std::ptr::from_ref(extension).wrapping_add(1).wrapping_byte_sub(1));
        }
    }

    pub fn shrink(&mut self) {
        self.entries.shrink(0);
    }

    pub fn bytes(&self) -> usize {
        self.entries.bytes()
    }
}

impl<T, A> Index<u32> for Extensions<T, A> {
    type Output = Extension<T, A>;

    #[inline]
    fn index(&self, entry: u32) -> &Self::Output {
        &self.entries[entry]
    }
}

impl<T, A> IndexMut<u32> for Extensions<T, A> {
    #[inline]
    fn index_mut(&mut self, entry: u32) -> &mut Self::Output {
        &mut self.entries[entry]
    }
}

impl<T, A, S: Scale> Engine<T, A, S> {
    #[inline]
    pub(super) fn extension(&self, index: u32) -> Option<&Extension<T, A>> {
        match self.table[index].content() {
            Content::Plain(_) => None,
            Content::Extended(entry) => Some(&self.extensions[entry]),
        }
    }

    #[inline]
    pub(super) fn extension_mut(&mut self, index: u32) -> Option<&mut Extension<T, A>> {
        match self.table[index].content() {
            Content::Plain(_) => None,
            Content::Extended(entry) => Some(&mut self.extensions[entry]),
        }
    }

    /// Whether any live timer has an attachment.
    #[inline(always)]
    pub fn has_attachments(&self) -> bool {
        self.extensions.attachments != 0
    }

    /// Gives a plain timer an entry, if there is memory for one.
    pub(super) fn try_extend(&mut self, index: u32) {
        if self.table[index].is_plain() && self.extensions.reserve_one().is_ok() {
            let record = &mut self.table[index];
            if let Content::Plain(payload) = record.extend(self.extensions.len) {
                let extension = Extension::new(index, &TimerSpec::at(record.due), payload, None);
                self.extensions.push(Extension { due: record.due, ..extension });
            }
        }
    }

    pub(super) fn remove_extension(&mut self, entry: u32) -> Extension<T, A> {
        let extensions = &mut self.extensions;
        extensions.len -= 1;
        let mut removed = extensions.entries.pop(extensions.len);
        if entry != extensions.len {
            self.table[removed.record].extend(entry);
            std::mem::swap(&mut removed, &mut extensions[entry]);
        }
        extensions.attachments -= u32::from(removed.attachment.is_some());
        removed
    }
}
