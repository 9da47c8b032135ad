use std::hash::Hash;
use std::ops::Deref;
use std::{fmt, mem};

use super::callbacks::{Callback, Closures};
use super::hooks::Timers;
use super::lending::Next;
use super::state::Core;
use super::{SchedulerCounters, SchedulerOptions};
use crate::error::OutOfMemory;
use crate::memory::{Arc, erased};
use crate::tally::tally;
use crate::timer::When;
use crate::wheel::ClockChange;
use crate::{
    Delay, Error, Event, GroupInfo, Progress, Status, Time, TimerId, TimerInfo, TimerSpec,
    nanoseconds,
};

fn room_for<Answer>(count: usize) -> Result<Vec<Answer>, Error> {
    let mut answers = Vec::new();
    answers.try_reserve_exact(count).map_err(OutOfMemory::from)?;
    Ok(answers)
}

/// Timers in real time, for any thread. Times are nanoseconds of a monotonic clock: on Linux,
/// `CLOCK_MONOTONIC`.
///
/// Its calls are those of [`SchedulerHandle`]. Dropping it stops it.
///
/// ```
/// use std::sync::mpsc;
/// use timewheel::{MILLISECOND, Scheduler};
///
/// let scheduler = Scheduler::new()?;
/// let (sender, receiver) = mpsc::channel();
/// scheduler.schedule(5 * MILLISECOND, move |_| sender.send("timed out").unwrap())?;
/// assert_eq!(receiver.recv(), Ok("timed out"));
/// # Ok::<(), timewheel::Error>(())
/// ```
#[derive(Debug)]
pub struct Scheduler(SchedulerHandle);

impl Scheduler {
    /// A scheduler with one thread and a tick of 1 ms.
    pub fn new() -> Result<Self, Error> {
        Self::with_options(SchedulerOptions::new())
    }

    /// Fails on options that make no sense, or if the system refuses a thread or a descriptor.
    pub fn with_options(options: SchedulerOptions) -> Result<Self, Error> {
        Core::new(&options, Closures(options.on_lag.clone()))
            .map(|core| Self(SchedulerHandle { core }))
    }

    /// A handle for callbacks and other threads. It does not keep the scheduler running.
    pub fn handle(&self) -> SchedulerHandle {
        self.0.clone()
    }
}

impl Deref for Scheduler {
    type Target = SchedulerHandle;

    fn deref(&self) -> &SchedulerHandle {
        &self.0
    }
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        if self.core.close().is_err() {
            // In a forked child, the threads and the closures are the parent's.
            mem::forget(self.handle());
        }
    }
}

/// The calls of a [`Scheduler`]. They mean what [`Wheel`](crate::Wheel)'s do.
///
/// A callback runs under no lock and may call anything but `poll`, `begin` and `join`. It is dropped when
/// its timer ends. If it panics, only the panic hook hears of it. In a forked child every call fails with
/// [`Error::Forked`]; once the scheduler has stopped, those that set a deadline fail with [`Error::Stopped`].
#[derive(Clone)]
pub struct SchedulerHandle {
    pub(super) core: Arc<Core<Closures>>,
}

impl SchedulerHandle {
    pub(crate) fn timers(&self) -> Arc<dyn Timers> {
        erased!(self.core.clone())
    }

    /// Calls `callback` once, `delay` from now. If a reset revives the timer, nothing more is called.
    pub fn schedule(
        &self,
        delay: impl Delay,
        callback: impl FnOnce(&Event) + Send + 'static,
    ) -> Result<TimerId, Error> {
        self.add(TimerSpec::after(nanoseconds(delay)), at_most_once(callback))
    }

    /// Like [`schedule`](Self::schedule), at a point in time.
    pub fn schedule_at(
        &self,
        due: Time,
        callback: impl FnOnce(&Event) + Send + 'static,
    ) -> Result<TimerId, Error> {
        self.add(TimerSpec::at(due), at_most_once(callback))
    }

