//! Slots: lists of entries, in the order in which they were added.
//!
//! Nothing is ever taken out of the middle. An entry dies when its timer ends or moves, and is dropped when a
//! pass, a cascade or a [`sweep`] comes to it.

mod occupancy;
mod pool;
mod sweep;

pub(super) use pool::CHUNK;

use self::occupancy::Occupancy;
use self::pool::Pool;
use super::blocks::ones;
use super::table::Table;
use crate::error::OutOfMemory;

pub(super) const LEVELS: usize = 8;
/// The slots of one level.
pub(super) const RING: usize = 512;
/// The list of the timers that wait for the next pass. The levels' rings follow, from `RING` on.
pub(super) const DEFERRED: usize = 0;
const LISTS: usize = (LEVELS + 1) * RING;

/// How much refiling a call may still do, in entries.
pub(super) struct Allowance(pub usize);

impl Allowance {
    /// False if there was none left.
    #[inline(always)]
    pub fn spend(&mut self, entries: u32) -> bool {
        let had_some = self.0 != 0;
        self.0 = self.0.saturating_sub(entries as usize);
        had_some
    }
}

/// What a list starts with.
pub(super) enum Front {
    Timer(u32),
    Nothing,
    /// Not known yet: the allowance ran out.
    Refiling,
}

/// A chunk, and how many of its entries are in its list.
#[derive(Clone, Copy, Default)]
struct Filled {
    chunk: u32,
    length: u32,
}

pub(super) struct Lists {
    /// For each list, the position after its last entry, or 0. It reaches only to the highest level in use.
    ends: Vec<u32>,
    pool: Pool,
    /// The first chunk of the list that is firing, and how many of its entries are known to be dead.
    firing: (Filled, u32),
    /// The list that is being swept, and the chunk that the sweep has reached.
    sweeping: (usize, Option<u32>),
    occupied: Occupancy,
}

impl Lists {
    pub const fn new() -> Self {
        Self {
            ends: Vec::new(),
            pool: Pool::new(),
            firing: (Filled { chunk: 0, length: 0 }, 0),
            sweeping: (0, None),
            occupied: Occupancy::new(),
        }
    }

    /// Makes sure that this many timers fit, however they are spread, once the lists are packed.
    #[inline]
    pub fn reserve(&mut self, timers: usize) -> Result<(), OutOfMemory> {
        self.ends.try_reserve_exact(LISTS - self.ends.len())?;
        self.pool.reserve(timers / CHUNK as usize + timers.min(LISTS) + 1)
    }

    /// Returns the entry's position, if it needs no new chunk. Cannot panic.
    #[inline(always)]
    pub fn try_push(&mut self, list: usize, index: u32, tag: u8) -> Option<u32> {
        let end = self.ends.get_mut(list).filter(|end| !end.is_multiple_of(CHUNK))?;
        let position = *end;
        let (chunk, offset) = (self.pool.get_mut(position / CHUNK)?, (position % CHUNK) as usize);
        *end = position + 1;
        (chunk.indices[offset], chunk.tags[offset]) = (index, tag);
        Some(position)
    }

    /// Adds a waiting timer to the end of a list.
    #[inline(always)]
    pub fn push<T, A>(&mut self, list: usize, index: u32, table: &mut Table<T, A>) {
        let tag = table.tag(index);
        let position = match self.try_push(list, index, tag) {
            Some(position) => position,
            None => self.push_in_new_chunk(list, index, tag, table),
        };
        table.set_position(index, position);
    }

    #[inline(never)]
    fn push_in_new_chunk<T, A>(
        &mut self,
        list: usize,
        index: u32,
        tag: u8,
        table: &mut Table<T, A>,
    ) -> u32 {
        let number = self.take_chunk(table);
        // A sweep may have made room.
        if let Some(position) = self.try_push(list, index, tag) {
            self.pool.give_back(number);
            return position;
        }
        let chunk = &mut self.pool[number];
        (chunk.indices[0], chunk.tags[0], chunk.next) = (index, tag, number);
        self.append(list, number, number * CHUNK + 1);
        number * CHUNK
    }

    /// Joins a ring of chunks, from `first` to the position `end`, to a list whose last chunk is full.
    #[inline(always)]
    fn append(&mut self, list: usize, first: u32, end: u32) {
        let (mut head, mut ordinal) = (first, 0_u32);
        if let Some(tail) = self.tail(list) {
            let tail = &mut self.pool[tail.chunk];
            (head, ordinal) = (std::mem::replace(&mut tail.next, first), tail.ordinal);
        } else {
            if list >= self.ends.len() {
                self.ends.resize((list + 1).next_multiple_of(RING), 0);
            }
            self.occupied.set(list);
        }
        self.ends[list] = end;
        let mut number = first;
        loop {
            ordinal = ordinal.wrapping_add(1);
            let chunk = &mut self.pool[number];
            (chunk.ordinal, chunk.list) = (ordinal, list as u16);
            if number == (end - 1) / CHUNK {
                chunk.next = head;
                return;
            }
            number = chunk.next;
        }
    }

