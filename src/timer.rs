//! The vocabulary that every owner of timers shares.

use crate::delay::is_duration;
use crate::{Delay, Error, nanoseconds};

/// A point in time or a delay, in the owner's unit.
pub type Time = i64;

/// The deadline that never comes. Sums saturate here.
pub const NEVER: Time = Time::MAX;

/// In a scheduler's unit, the nanosecond.
pub const MICROSECOND: Time = 1_000;
/// In a scheduler's unit, the nanosecond.
pub const MILLISECOND: Time = 1_000 * MICROSECOND;
/// In a scheduler's unit, the nanosecond.
pub const SECOND: Time = 1_000 * MILLISECOND;
/// In a scheduler's unit, the nanosecond.
pub const MINUTE: Time = 60 * SECOND;
/// In a scheduler's unit, the nanosecond.
pub const HOUR: Time = 60 * MINUTE;

/// Names one timer to its owner. Once the timer has ended, the id names nothing for good.
///
/// The default id is never a timer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TimerId(u64);

impl TimerId {
    /// The id as a number, as C sees it.
    #[inline]
    pub const fn to_bits(self) -> u64 {
        self.0
    }

    /// The id that a number stands for. Any number is safe to use.
    #[inline]
    pub const fn from_bits(bits: u64) -> Self {
        Self(bits)
    }
}

/// What a repeating timer does when it has fallen behind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cadence {
    /// Run once, report the periods [missed](Event::missed), and keep the original phase.
    #[default]
    Skip,
    /// Run once for every period, in the same pass.
    CatchUp,
    /// Wait a whole period after each run finishes.
    FixedDelay,
}

impl Cadence {
    /// For a run that was `due` and is made `now`: the periods missed, and the next deadline.
    #[inline(always)]
    pub(crate) fn after_run(self, due: Time, period: Time, now: Time) -> (u64, Time) {
        match self {
            Self::Skip => {
                let (late, period) = (now.abs_diff(due), period as u64);
                // Most runs are less than a period late, and then need no division.
                let (missed, into_period) =
                    if late < period { (0, late) } else { (late / period, late % period) };
                (missed, now.saturating_add((period - into_period) as Time))
            }
            Self::CatchUp => (0, due.saturating_add(period)),
            Self::FixedDelay => (0, now.saturating_add(period)),
        }
    }
}

/// When a timer runs, how often, and in which group. For a scheduler its spans may be `Duration`s.
///
/// ```
/// # use timewheel::{Cadence, TimerSpec};
/// let poison = TimerSpec::after(1_000).every(1_000).cadence(Cadence::CatchUp).max_runs(8).group(42);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct TimerSpec {
    pub(crate) first: When,
    pub(crate) period: Time,
    pub(crate) cadence: Cadence,
    pub(crate) max_runs: u64,
    pub(crate) group: u64,
    pub(crate) is_unscaled: bool,
    pub(crate) tag: u64,
    /// A span was given as a `Duration`, which means nothing to a wheel.
    pub(crate) is_in_real_time: bool,
}

impl TimerSpec {
    /// One run, `delay` from now. A delay of zero or less is due at once.
    pub const fn after(delay: impl Delay) -> Self {
        Self { is_in_real_time: is_duration(delay), ..Self::once(When::After(nanoseconds(delay))) }
    }

    /// One run at `due`. A past deadline is due at once.
    pub const fn at(due: Time) -> Self {
        Self::once(When::At(due))
    }

    pub(crate) const fn once(first: When) -> Self {
        Self {
            first,
            period: 0,
            cadence: Cadence::Skip,
            is_in_real_time: false,
            max_runs: 0,
            group: 0,
            is_unscaled: false,
            tag: 0,
        }
    }

    /// Repeats after the first run. A period of 0 means one run.
    pub const fn every(self, period: impl Delay) -> Self {
        let is_in_real_time = self.is_in_real_time || is_duration(period);
        Self { period: nanoseconds(period), is_in_real_time, ..self }
    }

    /// Chooses how a repeating timer copes with falling behind.
    pub const fn cadence(self, cadence: Cadence) -> Self {
        Self { cadence, ..self }
    }

    /// Ends a repeating timer after this many runs, counted like [`Event::run`]. 0 means no limit.
    pub const fn max_runs(self, max_runs: u64) -> Self {
        Self { max_runs, ..self }
    }

    /// Joins a group, such as an entity or a connection. 0 means none.
    pub const fn group(self, group: u64) -> Self {
        Self { group, ..self }
    }

    /// Keeps to the owner's time, whether its group is frozen or has a rate: for the end of a stun.
    pub const fn unscaled(self) -> Self {
        Self { is_unscaled: true, ..self }
    }

    /// Any number, such as the kind of timer. It comes back in each [`Event`] and [`TimerInfo`].
    pub const fn tag(self, tag: u64) -> Self {
        Self { tag, ..self }
    }

