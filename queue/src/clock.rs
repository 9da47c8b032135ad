//! Wall-clock time: nanoseconds in the API, and microseconds in the stores.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use timewheel::{MICROSECOND, NEVER, Time, check_span, nanoseconds};

use crate::Error;

pub(crate) type Micros = i64;

/// The stored form of never, in the year 2255. Redis scores are doubles, which are exact up to here.
pub(crate) const FAR: Micros = (1 << 53) - 1;

/// When a message is due. A [`Duration`] and a [`SystemTime`] both convert to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum When {
    /// This many nanoseconds from now. Zero or less is due at once.
    After(Time),
    /// This many nanoseconds after the Unix epoch.
    At(Time),
}

impl When {
    pub(crate) fn validate(self) -> Result<(), Error> {
        match self {
            Self::After(delay) => Ok(check_span(delay)?),
            Self::At(_) => Ok(()),
        }
    }

    pub(crate) fn due(self, now: Micros) -> Micros {
        match self {
            Self::After(delay) => (now + round_up(delay)).min(FAR),
            Self::At(time) => round_up(time),
        }
    }
}

impl From<Duration> for When {
    fn from(delay: Duration) -> Self {
        Self::After(nanoseconds(delay))
    }
}

impl From<SystemTime> for When {
    fn from(time: SystemTime) -> Self {
        Self::At(since_epoch(time))
    }
}

pub(crate) fn since_epoch(time: SystemTime) -> Time {
    time.duration_since(UNIX_EPOCH).map_or(0, nanoseconds)
}

pub(crate) fn round_up(time: Time) -> Micros {
    (time.max(0).cast_unsigned().div_ceil(MICROSECOND as u64) as Micros).min(FAR)
}

pub(crate) fn to_time(micros: Micros) -> Time {
    if micros >= FAR { NEVER } else { micros.saturating_mul(MICROSECOND) }
}

pub(crate) fn duration(time: Time) -> Duration {
    Duration::from_nanos(time.max(0).cast_unsigned())
}

pub(crate) fn time_left(deadline: Instant) -> Duration {
    deadline.saturating_duration_since(Instant::now())
}

pub(crate) struct Clock {
    manual: Option<AtomicI64>,
}

impl Clock {
    pub fn new(is_manual: bool) -> Self {
        Self { manual: is_manual.then(AtomicI64::default) }
    }

    pub fn now(&self) -> Micros {
        self.manual().unwrap_or_else(|| round_down(since_epoch(SystemTime::now())))
    }

    pub fn manual(&self) -> Option<Micros> {
        self.manual.as_ref().map(|now| now.load(Ordering::SeqCst))
    }

    /// The time before, or `None` if this is the real clock.
    pub fn set(&self, now: Time) -> Option<Micros> {
        self.manual.as_ref().map(|manual| manual.swap(round_down(now), Ordering::SeqCst))
    }
}

pub(crate) fn round_down(now: Time) -> Micros {
    (now / MICROSECOND).clamp(0, FAR - 1)
}
