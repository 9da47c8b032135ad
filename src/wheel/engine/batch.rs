//! Discard and touch: cancel and reset without an answer, so without waiting for the record to load.
//!
//! A request starts the load and joins a queue that is applied in order. While any waits, schedules
//! join the queue too: that keeps equal deadlines in order, and keeps a request from reaching a timer
//! that was added after it.

use super::Engine;
use crate::timer::When;
use crate::wheel::scale::Scale;
use crate::wheel::storage::Place;
use crate::{End, Time, TimerId};

const CAPACITY: usize = 128;

/// Discarded records are reused only after this many discards, however early a query applies them.
/// So reading a wheel never changes the ids that it gives out.
pub(super) const RECYCLE_EVERY: usize = 64;

/// What a request holds in place of a touch's deadline, which is never negative.
const DISCARD: Time = -1;
const SCHEDULE: Time = -2;

pub(super) struct Batch {
    requests: [(TimerId, Time); CAPACITY],
    len: usize,
    discards: usize,
    vacated: [u32; RECYCLE_EVERY],
    vacated_len: usize,
}

impl Batch {
    pub const fn new() -> Self {
        let requests = [(TimerId::from_bits(0), 0); CAPACITY];
        Self { requests, len: 0, discards: 0, vacated: [0; RECYCLE_EVERY], vacated_len: 0 }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// True if the queue is now full.
    #[inline(always)]
    fn push(&mut self, id: TimerId, action: Time) -> bool {
        self.requests[self.len % CAPACITY] = (id, action);
        self.len += 1;
        self.len == CAPACITY
    }

    /// Whether a waiting request discards the timer `id`, which is at `place`.
    pub fn will_discard(&self, id: TimerId, place: Place) -> bool {
        let requests = self.requests[..self.len].iter();
        let mut since_added =
            requests.skip_while(|&&request| place == Place::BATCHED && request != (id, SCHEDULE));
        since_added.any(|&request| request == (id, DISCARD))
    }

    /// Records that were discarded and are not yet offered for reuse.
    #[cfg(feature = "self-check")]
    pub fn vacated(&self) -> &[u32] {
        &self.vacated[..self.vacated_len]
    }
}

impl<T, A, S: Scale> Engine<T, A, S> {
    /// Whether requests are worth batching: not while every record is close at hand anyway.
    #[inline(always)]
    pub fn batching_pays(&self) -> bool {
        self.table.is_large()
    }

    /// Cancels at some later call. Only for timers whose payload and attachment need no release.
    #[inline(always)]
    pub fn discard(&mut self, id: TimerId) {
        self.table.prefetch(id.to_bits() as u32);
        let full = self.batch.push(id, DISCARD);
        self.batch.discards += 1;
        if self.batch.discards == RECYCLE_EVERY {
            self.recycle_discards();
        } else if full {
            self.apply_batch();
        }
    }

    #[inline(always)]
    pub fn touch(&mut self, id: TimerId, delay: Time) {
        if !self.batching_pays() {
            self.reset(id, When::After(delay));
            return;
        }
        self.table.prefetch(id.to_bits() as u32);
        if self.batch.push(id, When::After(delay).due(self.now)) {
            self.apply_batch();
        }
    }

    #[inline(always)]
    pub(super) fn batch_schedule(&mut self, id: TimerId) {
        if self.batch.push(id, SCHEDULE) {
            self.apply_batch();
        }
    }

    #[inline(always)]
    pub(super) fn flush(&mut self) {
        if self.batch.len != 0 {
            self.apply_batch();
        }
    }

    #[inline(never)]
    pub(super) fn recycle_discards(&mut self) {
        self.flush();
        for &index in &self.batch.vacated[..self.batch.vacated_len] {
            self.table.recycle(index);
        }
        (self.batch.discards, self.batch.vacated_len) = (0, 0);
    }

    #[inline(never)]
    fn apply_batch(&mut self) {
        for request in 0..std::mem::take(&mut self.batch.len) {
            match self.batch.requests[request % CAPACITY] {
                (id, DISCARD) => match self.vacate_listed(id) {
                    Some((_, true)) => self.withhold(id),
                    Some((_, false)) => {}
                    None => self.discard_slowly(id),
                },
                (id, SCHEDULE) => {
                    let index = id.to_bits() as u32;
                    let record = &mut self.table[index];
                    let list = self.levels.slot_for(self.scale.ceil(record.due) as u64);
                    match self.levels.lists.try_push(list, index) {
                        Some(place) => record.place = place,
                        None => self.levels.lists.push_in_new_chunk(list, index, &mut self.table),
                    }
                    self.count_accepted();
                }
                (id, due) => {
                    if !self.move_listed(id, due) {
                        self.touch_slowly(id, due);
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn withhold(&mut self, id: TimerId) {
        self.batch.vacated[self.batch.vacated_len] = id.to_bits() as u32;
        self.batch.vacated_len += 1;
    }

    /// A timer that is still batched was scheduled after the request.
    fn find_earlier(&self, id: TimerId) -> Option<u32> {
        self.find(id).filter(|&index| self.table[index].place != Place::BATCHED)
    }

    #[inline(never)]
    fn discard_slowly(&mut self, id: TimerId) {
        if let Some(index) = self.find_earlier(id)
            && self.withdraw(index)
        {
            self.vacate(index, End::Cancelled);
            if self.table[index].is_vacant() {
                self.withhold(id);
            }
        }
    }

    #[inline(never)]
    fn touch_slowly(&mut self, id: TimerId, due: Time) {
        if let Some(index) = self.find_earlier(id) {
            self.reset_index(index, due);
        }
    }
}
