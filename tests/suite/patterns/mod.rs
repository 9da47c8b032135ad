//! The patterns, through the Rust API. Only `races` uses real time, and puts no upper bound on it.

mod rig;

mod backoff;
mod chains;
mod idle;
mod lease;
mod lifetimes;
mod out_of_memory;
mod purgatory;
mod races;
mod retry;
