//! One byte for each index: the only truth about which timers are live, and where ids come from.
//!
//! A cursor goes round the indices in *laps*, handing out the vacant ones. An id is an index and a lap, so it is
//! never given twice. A plain, listed timer has a *young* badge, which names its lap: one comparison then
//! settles whether an id is live, and a cancel need not touch the timer's record.

use std::ops::Range;

use wide::{CmpEq, i8x16};

use super::Identity;
use crate::Error;
use crate::error::OutOfMemory;
use crate::wheel::blocks::{BLOCK, extend_to, prefetch, shrink_to};

pub(crate) const MAX_TIMERS: usize = 1 << 29;

const VACANT: u8 = 0;
/// Live, and the record has the rest. Flags up to 0x40 may be added.
pub(super) const ASK: u8 = 1;
/// Plus [`MOVES`], and the lap's low five bits.
const YOUNG: u8 = 0x80;
/// These bits count a young timer's resets, so that most of the entries that it leaves behind do not fit it.
const MOVES: u8 = 0x60;

/// Young badges come from the last four epochs of this many laps. Each epoch turns those of the oldest into
/// [`ASK`], a part in each lap, so that a badge never stands for two laps at once.
const EPOCH: u32 = 8;

/// The cursor skips this many indices at once where none has fallen vacant.
const REGION: usize = 4096;

/// Where the next id comes from.
#[derive(Clone, Copy)]
pub(crate) struct Cursor {
    pub lap: u32,
    /// The end of the block at hand.
    pub end: u32,
    /// The indices of that block that were vacant when the cursor reached it, and still are.
    pub at_hand: u64,
}

/// What a list holds of a timer: its index, and the mark of the badge that it had then.
#[derive(Clone, Copy)]
pub(crate) struct Entry(pub u32);

impl Entry {
    #[inline(always)]
    pub(super) fn new(index: u32, badge: u8) -> Self {
        Self(index << 3 | mark(badge))
    }

    #[inline(always)]
    pub fn index(self) -> u32 {
        self.0 >> 3
    }
}

pub(super) struct Badges {
    badges: Vec<u8>,
    /// For each region. False means that it has none, or that the cursor is about to take them.
    may_have_vacancy: Vec<bool>,
    cursor: Cursor,
    oldest_young_lap: u32,
    /// For each of the four epochs, how far the cursor went.
    reach: [u32; 4],
    /// The indices whose badges this lap has yet to age.
    aging: Range<usize>,
}

#[inline(always)]
fn young(lap: u32) -> u8 {
    lap as u8 | YOUNG | MOVES
}

/// The cursor keeps to the low indices, with enough to spare that it soon finds vacant ones.
pub(super) fn room_for(timers: usize) -> usize {
    timers + timers / 6 + (timers / 3).min(1024) + BLOCK - 1
}

/// Three bits that change with both the lap and the moves.
#[inline(always)]
const fn mark(badge: u8) -> u32 {
    (badge ^ !badge >> 5) as u32 % 8
}

impl Badges {
    pub fn new() -> Self {
        // From 1, so that no id is 0.
        let cursor = Cursor { lap: 1, end: 0, at_hand: 0 };
        let (badges, may_have_vacancy) = (Vec::new(), Vec::new());
        let oldest_young_lap = 0_u32.wrapping_sub(3 * EPOCH);
        Self { badges, may_have_vacancy, cursor, oldest_young_lap, reach: [0; 4], aging: 0..0 }
    }

    pub fn len(&self) -> usize {
        self.badges.len()
    }

    pub fn cursor(&self) -> Cursor {
        self.cursor
    }

    #[inline(always)]
    pub fn get(&self, index: u32) -> u8 {
        self.badges.get(index as usize).copied().unwrap_or(VACANT)
    }

    #[inline(always)]
    pub fn prefetch(&self, index: u32) {
        prefetch(self.badges.as_ptr().wrapping_add(index as usize));
    }

    #[inline(always)]
    pub fn is_live(&self, index: u32) -> bool {
        self.get(index) != VACANT
    }

    /// None for a young badge.
    #[inline(always)]
    pub fn flags(&self, index: u32) -> u8 {
        (self.get(index) as i8).max(0) as u8
    }

    /// Makes a live timer's badge [`ASK`], with these flags.
    #[inline(always)]
    pub fn set_flags(&mut self, index: u32, flags: u8) {
        let badge = &mut self.badges[index as usize];
        assert!(*badge != VACANT && flags < YOUNG);
        *badge = ASK | flags;
    }

