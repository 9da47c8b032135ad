use std::fmt;
use std::ops::{Index, IndexMut};

use super::engine::{Budget, Cancelled, Engine, Finished, Seek, WheelOptions};
use crate::inbox::Inboxes;
use crate::timer::When;
use crate::{Counters, End, Error, Event, Refused, Status, Time, TimerId, TimerInfo, TimerSpec};

/// Timers for one thread, on the caller's time, each with a payload `T`.
///
/// Timers fire by tick, then in the order in which their deadlines were set. A *pass* runs what is due
/// at one `now`; timers added, reset or resumed during a pass wait for the next. A payload is dropped
/// when its timer ends, or with the wheel.
pub struct Wheel<T> {
    pub(super) engine: Engine<T>,
    pub(super) inboxes: Inboxes<T, super::posted::OnAdded<T>>,
    pub(super) on_refused: Option<super::posted::OnRefused<T>>,
}

/// What [`Wheel::advance_with_budget`] got done.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The number of runs.
    pub fired: usize,
    /// The budget ran out. A call with no later `now` continues the same pass.
    pub more: bool,
}

impl<T> Wheel<T> {
    /// An empty wheel at time 0.
    ///
    /// # Panics
    ///
    /// If its slots, about 50 KB, cannot be allocated.
    pub fn new() -> Self {
        Self::with_options(WheelOptions::new()).expect("memory for the slots")
    }

    /// An empty wheel. Fails on a negative start, or a capacity that cannot be reserved.
    pub fn with_options(options: WheelOptions) -> Result<Self, Error> {
        Engine::new(options).map(|engine| Self {
            engine,
            inboxes: Inboxes::new(),
            on_refused: None,
        })
    }

    /// Adds a timer that runs once, `delay` from now. Fails as [`add`](Self::add) does.
    #[inline]
    pub fn schedule(&mut self, delay: Time, payload: T) -> Result<TimerId, Refused<T>> {
        self.add(TimerSpec::after(delay), payload)
    }

    /// Adds a timer that runs once at `due`. Fails as [`add`](Self::add) does.
    #[inline]
    pub fn schedule_at(&mut self, due: Time, payload: T) -> Result<TimerId, Refused<T>> {
        self.add(TimerSpec::at(due), payload)
    }

    /// Adds any timer. Fails with [`Error::Full`], [`Error::Memory`] or, for a spec that makes no
    /// sense, [`Error::Argument`]. Nothing done to an accepted timer fails for room or memory.
    #[inline]
    pub fn add(&mut self, spec: TimerSpec, payload: T) -> Result<TimerId, Refused<T>> {
        self.engine.add(&spec, payload, None)
    }

    /// Ends a timer. During its run, the run goes on and no other will start.
    #[inline]
    pub fn cancel(&mut self, id: TimerId) -> Status {
        match self.engine.cancel(id) {
            Cancelled::Ended(_) => Status::Done,
            Cancelled::Running => Status::Running,
            Cancelled::NotFound => Status::NotFound,
        }
    }

    /// Cancels a timer, and returns its payload if that ended it: not if it is running.
    #[inline]
    pub fn remove(&mut self, id: TimerId) -> Option<T> {
        match self.engine.cancel(id) {
            Cancelled::Ended(ended) => Some(ended.payload),
            Cancelled::Running | Cancelled::NotFound => None,
        }
    }

    /// Sets the next run to `delay` from now and restarts the run count. The id stays.
    ///
    /// A paused timer stays paused. A timer on its last run is revived.
    #[inline]
    pub fn reset(&mut self, id: TimerId, delay: Time) -> Status {
        self.engine.reset(id, When::After(delay))
    }

    /// Like [`reset`](Self::reset), to a point in time.
    #[inline]
    pub fn reset_at(&mut self, id: TimerId, due: Time) -> Status {
        self.engine.reset(id, When::At(due))
    }

    /// Changes the time remaining and the period, and keeps the id, the run count and a pause: haste.
    ///
    /// A `period` of 0 leaves it as it is. Fails on a negative one, or one for a timer that does not repeat.
    /// During a run it sets the next, if one is planned.
    pub fn retime(&mut self, id: TimerId, remaining: Time, period: Time) -> Result<Status, Error> {
        self.engine.retime(id, remaining, period)
    }

    /// Exactly [`cancel`](Self::cancel), without the answer. Faster on a large wheel, if `T` needs no drop.
    #[inline]
    pub fn discard(&mut self, id: TimerId) {
        if self.engine.batching_pays() && !std::mem::needs_drop::<T>() {
            self.engine.discard(id);
        } else {
            self.cancel(id);
        }
    }

    /// Exactly [`reset`](Self::reset), without the answer. Faster on a large wheel.
    #[inline]
    pub fn touch(&mut self, id: TimerId, delay: Time) {
        self.engine.touch(id, delay);
    }

    /// Stops a timer's countdown and keeps the time remaining. It stays pending.
    pub fn pause(&mut self, id: TimerId) -> Status {
        self.engine.set_paused(id, true)
    }

    /// Counts a paused timer's time remaining from now.
    pub fn resume(&mut self, id: TimerId) -> Status {
        self.engine.set_paused(id, false)
    }

    /// Cancels a group's timers, and returns how many it has. Group 0 has none.
    pub fn cancel_group(&mut self, group: u64) -> usize {
        let (count, mut doomed) = self.engine.cancel_group(group, 0);
        while self.engine.reap(&mut doomed).is_some() {}
        count
    }

    /// Pauses a group's present timers, and returns how many it has.
    pub fn pause_group(&mut self, group: u64) -> usize {
        self.engine.set_group_paused(group, true)
    }

