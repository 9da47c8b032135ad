//! What the model knows of one timer.

use timewheel::ffi::tw_time;

use super::clock::Deadline;
use crate::support::values::Spec;

/// A place in the firing order: the time a timer sorts at, then the order in which it was set. The last
/// number orders those that a change of clock has put into a pass, ahead of the timers set during that pass.
pub type Place = (tw_time, u64, u64);

/// A place in a walk. Timers of equal rank may come in any order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    Running,
    Waiting(Place),
    Never,
    Paused,
}

#[derive(Clone, Copy, Debug)]
pub struct Timer {
    pub spec: Spec,
    pub joined: u64,
    pub runs: u64,
    pub state: State,
}

#[derive(Clone, Copy, Debug)]
pub enum State {
    Waiting {
        deadline: Deadline,
        place: Place,
    },
    /// In parts of a tick.
    Paused {
        left: i128,
    },
    Running(Run),
}

#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub then: Then,
    pub cancelled: bool,
    pub paused: bool,
}

/// What follows a run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Then {
    End,
    At(Deadline),
    CatchUp(Deadline),
    After(tw_time),
}
