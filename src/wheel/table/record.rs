//! What every timer has, and what a timer with a period or a group has as well.

use crate::{Cadence, Time, TimerSpec};

/// What a live timer is doing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    Waiting {
        due: Time,
    },
    Paused {
        remaining: Time,
    },
    /// `next` is the deadline that is planned, if one is.
    Running {
        next: Time,
        plan: Plan,
    },
    /// Cancelled with its group, by a caller who has yet to collect its payload.
    Doomed {
        by: i64,
    },
}

/// What the finish of a run must do: any of the flags below.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Plan(pub u8);

impl Plan {
    /// Another run is planned, so the timer counts as pending.
    pub const AGAIN: u8 = 1;
    /// The next deadline comes from a reset, not from the period.
    pub const RESET: u8 = 2;
    pub const CANCEL: u8 = 4;
    pub const PAUSE: u8 = 8;

    #[inline(always)]
    pub fn has(self, any_of: u8) -> bool {
        self.0 & any_of != 0
    }

    pub fn runs_again(self) -> bool {
        self.has(Self::AGAIN) && !self.has(Self::CANCEL)
    }
}

/// A place below these is a position in the lists.
const UNLISTED: u32 = 0xFFFF_FF00;
const PAUSED: u32 = UNLISTED + 1;
const DOOMED: u32 = UNLISTED + 2;
const RUNNING: u32 = UNLISTED + 16;

/// 32 bytes with a C callback and its user data. The alignment keeps it within one cache line.
#[repr(C, align(32))]
pub(super) struct Record<T> {
    /// The one number that the state has.
    time: Time,
    place: u32,
    pub lap: u32,
    pub payload: T,
}

impl<T> Record<T> {
    #[inline(always)]
    pub fn new(lap: u32, due: Time, position: Option<u32>, payload: T) -> Self {
        Self { time: due, place: position.unwrap_or(UNLISTED), lap, payload }
    }

    #[inline(always)]
    pub fn state(&self) -> State {
        match self.place {
            ..=UNLISTED => State::Waiting { due: self.time },
            PAUSED => State::Paused { remaining: self.time },
            DOOMED => State::Doomed { by: self.time },
            place => State::Running { next: self.time, plan: Plan(place as u8 % 16) },
        }
    }

    #[inline(always)]
    pub fn is_running_with_no_plan(&self) -> bool {
        self.place == RUNNING
    }

    /// The timer is then in no list.
    #[inline(always)]
    pub fn set_state(&mut self, state: State) {
        (self.time, self.place) = match state {
            State::Waiting { due } => (due, UNLISTED),
            State::Paused { remaining } => (remaining, PAUSED),
            State::Doomed { by } => (by, DOOMED),
            State::Running { next, plan } => (next, RUNNING + u32::from(plan.0)),
        };
    }

    /// For a timer that is waiting.
    #[inline(always)]
    pub fn due(&self) -> Time {
        self.time
    }

    #[inline(always)]
    pub fn set_due(&mut self, due: Time) {
        self.time = due;
    }

    #[inline(always)]
    pub fn position(&self) -> Option<u32> {
        (self.place < UNLISTED).then_some(self.place)
    }

    #[inline(always)]
    pub fn is_at(&self, position: u32) -> bool {
        self.place == position
    }

    #[inline(always)]
    pub fn set_position(&mut self, position: u32) {
        self.place = position;
    }
}

/// Another 32 bytes.
#[repr(C, align(32))]
pub(crate) struct Details {
    pub period: Time,
    /// From the top: the cadence in 2 bits; whether it is unscaled; whether a limit follows, in 29; and the runs.
    counts: u64,
    pub group: u64,
    /// The neighbours in the group's ring.
    pub previous: u32,
    pub next: u32,
}

const CADENCES: [Cadence; 3] = [Cadence::Skip, Cadence::CatchUp, Cadence::FixedDelay];
const UNSCALED: u64 = 1 << 61;
const HAS_LIMIT: u64 = 1 << 60;

impl Details {
    /// A `max_runs` up to this is kept here, and a higher one in [`Rare`].
    pub(super) const HIGHEST_LIMIT: u64 = (1 << 29) - 1;
    pub const MOST_RUNS: u64 = HAS_LIMIT - 1;

    #[inline(always)]
    pub(super) fn new(index: u32, spec: &TimerSpec) -> Self {
        let &TimerSpec { period, cadence, max_runs, group, is_unscaled, .. } = spec;
        let has_limit = (1..=Self::HIGHEST_LIMIT).contains(&max_runs);
        let limit = if has_limit { HAS_LIMIT | max_runs << 31 } else { 0 };
        let counts = (cadence as u64) << 62 | if is_unscaled { UNSCALED } else { 0 } | limit;
        Self { period, counts, group, previous: index, next: index }
    }

    pub fn is_unscaled(&self) -> bool {
        self.counts & UNSCALED != 0
    }

    #[inline(always)]
    pub fn cadence(&self) -> Cadence {
        CADENCES[(self.counts >> 62) as usize % CADENCES.len()]
    }

    #[inline(always)]
    fn runs_mask(&self) -> u64 {
        if self.counts & HAS_LIMIT == 0 { Self::MOST_RUNS } else { Self::MOST_RUNS >> 29 }
    }

    #[inline(always)]
    pub fn runs(&self) -> u64 {
        self.counts & self.runs_mask()
    }

    #[inline(always)]
    pub fn set_runs(&mut self, runs: u64) {
        self.counts = self.counts & !self.runs_mask() | runs & self.runs_mask();
    }

    #[inline(always)]
    pub(super) fn limit(&self) -> u64 {
        (self.counts & Self::MOST_RUNS & !self.runs_mask()) >> 31
    }
}

/// What few of those have.
#[derive(Clone, Copy)]
#[repr(C, packed(8))]
pub(super) struct Rare {
    /// The exact time to the next run, on the clock of the timer's group.
    pub countdown: i128,
    /// A `max_runs` that the details have no room for, or 0.
    pub high_limit: u64,
}

impl Rare {
    pub const NONE: Self = Self { countdown: i128::MIN, high_limit: 0 };
}
