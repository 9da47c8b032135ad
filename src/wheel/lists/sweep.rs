//! Keeps the dead entries in proportion to the live timers, even while time stands still.

use super::pool::{FIRST, LIST, NEXT, ORDINAL};
use super::{CHUNK, LISTS, Lists, Span};
use crate::error::OutOfMemory;
use crate::wheel::table::{Sieve, Table};

/// The chunks that a sweep looks at before it lets a call go on.
const STRIDE: usize = 8;

/// The chunks that may be in use before another must be paid for by sweeping: nearly five entries a timer.
/// One with details is allowed two, since it is larger and its cancel costs more anyway.
#[inline(always)]
fn allowed(timers: usize, with_details: usize, lists: usize) -> usize {
    (21 * timers - 12 * with_details) / 128 + timers.min(lists) + STRIDE
}

impl Lists {
    /// Allocates the most that this many timers can make the lists take.
    pub fn reserve_fully(&mut self, timers: usize) -> Result<(), OutOfMemory> {
        self.reserve(timers)?;
        // A sweep that is passing live entries frees nothing meanwhile.
        let packed = timers / CHUNK as usize + timers.min(LISTS);
        self.pool.reserve(allowed(timers, 0, LISTS) + 2 * packed / (STRIDE - 1) + STRIDE)
    }

    /// For when all the chunks that were granted are in use.
    #[inline(never)]
    pub(super) fn find_spare_chunk<T, A>(&mut self, table: &mut Table<T, A>) {
        let is_allowed =
            self.pool.in_use() < allowed(table.live(), table.with_details(), self.occupied.count());
        if !is_allowed {
            let mut swept = 0;
            while swept < STRIDE && self.occupied.count() != 0 {
                swept += self.sweep(table);
            }
        }
        if !self.pool.has_spare() {
            self.pool.grow();
        }
        if !self.pool.has_spare() {
            self.pack(table);
        }
        assert!(self.pool.has_spare(), "packed lists fit the room that was reserved");
        if is_allowed {
            self.granted = self.granted.max(self.pool.in_use() + 1);
        }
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
        let (mut window, mut count, mut rest) =
            ([0; STRIDE], 0, Some(Span::of(first, self.end(list))));
        let mut sieve = Sieve::<T, A, { STRIDE * CHUNK as usize }>::new(table);
        while let Some(span) = rest.filter(|_| count < STRIDE) {
            (window[count], count) = (span.chunk(), count + 1);
            self.stop_firing_from(span.chunk());
            rest = self.after(span, list);
            rest.inspect(|next| self.pool.prefetch(next.chunk()));
            sieve.add(self.entries(span));
        }
        let next = self.pool[window[count - 1] + NEXT];
        let (mut used, mut end) = (0, first + FIRST + 1);
        sieve.move_live(CHUNK as usize, |entries| {
            let (start, words) = (window[used] + FIRST, self.pool.words_mut(window[used]));
            words[FIRST as usize..]
                .iter_mut()
                .zip(entries)
                .for_each(|(word, (entry, _))| *word = entry.0);
            (used, end) = (used + 1, start + entries.len() as u32);
            start
        });

        // The first chunk stays, since the one before it is not known, unless it is all that is left.
        let used = used.max(usize::from(rest.is_some() || next != first));
        window[used..count].iter().rev().for_each(|&chunk| self.pool.give_back(chunk));
        self.sweeping = (list, None);
        let Some(&last) = window[..used].last() else {
            self.clear(list);
            return count;
        };
        let ordinal = self.pool[first + ORDINAL];
        for (place, &chunk) in (0..).zip(&window[..used]) {
            self.pool[chunk + ORDINAL] = ordinal.wrapping_add(place);
        }
        self.pool[last + NEXT] = next;
        match rest {
            Some(_) => self.sweeping.1 = Some(last),
            None => self.ends[list] = end,
        }
        count
    }

    /// Where the last sweep stopped, unless that chunk has left its list; or else the start of the next list.
    #[inline(always)]
    fn where_to_sweep(&self) -> (usize, u32) {
        let (list, reached) = self.sweeping;
        if let Some(chunk) = reached.filter(|&chunk| self.pool[chunk + LIST] as usize == list) {
            return (list, chunk);
        }
        let next = self.occupied.first_from(list + 1).or_else(|| self.occupied.first_from(0));
        let next = next.expect("a list has a chunk");
        (next, self.head(next).expect("the list has a chunk").chunk())
    }

    /// Moves the live entries to a pool that is just large enough, if there is memory for one.
    pub fn shrink<T, A>(&mut self, table: &mut Table<T, A>, reserved_timers: usize) {
        self.pack(table);
        let mut smaller = Self::new();
        let has_room = (table.live() == 0 || smaller.reserve(table.live()).is_ok())
            && (reserved_timers == 0 || smaller.reserve_fully(reserved_timers).is_ok());
        if has_room && smaller.bytes() < self.bytes() {
            for list in self.occupied() {
                for (entry, _) in self.chunks(list).flat_map(|span| self.entries(span)) {
                    smaller.push(list, entry.index(), table);
                }
            }
            *self = smaller;
        }
    }
}
