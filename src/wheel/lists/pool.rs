//! The chunks that lists are made of. A *position* names one word of the pool, and a chunk goes by its first.

use std::ops::{Index, IndexMut};

use crate::error::OutOfMemory;
use crate::wheel::blocks::{BLOCK, Blocks, prefetch};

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

#[repr(C, align(64))]
struct Chunk([u32; WORDS as usize]);

#[inline(always)]
pub(super) fn chunk_of(position: u32) -> u32 {
    position & !(WORDS - 1)
}

pub(super) struct Pool {
    chunks: Blocks<Chunk>,
    /// The words below this have been written. The rest are not touched until they are needed.
    touched: u32,
    in_use: u32,
    /// The first of the chunks that have been touched and are not in use.
    free: u32,
}

impl Pool {
    pub const fn new() -> Self {
        Self { chunks: Blocks::new(), touched: 0, in_use: 0, free: 0 }
    }

    #[inline(always)]
    pub fn in_use(&self) -> usize {
        self.in_use as usize
    }

    #[inline(always)]
    pub fn reserve(&mut self, chunks: usize) -> Result<(), OutOfMemory> {
        while self.chunks.room() < chunks {
            self.chunks.provide(self.chunks.room())?;
        }
        Ok(())
    }

    /// False if every chunk is in use, and there is no memory for another.
    #[inline(always)]
    pub fn has_spare(&mut self) -> bool {
        self.in_use * WORDS != self.touched || self.touch_one_more().is_some()
    }

    /// After [`Self::has_spare`].
    #[inline(always)]
    pub fn take(&mut self) -> u32 {
        let taken = self.free;
        self.free = self[taken + NEXT];
        self.prefetch(self.free);
        self.in_use += 1;
        taken
    }

    #[cold]
    fn touch_one_more(&mut self) -> Option<()> {
        let (number, touched) = ((self.touched / WORDS) as usize, self.touched + WORDS);
        // Records use the last positions for their other states.
        touched.checked_add(WORDS * BLOCK as u32)?;
        self.chunks.provide(number).ok()?;
        // SAFETY: its block is there.
        unsafe { self.chunks.get_mut(number) }.write(Chunk([0; WORDS as usize]));
        (self.free, self.touched) = (self.touched, touched);
        Some(())
    }

    #[inline(always)]
    pub fn give_back(&mut self, chunk: u32) {
        let next = std::mem::replace(&mut self.free, chunk);
        let words = self.words_mut(chunk);
        (words[NEXT as usize], words[LIST as usize]) = (next, u32::MAX);
        self.in_use -= 1;
    }

    #[inline(always)]
    fn try_words_mut(&mut self, position: u32) -> Option<&mut [u32; WORDS as usize]> {
        // SAFETY: it has been written, and no block is freed before the pool is.
        (position < self.touched).then(|| {
            &mut unsafe { self.chunks.get_mut((position / WORDS) as usize).assume_init_mut() }.0
        })
    }

    /// The chunk that a position is in.
    #[inline(always)]
    pub fn words_mut(&mut self, position: u32) -> &mut [u32; WORDS as usize] {
        self.try_words_mut(position).expect("the chunk has been used")
    }

    #[inline(always)]
    pub fn words(&self, position: u32) -> &[u32; WORDS as usize] {
        assert!(position < self.touched);
        // SAFETY: as in `try_words_mut`.
        &unsafe { self.chunks.get((position / WORDS) as usize).assume_init_ref() }.0
    }

    #[inline(always)]
    pub fn get_mut(&mut self, position: u32) -> Option<&mut u32> {
        Some(&mut self.try_words_mut(position)?[(position % WORDS) as usize])
    }

    #[inline(always)]
    pub fn prefetch(&self, chunk: u32) {
        if chunk < self.touched {
            self.words(chunk).iter().step_by(16).for_each(|line| prefetch(line));
        }
    }

    pub fn bytes(&self) -> usize {
        self.chunks.bytes()
    }
}

impl Index<u32> for Pool {
    type Output = u32;

    #[inline(always)]
    fn index(&self, position: u32) -> &u32 {
        &self.words(position)[(position % WORDS) as usize]
    }
}

impl IndexMut<u32> for Pool {
    #[inline(always)]
    fn index_mut(&mut self, position: u32) -> &mut u32 {
        &mut self.words_mut(position)[(position % WORDS) as usize]
    }
}
