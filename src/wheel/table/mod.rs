//! The timers, by index. A record holds a value exactly while its badge is live.

mod badges;
mod column;
mod entries;
mod extras;
mod ids;
mod record;
mod restoring;

pub(super) use badges::{Cursor, Entry, MAX_TIMERS};
pub(super) use entries::Sieve;
pub(super) use ids::{IdSpace, Identity};
pub(super) use record::{Details, Plan, State};

use self::badges::Badges;
use self::column::Column;
use self::record::{Rare, Record};
use super::blocks::{BLOCK, Blocks, ones, prefetch};
use crate::error::OutOfMemory;
use crate::{Error, Time, TimerId, TimerSpec};

/// The flags of a badge, beside [`badges::ASK`].
const DETAILS: u8 = 2;
const RARE: u8 = 4;
const ATTACHMENT: u8 = 8;
const SORT_TICK: u8 = 16;
/// A catch-up repeat that is in the backlog.
const OWED: u8 = 32;
const TAG: u8 = 64;

pub(super) struct Table<T, A> {
    badges: Badges,
    pub space: IdSpace,
    /// The block of every live index, and of the indices at hand, is there.
    records: Blocks<Record<T>, { 4 * BLOCK }>,
    live: usize,
    /// Those of them that are in no list. None has a young badge once its call has returned.
    /// Narrower than `live`, or the two would be updated as one vector, which waits for all earlier stores.
    unlisted: u32,
    details: Column<Details, DETAILS>,
    rare: Column<Rare, RARE>,
    tags: Column<u64, TAG>,
    attachments: Column<A, ATTACHMENT>,
    /// For an overdue timer that sorts at another tick than its deadline's, and has yet to cascade.
    sort_ticks: Column<i64, SORT_TICK>,
}

/// Coming and going.
impl<T, A> Table<T, A> {
    pub fn new(space: IdSpace) -> Self {
        Self {
            badges: Badges::new(),
            space,
            records: Blocks::new(),
            live: 0,
            unlisted: 0,
            details: Column::new(),
            rare: Column::new(),
            tags: Column::new(),
            attachments: Column::new(),
            sort_ticks: Column::new(),
        }
    }

    /// Adds a plain timer at a position, and returns the entry for that.
    ///
    /// # Safety
    ///
    /// An index is at hand.
    #[inline(always)]
    pub unsafe fn insert_plain(
        &mut self,
        due: Time,
        position: u32,
        payload: T,
    ) -> (Identity, Entry) {
        // SAFETY: promised by the caller.
        unsafe {
            std::hint::assert_unchecked(self.has_index_at_hand());
            let index = self.badges.next_index();
            let record = self.records.get_mut(index as usize).write(Record::new(
                0,
                due,
                Some(position),
                payload,
            ));
            let (id, entry) = self.badges.take_next(index);
            record.lap = id.lap;
            self.live += 1;
            (id, entry)
        }
    }

    /// # Safety
    ///
    /// The index's block is there.
    #[inline(always)]
    unsafe fn write(&mut self, index: u32, lap: u32, due: Time, position: Option<u32>, payload: T) {
        // SAFETY: promised by the caller.
        let record = unsafe { self.records.get_mut(index as usize) };
        record.write(Record::new(lap, due, position, payload));
        self.live += 1;
        self.unlisted += u32::from(position.is_none());
    }

    #[inline(always)]
    pub fn has_index_at_hand(&self) -> bool {
        self.badges.has_index_at_hand()
    }

    /// Brings up to a block of vacant indices to hand.
    #[inline(always)]
    pub fn restock(&mut self) -> Result<(), Error> {
        if self.live >= MAX_TIMERS {
            return Err(Error::Full("one wheel holds at most 2^29 timers"));
        }
        let (mut start, mut vacancies) = self.badges.find_vacancies(self.live)?;
        if self.provide_block(start).is_err() && self.live < start {
            // It does without its spare room.
            self.badges.start_lap()?;
            (start, vacancies) = self.badges.find_vacancies(self.live)?;
        }
        self.provide_block(start)?;
        self.badges.pass_block(vacancies);
        // Two records share a cache line.
        let lines = (vacancies | vacancies >> 1) & 0x5555_5555_5555_5555;
        // SAFETY: the block has just been provided.
        let first = unsafe { self.records.address(start) };
        ones(lines).for_each(|offset| prefetch(first.wrapping_add(offset)));
        self.details.tidy(&self.badges, start);
        self.rare.tidy(&self.badges, start);
        self.tags.tidy(&self.badges, start);
        self.attachments.tidy(&self.badges, start);
        self.sort_ticks.tidy(&self.badges, start);
        Ok(())
    }

    #[inline(always)]
    fn provide_block(&mut self, start: usize) -> Result<(), OutOfMemory> {
        self.badges.extend_to(start + BLOCK)?;
        self.records.provide(start)
    }

