use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use super::table::after;
use crate::scheduler::{Hook, Timers, contain};
use crate::{End, Error, NEVER, SchedulerHandle, Time, TimerId};

/// Which silence has lasted too long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Idle {
    /// Nothing was read.
    Read,
    /// Nothing was written.
    Write,
    /// Nothing was read and nothing was written.
    Both,
}

/// How long each silence may last, in nanoseconds. At least one must be set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct IdleThresholds {
    read: Option<Time>,
    write: Option<Time>,
    both: Option<Time>,
}

impl IdleThresholds {
    /// None is set.
    pub fn new() -> Self {
        Self::default()
    }

    /// For [`Idle::Read`].
    pub fn read(self, threshold: Time) -> Self {
        Self { read: Some(threshold), ..self }
    }

    /// For [`Idle::Write`].
    pub fn write(self, threshold: Time) -> Self {
        Self { write: Some(threshold), ..self }
    }

    /// For [`Idle::Both`].
    pub fn both(self, threshold: Time) -> Self {
        Self { both: Some(threshold), ..self }
    }

    fn silences(self, now: Time) -> Result<[Silence; 3], Error> {
        let all = [(Idle::Read, self.read), (Idle::Write, self.write), (Idle::Both, self.both)];
        if self == Self::new() {
            return Err(Error::Argument("none of read, write and both is set"));
        }
        if all.iter().any(|(_, threshold)| threshold.is_some_and(|it| it <= 0)) {
            return Err(Error::Argument("read, write or both is not positive"));
        }
        Ok(all.map(|(kind, threshold)| Silence::new(kind, threshold.unwrap_or(NEVER), now)))
    }
}

struct Silence {
    kind: Idle,
    threshold: Time,
    since: Time,
    due: Time,
    was_told: bool,
}

impl Silence {
    fn new(kind: Idle, threshold: Time, since: Time) -> Self {
        Self { kind, threshold, since, due: after(since, threshold), was_told: false }
    }

    /// If an event is due, whether it is the first since `activity`.
    fn event(&mut self, activity: Time, now: Time) -> Option<bool> {
        if activity != self.since {
            *self = Self::new(self.kind, self.threshold, activity);
        }
        if now < self.due || self.due == NEVER {
            return None;
        }
        // A stall gives one event, and the phase is kept.
        self.due = after(now, self.threshold - (now - self.due) % self.threshold);
        Some(!std::mem::replace(&mut self.was_told, true))
    }
}

fn first_due(silences: &[Silence; 3]) -> Time {
    silences.iter().fold(NEVER, |due, silence| due.min(silence.due))
}

struct Watcher {
    silences: [Silence; 3],
    on_idle: Box<dyn FnMut(Idle, bool) + Send>,
    on_end: Box<dyn FnOnce(End) + Send>,
}

struct Shared {
    timers: Arc<dyn Timers>,
    last_read: AtomicI64,
    last_write: AtomicI64,
    is_closed: AtomicBool,
    /// After the start only the timer's runs and release touch it, and they never overlap.
    watcher: Mutex<Option<Watcher>>,
}

impl Shared {
    fn last(&self, kind: Idle) -> Time {
        match kind {
            Idle::Read => self.last_read.load(Ordering::Relaxed),
            Idle::Write => self.last_write.load(Ordering::Relaxed),
            Idle::Both => self.last(Idle::Read).max(self.last(Idle::Write)),
        }
    }

    #[inline]
    fn mark(&self, last: &AtomicI64) {
        // A plain store from a thread that was held up could put an older time over a newer one.
        last.fetch_max(self.timers.now(), Ordering::Relaxed);
    }
}

impl Hook for Shared {
    fn fire(self: Arc<Self>, _: u64, timer: TimerId) {
        let mut watcher = self.watcher.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(Watcher { silences, on_idle, .. }) = &mut *watcher else { return };
        for silence in silences.iter_mut() {
            let now = self.timers.now();
            if let Some(is_first) = silence.event(self.last(silence.kind), now)
                && !self.is_closed.load(Ordering::Relaxed)
            {
                contain(|| on_idle(silence.kind, is_first));
            }
        }
        self.timers.move_to(timer, first_due(silences));
    }

    fn ended(&self, _: u64, why: End) {
        let watcher = self.watcher.lock().unwrap_or_else(PoisonError::into_inner).take();
        contain(move || watcher.map(|watcher| (watcher.on_end)(why)));
    }
}

/// Tells when a connection has been silent for too long. Dropping it ends the watch, and waits for a hook
/// that is running on another thread.
///
/// ```
/// # use timewheel::{SECOND, Scheduler, patterns::{Idle, IdleThresholds, IdleWatch}};
/// # let scheduler = Scheduler::new()?;
/// let thresholds = IdleThresholds::new().both(60 * SECOND).read(180 * SECOND);
/// let watch = IdleWatch::new(&scheduler, thresholds, |kind, _first| match kind {
///     Idle::Read => println!("three heartbeats missed: close"),
///     _ => println!("send a heartbeat"),
/// })?;
/// watch.read();
/// # Ok::<(), timewheel::Error>(())
/// ```
#[must_use]
pub struct IdleWatch {
    shared: Arc<Shared>,
    timer: TimerId,
}

impl IdleWatch {
    /// Starts watching, as if both had just happened. `on_idle` is called again each threshold while the
    /// silence lasts; its second argument marks the first call since activity. It is dropped at the end.
    pub fn new(
        scheduler: &SchedulerHandle,
        thresholds: IdleThresholds,
        on_idle: impl FnMut(Idle, bool) + Send + 'static,
    ) -> Result<Self, Error> {
        Self::start(scheduler.timers(), thresholds, on_idle, |_| {}, |watch| watch)
    }

    /// `accepted` gets the watch before any hook can run.
    pub(crate) fn start<R>(
        timers: Arc<dyn Timers>,
        thresholds: IdleThresholds,
        on_idle: impl FnMut(Idle, bool) + Send + 'static,
        on_end: impl FnOnce(End) + Send + 'static,
        accepted: impl FnOnce(Self) -> R,
    ) -> Result<R, Error> {
        let now = timers.now();
        let silences = thresholds.silences(now)?;
        let due = first_due(&silences);
        let watcher = Watcher { silences, on_idle: Box::new(on_idle), on_end: Box::new(on_end) };
        let shared = Arc::new(Shared {
            timers,
            last_read: now.into(),
            last_write: now.into(),
            is_closed: false.into(),
            watcher: Mutex::new(Some(watcher)),
        });
        let _hooks_wait = shared.watcher.lock();
        Ok(accepted(Self {
            timer: shared.timers.take(due, shared.clone(), 0)?,
            shared: shared.clone(),
        }))
    }

    /// What dropping does. Hooks may still mark activity meanwhile. False if it has been called before.
    pub(crate) fn close(&self) -> bool {
        let was_open = !self.shared.is_closed.swap(true, Ordering::Relaxed);
        if was_open {
            self.shared.timers.give_back_and_wait(self.timer);
        }
        was_open
    }

    /// Notes that something was read. It takes no lock, and does not touch the wheel.
    #[inline]
    pub fn read(&self) {
        self.shared.mark(&self.shared.last_read);
    }

    /// The same for a write.
    #[inline]
    pub fn wrote(&self) {
        self.shared.mark(&self.shared.last_write);
    }
}

impl Drop for IdleWatch {
    fn drop(&mut self) {
        self.close();
    }
}

impl fmt::Debug for IdleWatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("IdleWatch").field("last_activity", &self.shared.last(Idle::Both)).finish()
    }
}
