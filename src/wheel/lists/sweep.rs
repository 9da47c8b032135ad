//! Keeps the dead entries in proportion to the live timers, even while time stands still.

use super::{CHUNK, Filled, LISTS, Lists};
use crate::error::OutOfMemory;
use crate::wheel::blocks::ones;
use crate::wheel::table::Table;

/// The chunks that a sweep looks at before it lets a call go on.
const STRIDE: usize = 16;

/// The chunks that may be in use before a new one must be paid for by sweeping. A timer with details is allowed
/// fewer dead entries, since it is larger and its cancel costs more anyway.
#[inline(always)]
fn allowed(timers: usize, with_details: usize, lists: usize) -> usize {
    (4 * timers - 9 * with_details / 4) / CHUNK as usize + timers.min(lists) + STRIDE
}

impl Lists {
    /// Allocates the most that this many timers can make the lists take.
    pub fn reserve_fully(&mut self, timers: usize) -> Result<(), OutOfMemory> {
        self.reserve(timers)?;
        // A sweep that is passing live entries frees nothing meanwhile.
        let packed = timers / CHUNK as usize + timers.min(LISTS);
        self.pool.reserve(allowed(timers, 0, LISTS) + 2 * packed / (STRIDE - 1) + STRIDE)
    }

    #[inline(always)]
    pub(super) fn take_chunk<T, A>(&mut self, table: &mut Table<T, A>) -> u32 {
        if self.pool.in_use() >= allowed(table.live(), table.with_details(), self.occupied.count())
        {
            let mut swept = 0;
            while swept < STRIDE && self.occupied.count() != 0 {
                swept += self.sweep(table);
            }
        }
        self.pool.take().unwrap_or_else(|| {
            self.pack(table);
            self.pool.take().expect("packed lists fit the room that was reserved")
        })
    }

    /// Drops every dead entry.
    #[cold]
    fn pack<T, A>(&mut self, table: &mut Table<T, A>) {
        self.sweeping = (LISTS, None);
        for _ in 0..self.occupied.count() {
            self.sweep(table);
            while self.sweeping.1.is_some() {
                self.sweep(table);
            }
        }
    }

    /// Packs the next few chunks of the list whose turn it is. Returns how many it looked at.
    #[inline(never)]
    fn sweep<T, A>(&mut self, table: &mut Table<T, A>) -> usize {
        let (list, first) = self.where_to_sweep();
        let tail = self.tail(list).expect("the list has a chunk");
        let (mut window, mut count) = ([(0, 0); STRIDE], 0);
        let mut current =
            if first == tail.chunk { tail } else { Filled { chunk: first, length: CHUNK } };
        let (rest, is_at_end) = loop {
            let next = self.after(current.chunk, tail);
            self.pool.prefetch(next.chunk);
            window[count] = (current.chunk, self.candidates(current, table));
            count += 1;
            if current.chunk == self.firing.0.chunk {
                self.firing = Default::default();
            }
            if current.chunk == tail.chunk || count == STRIDE {
                break (next.chunk, current.chunk == tail.chunk);
            }
            current = next;
        };

        let mut kept = 0;
        for &(from, candidates) in &window[..count] {
            for offset in ones(candidates).map(|offset| offset % CHUNK as usize) {
                let (index, tag) = (self.pool[from].indices[offset], self.pool[from].tags[offset]);
                if table.is_at(index, from * CHUNK + offset as u32) {
                    let (to, at) = (window[(kept / CHUNK) as usize].0, kept % CHUNK);
                    let chunk = &mut self.pool[to];
                    (chunk.indices[at as usize], chunk.tags[at as usize]) = (index, tag);
                    table.set_position(index, to * CHUNK + at);
                    kept += 1;
                }
            }
        }

        // The first chunk stays, since the one before it is not known, unless it is all that is left.
        let is_emptied = kept == 0 && is_at_end && rest == first;
        let used = kept.div_ceil(CHUNK).max(u32::from(!is_emptied)) as usize;
        window[used..count].iter().rev().for_each(|&(chunk, _)| self.pool.give_back(chunk));
        self.sweeping = (list, None);
        let Some(&(last, _)) = window[..used].last() else {
            self.clear(list);
            return count;
        };
        let ordinal = self.pool[first].ordinal;
        for (place, &(chunk, _)) in (0..).zip(&window[..used]) {
            self.pool[chunk].ordinal = ordinal.wrapping_add(place);
        }
        self.pool[last].next = rest;
        if is_at_end {
            self.ends[list] = last * CHUNK + kept.saturating_sub(1) % CHUNK + 1;
        } else {
            self.sweeping.1 = Some(last);
        }
        count
    }

    /// Where the last sweep stopped, unless that chunk has left its list; or else the start of the next list.
    fn where_to_sweep(&self) -> (usize, u32) {
        let (list, reached) = self.sweeping;
        if let Some(chunk) = reached.filter(|&chunk| usize::from(self.pool[chunk].list) == list) {
            return (list, chunk);
        }
        let next = self.occupied.lists_from(list + 1).next().or_else(|| self.occupied().next());
        let next = next.expect("a list has a chunk");
        (next, self.head(next).expect("the list has a chunk").chunk)
    }

    /// Moves the live entries to a pool that is just large enough, if there is memory for one.
    pub fn shrink<T, A>(&mut self, table: &mut Table<T, A>, reserved_timers: usize) {
        self.pack(table);
        let mut smaller = Self::new();
        let has_room = (table.live() == 0 || smaller.reserve(table.live()).is_ok())
            && (reserved_timers == 0 || smaller.reserve_fully(reserved_timers).is_ok());
        if has_room && smaller.bytes() < self.bytes() {
            for list in self.occupied() {
                for Filled { chunk, length } in self.chunks(list) {
                    let indices = &self.pool[chunk].indices[..length as usize];
                    indices.iter().for_each(|&index| smaller.push(list, index, table));
                }
            }
            *self = smaller;
        }
    }
}