    /// Adds a timer that is in no list yet, after [`Self::provide_for_next`]. Returns its index.
    #[inline(always)]
    pub fn insert(&mut self, spec: &TimerSpec, payload: T, attachment: Option<A>) -> u32 {
        assert!(self.has_index_at_hand());
        // SAFETY: an index is at hand.
        let (id, _) = unsafe { self.badges.take_next(self.badges.next_index()) };
        // SAFETY: so its block is there.
        unsafe { self.write(id.index, id.lap, 0, None, payload) };
        self.furnish(id.index, spec, attachment);
        id.index
    }

    /// Ends a timer whose badge is young. If the payload is not used, its record is not touched. Cannot panic.
    #[inline(always)]
    pub fn try_remove(&mut self, id: TimerId) -> Option<T> {
        let id = self.space.identity(id);
        self.badges.young_badge(id)?;
        self.badges.vacate(id.index);
        self.live -= 1;
        // SAFETY: the badge was live, and now that it is not, the record is not read again.
        Some(unsafe { self.records.get(id.index as usize).assume_init_read() }.payload)
    }

    #[inline(always)]
    pub fn remove(&mut self, index: u32) -> (T, Option<A>) {
        self.unlisted -= u32::from(self.record(index).position().is_none());
        let mut attachment = None;
        if self.badges.flags(index) > badges::ASK {
            self.details.take(&mut self.badges, index);
            self.rare.take(&mut self.badges, index);
            self.tags.take(&mut self.badges, index);
            self.sort_ticks.take(&mut self.badges, index);
            attachment = self.attachments.take(&mut self.badges, index);
        }
        self.badges.vacate(index);
        self.live -= 1;
        // SAFETY: `record` found the badge live, and now that it is not, the record is not read again.
        (unsafe { self.records.get(index as usize).assume_init_read() }.payload, attachment)
    }

    /// Takes a listed timer out of its list for its only run, if that is all that it has to record.
    #[inline(always)]
    pub fn try_start_only_run(&mut self, index: u32) -> Option<(TimerId, Time, &T)> {
        if !self.badges.try_age(index, DETAILS | SORT_TICK | TAG) {
            return None;
        }
        self.unlisted += 1;
        // SAFETY: the badge is live.
        let record = unsafe { self.records.get_mut(index as usize).assume_init_mut() };
        record.set_state(State::Running { next: record.due(), plan: Plan(0) });
        Some((self.space.id(Identity { index, lap: record.lap }), record.due(), &record.payload))
    }

    /// Ends a plain timer whose run is open, if nothing has been asked of it meanwhile.
    #[inline(always)]
    pub fn try_end_only_run(&mut self, id: TimerId) -> Option<T> {
        let id = self.space.identity(id);
        if self.badges.get(id.index) != badges::ASK {
            return None;
        }
        // SAFETY: the badge is live.
        let record = unsafe { self.records.get(id.index as usize).assume_init_ref() };
        if record.lap != id.lap || !record.is_running_with_no_plan() {
            return None;
        }
        self.badges.vacate(id.index);
        (self.live, self.unlisted) = (self.live - 1, self.unlisted - 1);
        // SAFETY: now that the badge is not live, the record is not read again.
        Some(unsafe { std::ptr::read(&record.payload) })
    }

    /// Allocates what this many plain timers need, however they come and go.
    pub fn reserve(&mut self, timers: usize) -> Result<(), OutOfMemory> {
        (0..Self::reserved_end(timers))
            .step_by(BLOCK)
            .try_for_each(|start| self.provide_block(start))
    }

    fn reserved_end(timers: usize) -> usize {
        if timers == 0 { 0 } else { (badges::room_for(timers) + BLOCK).min(MAX_TIMERS) }
    }

    /// Frees the blocks that hold no timer, apart from what [`Self::reserve`] would allocate.
    pub fn shrink(&mut self, reserved_timers: usize) {
        let keep = Self::reserved_end(reserved_timers);
        self.badges.shrink(keep);
        self.records.retain(|start| start < keep || self.badges.live_in(start) != 0);
        self.details.shrink(&self.badges);
        self.rare.shrink(&self.badges);
        self.tags.shrink(&self.badges);
        self.attachments.shrink(&self.badges);
        self.sort_ticks.shrink(&self.badges);
    }

    pub fn bytes(&self) -> usize {
        let given = self.details.bytes() + self.tags.bytes() + self.attachments.bytes();
        let rare = self.rare.bytes() + self.sort_ticks.bytes();
        self.badges.bytes() + self.records.bytes() + given + rare
    }
}

/// Live timers. An index that is not live is a fault, and panics.
impl<T, A> Table<T, A> {
    #[inline(always)]
    pub fn live(&self) -> usize {
        self.live
    }

    #[inline(always)]
    pub fn listed(&self) -> usize {
        self.live - self.unlisted as usize
    }

    #[inline(always)]
    pub fn with_details(&self) -> usize {
        self.details.count()
    }

