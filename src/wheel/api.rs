use std::fmt;
use std::hash::Hash;
use std::ops::{Index, IndexMut};

use super::driver::{Driver, EngineOf, InboxesOf, Progress};
use super::engine::{Cancelled, Ended, Engine, Finished, WheelOptions};
use crate::inbox::Inboxes;
use crate::memory::{Arc, boxed, erased, shared};
use crate::tally::tally;
use crate::timer::When;
use crate::{
    Counters, End, Error, Event, Inbox, Lag, LagLimits, Refused, Status, Time, TimerId, TimerInfo,
    TimerSpec,
};

type OnAdded<T> = Arc<dyn Fn(TimerId, &mut T) + Send + Sync>;
type OnLag = Box<dyn FnMut(&Event, Lag) + Send + Sync>;
type OnRefused<T> = Box<dyn FnMut(Refused<T>) + Send + Sync>;

/// Timers for one thread, on the caller's time, each with a payload `T`.
///
/// Timers fire by tick, then in the order in which their deadlines were set. A *pass* runs what is due
/// at one `now`; timers added, reset or resumed during a pass wait for the next. A payload is dropped
/// when its timer ends, or with the wheel.
pub struct Wheel<T> {
    pub(super) engine: Engine<T>,
    inboxes: Inboxes<T, (), OnAdded<T>>,
    on_refused: Option<OnRefused<T>>,
    on_lag: Option<(LagLimits, OnLag)>,
}

impl<T> Driver for Wheel<T> {
    type Payload = T;
    type Attachment = ();
    type Listener = OnAdded<T>;

    #[inline(always)]
    fn with_engine<R>(&mut self, body: impl FnOnce(&mut EngineOf<Self>) -> R) -> R {
        body(&mut self.engine)
    }

    #[inline(always)]
    fn with_inboxes<R>(&mut self, body: impl FnOnce(&mut InboxesOf<Self>) -> R) -> R {
        body(&mut self.inboxes)
    }

    fn releases_all(&self) -> bool {
        std::mem::needs_drop::<T>()
    }

    #[inline(always)]
    fn release(&mut self, _: Ended<T, ()>) {}

    fn tell_added(&mut self, id: TimerId, on_added: OnAdded<T>) {
        on_added(id, &mut self[id]);
    }

    fn tell_refused(&mut self, refused: Refused<T>, _: Option<()>) {
        if let Some(on_refused) = &mut self.on_refused {
            on_refused(refused);
        }
    }
}

impl<T> Wheel<T> {
    /// An empty wheel at time 0. It allocates nothing.
    pub fn new() -> Self {
        Self::with_options(WheelOptions::new()).expect("the default options are valid")
    }

    /// An empty wheel. Fails on a negative start, or a capacity that cannot be reserved.
    pub fn with_options(options: WheelOptions) -> Result<Self, Error> {
        Engine::new(options).map(Self::around)
    }

    pub(super) fn around(engine: Engine<T>) -> Self {
        Self { engine, inboxes: Inboxes::new(), on_refused: None, on_lag: None }
    }

    /// Makes an inbox with room for `capacity` requests, at most 2<sup>24</sup>.
    ///
    /// `on_added` is shown each posted timer that the wheel accepts, which is how to learn its id.
    pub fn inbox(
        &mut self,
        capacity: usize,
        on_added: impl Fn(TimerId, &mut T) + Send + Sync + 'static,
    ) -> Result<Inbox<T>, Error> {
        self.inboxes.open(capacity, erased!(shared(on_added)?)).map(Inbox)
    }

    /// Hands `handler` each posted timer that the wheel has no room for, with the cause.
    pub fn on_refused(
        &mut self,
        handler: impl FnMut(Refused<T>) + Send + Sync + 'static,
    ) -> Result<(), Error> {
        self.on_refused = Some(boxed(handler)?);
        Ok(())
    }

