//! Taking from the front of a list: to fire, to cascade, or to drop what is dead.

use super::pool::{FIRST, LIST, NEXT, WORDS, chunk_of};
use super::{Lists, Span};
use crate::wheel::scale::Scale;
use crate::wheel::table::{Entry, Table};

/// While slots have up to this many entries, prefetching that many is cheaper than counting them.
const FEW: u32 = 3;

/// How much refiling a call may still do, in entries.
pub(crate) struct Allowance(pub usize);

impl Allowance {
    /// False if there was none left.
    #[inline(always)]
    pub fn spend(&mut self, entries: u32) -> bool {
        let had_some = self.0 != 0;
        self.0 = self.0.saturating_sub(entries as usize);
        had_some
    }
}

/// What is first.
pub(crate) enum Front {
    Timer(u32),
    Nothing,
    /// Not known yet: the allowance ran out.
    Refiling,
}

impl Lists {
    /// Drops a list's first chunk.
    #[inline(always)]
    fn drop_head(&mut self, list: usize, head: u32) {
        self.unlink_head(list, head);
        self.pool.give_back(head);
    }

    #[inline(always)]
    fn unlink_head(&mut self, list: usize, head: u32) {
        let tail = chunk_of(self.end(list) - 1);
        if head == tail {
            self.clear(list);
        } else {
            self.pool[tail + NEXT] = self.pool[head + NEXT];
        }
    }

    /// The first timer of the chunk that is firing.
    #[inline(always)]
    pub fn next_firing<T, A>(&mut self, table: &Table<T, A>) -> Option<u32> {
        while self.firing.len() != 0 {
            let entry = Entry(self.pool[self.firing.start]);
            if table.holds(entry, self.firing.start) {
                return Some(entry.index());
            }
            self.firing.start += 1;
        }
        None
    }

    /// The timer that was last found at the front has left.
    #[inline(always)]
    pub fn pass_front(&mut self) {
        self.firing.start += 1;
    }

    /// Drops the chunk that is firing, if all of it has gone by. Returns the first timer that it has otherwise.
    #[inline(always)]
    pub fn go_on_firing<T, A>(&mut self, allowance: &mut Allowance, table: &Table<T, A>) -> Front {
        while self.firing.end != 0 {
            if let Some(index) = self.next_firing(table) {
                return Front::Timer(index);
            }
            let chunk = self.firing.chunk();
            let list = self.pool[chunk + LIST] as usize;
            let whole = Span::of(chunk, self.end(list));
            if whole.end != self.firing.end {
                self.firing.end = whole.end;
            } else if allowance.spend(whole.len()) {
                self.drop_head(list, chunk);
                self.firing = Span::default();
            } else {
                return Front::Refiling;
            }
        }
        Front::Nothing
    }

    /// Starts on a slot's first chunk. `warm` is shown payloads shortly before their turn.
    #[inline(always)]
    pub fn start_firing<T, A>(&mut self, list: usize, table: &Table<T, A>, warm: &impl Fn(&T)) {
        self.firing = self.head(list).expect("the list has a chunk");
        // An empty list gives chunk 0, which is as harmless to prefetch for as a word that is no entry.
        let tail = |list| chunk_of(self.end(list).saturating_sub(1));
        let [next, after_next] = self.occupied.guess_next_two(list);
        self.pool.prefetch(tail(after_next));
        if self.firing.len() > FEW {
            let next = self.after(self.firing, list).or_else(|| self.head(next));
            next.inspect(|&next| self.prefetch_records(next, table));
            self.entries(self.firing).for_each(|(entry, _)| table.warm(entry, warm));
        } else {
            let first_few = &self.pool.words(tail(next))[FIRST as usize..][..FEW as usize];
            first_few.iter().for_each(|&word| table.prefetch_entry(Entry(word)));
        }
    }

    /// The chunk is about to change.
    #[inline(always)]
    pub(super) fn stop_firing_from(&mut self, chunk: u32) {
        if chunk == chunk_of(self.firing.end.wrapping_sub(1)) {
            self.firing = Span::default();
        }
    }

    /// Starts loading a chunk's records, and the chunk after it.
    #[inline(always)]
    pub(super) fn prefetch_records<T, A>(&self, span: Span, table: &Table<T, A>) {
        self.pool.prefetch(self.pool[span.chunk() + NEXT]);
        self.entries(span).for_each(|(entry, _)| table.prefetch_entry(entry));
    }

    /// Moves the timers of a list's first chunk to the ends of other lists. Returns how many entries it had.
    #[inline(always)]
    pub fn cascade<T, A>(
        &mut self,
        list: usize,
        table: &mut Table<T, A>,
        scale: impl Scale,
        list_of: impl Fn(i64) -> usize,
    ) -> u32 {
        let head = self.head(list).expect("the list has a chunk");
        let upcoming = *self.pool.words(self.pool[head.chunk() + NEXT]);
        self.pool.prefetch(upcoming[NEXT as usize]);
        // The pushes may sweep, so the chunk is in no list meanwhile. Nor is it free, as its timers still name it.
        self.unlink_head(list, head.chunk());
        self.pool[head.chunk() + LIST] = u32::MAX;
        let words = *self.pool.words(head.start);
        for position in head.start..head.end {
            let entry = Entry(words[(position % WORDS) as usize]);
            table.prefetch_entry(Entry(upcoming[(position % WORDS) as usize]));
            if let Some(tick) = table.tick_of_entry(entry, position, scale) {
                let list = list_of(tick);
                self.make_room(list, table);
                let position = self.try_push(list, entry).expect("there is room");
                // SAFETY: the timer is live, as no timer ends in a sweep.
                unsafe { table.move_entry(entry, position) };
            }
        }
        self.pool.give_back(head.chunk());
        head.len()
    }

    /// Drops the chunks at the start of a list that have no live entry, as far as the allowance goes.
    pub fn trim<T, A>(&mut self, list: usize, allowance: &mut Allowance, table: &Table<T, A>) {
        while let Some(head) = self.head(list)
            && !self.entries(head).any(|(entry, position)| table.holds(entry, position))
            && allowance.spend(head.len())
        {
            self.stop_firing_from(head.chunk());
            self.drop_head(list, head.chunk());
        }
    }
}
