//! The timing wheel. It knows nothing of clocks, the OS or C. Below its driver it also knows nothing of
//! threads, and never calls user code.
//!
//! From the bottom up: [`table`] holds the timers and says which are live; [`lists`] strings their indices
//! into slots; [`levels`] maps ticks to slots and cascades them; [`engine`] is the contract (repeats, groups,
//! pause, passes); [`driver`] runs user code around it, for [`Wheel`] and for C.

mod api;
mod blocks;
mod driver;
mod engine;
mod groups;
mod levels;
mod lists;
mod saving;
mod scale;
mod table;

pub use api::Wheel;
pub(crate) use blocks::prefetch;
pub use driver::Progress;
pub use engine::WheelOptions;
pub(crate) use engine::{Budget, Cancelled, ClockChange, Due, Ended, Engine, Finished, Seek};
pub(crate) use scale::Rounded;
#[cfg(feature = "c-api")]
pub(crate) use {
    blocks::rarely,
    driver::{Driver, EngineOf, InboxesOf},
    engine::{Draft, Form, Saved},
};
