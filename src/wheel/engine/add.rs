//! Accepting timers. Every allocation that a timer cannot do without is made here, before it is accepted.

use super::Engine;
use super::extension::Extension;
use crate::timer::When;
use crate::wheel::scale::Scale;
use crate::wheel::storage::{Content, GROWTH, Place};
use crate::{Cadence, Error, NEVER, Refused, TimerId, TimerSpec};

const AT_MAX_PENDING: Error = Error::Full("max_pending timers are pending already");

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
        // Each batched request may be a schedule that is yet to be counted.
        if self.ledger.pending() + self.batch.len() as u64 >= self.max_pending {
            return Err(payload);
        }
        if !self.batch.is_empty() {
            let place = |_| self.batch.has_room().then_some(Place::BATCHED);
            return self
                .table
                .try_insert(payload, due, place)
                .inspect(|&id| self.batch.schedule(id));
        }
        // A small wheel's chunks are short, and it starts new ones faster from the queue.
        let files_now = self.table.is_large() && self.queue.is_empty() && due != NEVER;
        self.table.try_insert(
            payload,
            due,
            #[inline(always)]
            |index| {
                let place = if files_now {
                    self.levels.try_file(self.scale.ceil(due) as u64, index)?
                } else {
                    self.queue.file(self.queue.filings.opening()?, index)
                };
                self.ledger.accept();
                Some(place)
            },
        )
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
            self.ledger.refused += 1;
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
        self.ledger.accept();
        Ok(self.table[index].id(index))
    }

    /// Refuses a timer if the pending ones and `others` reach the limit.
    pub fn check_room_beside(&mut self, others: usize) -> Result<(), Error> {
        let is_full = (self.pending() + others) as u64 >= self.max_pending;
        self.ledger.refused += u64::from(is_full);
        if is_full { Err(AT_MAX_PENDING) } else { Ok(()) }
    }

    fn make_room(&mut self, spec: &TimerSpec, extended: bool) -> Result<(), Error> {
        if self.ledger.pending() >= self.max_pending {
            return Err(AT_MAX_PENDING);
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
}
