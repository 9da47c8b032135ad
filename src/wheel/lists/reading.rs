//! Questions to the lists.

use super::pool::{FIRST, LIST, ORDINAL, WORDS, chunk_of};
use super::{CHUNK, Lists, Span};
use crate::wheel::table::Table;

impl Lists {
    #[inline(always)]
    pub fn is_empty(&self, list: usize) -> bool {
        self.end(list) == 0
    }

    /// Dead entries count. It is too high for a list that is being swept.
    #[inline(always)]
    pub fn length(&self, list: usize) -> u64 {
        self.end(list).checked_sub(1).map_or(0, |last| self.rank(last).1 + 1)
    }

    /// The list of a position, and a number that rises along it.
    #[inline(always)]
    pub fn rank(&self, position: u32) -> (usize, u64) {
        let chunk = chunk_of(position);
        let list = self.pool[chunk + LIST] as usize;
        let head = self.head(list).expect("the position is in a list").chunk();
        let chunks_before = self.pool[chunk + ORDINAL].wrapping_sub(self.pool[head + ORDINAL]);
        (list, u64::from(chunks_before) * u64::from(CHUNK) + u64::from(position % WORDS - FIRST))
    }

    pub(super) fn chunks(&self, list: usize) -> impl Iterator<Item = Span> {
        std::iter::successors(self.head(list), move |&span| self.after(span, list))
    }

    /// A list's live timers, in order.
    pub fn timers<T, A>(&self, list: usize, table: &Table<T, A>) -> impl Iterator<Item = u32> {
        let chunks = self.chunks(list).inspect(move |&span| self.prefetch_records(span, table));
        let entries = chunks.flat_map(|span| self.entries(span));
        entries.filter(|&(entry, at)| table.holds(entry, at)).map(|(entry, _)| entry.index())
    }

    /// Calls `action` for each of them.
    pub fn for_each<T, A>(
        &self,
        list: usize,
        table: &mut Table<T, A>,
        mut action: impl FnMut(&mut Table<T, A>, u32),
    ) {
        for (entry, position) in self.chunks(list).flat_map(|span| self.entries(span)) {
            if table.holds(entry, position) {
                action(table, entry.index());
            }
        }
    }

    /// The lists that have an entry.
    pub fn occupied(&self) -> impl Iterator<Item = usize> {
        std::iter::successors(self.occupied.first_from(0), |list| {
            self.occupied.first_from(list + 1)
        })
    }

    /// How far round its level's ring from `list` the first slot that has an entry is.
    #[inline(always)]
    pub fn distance_to_occupied(&self, list: usize) -> Option<usize> {
        self.occupied.distance(list)
    }

    /// Every listed timer is found once, in a list whose chunks are in order. Returns the entries.
    #[cfg(feature = "self-check")]
    pub fn check<T, A>(&self, table: &Table<T, A>) -> usize {
        assert!((0..super::LISTS).filter(|&list| !self.is_empty(list)).eq(self.occupied()));
        assert_eq!(self.occupied().count(), self.occupied.count());
        let (mut chunks, mut entries, mut timers) = (0, 0, 0);
        for list in self.occupied() {
            let ranks: Vec<_> = self.chunks(list).map(|it| self.rank(it.start)).collect();
            assert!(ranks.iter().all(|rank| rank.0 == list) && ranks.is_sorted_by(|a, b| a < b));
            chunks += ranks.len();
            entries += self.chunks(list).map(|it| it.len() as usize).sum::<usize>();
            timers += self.timers(list, table).count();
        }
        assert_eq!((chunks, timers), (self.pool.in_use(), table.listed()));
        entries
    }
}
