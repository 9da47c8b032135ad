//! A record of one call on the wheel, with all that happened inside it.

use timewheel::ffi::{tw_id, tw_status, tw_time};

use crate::support::values::{ClockChange, Counters, Ending, Event, Info, Spec, When};

#[derive(Clone, Copy, Debug)]
pub enum Op {
    /// Takes only `first`, `callback` and `data` from a plain spec.
    Schedule(Spec),
    Add(Spec),
    Cancel(tw_id),
    Discard(tw_id),
    Reset(tw_id, When),
    Touch(tw_id, tw_time),
    /// The time remaining and the period.
    Retime(tw_id, tw_time, tw_time),
    Pause(tw_id),
    Resume(tw_id),
    CancelGroup(u64),
    PauseGroup(u64),
    ResumeGroup(u64),
    ChangeClock(u64, ClockChange),
    GroupInfo(u64),
    /// Takes a group to a new wheel that starts at this time, and back: as bytes, if the flag is set.
    RoundTrip(u64, tw_time, bool),
    Scan,
    /// The time and the budget.
    Advance(tw_time, usize),
    /// The time and the id that the event holds.
    Next(tw_time, tw_id),
    Finish(tw_id),
    Now,
    NextWakeup,
    Pending,
    Remaining(tw_id),
    Info(tw_id),
    Walk(Option<u64>),
    Counters,
    Shrink,
    /// Saves, and checks a wheel loaded from the bytes.
    Save,
    /// Goes on with a saved and loaded copy, which finishes the open runs.
    Reload,
    Free,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Output {
    None,
    Id(tw_id),
    Count(usize),
    Time(tw_time),
    Event(Event),
    Info(Info),
    Counters(Counters),
    Group([u64; 4]),
}

/// Functions with no status are recorded as `TW_OK`.
pub type Reply = (tw_status, Output);

#[derive(Debug)]
pub struct Call {
    pub op: Op,
    pub reply: Reply,
    /// Whether an allocation was refused during the call.
    pub starved: bool,
    pub upcalls: Vec<Upcall>,
    /// The old and new ids of a round trip.
    pub moves: Vec<(tw_id, tw_id)>,
    pub scanned: Vec<Info>,
}

/// A call from the library to its user, and the calls that the user made from there.
#[derive(Debug)]
pub struct Upcall {
    pub cause: Cause,
    pub calls: Vec<Call>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    Run(Event),
    Release(Ending),
    Visit { info: Info, stop: bool },
}