    /// The badge, if `id` is a live timer and its badge is young.
    #[inline(always)]
    pub fn young_badge(&self, id: Identity) -> Option<u8> {
        let badge = *self.badges.get(id.index as usize)?;
        let is_recent = id.lap.wrapping_sub(self.oldest_young_lap) < 4 * EPOCH;
        (is_recent && badge | MOVES == young(id.lap)).then_some(badge)
    }

    /// Counts a move of a timer whose badge is `young`, and returns its entry from now on.
    #[inline(always)]
    pub fn count_move(&mut self, index: u32, young: u8) -> Entry {
        let moved = young.wrapping_add(0x20) | YOUNG;
        if let Some(badge) = self.badges.get_mut(index as usize) {
            *badge = moved;
        }
        Entry::new(index, moved)
    }

    /// Makes a live timer's badge [`ASK`] if it is young. False, with nothing done, if it has one of `flags`.
    #[inline(always)]
    pub fn try_age(&mut self, index: u32, flags: u8) -> bool {
        let Some(badge) = self.badges.get_mut(index as usize) else { return false };
        let aged = if *badge >= YOUNG { ASK } else { *badge };
        let is_done = aged & (flags | ASK) == ASK;
        if is_done {
            *badge = aged;
        }
        is_done
    }

    /// Whether an entry's timer may still be at its index. True only where the badge is live.
    #[inline(always)]
    pub fn may_hold(&self, entry: Entry) -> bool {
        /// For each badge, a bit for each value of an entry's low five bits that fits it.
        static FITS: [u32; 256] = {
            let (mut fits, mut badge) = ([u32::MAX; 256], YOUNG as usize);
            fits[VACANT as usize] = 0;
            while badge < 256 {
                fits[badge] = 0x0101_0101 << mark(badge as u8);
                badge += 1;
            }
            fits
        };
        FITS[usize::from(self.get(entry.index()))].wrapping_shr(entry.0) & 1 != 0
    }

    #[inline(always)]
    pub fn vacate(&mut self, index: u32) {
        if let Some(badge) = self.badges.get_mut(index as usize) {
            *badge = VACANT;
            // SAFETY: there is one for each region of the badges.
            unsafe { *self.may_have_vacancy.get_unchecked_mut(index as usize / REGION) = true };
        }
    }

    #[inline(always)]
    pub fn has_index_at_hand(&self) -> bool {
        self.cursor.at_hand != 0
    }

    /// The first of them.
    #[inline(always)]
    pub fn next_index(&self) -> u32 {
        self.cursor.end.wrapping_sub(BLOCK as u32) ^ self.cursor.at_hand.trailing_zeros()
    }

    /// Makes that index live, with a young badge, and returns its id and entry.
    ///
    /// # Safety
    ///
    /// One is at hand, and `index` is the first.
    #[inline(always)]
    pub unsafe fn take_next(&mut self, index: u32) -> (Identity, Entry) {
        self.cursor.at_hand &= self.cursor.at_hand - 1;
        let lap = self.cursor.lap;
        // SAFETY: the block at hand is within the badges.
        unsafe { *self.badges.get_unchecked_mut(index as usize) = young(lap) };
        (Identity { index, lap }, Entry::new(index, young(lap)))
    }

    /// Where a lap ends. It takes in one more index at first and twice as many after every 2^27 laps, so that even
    /// a tiny wheel's laps last for 2^56 timers.
    fn range(&self, live: usize) -> usize {
        (room_for(live) + (1 << (self.cursor.lap >> 27))).min(MAX_TIMERS)
    }

    /// Moves on to a block that has vacancies, and returns its start and which they are.
    #[inline(always)]
    pub fn find_vacancies(&mut self, live: usize) -> Result<(usize, u64), Error> {
        loop {
            if self.cursor.end as usize >= self.range(live) {
                self.start_lap()?;
            }
            let start = self.cursor.end as usize;
            let Some(block) = self.block(start) else { return Ok((start, u64::MAX)) };
            let is_whole_region = start.is_multiple_of(REGION) && start + REGION <= self.len();
            if is_whole_region && !self.may_have_vacancy[start / REGION] {
                self.cursor.end += REGION as u32;
                continue;
            }
            match vacancies(block) {
                0 => self.pass_block(0),
                vacancies => return Ok((start, vacancies)),
            }
        }
    }

    /// Moves past the next block, which is within the badges, with these of its indices at hand.
    #[inline]
    pub fn pass_block(&mut self, at_hand: u64) {
        let start = self.cursor.end as usize;
        if start.is_multiple_of(REGION) {
            self.may_have_vacancy[start / REGION] = start + REGION > self.len();
            self.age(2 * REGION);
        }
        self.cursor = Cursor { end: (start + BLOCK) as u32, at_hand, ..self.cursor };
    }

