//! Slots: lists of entries, in the order in which they were added.
//!
//! Nothing is ever taken out of the middle. An entry dies when its timer ends or moves, and is dropped when a
//! pass, a cascade or a [`sweep`] comes to it.

mod front;
mod occupancy;
mod pool;
mod reading;
mod sweep;

pub(super) use front::{Allowance, Front};
pub(super) use pool::CHUNK;

use self::occupancy::Occupancy;
use self::pool::{FIRST, LIST, NEXT, ORDINAL, Pool, WORDS, chunk_of};
use super::table::{Entry, Table};
use crate::error::OutOfMemory;

pub(super) const LEVELS: usize = 8;
/// The slots of one level.
pub(super) const RING: usize = 512;
/// The list of the timers that wait for the next pass. The levels' rings follow, from `RING` on.
pub(super) const DEFERRED: usize = 0;
const LISTS: usize = (LEVELS + 1) * RING;

/// Some positions in one chunk.
#[derive(Clone, Copy, Default)]
struct Span {
    start: u32,
    end: u32,
}

impl Span {
    /// A chunk's entries, in the list that ends at `list_end`.
    #[inline(always)]
    fn of(chunk: u32, list_end: u32) -> Self {
        let end = if chunk == chunk_of(list_end - 1) { list_end } else { chunk + WORDS };
        Self { start: chunk + FIRST, end }
    }

    #[inline(always)]
    fn chunk(self) -> u32 {
        chunk_of(self.end - 1)
    }

    #[inline(always)]
    fn len(self) -> u32 {
        self.end - self.start
    }
}

/// The last position of a list, which is waiting for its entry.
pub(super) struct Claim<'a> {
    pool: &'a mut Pool,
    position: u32,
}

impl Claim<'_> {
    #[inline(always)]
    pub fn position(&self) -> u32 {
        self.position
    }

    #[inline(always)]
    pub fn fill(&mut self, entry: Entry) {
        // SAFETY: an end that is not between two chunks is within its list's last.
        unsafe { self.pool.write(self.position, entry.0) };
    }
}

pub(super) struct Lists {
    /// For each list, the position after its last entry, or 0. It reaches only to the highest level in use.
    ends: Vec<u32>,
    pool: Pool,
    /// What is left of the first chunk of the list that is firing. Zeros if none is.
    firing: Span,
    /// The most chunks that the timers have ever been allowed and needed. Using those again costs no sweep.
    granted: usize,
    /// The list that is being swept, and the chunk that the sweep has reached.
    sweeping: (usize, Option<u32>),
    occupied: Occupancy,
}

impl Lists {
    pub fn new() -> Self {
        Self {
            ends: Vec::new(),
            pool: Pool::new(),
            firing: Span::default(),
            granted: 0,
            sweeping: (0, None),
            occupied: Occupancy::new(),
        }
    }

    /// Makes sure that this many timers fit, however they are spread, once the lists are packed.
    #[inline(always)]
    pub fn reserve(&mut self, timers: usize) -> Result<(), OutOfMemory> {
        self.ends.try_reserve_exact(LISTS - self.ends.len())?;
        self.pool.reserve(timers / CHUNK as usize + timers.min(LISTS) + 2)
    }

