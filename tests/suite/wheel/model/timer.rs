//! What the model knows of one timer.

use timewheel::ffi::tw_time;

use crate::support::values::Spec;

/// A place in the firing order: the time a timer sorts at, then the order in which it was set.
pub type Place = (tw_time, u64);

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
    Waiting { due: tw_time, place: Place },
    Paused { remaining: tw_time },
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
    At(tw_time),
    CatchUp(tw_time),
    After(tw_time),
}