    pub fn start_lap(&mut self) -> Result<(), Error> {
        let Cursor { lap, end, .. } = self.cursor;
        let next = lap.checked_add(1).ok_or(Error::Full("the wheel has used up its ids"))?;
        let (epoch, part) = ((lap / EPOCH) as usize % 4, (lap % EPOCH) as usize);
        self.reach[epoch] = if part == 0 { end } else { self.reach[epoch].max(end) };
        // The cursor leaves the rest of this region as it is.
        if let Some(may_have_vacancy) = self.may_have_vacancy.get_mut(end as usize / REGION) {
            *may_have_vacancy = true;
        }

        self.age(usize::MAX);
        self.move_to(Cursor { lap: next, end: 0, at_hand: 0 });
        Ok(())
    }

    /// Only to the next lap, unless no badge is young.
    pub fn move_to(&mut self, cursor: Cursor) {
        self.cursor = cursor;
        self.oldest_young_lap = (cursor.lap / EPOCH * EPOCH).wrapping_sub(3 * EPOCH);
        let reach = self.reach[(self.oldest_young_lap / EPOCH) as usize % 4];
        let (share, part) = (reach.div_ceil(EPOCH) as usize, (cursor.lap % EPOCH) as usize);
        self.aging = part * share..(part + 1) * share;
    }

    /// Does some of this lap's part in turning the oldest epoch's badges into [`ASK`].
    fn age(&mut self, most: usize) {
        let end = self.aging.start.saturating_add(most).min(self.aging.end);
        let (start, length) = (std::mem::replace(&mut self.aging.start, end), self.len());
        let oldest = young(self.oldest_young_lap) / EPOCH as u8;
        for badge in &mut self.badges[start.min(length)..end.min(length)] {
            *badge = if (*badge | MOVES) / EPOCH as u8 == oldest { ASK } else { *badge };
        }
    }

    #[inline(always)]
    fn block(&self, start: usize) -> Option<&[u8; BLOCK]> {
        self.badges.get(start..)?.first_chunk()
    }

    /// Which timers of a block are live.
    pub fn live_in(&self, start: usize) -> u64 {
        self.block(start).map_or(0, |block| !vacancies(block))
    }

    /// All the flags that the timers of a block have.
    pub fn flags_in(&self, start: usize) -> u8 {
        let flags =
            |block: &[u8; BLOCK]| block.iter().fold(0, |all, &badge| all | (badge as i8).max(0));
        self.block(start).map_or(0, flags) as u8
    }

    #[inline(always)]
    pub fn extend_to(&mut self, length: usize) -> Result<(), OutOfMemory> {
        if length > self.len() {
            extend_to(&mut self.may_have_vacancy, length.div_ceil(REGION), || true)?;
            extend_to(&mut self.badges, length, || VACANT)?;
        }
        Ok(())
    }

    /// Marks a vacant index as live, for a wheel that is being loaded.
    pub fn restore(&mut self, index: u32) {
        self.badges[index as usize] = ASK;
    }

    /// Drops the vacant end beyond `keep`, and gives up the indices at hand.
    pub fn shrink(&mut self, keep: usize) {
        let live_end =
            self.badges.iter().rposition(|&badge| badge != VACANT).map_or(0, |last| last + 1);
        self.badges.truncate(live_end.max(keep).next_multiple_of(BLOCK));
        self.may_have_vacancy.truncate(self.badges.len().div_ceil(REGION));
        self.may_have_vacancy.fill(true);
        shrink_to(&mut self.badges, 0);
        shrink_to(&mut self.may_have_vacancy, 0);
        self.cursor.at_hand = 0;
    }

    pub fn bytes(&self) -> usize {
        self.badges.capacity() + self.may_have_vacancy.capacity()
    }

    #[cfg(feature = "self-check")]
    pub fn check(&self) {
        let Cursor { end, at_hand, .. } = self.cursor;
        assert!(at_hand == 0 || self.live_in(end as usize - BLOCK) & at_hand == 0);
        for (region, badges) in self.badges.chunks(REGION).enumerate() {
            let is_being_taken = region == (end as usize).wrapping_sub(1) / REGION;
            assert!(self.may_have_vacancy[region] || is_being_taken || !badges.contains(&VACANT));
        }
    }
}

#[inline(always)]
fn vacancies(block: &[u8; BLOCK]) -> u64 {
    let of_sixteen =
        |badges: &[u8; 16]| i8x16::new(badges.map(u8::cast_signed)).cmp_eq(i8x16::ZERO).move_mask();
    block.as_chunks().0.iter().rev().fold(0, |bits, badges| bits << 16 | of_sixteen(badges) as u64)
}
