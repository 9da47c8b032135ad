//! Begin and finish: the one way in which a timer fires.

use super::pass::{Due, Source};
use super::{Ended, Engine};
use crate::timer::When;
use crate::wheel::scale::Scale;
use crate::wheel::storage::{Content, Place};
use crate::{Cadence, End, Event, Time, TimerId};

pub(crate) enum Finished<T, A> {
    Ended(Ended<T, A>),
    /// The timer will run again, or is paused.
    Kept,
    /// That id has no run in progress.
    NotFound,
}

impl<T, A, S: Scale> Engine<T, A, S> {
    /// Begins the run that `seek` has just found.
    #[inline(always)]
    pub fn begin(&mut self, Due(source): Due) -> (Event, &mut T) {
        let index = match source {
            Source::Slot(head) => self.levels.pop(head, &self.table),
            Source::Backlog(index) => {
                self.unfile(index);
                index
            }
        };
        self.counters.runs += 1;
        let record = &mut self.table[index];
        let (id, due, now) = (record.id(index), record.due, self.pass.now);
        let event = Event { id, due, now, run: 1, missed: 0, group: 0, last: true };
        let (event, place) = match record.content() {
            Content::Plain(_) => (event, Place::RUNNING),
            Content::Extended(entry) => self.extensions[entry].begin(event),
        };
        record.place = place;
        self.counters.pending -= u64::from(event.last);
        match record.content_mut() {
            Content::Plain(payload) => (event, payload),
            Content::Extended(entry) => (event, &mut self.extensions[entry].payload),
        }
    }

    /// Finishes a run. If the owner is `stopping`, a timer that would run again ends instead.
    #[inline(always)]
    pub fn finish(&mut self, id: TimerId, stopping: bool) -> Finished<T, A> {
        match self.try_finish(id) {
            Some(payload) => {
                Finished::Ended(Ended { id, why: End::Fired, payload, attachment: None })
            }
            None => self.finish_slowly(id, stopping),
        }
    }

    /// Finishes a plain timer's run in the common case.
    #[inline(always)]
    pub fn try_finish(&mut self, id: TimerId) -> Option<T> {
        if self.batch.len() != 0 {
            return None;
        }
        let record = self.table.find_plain(id).filter(|record| record.place == Place::RUNNING)?;
        let Content::Plain(payload) = record.vacate() else { unreachable!() };
        if record.is_vacant() {
            self.table.recycle(id.to_bits() as u32);
        }
        self.counters.fired += 1;
        Some(payload)
    }

    #[inline(never)]
    fn finish_slowly(&mut self, id: TimerId, stopping: bool) -> Finished<T, A> {
        self.flush();
        let Some(index) = self.find(id).filter(|&index| self.table[index].place.is_running())
        else {
            return Finished::NotFound;
        };
        let place = self.table[index].place;
        if !place.has(Place::AGAIN) {
            return Finished::Ended(self.end(index, End::Fired));
        }
        if place.has(Place::CANCEL) || stopping {
            self.counters.pending -= 1;
            let why = if place.has(Place::CANCEL) { End::Cancelled } else { End::Stopped };
            return Finished::Ended(self.end(index, why));
        }
        let due = self.next_due(index);
        if place.has(Place::PAUSE) {
            self.hold(index, due);
        } else if self.repeat_cadence(index) == Some(Cadence::CatchUp) {
            self.file_catching_up(index, due);
        } else {
            self.file(index, due);
        }
        Finished::Kept
    }

    /// The cadence that sets a running timer's next deadline, unless a reset has.
    fn repeat_cadence(&self, index: u32) -> Option<Cadence> {
        let extension = self.extension(index)?;
        (!self.table[index].place.has(Place::RESET)).then_some(extension.cadence)
    }

    /// The deadline that a running timer would get if it finished now.
    pub(super) fn next_due(&self, index: u32) -> Time {
        match (self.repeat_cadence(index), self.extension(index)) {
            (Some(Cadence::FixedDelay), Some(extension)) => {
                When::After(extension.period).due(self.now)
            }
            _ => self.due(index),
        }
    }

    /// The next open run from index `*from` on.
    #[cfg(feature = "c-api")]
    pub fn next_open_run(&self, from: &mut u32) -> Option<TimerId> {
        let (index, record) =
            self.table.live_from(*from).find(|(_, record)| record.place.is_running())?;
        *from = index + 1;
        Some(record.id(index))
    }
}

impl<T, A> super::extension::Extension<T, A> {
    /// Completes the event of a run that begins, and plans the repeat.
    #[inline(never)]
    fn begin(&mut self, event: Event) -> (Event, Place) {
        self.runs += 1;
        self.stamp = 0;
        let last = self.period == 0 || self.runs == self.max_runs;
        let mut event = Event { due: self.due, run: self.runs, group: self.group, last, ..event };
        match self.cadence {
            Cadence::Skip if self.period != 0 => {
                let (late, period) = (event.now.abs_diff(event.due), self.period as u64);
                event.missed = late / period;
                self.due = event.now.saturating_add((period - late % period) as Time);
            }
            Cadence::CatchUp => self.due = self.due.saturating_add(self.period),
            _ => {}
        }
        (event, if last { Place::RUNNING } else { Place(Place::RUNNING.0 | Place::AGAIN) })
    }
}