    /// Moves all of one list to the end of another.
    pub fn splice(&mut self, from: usize, to: usize) {
        let Some(head) = self.head(from) else { return };
        let end = self.ends[from];
        self.clear(from);
        if let Some(tail) = self.tail(to) {
            self.pool[tail.chunk].indices[tail.length as usize..].fill(u32::MAX);
        }
        self.append(to, head.chunk, end);
    }

    #[inline(always)]
    fn clear(&mut self, list: usize) {
        self.ends[list] = 0;
        self.occupied.clear(list);
    }

    #[inline(always)]
    fn tail(&self, list: usize) -> Option<Filled> {
        let last = self.ends.get(list)?.checked_sub(1)?;
        Some(Filled { chunk: last / CHUNK, length: last % CHUNK + 1 })
    }

    #[inline(always)]
    fn head(&self, list: usize) -> Option<Filled> {
        let tail = self.tail(list)?;
        Some(self.after(tail.chunk, tail))
    }

    /// The chunk that follows one in the list that ends with `tail`.
    #[inline(always)]
    fn after(&self, chunk: u32, tail: Filled) -> Filled {
        match self.pool[chunk].next {
            next if next == tail.chunk => tail,
            chunk => Filled { chunk, length: CHUNK },
        }
    }

    #[inline(always)]
    fn drop_head(&mut self, list: usize) {
        let tail = self.tail(list).expect("the list has a chunk").chunk;
        let head = self.pool[tail].next;
        if head == tail {
            self.clear(list);
        } else {
            self.pool[tail].next = self.pool[head].next;
        }
        self.pool.give_back(head);
        if head == self.firing.0.chunk {
            self.firing = Default::default();
        }
    }

    /// A bit for each entry that may be live. Their records are then on their way into cache.
    #[inline(always)]
    fn candidates<T, A>(&self, Filled { chunk, length }: Filled, table: &Table<T, A>) -> u64 {
        let chunk = &self.pool[chunk];
        let entries = chunk.indices.iter().zip(chunk.tags).take(length as usize).rev();
        let bits = entries
            .fold(0, |bits, (&index, tag)| bits << 1 | u64::from(table.may_hold(index, tag)));
        ones(bits).for_each(|offset| table.prefetch(chunk.indices[offset % CHUNK as usize]));
        bits
    }

    /// The timer at one offset of a chunk, if the entry is live.
    #[inline(always)]
    fn timer_at<T, A>(&self, number: u32, offset: u32, table: &Table<T, A>) -> Option<u32> {
        let (chunk, at) = (&self.pool[number], (offset % CHUNK) as usize);
        let index = chunk.indices[at];
        (table.may_hold(index, chunk.tags[at]) && table.is_at(index, number * CHUNK + offset))
            .then_some(index)
    }

    /// What [`Self::front`] would give for the same list, if it is in the chunk that is firing.
    #[inline(always)]
    pub fn next_firing<T, A>(&mut self, table: &Table<T, A>) -> Option<u32> {
        while let (Filled { chunk, length }, dead) = self.firing
            && dead < length
        {
            if let Some(index) = self.timer_at(chunk, dead, table) {
                return Some(index);
            }
            self.firing.1 += 1;
        }
        None
    }

    /// The timer that was last found at the front has left.
    #[inline(always)]
    pub fn pass_front(&mut self) {
        self.firing.1 += 1;
    }

    /// The first timer of the list that is to fire. `warm` is shown payloads shortly before their turn.
    #[inline(always)]
    pub fn front<T, A>(
        &mut self,
        list: usize,
        allowance: &mut Allowance,
        table: &Table<T, A>,
        warm: &impl Fn(&T),
    ) -> Front {
        while let Some(tail) = self.tail(list) {
            let head = self.after(tail.chunk, tail);
            if self.firing.0.length == 0 && head.length > 1 {
                let indices = &self.pool[head.chunk].indices[..head.length as usize];
                indices.iter().for_each(|&index| table.warm(index, warm));
                self.look_ahead(head, tail, table);
            }
            self.firing.0 = head;
            if let Some(index) = self.next_firing(table) {
                return Front::Timer(index);
            }
            if !allowance.spend(head.length) {
                return Front::Refiling;
            }
            self.drop_head(list);
        }
        Front::Nothing
    }

    /// Starts loading the records of the chunk after `head`, and the chunk after that.
    #[inline(always)]
    fn look_ahead<T, A>(&self, head: Filled, tail: Filled, table: &Table<T, A>) {
        if head.chunk != tail.chunk {
            let next = self.after(head.chunk, tail);
            self.pool.prefetch(self.pool[next.chunk].next);
            self.candidates(next, table);
        }
    }

