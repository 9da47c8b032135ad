//! Accepting timers. Every allocation that a timer cannot do without is made here, before it is accepted.

use super::Engine;
use super::clock::Clock;
use crate::timer::When;
use crate::wheel::blocks::BLOCK;
use crate::wheel::scale::Scale;
use crate::{Cadence, Error, Refused, TimerId, TimerSpec};

pub(super) const AT_MAX_PENDING: Error = Error::Full("max_pending timers are pending already");

impl<T, A, S: Scale> Engine<T, A, S> {
    /// Adds any timer. A refused one's payload comes back, for the caller to drop where that is safe.
    #[inline(always)]
    pub fn add(
        &mut self,
        spec: &TimerSpec,
        payload: T,
        attachment: Option<A>,
    ) -> Result<TimerId, Refused<T>> {
        if *spec == TimerSpec::once(spec.first) && attachment.is_none() {
            self.try_schedule(spec.first, payload)
                .or_else(|it| self.schedule_out_of_line(spec.first, it))
        } else {
            self.add_any(spec, payload, attachment)
        }
    }

    /// Adds a plain timer in the common case, and otherwise returns its payload. Cannot panic.
    #[inline(always)]
    pub fn try_schedule(&mut self, when: When, payload: T) -> Result<TimerId, T> {
        let has_room = self.check_room().is_ok() && self.table.has_index_at_hand();
        let Some(due) = when.future(self.now).filter(|_| has_room) else { return Err(payload) };
        let Some(mut claim) = self.levels.try_claim(self.scale.ceil(due) as u64) else {
            return Err(payload);
        };
        // SAFETY: an index is at hand.
        let (id, entry) = unsafe { self.table.insert_plain(due, claim.position(), payload) };
        claim.fill(entry);
        self.ledger.scheduled += 1;
        self.note_peak();
        Ok(self.table.space.id(id))
    }

    /// Adds a plain timer. What the common case lacks is mostly an index or a chunk, so it gets those first.
    #[inline(always)]
    pub fn schedule(&mut self, when: When, payload: T) -> Result<TimerId, Refused<T>> {
        if let Some(due) = when.future(self.now) {
            if let Err(error) = self.check_room().and_then(|()| self.restock()) {
                return self.refuse(error, payload);
            }
            self.levels.make_room(self.scale.ceil(due) as u64, &mut self.table);
        }
        self.try_schedule(when, payload)
            .or_else(|it| self.add_any(&TimerSpec::once(when), it, None))
    }

    #[inline(never)]
    fn schedule_out_of_line(&mut self, when: When, payload: T) -> Result<TimerId, Refused<T>> {
        self.schedule(when, payload)
    }

    #[inline(never)]
    fn add_any(
        &mut self,
        spec: &TimerSpec,
        payload: T,
        attachment: Option<A>,
    ) -> Result<TimerId, Refused<T>> {
        if let Err(error) = spec.validate() {
            return Err(Refused { error, payload });
        }
        let clock = self.clocks.get(spec.group).filter(|_| !spec.is_unscaled);
        if let Err(error) = self.make_room(spec, attachment.is_some(), clock) {
            return self.refuse(error, payload);
        }
        let index = self.insert(spec, payload, attachment);
        match clock {
            None if !spec.is_unscaled => self.file(index, spec.first.due(self.now)),
            _ => self.wait_for(index, self.deadline(clock, spec.first)),
        }
        self.ledger.scheduled += 1;
        self.note_peak();
        Ok(self.table.id(index))
    }

    /// Takes in a timer that has no deadline yet, after [`Self::make_room`]. Returns its index.
    #[inline(always)]
    pub(super) fn insert(&mut self, spec: &TimerSpec, payload: T, attachment: Option<A>) -> u32 {
        let index = self.table.insert(spec, payload, attachment);
        if spec.group != 0 {
            self.groups.join(index, &mut self.table);
        }
        if spec.cadence == Cadence::CatchUp {
            self.backlog.admit();
        }
        index
    }

    #[cold]
    fn refuse(&mut self, error: Error, payload: T) -> Result<TimerId, Refused<T>> {
        self.ledger.refused += 1;
        Err(Refused { error, payload })
    }

    /// Refuses a timer if the pending ones and `others` reach the limit.
    pub fn check_room_beside(&mut self, others: usize) -> Result<(), Error> {
        let is_full = (self.pending() + others) as u64 >= self.max_pending;
        self.ledger.refused += u64::from(is_full);
        if is_full { Err(AT_MAX_PENDING) } else { Ok(()) }
    }

    #[inline(always)]
    fn check_room(&self) -> Result<(), Error> {
        if self.pending() as u64 >= self.max_pending { Err(AT_MAX_PENDING) } else { Ok(()) }
    }

    /// Sees to it that an index is at hand.
    #[inline(always)]
    fn restock(&mut self) -> Result<(), Error> {
        if self.table.has_index_at_hand() {
            return Ok(());
        }
        self.levels.lists.reserve(self.table.live() + BLOCK)?;
        self.table.restock()
    }

    #[inline(always)]
    pub(super) fn make_room(
        &mut self,
        spec: &TimerSpec,
        has_attachment: bool,
        clock: Option<Clock>,
    ) -> Result<(), Error> {
        self.check_room()?;
        if spec.group != 0 {
            self.groups.reserve(spec.group, &self.table)?;
        }
        if spec.cadence == Cadence::CatchUp {
            self.backlog.reserve_one()?;
        }
        self.restock()?;
        Ok(self.table.provide_for_next(spec, has_attachment, clock.is_some())?)
    }
}
