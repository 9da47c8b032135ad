//! Something that only some timers have. It costs memory only in the blocks where one does.

use super::badges::Badges;
use crate::error::OutOfMemory;
use crate::wheel::blocks::{BLOCK, Blocks};

/// An index has a value exactly while its badge has `FLAG`, which nothing else may set.
pub(super) struct Column<V, const FLAG: u8> {
    values: Blocks<V, BLOCK>,
    count: usize,
}

impl<V, const FLAG: u8> Column<V, FLAG> {
    pub fn new() -> Self {
        Self { values: Blocks::new(), count: 0 }
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.count
    }

    #[inline(always)]
    pub fn provide(&mut self, index: u32) -> Result<(), OutOfMemory> {
        self.values.provide(index as usize)
    }

    /// For a live timer that has no value, after [`Self::provide`].
    #[inline(always)]
    pub fn put(&mut self, badges: &mut Badges, index: u32, value: V) {
        let flags = badges.flags(index);
        assert!(flags & FLAG == 0 && self.values.has(index as usize));
        // SAFETY: the block is there.
        unsafe { self.values.get_mut(index as usize) }.write(value);
        badges.set_flags(index, flags | FLAG);
        self.count += 1;
    }

    #[inline(always)]
    pub fn get(&self, badges: &Badges, index: u32) -> Option<&V> {
        // SAFETY: the flag says that `put` has written a value, and its block is not freed while it does.
        (badges.flags(index) & FLAG != 0)
            .then(|| unsafe { self.values.get(index as usize).assume_init_ref() })
    }

    #[inline(always)]
    pub fn get_mut(&mut self, badges: &Badges, index: u32) -> Option<&mut V> {
        // SAFETY: as in `get`.
        (badges.flags(index) & FLAG != 0)
            .then(|| unsafe { self.values.get_mut(index as usize).assume_init_mut() })
    }

    #[inline(always)]
    pub fn take(&mut self, badges: &mut Badges, index: u32) -> Option<V> {
        let value = std::ptr::from_ref(self.get(badges, index)?);
        badges.set_flags(index, badges.flags(index) & !FLAG);
        self.count -= 1;
        // SAFETY: it is a value, and with the flag gone it is not read again.
        Some(unsafe { value.read() })
    }

    #[inline(always)]
    pub fn prefetch(&self, index: u32) {
        self.values.prefetch(index as usize);
    }

    /// Frees one block, if none of its timers has a value.
    #[inline(always)]
    pub fn tidy(&mut self, badges: &Badges, start: usize) {
        if self.values.has(start) && badges.flags_in(start) & FLAG == 0 {
            self.values.free(start);
        }
    }

    pub fn shrink(&mut self, badges: &Badges) {
        self.values.retain(|start| badges.flags_in(start) & FLAG != 0);
    }

    pub fn bytes(&self) -> usize {
        self.values.bytes()
    }
}
