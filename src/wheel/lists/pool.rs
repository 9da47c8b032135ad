//! The chunks that lists are made of.

use std::ops::{Index, IndexMut};

use crate::error::OutOfMemory;
use crate::wheel::blocks::Blocks;

/// The entries in a chunk. A *position* is a chunk's number times this, plus an offset.
pub(crate) const CHUNK: u32 = 16;

/// The list of a chunk that is free.
const NO_LIST: u16 = u16::MAX;

/// An entry is a timer's index, and the tag that it had then.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Chunk {
    /// The last chunk of a list leads to the first.
    pub next: u32,
    /// Rises along a list: by one, except where a sweep is under way.
    pub ordinal: u32,
    pub list: u16,
    pub tags: [u8; CHUNK as usize],
    pub indices: [u32; CHUNK as usize],
}

pub(super) struct Pool {
    chunks: Blocks<Chunk>,
    /// Those below this have been written. The rest are not touched until they are needed.
    touched: u32,
    in_use: u32,
    /// The first of the others that have been.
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

    /// `None`: there is no memory for another.
    #[inline(always)]
    pub fn take(&mut self) -> Option<u32> {
        if self.in_use == self.touched {
            self.touch_one_more()?;
        }
        let taken = self.free;
        self.free = self[taken].next;
        self.prefetch(self.free);
        self.in_use += 1;
        Some(taken)
    }

    #[cold]
    fn touch_one_more(&mut self) -> Option<()> {
        self.chunks.provide(self.touched as usize).ok()?;
        let (tags, indices) = Default::default();
        let chunk = Chunk { next: 0, ordinal: 0, list: NO_LIST, tags, indices };
        // SAFETY: its block is there.
        unsafe { self.chunks.get_mut(self.touched as usize) }.write(chunk);
        (self.free, self.touched) = (self.touched, self.touched + 1);
        Some(())
    }

    #[inline(always)]
    pub fn give_back(&mut self, number: u32) {
        let next = std::mem::replace(&mut self.free, number);
        let chunk = &mut self[number];
        (chunk.next, chunk.list) = (next, NO_LIST);
        self.in_use -= 1;
    }

    #[inline(always)]
    pub fn get_mut(&mut self, number: u32) -> Option<&mut Chunk> {
        // SAFETY: it has been written, and no block is freed before the pool is.
        (number < self.touched)
            .then(|| unsafe { self.chunks.get_mut(number as usize).assume_init_mut() })
    }

    #[inline(always)]
    pub fn prefetch(&self, number: u32) {
        if number < self.touched {
            let chunk = &self[number];
            crate::wheel::blocks::prefetch(chunk);
            crate::wheel::blocks::prefetch(&chunk.indices[CHUNK as usize - 1]);
        }
    }

    pub fn bytes(&self) -> usize {
        self.chunks.bytes()
    }
}

impl Index<u32> for Pool {
    type Output = Chunk;

    #[inline(always)]
    fn index(&self, number: u32) -> &Chunk {
        assert!(number < self.touched);
        // SAFETY: as in `get_mut`.
        unsafe { self.chunks.get(number as usize).assume_init_ref() }
    }
}

impl IndexMut<u32> for Pool {
    #[inline(always)]
    fn index_mut(&mut self, number: u32) -> &mut Chunk {
        self.get_mut(number).expect("the chunk has been used")
    }
}
