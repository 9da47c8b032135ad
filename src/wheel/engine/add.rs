//! Accepting timers. Every allocation that a timer will ever need is made here, before it is accepted.

use super::Engine;
use super::extension::Extension;
use crate::timer::When;
use crate::wheel::scale::Scale;
use crate::wheel::storage::{Content, GROWTH, Place};
use crate::{Cadence, Error, Refused, TimerId, TimerSpec};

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
                .or_else(|payload| self.add_slowly(spec, payload, None))
        } else {
            self.add_slowly(spec, payload, attachment)
        }
    }

    /// Adds a plain timer in the common case, and otherwise returns its payload. Cannot panic.
    #[inline(always)]
    pub fn try_schedule(&mut self, when: When, payload: T) -> Result<TimerId, T> {
        let Some(due) = when.future(self.now) else { return Err(payload) };
        if self.batch.len() == 0 {
            let has_room = self.counters.pending < self.max_pending;
            let Some(opening) = self.queue.opening().filter(|_| has_room) else {
                return Err(payload);
            };
            let (id, record) = self.table.try_insert(payload, due)?;
            record.place = self.queue.add(opening, id.to_bits() as u32);
            self.count_accepted();
            return Ok(id);
        }
        // Each batched request may be a schedule that is yet to be counted.
        if self.counters.pending + self.batch.len() as u64 >= self.max_pending
            || !self.batch.has_room()
        {
            return Err(payload);
        }
        let (id, record) = self.table.try_insert(payload, due)?;
        record.place = Place::BATCHED;
        self.batch.schedule(id);
        Ok(id)
    }

    #[inline(never)]
    fn add_slowly(
        &mut self,
        spec: &TimerSpec,
        payload: T,
        attachment: Option<A>,
    ) -> Result<TimerId, Refused<T>> {
        if let Err(error) = spec.validate() {
            return Err(Refused { error, payload });
        }
        self.flush();
        let extended = spec.period != 0 || spec.group != 0 || attachment.is_some();
        if let Err(error) = self.make_room(spec, extended) {
            self.counters.refused += 1;
            return Err(Refused { error, payload });
        }
        let index = self.table.take_vacant().expect("room was made");
        let content = if extended {
            let extension = Extension::new(index, spec, payload, attachment);
            Content::Extended(self.extensions.push(extension))
        } else {
            Content::Plain(payload)
        };
        self.table[index].occupy(content);
        if spec.group != 0 {
            self.join_group(index, spec.group);
        }
        if spec.cadence == Cadence::CatchUp {
            self.backlog.admit();
        }
        self.file(index, spec.first.due(self.now));
        self.count_accepted();
        Ok(self.table[index].id(index))
    }

    fn make_room(&mut self, spec: &TimerSpec, extended: bool) -> Result<(), Error> {
        if self.counters.pending >= self.max_pending {
            return Err(Error::Full("max_pending timers are pending already"));
        }
        if extended {
            self.extensions.reserve_one()?;
        }
        if spec.group != 0 {
            self.groups.reserve(spec.group)?;
        }
        if spec.cadence == Cadence::CatchUp {
            self.backlog.reserve_one()?;
        }
        // Last, so that a refusal does not change the ids to come.
        if !self.table.restock() {
            self.levels.lists.reserve(self.table.len() + GROWTH)?;
            self.table.grow()?;
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn count_accepted(&mut self) {
        self.counters.scheduled += 1;
        self.count_pending();
    }

    #[inline(always)]
    pub(super) fn count_pending(&mut self) {
        self.counters.pending += 1;
        if self.counters.pending > self.counters.peak {
            self.counters.peak = self.counters.pending;
        }
    }
}