    #[inline(always)]
    pub(crate) fn has_details(&self) -> bool {
        self.period != 0 || self.group != 0
    }

    #[inline(always)]
    pub(crate) fn validate(&self) -> Result<(), Error> {
        let cause = match self.period {
            _ if self.is_in_real_time => "a wheel counts ticks, so it takes no Duration",
            ..0 => "period is negative",
            0 if self.cadence != Cadence::Skip => "cadence is set, but period is 0",
            0 if self.max_runs != 0 => "max_runs is set, but period is 0",
            _ if self.is_unscaled && self.group == 0 => "the timer is unscaled, but has no group",
            _ => return Ok(()),
        };
        Err(Error::Argument(cause))
    }
}

/// A deadline as the caller gave it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum When {
    After(Time),
    At(Time),
}

impl When {
    /// The deadline, given a `now` that is not negative.
    #[inline(always)]
    pub fn due(self, now: Time) -> Time {
        match self {
            // Two values below 2^63 cannot overflow a u64, which is cheaper than a signed saturation.
            Self::After(delay) => (now as u64 + delay.max(0) as u64).min(NEVER as u64) as Time,
            Self::At(due) => due,
        }
    }

    /// The deadline, if it is after `now` and before `NEVER`.
    #[inline(always)]
    pub fn future(self, now: Time) -> Option<Time> {
        let due = match self {
            // An overflow comes out negative, and so not after `now`.
            Self::After(delay) => now.wrapping_add(delay),
            Self::At(due) => due,
        };
        (due > now && due != NEVER).then_some(due)
    }
}

/// One run of a timer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// The timer.
    pub id: TimerId,
    /// The deadline of this run, as asked for.
    pub due: Time,
    /// The time of the pass.
    pub now: Time,
    /// 1 for the first run since the timer was added or last reset.
    pub run: u64,
    /// Whole periods between `due` and `now`, for [`Cadence::Skip`].
    pub missed: u64,
    /// The timer's group, or 0.
    pub group: u64,
    /// See [`TimerSpec::tag`].
    pub tag: u64,
    /// No further run is planned.
    pub last: bool,
}

/// What a call found under an id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// The call took effect.
    Done,
    /// A run is in progress; the call takes effect when it finishes.
    Running,
    /// The timer has ended or never was.
    NotFound,
}

/// How a timer ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum End {
    /// Its last run finished.
    Fired,
    /// It was cancelled.
    Cancelled,
    /// Its owner stopped.
    Stopped,
}

/// What a live timer is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TimerState {
    /// Waiting for its deadline, or due.
    Waiting,
    /// Paused, with its time remaining kept.
    Paused,
    /// A run has begun and not finished.
    Running,
    /// It would be waiting, but its group is frozen.
    Frozen,
}

/// The full state of a live timer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TimerInfo {
    /// The timer.
    pub id: TimerId,
    /// What it is doing.
    pub state: TimerState,
    /// The deadline of the next run; [`NEVER`] if it is paused or frozen, or none is planned.
    pub due: Time,
    /// Time to the next run on its group's clock, never negative; 0 if none is planned.
    pub remaining: Time,
    /// 0 for a timer that runs once.
    pub period: Time,
    /// See [`TimerSpec::cadence`].
    pub cadence: Cadence,
    /// Runs begun since the timer was added or last reset.
    pub runs: u64,
    /// See [`TimerSpec::max_runs`].
    pub max_runs: u64,
    /// The timer's group, or 0.
    pub group: u64,
    /// See [`TimerSpec::unscaled`].
    pub is_unscaled: bool,
    /// See [`TimerSpec::tag`].
    pub tag: u64,
}

/// The state of a group and its clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GroupInfo {
    /// Its timers, running ones included.
    pub members: usize,
    /// The freezes that have not been thawed.
    pub freezes: u64,
    /// The numerator and the denominator, in lowest terms.
    pub rate: (u32, u32),
}

/// A timer that has gone from one wheel to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Moved {
    /// The id that it had.
    pub old: TimerId,
    /// The id that it has.
    pub new: TimerId,
}

/// Totals since the owner was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Timers that have a run still to begin.
    pub pending: u64,
    /// The highest that `pending` has been.
    pub peak: u64,
    /// Timers accepted.
    pub scheduled: u64,
    /// Timers refused for want of room or memory.
    pub refused: u64,
    /// Runs begun.
    pub runs: u64,
    /// Timers that ended as [`End::Fired`].
    pub fired: u64,
    /// Timers that ended as [`End::Cancelled`].
    pub cancelled: u64,
    /// Timers that ended as [`End::Stopped`].
    pub stopped: u64,
    /// Memory held now, reserves included.
    pub bytes: u64,
}