    /// Tells `handler` of each run in [`advance`](Self::advance) that was late or slow, once it has been made.
    pub fn on_lag(
        &mut self,
        limits: LagLimits,
        handler: impl FnMut(&Event, Lag) + Send + Sync + 'static,
    ) -> Result<(), Error> {
        self.on_lag = Some((limits.validate_for_wheel()?, boxed(handler)?));
        Ok(())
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
        Driver::cancel(self, id)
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

    /// Changes the time remaining and the period, and keeps the id, the run count and a pause.
    ///
    /// A `period` of 0 leaves it as it is. Fails on a negative one, or one for a timer that does not repeat.
    /// During a run it sets the next, if one is planned.
    pub fn retime(&mut self, id: TimerId, remaining: Time, period: Time) -> Result<Status, Error> {
        self.engine.retime(id, remaining, period)
    }

    /// [`cancel`](Self::cancel), without the answer.
    #[inline]
    pub fn discard(&mut self, id: TimerId) {
        self.cancel(id);
    }

    /// [`reset`](Self::reset), without the answer.
    #[inline]
    pub fn touch(&mut self, id: TimerId, delay: Time) {
        self.reset(id, delay);
    }

    /// [`schedule`](Self::schedule) for each delay and payload in turn. `answer` gets each one's place and result.
    pub fn schedule_many(
        &mut self,
        timers: impl IntoIterator<Item = (Time, T)>,
        mut answer: impl FnMut(usize, Result<TimerId, Refused<T>>),
    ) {
        for (place, (delay, payload)) in timers.into_iter().enumerate() {
            answer(place, self.schedule(delay, payload));
        }
    }

    /// [`cancel`](Self::cancel) for each id in turn. It is faster on a large wheel, since their loads overlap.
    pub fn cancel_many(&mut self, ids: &[TimerId], answer: impl FnMut(usize, Status)) {
        Driver::cancel_many(self, ids.iter().copied(), answer);
    }

    /// The same for [`reset`](Self::reset), with each id and delay.
    pub fn reset_many(&mut self, timers: &[(TimerId, Time)], answer: impl FnMut(usize, Status)) {
        self.engine.reset_many(timers.iter().copied(), answer);
    }

    /// Stops a timer's countdown and keeps the time remaining. It stays pending.
    pub fn pause(&mut self, id: TimerId) -> Status {
        self.engine.set_paused(id, true)
    }

    /// Counts a paused timer's time remaining from now.
    pub fn resume(&mut self, id: TimerId) -> Status {
        self.engine.set_paused(id, false)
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
        if self.try_empty_pass(now) {
            return Progress { fired: 0, more: false };
        }
        let describe = |note: &mut Option<Event>, event: &Event, _: &T| *note = Some(*event);
        Driver::advance(self, now, budget, &mut None, describe, |wheel, _, note| {
            let Some(event) = note else { return };
            let Some(&(limits, _)) = wheel.on_lag.as_ref() else { return handler(wheel, event) };
            let lag = limits.measure(event.due, event.now, &mut || handler(wheel, event));
            if let (Some(lag), Some((_, on_lag))) = (lag, &mut wheel.on_lag) {
                on_lag(event, lag);
            }
        })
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
        self.next(now, |event, _| *event)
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
    /// advancing to it again and again reaches within 64 steps, and one more for every 4,000 cancels and resets
    /// that gave up an earlier or nearby deadline. [`NEVER`](crate::NEVER) if nothing waits.
    pub fn next_wakeup(&mut self) -> Time {
        Driver::next_wakeup(self)
    }

    /// The number of timers that have a run still to begin.
    pub fn pending(&self) -> usize {
        self.engine.pending()
    }

    /// The time to a timer's next run, never negative.
    pub fn remaining(&self, id: TimerId) -> Option<Time> {
        self.info(id).map(|info| info.remaining)
    }

    /// A timer's full state.
    pub fn info(&self, id: TimerId) -> Option<TimerInfo> {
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

    /// A snapshot of all timers: those running, then in firing order, then frozen or never due, then paused.
    pub fn ids(&self) -> Result<impl ExactSizeIterator<Item = TimerId> + use<T>, Error> {
        Ok(self.engine.snapshot(None)?.sorted())
    }

    /// A snapshot of one group, in the same order as [`ids`](Self::ids).
    pub fn group_ids(
        &self,
        group: u64,
    ) -> Result<impl ExactSizeIterator<Item = TimerId> + use<T>, Error> {
        Ok(self.engine.snapshot(Some(group))?.sorted())
    }

    /// All timers, in no set order. It costs only what is taken from it.
    pub fn scan(&self) -> impl Iterator<Item = (TimerInfo, &T)> {
        let mut from = 0;
        let ids = std::iter::from_fn(move || self.engine.scan(&mut from));
        ids.filter_map(|id| self.info(id).zip(self.get(id)))
    }

    /// How many timers have each key, such as `|info, _| info.tag`. The commonest comes first.
    pub fn count_by<K: Hash + Ord>(
        &self,
        mut key: impl FnMut(&TimerInfo, &T) -> K,
    ) -> Result<Vec<(K, usize)>, Error> {
        tally(self.scan().map(|(info, payload)| key(&info, payload)))
    }

    /// Totals since the wheel was made.
    pub fn counters(&self) -> Counters {
        self.engine.counters()
    }

    /// Gives back unused memory, apart from the options' capacity. Live timers never move, so each can
    /// keep a block of 256.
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
