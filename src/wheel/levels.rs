//! Which slot a tick files into, and the cascades that move timers down as time passes.
//!
//! A slot of level `l` spans `256^l` ticks, and 256 of them make a *window*: one slot of the level
//! above. Each level's ring is two windows long, and has a *horizon* on a window boundary. A tick
//! files into the lowest level whose horizon is above it.
//!
//! While the cursor crosses the last window below a horizon, the upper slot at the horizon drains
//! into the ring's other half, a share at each pass. New timers for that slot still join its tail,
//! so equal deadlines keep their order. Once it is empty, the horizon moves up a window.

#[cfg(feature = "c-api")]
mod later;

use super::lists::{Allowance, CHUNK, Claim, Front, LEVELS, Lists, RING};
use super::scale::Scale;
use super::table::Table;

const BITS: usize = 8;
const TOP: usize = LEVELS - 1;
/// A slot with more timers than this is worth waking for, to drain it in parts.
const CROWD: usize = 32;
/// So is one with more entries than this, which would take too long to count.
const COUNTABLE: u64 = 256;

/// The ticks in one slot of `level`.
#[inline(always)]
const fn span(level: usize) -> u64 {
    1 << (BITS * level)
}

#[inline(always)]
const fn round_down(tick: u64, level: usize) -> u64 {
    tick & !(span(level) - 1)
}

#[inline(always)]
const fn slot(level: usize, tick: u64) -> usize {
    (level + 1) * RING + (tick >> (BITS * level)) as usize % RING
}

pub(super) struct Levels {
    pub lists: Lists,
    /// No timer files below this tick. It passes a horizon only while that level's drain is overdue.
    cursor: u64,
    horizons: [u64; LEVELS],
    /// The tick up to which drains have been given their share.
    paced_to: u64,
    /// No drain is in progress before this tick.
    quiet_until: u64,
}

impl Levels {
    pub fn new(start: u64) -> Self {
        let horizons = std::array::from_fn(|level| match level {
            TOP => u64::MAX,
            _ => round_down(start, level + 1) + 2 * span(level + 1),
        });
        Self { lists: Lists::new(), cursor: start, horizons, paced_to: start, quiet_until: 0 }
    }

    #[inline(always)]
    pub fn cursor(&self) -> u64 {
        self.cursor
    }

    /// The slot for a tick at or after the cursor.
    #[inline(always)]
    pub fn slot_for(&self, tick: u64) -> usize {
        let (mut level, mut slots) = (0, tick);
        // SAFETY: the top level's horizon is above every tick.
        while tick >= unsafe { *self.horizons.get_unchecked(level) } {
            (level, slots) = (level + 1, slots >> BITS);
        }
        (level + 1) * RING + slots as usize % RING
    }

    /// Files a timer for a tick at or after the cursor.
    #[inline(always)]
    pub fn file<T, A>(&mut self, tick: u64, index: u32, table: &mut Table<T, A>) {
        self.lists.push(self.slot_for(tick), index, table);
    }