    /// Adds any timer. A refused callback is dropped.
    pub fn add(
        &self,
        spec: TimerSpec,
        callback: impl FnMut(&Event) + Send + 'static,
    ) -> Result<TimerId, Error> {
        Ok(self.core.add(
            &TimerSpec { is_in_real_time: false, ..spec },
            Callback::closure(callback)?,
            None,
            |_| {},
        )?)
    }

    /// [`schedule`](Self::schedule) for each delay and callback in turn, under one lock and one reading of the clock.
    /// Returns what each would have.
    pub fn schedule_many<F: FnOnce(&Event) + Send + 'static>(
        &self,
        timers: impl IntoIterator<Item = (impl Delay, F)>,
    ) -> Result<Vec<Result<TimerId, Error>>, Error> {
        let mut prepared = Vec::new();
        for (delay, callback) in timers {
            prepared.try_reserve(1).map_err(OutOfMemory::from)?;
            prepared.push((nanoseconds(delay), Callback::closure(at_most_once(callback))?));
        }
        // The originals are dropped here, so that no refused callback is dropped under the lock.
        let mut answers = room_for(prepared.len())?;
        let answer = |_, added: Result<_, _>| answers.push(added.map_err(Error::from));
        self.core.schedule_many(prepared.iter().cloned(), answer).map(|()| answers)
    }

    /// The same for [`cancel`](Self::cancel), though the lock is let go to drop each callback.
    pub fn cancel_many(&self, ids: &[TimerId]) -> Result<Vec<Status>, Error> {
        let mut answers = room_for(ids.len())?;
        self.core.cancel_many(ids.iter().copied(), |_, it| answers.push(it)).map(|()| answers)
    }

    /// The same for [`reset`](Self::reset), with each id and delay.
    pub fn reset_many(
        &self,
        timers: &[(TimerId, impl Delay)],
    ) -> Result<Vec<Result<Status, Error>>, Error> {
        let mut answers = room_for(timers.len())?;
        let timers = timers.iter().map(|&(id, delay)| (id, nanoseconds(delay)));
        self.core.reset_many(timers, |_, it| answers.push(it)).map(|()| answers)
    }

    /// Ends a timer. During its run, the run goes on and no other will start.
    pub fn cancel(&self, id: TimerId) -> Result<Status, Error> {
        self.core.cancel(id)
    }

    /// Cancels, and returns once the callback has finished and been dropped, whoever ended the timer.
    ///
    /// [`Status::Done`]: it prevented a run. [`Status::Running`]: it did not wait, because the callback
    /// is on this thread or is waiting for it.
    pub fn cancel_wait(&self, id: TimerId) -> Result<Status, Error> {
        self.core.cancel_wait(id)
    }

    /// Sets the next run to `delay` from now and restarts the run count. The id stays.
    pub fn reset(&self, id: TimerId, delay: impl Delay) -> Result<Status, Error> {
        self.core.reset(id, When::After(nanoseconds(delay)))
    }

    /// Like [`reset`](Self::reset), to a point in time.
    pub fn reset_at(&self, id: TimerId, due: Time) -> Result<Status, Error> {
        self.core.reset(id, When::At(due))
    }

    /// Changes the time remaining and, unless it is 0, the period. The run count and a pause stay.
    pub fn retime(
        &self,
        id: TimerId,
        remaining: impl Delay,
        period: impl Delay,
    ) -> Result<Status, Error> {
        let period = nanoseconds(period);
        self.core.retime(id, nanoseconds(remaining), period)
    }

    /// Stops a timer's countdown and keeps the time remaining. It stays pending.
    pub fn pause(&self, id: TimerId) -> Result<Status, Error> {
        self.core.pause(id)
    }

    /// Counts a paused timer's time remaining from now.
    pub fn resume(&self, id: TimerId) -> Result<Status, Error> {
        self.core.resume(id)
    }

    /// Cancels a group's timers, and returns how many it has.
    pub fn cancel_group(&self, group: u64) -> Result<usize, Error> {
        self.core.cancel_group(group)
    }

    /// Pauses a group's present timers, and returns how many it has.
    pub fn pause_group(&self, group: u64) -> Result<usize, Error> {
        self.core.pause_group(group)
    }

    /// Resumes a group's timers in order of joining, and returns how many it has.
    pub fn resume_group(&self, group: u64) -> Result<usize, Error> {
        self.core.resume_group(group)
    }

    /// Stops a group's clock until each freeze has been thawed. Returns when it took effect: at its `due` for a
    /// callback, and otherwise now.
    pub fn freeze_group(&self, group: u64) -> Result<Time, Error> {
        self.core.change_clock(group, ClockChange::Freeze).map(Option::unwrap_or_default)
    }

    /// Takes back one freeze. Returns when that took effect, or `None` if the group is not frozen.
    pub fn thaw_group(&self, group: u64) -> Result<Option<Time>, Error> {
        self.core.change_clock(group, ClockChange::Thaw)
    }

    /// Makes a group's clock run at exactly this ratio to the scheduler's. Returns when it took effect.
    pub fn set_group_rate(
        &self,
        group: u64,
        numerator: u32,
        denominator: u32,
    ) -> Result<Time, Error> {
        self.core
            .change_clock(group, ClockChange::Rate(numerator, denominator))
            .map(Option::unwrap_or_default)
    }

    /// A group's size and clock.
    pub fn group_info(&self, group: u64) -> Result<GroupInfo, Error> {
        self.core.group_info(group)
    }

    /// Waits until nothing is pending or running. False if `max_wait` ran out first.
    pub fn join(&self, max_wait: impl Delay) -> Result<bool, Error> {
        self.core.join(nanoseconds(max_wait))
    }

    /// Lets no more runs begin, waits for those in progress as [`cancel_wait`](Self::cancel_wait) does,
    /// and hands back the timers that were still pending. Futures that are waiting get [`Error::Stopped`].
    pub fn stop(&self) -> Result<Vec<Unfired>, Error> {
        let mut unfired = Vec::new();
        self.core.stop(|&event, callback| {
            if let Callback::Closure(_) = callback {
                unfired.push(Unfired { event, callback: callback.clone() })
            }
        })?;
        Ok(unfired)
    }

    /// Host-driven only: waits up to `max_wait` for a timer to be due, then runs one pass on this thread,
    /// of at most `budget` runs. A budget of 0 means no limit.
    pub fn poll(&self, max_wait: impl Delay, budget: usize) -> Result<Progress, Error> {
        self.core.poll(nanoseconds(max_wait), budget)
    }

    /// Host-driven only: waits up to `max_wait` for a timer to be due, and says whether one is.
    pub fn wait(&self, max_wait: impl Delay) -> Result<bool, Error> {
        self.core.wait(nanoseconds(max_wait))
    }

    /// Host-driven only: begins the next run, to be made on any thread. `None` ends the pass.
    /// The [patterns](crate::patterns)' hooks are called here on the way.
    pub fn begin(&self) -> Result<Option<Run>, Error> {
        loop {
            match self.core.next(TimerId::default())? {
                Next::Lent(event, _) => return Ok(Some(Run { event, scheduler: self.clone() })),
                Next::RanHook => {}
                Next::Done => return Ok(None),
            }
        }
    }

    /// Host-driven, on Linux and macOS: a descriptor that is readable when [`poll`](Self::poll) has work.
    /// Never read it.
    #[cfg(unix)]
    pub fn fd(&self) -> Result<std::os::fd::BorrowedFd<'_>, Error> {
        let descriptor = self.core.descriptor()?;
        // SAFETY: the descriptor stays open for as long as any handle lives.
        Ok(unsafe { std::os::fd::BorrowedFd::borrow_raw(descriptor) })
    }

    /// Host-driven: a handle that is signalled while [`poll`](Self::poll) has work. Only wait on it.
    #[cfg(windows)]
    pub fn wait_handle(&self) -> Result<std::os::windows::io::BorrowedHandle<'_>, Error> {
        let handle = self.core.wait_handle()?;
        // SAFETY: it stays open for as long as any handle of the scheduler lives.
        Ok(unsafe { std::os::windows::io::BorrowedHandle::borrow_raw(handle) })
    }

    /// Manual clock only: moves time forward. It runs nothing.
    pub fn set_time(&self, now: Time) -> Result<(), Error> {
        self.core.set_time(now)
    }

    /// The scheduler's time.
    pub fn now(&self) -> Time {
        self.core.now()
    }

    /// When to poll next: never before now, and never after the first deadline's tick.
    pub fn next_wakeup(&self) -> Result<Time, Error> {
        self.core.next_wakeup()
    }

    /// The number of timers that have a run still to begin.
    pub fn pending(&self) -> Result<usize, Error> {
        self.core.pending()
    }

    /// The time to a timer's next run, never negative.
    pub fn remaining(&self, id: TimerId) -> Result<Option<Time>, Error> {
        self.core.inspect(id, |info, _, _| info.remaining)
    }

    /// A timer's full state.
    pub fn info(&self, id: TimerId) -> Result<Option<TimerInfo>, Error> {
        self.core.inspect(id, |info, _, _| *info)
    }

    /// A snapshot of all timers: those running, then in firing order, then frozen or never due, then paused.
    pub fn ids(&self) -> Result<impl Iterator<Item = TimerId> + use<>, Error> {
        self.core.snapshot(None)
    }

    /// A snapshot of one group, in the same order as [`ids`](Self::ids).
    pub fn group_ids(&self, group: u64) -> Result<impl Iterator<Item = TimerId> + use<>, Error> {
        self.core.snapshot(Some(group))
    }

    /// All timers, in no set order. It costs only what is taken from it, and other calls go on meanwhile.
    /// A timer that is added or ends meanwhile may be left out.
    pub fn scan(&self) -> Result<impl Iterator<Item = TimerInfo>, Error> {
        let (core, mut from) = (self.core.not_forked()?, 0);
        Ok(std::iter::from_fn(move || core.scan(&mut from, |info, _, _| *info).ok()?))
    }

    /// How many timers have each key, such as `|info| info.tag`. The commonest comes first.
    pub fn count_by<K: Hash + Ord>(
        &self,
        mut key: impl FnMut(&TimerInfo) -> K,
    ) -> Result<Vec<(K, usize)>, Error> {
        tally(self.scan()?.map(|info| key(&info)))
    }

    /// Totals since the scheduler was made.
    pub fn counters(&self) -> Result<SchedulerCounters, Error> {
        self.core.counters()
    }

    /// Gives back unused memory. Other calls wait meanwhile.
    pub fn shrink(&self) -> Result<(), Error> {
        self.core.shrink()
    }
}