    #[inline(always)]
    fn try_record(&self, index: u32) -> Option<&Record<T>> {
        // SAFETY: the badge is live.
        self.badges
            .is_live(index)
            .then(|| unsafe { self.records.get(index as usize).assume_init_ref() })
    }

    #[inline(always)]
    fn record(&self, index: u32) -> &Record<T> {
        self.try_record(index).expect("the timer is live")
    }

    #[inline(always)]
    fn record_mut(&mut self, index: u32) -> &mut Record<T> {
        assert!(self.badges.is_live(index));
        // SAFETY: the badge is live.
        unsafe { self.records.get_mut(index as usize).assume_init_mut() }
    }

    #[inline(always)]
    pub fn find(&self, id: TimerId) -> Option<(u32, State)> {
        let id = self.space.identity(id);
        let record = self.try_record(id.index).filter(|record| record.lap == id.lap)?;
        Some((id.index, record.state()))
    }

    /// The live indices from `first` on.
    pub fn live_from(&self, first: u32) -> impl Iterator<Item = u32> {
        let starts = (first as usize / BLOCK * BLOCK..self.badges.len()).step_by(BLOCK);
        starts.flat_map(move |start| {
            let wanted = u64::MAX << (first as usize).saturating_sub(start);
            ones(self.badges.live_in(start) & wanted).map(move |it| (start + it) as u32)
        })
    }

    #[inline(always)]
    pub fn id(&self, index: u32) -> TimerId {
        self.space.id(Identity { index, lap: self.record(index).lap })
    }

    #[inline(always)]
    pub fn state(&self, index: u32) -> State {
        self.record(index).state()
    }

    pub fn try_state(&self, index: u32) -> Option<State> {
        self.try_record(index).map(Record::state)
    }

    /// For a timer that is waiting.
    #[inline(always)]
    pub fn due(&self, index: u32) -> Time {
        self.record(index).due()
    }

    /// Takes the timer out of its list and the backlog. If it is to wait in a list, that comes next.
    #[inline(always)]
    pub fn set_state(&mut self, index: u32, state: State) {
        let record = self.record_mut(index);
        let was_listed = record.position().is_some();
        record.set_state(state);
        self.unlisted += u32::from(was_listed);
        let stays_young = matches!(state, State::Waiting { due } if due != crate::NEVER);
        if !stays_young || self.badges.flags(index) != 0 {
            self.sort_ticks.take(&mut self.badges, index);
            self.set_owed(index, false);
        }
    }

    #[inline(always)]
    pub fn is_owed(&self, index: u32) -> bool {
        self.badges.flags(index) & OWED != 0
    }

    #[inline(always)]
    pub fn set_owed(&mut self, index: u32, is_owed: bool) {
        self.badges
            .set_flags(index, self.badges.flags(index) & !OWED | if is_owed { OWED } else { 0 });
    }

    #[inline(always)]
    pub fn payload(&self, index: u32) -> &T {
        &self.record(index).payload
    }

    #[inline(always)]
    pub fn payload_mut(&mut self, index: u32) -> &mut T {
        &mut self.record_mut(index).payload
    }

    /// Starts loading what any call on `id` looks at first, and perhaps its record.
    #[inline(always)]
    pub fn prefetch_id(&self, id: TimerId, with_record: bool) {
        let id = self.space.identity(id);
        self.badges.prefetch(id.index);
        if with_record {
            self.records.prefetch(id.index as usize);
        }
    }
}

#[cfg(feature = "self-check")]
impl<T, A> Table<T, A> {
    pub fn check(&self) {
        self.badges.check();
        let count = |test: &dyn Fn(u32) -> bool| self.live_from(0).filter(|&it| test(it)).count();
        assert_eq!(count(&|_| true), self.live);
        assert_eq!(count(&|index| self.position(index).is_some()), self.listed());
        assert_eq!(count(&|index| self.details(index).is_some()), self.with_details());
        for index in self.live_from(0).filter(|&index| self.badges.flags(index) == 0) {
            assert!(
                self.badges.young_badge(self.space.identity(self.id(index))).is_some()
                    && self.position(index).is_some()
            );
        }
    }

    /// Moves on to a later lap at once.
    pub fn skip_to_lap(&mut self, lap: u32) {
        for index in self.live_from(0).collect::<Vec<_>>() {
            self.badges.set_flags(index, self.badges.flags(index));
        }
        self.badges.start_lap().expect("a lap is left");
        self.badges.move_to(Cursor { lap: lap.max(self.cursor().lap), ..self.cursor() });
    }
}

impl<T, A> Drop for Table<T, A> {
    fn drop(&mut self) {
        let mut from = 0;
        while std::mem::needs_drop::<(T, A)>()
            && let Some(index) = { self.live_from(from).next() }
        {
            drop(self.remove(index));
            from = index + 1;
        }
    }
}
