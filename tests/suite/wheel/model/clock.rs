//! A group's clock, as a reading that only goes up.

use timewheel::ffi::tw_time;

use crate::support::values::{TW_NEVER, When};

/// In one tick. The denominator of every rate that the tests use divides it.
pub const PARTS: i128 = 2100;
/// The reading that never comes.
pub const ENDLESS: i128 = i128::MAX;

/// A deadline in the wheel's time, and as a reading of the timer's clock if it has one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Deadline {
    pub due: tw_time,
    pub reading: Option<i128>,
}

#[derive(Clone, Copy, Debug)]
pub struct Clock {
    pub since: tw_time,
    pub reading_then: i128,
    pub freezes: u64,
    /// Parts in one of the wheel's ticks.
    pub speed: i128,
}

pub fn parts(span: tw_time) -> i128 {
    if span == TW_NEVER { ENDLESS } else { i128::from(span) * PARTS }
}

pub fn sum(reading: i128, span: i128) -> i128 {
    if reading == ENDLESS || span == ENDLESS { ENDLESS } else { reading + span }
}

pub fn rounded_up(parts: i128, unit: i128, from: tw_time) -> tw_time {
    let ticks = (-(-parts).div_euclid(unit)).saturating_add(from.into());
    ticks.clamp(tw_time::MIN.into(), TW_NEVER.into()) as tw_time
}

impl Clock {
    pub const ORDINARY: Self = Self { since: 0, reading_then: 0, freezes: 0, speed: PARTS };

    pub fn reading(&self, time: tw_time) -> i128 {
        let running = i128::from(self.freezes == 0);
        self.reading_then + (i128::from(time) - i128::from(self.since)) * self.speed * running
    }

    pub fn at(&self, reading: i128) -> Deadline {
        let due = match reading == ENDLESS || self.freezes != 0 {
            true => TW_NEVER,
            false => rounded_up(reading - self.reading_then, self.speed, self.since),
        };
        Deadline { due, reading: Some(reading) }
    }

    pub fn deadline(&self, when: When, now: tw_time) -> Deadline {
        let from_now = match when {
            When::After(delay) => parts(delay.max(0)),
            When::At(TW_NEVER) => ENDLESS,
            When::At(due) => (i128::from(due) - i128::from(now)) * self.speed,
        };
        self.at(sum(self.reading(now), from_now))
    }
}