    /// Lengthens a list by one, if that needs no new chunk. Cannot panic.
    #[inline(always)]
    pub fn try_claim(&mut self, list: usize) -> Option<Claim<'_>> {
        let end = self.ends.get_mut(list).filter(|end| !end.is_multiple_of(WORDS))?;
        let position = std::mem::replace(end, *end + 1);
        Some(Claim { pool: &mut self.pool, position })
    }

    /// Returns the entry's position.
    #[inline(always)]
    fn try_push(&mut self, list: usize, entry: Entry) -> Option<u32> {
        let mut claim = self.try_claim(list)?;
        claim.fill(entry);
        Some(claim.position)
    }

    /// Adds a waiting timer to the end of a list.
    #[inline(always)]
    pub fn push<T, A>(&mut self, list: usize, index: u32, table: &mut Table<T, A>) {
        let entry = table.entry(index);
        let position = self
            .try_push(list, entry)
            .unwrap_or_else(|| self.push_in_new_chunk(list, entry, table));
        table.set_position(index, position);
    }

    #[inline(never)]
    fn push_in_new_chunk<T, A>(
        &mut self,
        list: usize,
        entry: Entry,
        table: &mut Table<T, A>,
    ) -> u32 {
        self.make_room(list, table);
        self.try_push(list, entry).expect("there is room")
    }

    /// Sees to it that the next push to a list needs no new chunk. That push must follow at once.
    #[inline(always)]
    pub fn make_room<T, A>(&mut self, list: usize, table: &mut Table<T, A>) {
        if self.has_room(list) {
            return;
        }
        if self.pool.in_use() >= self.granted {
            self.find_spare_chunk(table);
            if self.has_room(list) {
                return;
            }
        }
        let chunk = self.pool.take();
        let (head, ordinal) = self.link(list, chunk);
        let words = self.pool.words_mut(chunk);
        words[..FIRST as usize].copy_from_slice(&[head, ordinal, list as u32]);
        self.ends[list] = chunk + FIRST;
    }

    #[inline(always)]
    fn has_room(&self, list: usize) -> bool {
        !self.end(list).is_multiple_of(WORDS)
    }

    /// Makes `chunk` follow a list's last. Returns the list's first chunk, and the ordinal that is next.
    #[inline(always)]
    fn link(&mut self, list: usize, chunk: u32) -> (u32, u32) {
        if let Some(last) = self.end(list).checked_sub(1) {
            let tail = self.pool.words_mut(last);
            let head = std::mem::replace(&mut tail[NEXT as usize], chunk);
            return (head, tail[ORDINAL as usize].wrapping_add(1));
        }
        if list >= self.ends.len() {
            self.reach(list);
        }
        self.occupied.set(list);
        (chunk, 0)
    }

    #[cold]
    fn reach(&mut self, list: usize) {
        self.ends.resize((list + 1).next_multiple_of(RING), 0);
    }

    /// Moves all of one list to the end of another.
    pub fn splice(&mut self, from: usize, to: usize) {
        let Some(first) = self.head(from).map(Span::chunk) else { return };
        let end = self.end(from);
        self.clear(from);
        // No timer names the unused end of the chunk that was last, so whatever it holds is dead entries.
        let ((head, mut ordinal), mut chunk) = (self.link(to, first), first);
        self.ends[to] = end;
        loop {
            (self.pool[chunk + ORDINAL], self.pool[chunk + LIST]) = (ordinal, to as u32);
            if chunk == chunk_of(end - 1) {
                return self.pool[chunk + NEXT] = head;
            }
            (chunk, ordinal) = (self.pool[chunk + NEXT], ordinal.wrapping_add(1));
        }
    }

    #[inline(always)]
    fn clear(&mut self, list: usize) {
        self.ends[list] = 0;
        self.occupied.clear(list);
    }

    #[inline(always)]
    fn end(&self, list: usize) -> u32 {
        self.ends.get(list).copied().unwrap_or(0)
    }

    #[inline(always)]
    fn head(&self, list: usize) -> Option<Span> {
        let end = self.end(list);
        Some(Span::of(self.pool.words(end.checked_sub(1)?)[NEXT as usize], end))
    }

    /// The chunk that follows one, unless that is the last of its list.
    #[inline(always)]
    fn after(&self, span: Span, list: usize) -> Option<Span> {
        let end = self.end(list);
        (span.end != end).then(|| Span::of(self.pool.words(span.start)[NEXT as usize], end))
    }

    /// The entries of a span that is not empty, with their positions.
    #[inline(always)]
    fn entries(&self, span: Span) -> impl Iterator<Item = (Entry, u32)> {
        let words = self.pool.words(span.start);
        (span.start..span.end)
            .map(move |position| (Entry(words[(position % WORDS) as usize]), position))
    }

    pub fn bytes(&self) -> usize {
        self.pool.bytes() + self.ends.capacity() * size_of::<u32>()
    }
}
