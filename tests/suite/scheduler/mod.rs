//! The scheduler, through the Rust API wherever that has the feature.
//!
//! No test puts an upper bound on real time. Callbacks report what they see instead of asserting it,
//! because the scheduler contains their panics.

pub mod rig;

mod batches;
mod cancel_wait;
mod counters;
mod crowded;
mod differential;
mod executor;
mod futures;
mod manual_clock;
mod misuse;
mod real_time;
mod retime;
mod stopping;
mod stress;
mod unix_time;
mod verbs;
