//! The patterns, through the Rust API. Only `races` uses real time, and puts no upper bound on it.

mod rig;

mod backoff;
mod idle;
mod lease;
mod lifetimes;
mod purgatory;
mod races;
mod retry;
