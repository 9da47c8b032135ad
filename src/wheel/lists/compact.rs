//! Keeps memory in proportion to the live timers when cancels leave chunks nearly empty.

use super::pool::{CHUNK, Link, NONE};
use super::{ChunkId, LISTS, Lists, after};
use crate::wheel::storage::{Place, Table};

/// Chunks inspected for each one allocated near the limit. A whole round then takes fewer
/// allocations than the last tenth of the pool allows, so the limit itself is not reached.
const SWEEP: u32 = 16;

impl Lists {
    /// Makes sure that the pool can give a chunk.
    #[cold]
    pub(super) fn find_chunk<T>(&mut self, table: &mut Table<T>) {
        if self.pool.is_near_limit() {
            for _ in 0..SWEEP.min(self.pool.len) {
                self.sweep = (self.sweep + 1) % self.pool.len;
                let link = self.pool.links[self.sweep];
                if link.list != NONE && link.next != NONE {
                    let pair = [link, self.pool.links[link.next]];
                    if pair.map(|link| self.live(link).count_ones()).iter().sum::<u32>() <= CHUNK {
                        self.fill_from_next(self.sweep, table);
                    }
                }
            }
        }
        if !self.pool.try_provide() {
            self.pack(table);
        }
    }

    /// Leaves no list more than one chunk that is not full.
    fn pack<T>(&mut self, table: &mut Table<T>) {
        for list in 0..LISTS {
            let mut chunk = self.lists[list].head;
            while chunk != NONE {
                match self.pool.links[chunk] {
                    Link { dead: 1.., next, .. } if next != NONE => {
                        self.fill_from_next(chunk, table)
                    }
                    Link { next, .. } => chunk = next,
                }
            }
        }
    }

    /// Closes the gaps in a chunk, and moves in as many timers of the next one as fit.
    fn fill_from_next<T>(&mut self, chunk: u32, table: &mut Table<T>) {
        let Link { next, list, .. } = self.pool.links[chunk];
        let own = self.timers(ChunkId(chunk));
        let timers = own.chain(self.timers(ChunkId(next))).take(CHUNK as usize);
        let mut last = chunk * CHUNK;
        for (position, index) in (chunk * CHUNK..).zip(timers) {
            self.pool.entries[chunk].0[(position % CHUNK) as usize] = index;
            let old = std::mem::replace(&mut table[index].place, Place(position));
            if old.0 / CHUNK == next {
                self.remove(old);
            }
            last = position;
        }
        let link = &mut self.pool.links[chunk];
        if link.next == NONE {
            link.dead = 0;
            self.lists[list as usize].last = last;
        } else {
            link.dead = after(last);
        }
    }

    /// Frees every chunk not needed for the table's records, of which `reserved` were reserved fully.
    pub fn shrink<T>(&mut self, table: &mut Table<T>, reserved: usize) {
        self.pack(table);
        let mut hole = 0;
        for chunk in self.pool.in_use()..self.pool.len {
            if self.pool.links[chunk].list != NONE {
                while self.pool.links[hole].list != NONE {
                    hole += 1;
                }
                self.relocate(chunk, hole, table);
            }
        }
        self.pool.shrink(table.len(), reserved);
    }

    fn relocate<T>(&mut self, from: u32, to: u32, table: &mut Table<T>) {
        let moved = |position: u32| to * CHUNK + position % CHUNK;
        for index in self.timers(ChunkId(from)) {
            table[index].place = Place(moved(table[index].place.0));
        }
        let link = self.pool.links[from];
        self.pool.links[to] = link;
        self.pool.entries[to] = self.pool.entries[from];
        self.attach(link.list as usize, link.prev, to);
        let list = &mut self.lists[link.list as usize];
        match link.next {
            NONE => list.last = moved(list.last),
            next => self.pool.links[next].prev = to,
        }
    }
}