    /// Resumes a group's timers in order of joining, and returns how many it has.
    pub fn resume_group(&mut self, group: u64) -> usize {
        self.engine.set_group_paused(group, false)
    }

    /// Moves time to `now`, unless that is earlier, and calls `handler` for each run that is due.
    /// Returns the number of runs.
    ///
    /// The handler may use the wheel freely; `wheel[event.id]` is the payload. If it panics, its run stays
    /// open until [`finish`](Self::finish), and the other timers wait for the next call. If it advances
    /// the wheel itself, that call takes over the rest of the pass.
    ///
    /// To own the payload of a timer that has fired, use [`begin`](Self::begin) and `finish`.
    #[inline]
    pub fn advance(&mut self, now: Time, handler: impl FnMut(&mut Self, &Event)) -> usize {
        self.advance_with_budget(now, 0, handler).fired
    }

    /// Like [`advance`](Self::advance), with at most `budget` runs, and internal refiling in proportion.
    /// 0 means no limit.
    #[inline]
    pub fn advance_with_budget(
        &mut self,
        now: Time,
        budget: usize,
        mut handler: impl FnMut(&mut Self, &Event),
    ) -> Progress {
        let (mut budget, mut fired) = (Budget::new(budget), 0);
        self.enter_pass(now);
        loop {
            let due = match self.engine.seek(&mut budget) {
                Seek::Due(due) => due,
                seek => return Progress { fired, more: matches!(seek, Seek::More) },
            };
            let event = self.engine.begin(due, |_| {}, |event, _| *event);
            handler(self, &event);
            self.finish(event.id);
            fired += 1;
        }
    }

    /// Begins the next run of the pass at `now`; `None` ends the pass. Several runs may be open.
    ///
    /// ```
    /// # use timewheel::{End, Wheel};
    /// let mut wheel = Wheel::new();
    /// wheel.schedule(5, String::from("respawn"))?;
    /// let event = wheel.begin(10).expect("it is due");
    /// assert_eq!(wheel.finish(event.id), Some((String::from("respawn"), End::Fired)));
    /// assert_eq!(wheel.begin(10), None);
    /// # Ok::<(), timewheel::Error>(())
    /// ```
    #[inline]
    pub fn begin(&mut self, now: Time) -> Option<Event> {
        self.enter_pass(now);
        match self.engine.seek(&mut Budget::new(0)) {
            Seek::Due(due) => Some(self.engine.begin(due, |_| {}, |event, _| *event)),
            Seek::Done | Seek::More => None,
        }
    }

    /// Finishes a timer's open run, if it has one. If that ends the timer, returns its payload and how.
    #[inline]
    pub fn finish(&mut self, id: TimerId) -> Option<(T, End)> {
        match self.engine.finish(id, false) {
            Finished::Ended(ended) => Some((ended.payload, ended.why)),
            Finished::Kept | Finished::NotFound => None,
        }
    }

    /// The wheel's time.
    #[inline]
    pub fn now(&self) -> Time {
        self.engine.now()
    }

    /// How long the caller may sleep: never before now, and never after the first deadline, which
    /// advancing to it again and again reaches within 64 steps. [`NEVER`](crate::NEVER) if nothing waits.
    pub fn next_wakeup(&mut self) -> Time {
        if self.inboxes.have_requests() { self.now() } else { self.engine.next_wakeup() }
    }

    /// The number of timers that have a run still to begin.
    pub fn pending(&mut self) -> usize {
        self.engine.pending()
    }

    /// The time to a timer's next run, never negative.
    pub fn remaining(&mut self, id: TimerId) -> Option<Time> {
        self.info(id).map(|info| info.remaining)
    }

    /// A timer's full state.
    pub fn info(&mut self, id: TimerId) -> Option<TimerInfo> {
        self.engine.info(id)
    }

    /// A live timer's payload.
    #[inline]
    pub fn get(&self, id: TimerId) -> Option<&T> {
        self.engine.payload(id)
    }

    /// A live timer's payload.
    #[inline]
    pub fn get_mut(&mut self, id: TimerId) -> Option<&mut T> {
        self.engine.payload_mut(id)
    }

    /// A snapshot of all timers: those running, then in firing order, then never due, then paused.
    pub fn ids(&mut self) -> Result<impl ExactSizeIterator<Item = TimerId> + use<T>, Error> {
        Ok(self.engine.snapshot(None)?.sorted())
    }

    /// A snapshot of one group, in the same order as [`ids`](Self::ids).
    pub fn group_ids(
        &mut self,
        group: u64,
    ) -> Result<impl ExactSizeIterator<Item = TimerId> + use<T>, Error> {
        Ok(self.engine.snapshot(Some(group))?.sorted())
    }

    /// Totals since the wheel was made.
    pub fn counters(&mut self) -> Counters {
        self.engine.counters()
    }

    /// Gives back unused memory, apart from the options' capacity. Live timers never move, so a few
    /// scattered ones can keep much of it.
    pub fn shrink(&mut self) {
        self.engine.shrink();
    }
}

impl<T> Default for Wheel<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for Wheel<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Wheel").field("now", &self.now()).finish_non_exhaustive()
    }
}

/// Panics if the timer has ended.
impl<T> Index<TimerId> for Wheel<T> {
    type Output = T;

    #[inline]
    fn index(&self, id: TimerId) -> &T {
        self.get(id).expect("the timer is live")
    }
}

/// Panics if the timer has ended.
impl<T> IndexMut<TimerId> for Wheel<T> {
    #[inline]
    fn index_mut(&mut self, id: TimerId) -> &mut T {
        self.get_mut(id).expect("the timer is live")
    }
}
