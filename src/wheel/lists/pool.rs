//! The chunks that lists are made of. A *position* names one word of the pool, and a chunk goes by its first.

use std::ops::{Index, IndexMut};

use crate::error::OutOfMemory;
use crate::wheel::blocks::Blocks;

/// The words of a chunk: three about it, and then its entries.
pub(super) const WORDS: u32 = 32;
/// The chunk that follows. The last of a list leads to the first.
pub(super) const NEXT: u32 = 0;
/// Rises along a list: by one, except where a sweep is under way.
pub(super) const ORDINAL: u32 = 1;
/// Which list it is in. `u32::MAX` while it is free.
pub(super) const LIST: u32 = 2;
pub(super) const FIRST: u32 = 3;
/// The entries in a chunk.
pub(crate) const CHUNK: u32 = WORDS - FIRST;

type Chunk = [u32; WORDS as usize];
const BLOCK_WORDS: u32 = 128 * WORDS;

#[inline(always)]
pub(super) fn chunk_of(position: u32) -> u32 {
    position & !(WORDS - 1)
}

pub(super) struct Pool {
    chunks: Blocks<u32, { BLOCK_WORDS as usize }>,
    /// The words below this have been written. The rest are not touched until they are needed.
    touched: u32,
    in_use: u32,
    /// The first of the chunks that have been touched and are not in use.
    free: u32,
}

impl Pool {
    pub fn new() -> Self {
        Self { chunks: Blocks::new(), touched: 0, in_use: 0, free: 0 }
    }

    #[inline(always)]
    pub fn in_use(&self) -> usize {
        self.in_use as usize
    }

    #[inline(always)]
    pub fn reserve(&mut self, chunks: usize) -> Result<(), OutOfMemory> {
        while self.chunks.room() < chunks * WORDS as usize {
            self.chunks.provide(self.chunks.room())?;
        }
        Ok(())
    }

    #[inline(always)]
    pub fn has_spare(&self) -> bool {
        self.in_use * WORDS != self.touched
    }

    /// There is a spare one.
    #[inline(always)]
    pub fn take(&mut self) -> u32 {
        let taken = self.free;
        self.free = self[taken + NEXT];
        self.prefetch(self.free);
        self.in_use += 1;
        taken
    }

    /// Makes a spare chunk when there is none, if there is memory for it.
    pub fn grow(&mut self) {
        // Records use the last positions for their other states.
        let has_positions = self.touched < u32::MAX - BLOCK_WORDS;
        if has_positions && self.chunks.provide(self.touched as usize).is_ok() {
            // SAFETY: its block is there, and holds whole chunks.
            unsafe { self.chunks.address(self.touched as usize).write_bytes(0, WORDS as usize) };
            (self.free, self.touched) = (self.touched, self.touched + WORDS);
        }
    }

    #[inline(always)]
    pub fn give_back(&mut self, chunk: u32) {
        let next = std::mem::replace(&mut self.free, chunk);
        let words = self.words_mut(chunk);
        (words[NEXT as usize], words[LIST as usize]) = (next, u32::MAX);
        self.in_use -= 1;
    }

    /// The chunk that a position is in.
    #[inline(always)]
    pub fn words(&self, position: u32) -> &Chunk {
        assert!(position < self.touched);
        // SAFETY: it has been written, and no block is freed before the pool is.
        unsafe { &*self.chunks.address(chunk_of(position) as usize).cast() }
    }

    #[inline(always)]
    pub fn words_mut(&mut self, position: u32) -> &mut Chunk {
        assert!(position < self.touched);
        // SAFETY: as in `words`.
        unsafe { &mut *self.chunks.address(chunk_of(position) as usize).cast() }
    }

    /// # Safety
    ///
    /// The position is in a chunk that [`Self::take`] has given.
    #[inline(always)]
    pub unsafe fn write(&mut self, position: u32, word: u32) {
        // SAFETY: then its block is there.
        unsafe { self.chunks.get_mut(position as usize) }.write(word);
    }

    #[inline(always)]
    pub fn prefetch(&self, chunk: u32) {
        self.chunks.prefetch(chunk as usize);
        self.chunks.prefetch((chunk | (WORDS / 2)) as usize);
    }

    pub fn bytes(&self) -> usize {
        self.chunks.bytes()
    }
}

impl Index<u32> for Pool {
    type Output = u32;

    #[inline(always)]
    fn index(&self, position: u32) -> &u32 {
        assert!(position < self.touched);
        // SAFETY: as in `words`.
        unsafe { &*self.chunks.address(position as usize) }
    }
}

impl IndexMut<u32> for Pool {
    #[inline(always)]
    fn index_mut(&mut self, position: u32) -> &mut u32 {
        assert!(position < self.touched);
        // SAFETY: as in `words`.
        unsafe { &mut *self.chunks.address(position as usize) }
    }
}