    /// The end of a tick's slot, if a timer fits there with no new chunk.
    #[inline(always)]
    pub fn try_claim(&mut self, tick: u64) -> Option<Claim<'_>> {
        self.lists.try_claim(self.slot_for(tick))
    }

    /// Makes the next [`Self::try_claim`] for this tick work. It must follow at once.
    #[inline(always)]
    pub fn make_room<T, A>(&mut self, tick: u64, table: &mut Table<T, A>) {
        self.lists.make_room(self.slot_for(tick), table);
    }

    /// Whether a timer filed for this tick will cascade, and so be sorted again.
    pub fn cascades(&self, tick: u64) -> bool {
        tick >= self.horizons[0]
    }

    /// Moves the cursor to the first timer, but not past `target`.
    #[inline(always)]
    pub fn seek<T, A>(
        &mut self,
        target: u64,
        allowance: &mut Allowance,
        table: &mut Table<T, A>,
        scale: impl Scale,
        warm: &impl Fn(&T),
    ) -> Front {
        loop {
            match self.lists.go_on_firing(allowance, table) {
                Front::Nothing => {}
                front => return front,
            }
            if self.cursor >= self.horizons[0] && !self.catch_up(allowance, table, scale) {
                return Front::Refiling;
            }
            let first = self.first_occupied(0, self.cursor).unwrap_or(u64::MAX);
            self.cursor = first.min(target);
            if self.cursor < self.horizons[0] {
                if first > target {
                    return Front::Nothing;
                }
                self.lists.start_firing(slot(0, first), table, warm);
                continue;
            }
            // The upper slots are found from the horizons, which have not moved yet.
            for level in 1..LEVELS {
                self.cursor = self.cursor.min(self.first_upper(level).unwrap_or(u64::MAX));
            }
        }
    }

    /// Moves the cursor to `target`, if there is nothing to fire or to drain on the way.
    #[inline(always)]
    pub fn try_skip_to(&mut self, target: u64) -> bool {
        let is_quiet = target < self.quiet_until
            && self.first_occupied(0, self.cursor).is_none_or(|first| first > target);
        if is_quiet {
            (self.cursor, self.paced_to) = (target, target);
        }
        is_quiet
    }

    /// The start of `level`'s first occupied slot, looking round its ring from the tick `from`.
    #[inline(always)]
    fn first_occupied(&self, level: usize, from: u64) -> Option<u64> {
        let distance = self.lists.distance_to_occupied(slot(level, from))?;
        Some(round_down(from, level) + distance as u64 * span(level))
    }

    /// The same for an upper level, whose timers all lie at or beyond the horizon below.
    #[inline(always)]
    fn first_upper(&self, level: usize) -> Option<u64> {
        self.first_occupied(level, self.horizons[level - 1])
    }

    /// Lifts every horizon above the cursor. False if the allowance ran out first.
    #[inline(never)]
    fn catch_up<T, A>(
        &mut self,
        allowance: &mut Allowance,
        table: &mut Table<T, A>,
        scale: impl Scale,
    ) -> bool {
        // The cursor has skipped only empty slots, so the horizons may skip them too.
        let overtaken = self.horizons.iter().take_while(|&&horizon| horizon <= self.cursor).count();
        for level in 0..overtaken {
            self.horizons[level] = round_down(self.cursor, level + 1);
        }
        (0..overtaken).rev().all(|level| self.drain(level, u64::MAX, allowance, table, scale))
    }

    /// Gives each drain in progress its share for the ticks since the last call.
    #[inline(always)]
    pub fn pace<T, A>(
        &mut self,
        allowance: &mut Allowance,
        table: &mut Table<T, A>,
        scale: impl Scale,
    ) {
        let since = std::mem::replace(&mut self.paced_to, self.cursor);
        if self.cursor >= self.quiet_until {
            self.share_out(since, allowance, table, scale);
        }
    }

    #[inline(never)]
    fn share_out<T, A>(
        &mut self,
        since: u64,
        allowance: &mut Allowance,
        table: &mut Table<T, A>,
        scale: impl Scale,
    ) {
        self.quiet_until = u64::MAX;
        for level in (0..TOP).rev() {
            let horizon = self.horizons[level];
            let start = horizon - span(level + 1);
            if self.cursor >= start && horizon < self.horizons[level + 1] {
                // Done two slots early, when the level below starts on the first of them.
                let (since, end) = (since.max(start), horizon - 2 * span(level));
                let share = if self.cursor >= end {
                    u64::MAX
                } else {
                    let entries = self.lists.length(slot(level + 1, horizon));
                    let chunks = u128::from(entries.div_ceil(CHUNK.into()));
                    (chunks * u128::from(self.cursor - since)).div_ceil(u128::from(end - since))
                        as u64
                };
                self.drain(level, share, allowance, table, scale);
            }
            self.quiet_until = self.quiet_until.min(self.horizons[level] - span(level + 1));
        }
        if allowance.0 == 0 {
            self.paced_to = since;
        }
    }

    /// Moves up to `chunks` from the upper slot at `level`'s horizon. True if the horizon moved up.
    fn drain<T, A>(
        &mut self,
        level: usize,
        mut chunks: u64,
        allowance: &mut Allowance,
        table: &mut Table<T, A>,
        scale: impl Scale,
    ) -> bool {
        let upper = slot(level + 1, self.horizons[level]);
        let lower = |tick| slot(level, tick as u64);
        while !self.lists.is_empty(upper) {
            if chunks == 0 || allowance.0 == 0 {
                return false;
            }
            chunks -= 1;
            allowance.spend(self.lists.cascade(upper, table, scale, lower));
        }
        self.horizons[level] += span(level + 1);
        true
    }

    /// A tick that is not after the first timer's, at which there is something to do.
    pub fn next_wakeup<T, A>(
        &mut self,
        allowance: &mut Allowance,
        table: &Table<T, A>,
        scale: impl Scale,
    ) -> Option<u64> {
        let mut wakeup = self.first_in_use(0, self.cursor, allowance, table);
        for level in 1..LEVELS {
            let from = self.horizons[level - 1];
            let Some(start) = self.first_in_use(level, from, allowance, table) else { continue };
            // The slot after the first drains while the first one's timers fire.
            let crowded = [start, start + span(level)]
                .into_iter()
                .find(|&start| self.is_crowded(slot(level, start), table));
            if let Some(start) = crowded {
                // Wake at each quarter of the drain, so that a sleeper does not meet it all at once.
                let quarter = span(level) / 4;
                let next_quarter = (self.cursor / quarter + 1) * quarter;
                let tick = next_quarter.max(start.saturating_sub(3 * quarter)).min(start);
                wakeup = Some(wakeup.map_or(tick, |wakeup| wakeup.min(tick)));
            }
            if wakeup.is_none_or(|wakeup| wakeup > start) {
                let timers = self.lists.timers(slot(level, start), table);
                let first = timers.map(|index| table.sort_tick(index, scale) as u64).min();
                wakeup = [first.unwrap_or(start)].into_iter().chain(wakeup).min();
            }
        }
        wakeup
    }

    fn is_crowded<T, A>(&self, list: usize, table: &Table<T, A>) -> bool {
        self.lists.length(list) > COUNTABLE || self.lists.timers(list, table).nth(CROWD).is_some()
    }

    /// As [`Self::first_occupied`], after dropping the dead entries at the front as far as the allowance goes.
    fn first_in_use<T, A>(
        &mut self,
        level: usize,
        from: u64,
        allowance: &mut Allowance,
        table: &Table<T, A>,
    ) -> Option<u64> {
        loop {
            let start = self.first_occupied(level, from)?;
            self.lists.trim(slot(level, start), allowance, table);
            if !self.lists.is_empty(slot(level, start)) {
                return Some(start);
            }
        }
    }

    /// The tick of a slot of the lowest level. There an overdue timer's tick is known only from its slot.
    pub fn only_tick_of(&self, list: usize) -> Option<u64> {
        (list / RING == 1)
            .then(|| self.cursor + (list as u64).wrapping_sub(self.cursor) % RING as u64)
    }

    /// The tick of a timer in a slot.
    pub fn tick_of<T, A>(
        &self,
        list: usize,
        index: u32,
        table: &Table<T, A>,
        scale: impl Scale,
    ) -> u64 {
        self.only_tick_of(list).unwrap_or_else(|| table.sort_tick(index, scale) as u64)
    }

    /// Checks that every timer is in the slot from which it will fire on time.
    #[cfg(feature = "self-check")]
    pub fn check<T, A>(&self, table: &Table<T, A>, scale: impl Scale) {
        assert!(self.cursor >= self.horizons[0] || self.horizons.is_sorted());
        for level in 0..TOP {
            assert_eq!(self.horizons[level], round_down(self.horizons[level], level + 1));
            assert!(
                self.horizons[level] <= round_down(self.cursor, level + 1) + 2 * span(level + 1)
            );
        }
        for list in self.lists.occupied().filter(|&list| list != super::lists::DEFERRED) {
            for index in self.lists.timers(list, table) {
                let (level, tick) = (list / RING - 1, self.tick_of(list, index, table, scale));
                assert!(tick >= self.cursor && list == slot(level, tick));
                assert!(level == 0 || tick >= self.horizons[level - 1]);
                assert!(level == TOP || tick < self.horizons[level] + span(level + 1));
                assert!(scale.floor(table.due(index)) <= tick as i64, "a timer would fire early");
            }
        }
    }
}
