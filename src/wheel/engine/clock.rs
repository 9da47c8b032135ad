//! The arithmetic of a group's clock.
//!
//! A member has a *countdown*: the group's time from the clock's last change to the member's deadline. It counts
//! parts of a tick, so small that every rate so far passes a whole number of them in each of the wheel's ticks.
//! A deadline is rounded up from it, and never the other way round, so no change adds an error.

use crate::timer::When;
use crate::{Error, NEVER, Time};

const HIGHEST_TERM: u32 = 1_000_000;
/// With the limit on a rate's terms, this keeps every product within an `i128`.
const MOST_PARTS: u64 = 1 << 40;
/// The countdown of a timer that is never due.
const ENDLESS: i128 = i128::MAX;

#[derive(Clone, Copy)]
pub(crate) enum ClockChange {
    Freeze,
    Thaw,
    /// The numerator and the denominator.
    Rate(u32, u32),
}

#[derive(Clone, Copy)]
pub(super) struct Clock {
    /// The wheel's time at the last change.
    pub since: Time,
    pub freezes: u64,
    /// In lowest terms.
    pub rate: (u32, u32),
    /// In one tick of the group. The rate's denominator divides it.
    pub parts: u64,
}

fn greatest_common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

fn is_rate((numerator, denominator): (u32, u32)) -> bool {
    [numerator, denominator].iter().all(|term| (1..=HIGHEST_TERM).contains(term))
}

fn divide_up(dividend: i128, divisor: i128) -> i128 {
    dividend.div_euclid(divisor) + i128::from(dividend.rem_euclid(divisor) != 0)
}

fn saturated(time: i128) -> Time {
    time.clamp(Time::MIN.into(), NEVER.into()) as Time
}

/// A countdown that is longer by `parts`.
pub(super) fn extended(countdown: i128, parts: i128) -> i128 {
    if countdown == ENDLESS || parts == ENDLESS { ENDLESS } else { countdown.saturating_add(parts) }
}

impl Clock {
    /// The clock of a group that has never had one changed.
    pub const ORDINARY: Self = Self { since: 0, freezes: 0, rate: (1, 1), parts: 1 };

    pub fn is_ordinary(&self) -> bool {
        self.freezes == 0 && self.rate == Self::ORDINARY.rate
    }

    pub fn is_sound(&self) -> bool {
        is_rate(self.rate)
            && (1..=MOST_PARTS).contains(&self.parts)
            && self.parts.is_multiple_of(self.rate.1.into())
    }

    /// `None` for a thaw with no freeze.
    pub fn changed(self, change: ClockChange, since: Time) -> Result<Option<Self>, Error> {
        Ok(match change {
            ClockChange::Freeze => Some(Self { since, freezes: self.freezes + 1, ..self }),
            ClockChange::Thaw => {
                self.freezes.checked_sub(1).map(|freezes| Self { since, freezes, ..self })
            }
            ClockChange::Rate(numerator, denominator) if is_rate((numerator, denominator)) => {
                let common = greatest_common_divisor(numerator.into(), denominator.into()) as u32;
                let rate = (numerator / common, denominator / common);
                let denominator = u64::from(rate.1);
                let exact = self.parts / greatest_common_divisor(self.parts, denominator);
                let parts = exact.min(MOST_PARTS / denominator) * denominator;
                Some(Self { since, rate, parts, ..self })
            }
            ClockChange::Rate(..) => {
                return Err(Error::Argument(
                    "a rate's numerator and denominator must be from 1 to 1000000; to stop a group, freeze it",
                ));
            }
        })
    }

    /// The parts that pass in one of the wheel's ticks, unless the clock is frozen.
    fn speed(&self) -> i128 {
        (u64::from(self.rate.0) * (self.parts / u64::from(self.rate.1))).into()
    }

    /// The parts that have passed since the last change.
    pub fn elapsed(&self, now: Time) -> i128 {
        if self.freezes == 0 {
            (i128::from(now) - i128::from(self.since)) * self.speed()
        } else {
            0
        }
    }

    /// A span of the group's time, in parts.
    pub fn span(&self, span: Time) -> i128 {
        if span == NEVER { ENDLESS } else { i128::from(span) * i128::from(self.parts) }
    }

    /// A delay is in the group's time, and a point in time is in the wheel's.
    pub fn countdown(&self, when: When, now: Time) -> i128 {
        let from_now = match when {
            When::After(delay) => self.span(delay.max(0)),
            When::At(NEVER) => ENDLESS,
            When::At(due) => (i128::from(due) - i128::from(now)) * self.speed(),
        };
        extended(from_now, self.elapsed(now))
    }

    pub fn due(&self, countdown: i128) -> Time {
        if self.freezes != 0 || countdown == ENDLESS {
            return NEVER;
        }
        saturated(divide_up(countdown, self.speed()).saturating_add(self.since.into()))
    }

    /// The parts that are left of a countdown.
    pub fn left(&self, countdown: i128, now: Time) -> i128 {
        extended(countdown, -self.elapsed(now)).max(0)
    }

    /// Parts as the group's ticks.
    pub fn ticks(&self, parts: i128) -> Time {
        saturated(divide_up(parts, self.parts.into()))
    }

    /// Parts of this clock as those of `other`. That rounds only once the parts have reached their limit.
    pub fn in_parts_of(&self, other: &Self, countdown: i128) -> i128 {
        if countdown == ENDLESS {
            return ENDLESS;
        }
        let (own, others) = (i128::from(self.parts), i128::from(other.parts));
        let fraction = countdown.rem_euclid(own) * others / own;
        countdown.div_euclid(own).saturating_mul(others).saturating_add(fraction)
    }
}