impl Unpin for SchedulerHandle {}

impl fmt::Debug for SchedulerHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SchedulerHandle").field("now", &self.now()).finish_non_exhaustive()
    }
}

fn at_most_once(callback: impl FnOnce(&Event)) -> impl FnMut(&Event) {
    let mut callback = Some(callback);
    move |event| {
        if let Some(callback) = callback.take() {
            callback(event);
        }
    }
}

/// A run that [`SchedulerHandle::begin`] has begun. Dropping it finishes the run without the call.
#[derive(Debug)]
#[must_use]
pub struct Run {
    event: Event,
    scheduler: SchedulerHandle,
}

impl Run {
    /// Which run it is.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// Calls the callback on this thread and finishes the run, unless the scheduler has been dropped.
    pub fn call(mut self) {
        // It fails only in a forked child, which must leave the timer alone.
        let _ = self.scheduler.core.dispatch(&self.event);
        // The timer's next run may have begun by now, and is not ours to finish.
        self.event.id = TimerId::default();
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        if self.event.id != TimerId::default() {
            let _ = self.scheduler.core.finish(self.event.id);
        }
    }
}

/// A timer that was pending when its scheduler stopped.
pub struct Unfired {
    event: Event,
    callback: Callback,
}

impl Unfired {
    /// The run that it was waiting for. A paused timer is due as if it had been resumed at the stop.
    pub fn event(&self) -> &Event {
        &self.event
    }

    /// Calls the callback now.
    pub fn call(self) {
        self.callback.call(&self.event);
    }
}

impl fmt::Debug for Unfired {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Unfired").field("event", &self.event).finish_non_exhaustive()
    }
}
