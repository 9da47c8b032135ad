//! The C structs as plain Rust values, with numbers and flags in place of pointers.

use timewheel::ffi::*;

/// A macro in the header, where it needs a 64-bit suffix.
pub const TW_NEVER: tw_time = tw_time::MAX;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    pub start: tw_time,
    pub capacity: u64,
    pub max_pending: u64,
    pub release: bool,
    pub id_space: u64,
}

#[derive(Clone, Copy, Debug)]
pub enum ClockChange {
    Freeze,
    Thaw,
    Rate(u32, u32),
}

#[derive(Clone, Copy, Debug)]
pub enum When {
    After(tw_time),
    At(tw_time),
}

#[derive(Clone, Copy, Debug)]
pub struct Spec {
    pub first: When,
    pub period: tw_time,
    pub cadence: u32,
    pub max_runs: u64,
    pub group: u64,
    pub tag: u64,
    pub unscaled: bool,
    pub callback: bool,
    pub release: bool,
    pub data: usize,
}

impl Spec {
    /// One run with a callback, and nothing else.
    pub fn plain(first: When) -> Self {
        Self {
            first,
            period: 0,
            cadence: 0,
            max_runs: 0,
            group: 0,
            tag: 0,
            unscaled: false,
            callback: true,
            release: false,
            data: 0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Event {
    pub id: tw_id,
    pub data: usize,
    pub callback: bool,
    pub due: tw_time,
    pub now: tw_time,
    pub run: u64,
    pub missed: u64,
    pub group: u64,
    pub tag: u64,
    pub flags: u64,
}

/// One call of a release function.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ending {
    pub id: tw_id,
    pub data: usize,
    pub why: i32,
    /// Whether it was the timer's own function, rather than the wheel's.
    pub own: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Info {
    pub id: tw_id,
    pub state: u32,
    pub due: tw_time,
    pub remaining: tw_time,
    pub period: tw_time,
    pub cadence: u64,
    pub runs: u64,
    pub max_runs: u64,
    pub group: u64,
    pub tag: u64,
    pub unscaled: bool,
    pub callback: bool,
    pub release: bool,
    pub data: usize,
}

/// Every counter but `bytes`, which no model can predict.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counters {
    pub pending: u64,
    pub peak: u64,
    pub scheduled: u64,
    pub refused: u64,
    pub runs: u64,
    pub fired: u64,
    pub cancelled: u64,
    pub stopped: u64,
}