    /// Moves the timers of a list's first chunk to the ends of other lists. Returns how many entries it had.
    #[inline(always)]
    pub fn cascade<T, A>(
        &mut self,
        list: usize,
        table: &mut Table<T, A>,
        list_of: impl Fn(&Table<T, A>, u32) -> usize,
    ) -> u32 {
        let tail = self.tail(list).expect("the list has a chunk");
        let head = self.after(tail.chunk, tail);
        self.look_ahead(head, tail, table);
        // The chunk goes first, so that the timers need no more room than they had.
        let chunk = self.pool[head.chunk];
        self.drop_head(list);
        for (offset, (&index, tag)) in (0..head.length).zip(chunk.indices.iter().zip(chunk.tags)) {
            // A position that has been used again since is no longer this entry's.
            if table.may_hold(index, tag) && table.is_at(index, head.chunk * CHUNK + offset) {
                self.push(list_of(table, index), index, table);
            }
        }
        head.length
    }

    /// Drops the chunks at the start of a list that have no live entry, as far as the allowance goes.
    pub fn trim<T, A>(&mut self, list: usize, allowance: &mut Allowance, table: &Table<T, A>) {
        while let Some(head) = self.head(list)
            && (0..head.length).all(|offset| self.timer_at(head.chunk, offset, table).is_none())
            && allowance.spend(head.length)
        {
            self.drop_head(list);
        }
    }

    #[inline(always)]
    pub fn is_empty(&self, list: usize) -> bool {
        self.tail(list).is_none()
    }

    /// Dead entries count. It is too high for a list that is being swept.
    #[inline]
    pub fn length(&self, list: usize) -> u64 {
        self.tail(list).map_or(0, |tail| self.rank(tail.chunk * CHUNK + tail.length - 1).1 + 1)
    }

    /// The list of a position, and a number that rises along it.
    #[inline]
    pub fn rank(&self, position: u32) -> (usize, u64) {
        let chunk = &self.pool[position / CHUNK];
        let list = usize::from(chunk.list);
        let head = &self.pool[self.head(list).expect("the position is in a list").chunk];
        let chunks_before = u64::from(chunk.ordinal.wrapping_sub(head.ordinal));
        (list, chunks_before * u64::from(CHUNK) + u64::from(position % CHUNK))
    }

    fn chunks(&self, list: usize) -> impl Iterator<Item = Filled> {
        let tail = self.tail(list).unwrap_or_default();
        let next = move |it: &Filled| (it.chunk != tail.chunk).then(|| self.after(it.chunk, tail));
        std::iter::successors(self.head(list), next)
    }

    /// A list's live timers, in order.
    pub fn timers<T, A>(&self, list: usize, table: &Table<T, A>) -> impl Iterator<Item = u32> {
        self.chunks(list).flat_map(move |filled| {
            let offsets = ones(self.candidates(filled, table));
            offsets.filter_map(move |offset| self.timer_at(filled.chunk, offset as u32, table))
        })
    }

    /// Calls `action` for each of them.
    pub fn for_each<T, A>(
        &self,
        list: usize,
        table: &mut Table<T, A>,
        mut action: impl FnMut(&mut Table<T, A>, u32),
    ) {
        for Filled { chunk, length } in self.chunks(list) {
            for offset in 0..length {
                self.timer_at(chunk, offset, table).inspect(|&index| action(table, index));
            }
        }
    }

    /// The lists that have an entry.
    pub fn occupied(&self) -> impl Iterator<Item = usize> {
        self.occupied.lists_from(0)
    }

    /// How far round its level's ring from `list` the first slot that has an entry is.
    #[inline(always)]
    pub fn distance_to_occupied(&self, list: usize) -> Option<usize> {
        self.occupied.distance(list)
    }

    pub fn bytes(&self) -> usize {
        self.pool.bytes() + self.ends.capacity() * size_of::<u32>()
    }

    /// Every listed timer is found once, in a list whose chunks are in order. Returns the entries.
    #[cfg(feature = "self-check")]
    pub fn check<T, A>(&self, table: &Table<T, A>) -> usize {
        assert!((0..LISTS).filter(|&list| !self.is_empty(list)).eq(self.occupied()));
        assert_eq!(self.occupied().count(), self.occupied.count());
        let (mut chunks, mut entries, mut timers) = (0, 0, 0);
        for list in self.occupied() {
            let ranks: Vec<_> = self.chunks(list).map(|it| self.rank(it.chunk * CHUNK)).collect();
            assert!(ranks.iter().all(|rank| rank.0 == list) && ranks.is_sorted_by(|a, b| a < b));
            chunks += ranks.len();
            entries += self.chunks(list).map(|it| it.length as usize).sum::<usize>();
            timers += self.timers(list, table).count();
        }
        assert_eq!((chunks, timers), (self.pool.in_use(), table.listed()));
        entries
    }
}
