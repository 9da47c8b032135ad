//! The wheel.
//!
//! Most tests share one rig. The [`driver`] makes calls, chosen by [`moves`] or by the test, and
//! writes each down as a [`transcript`], with whatever its callbacks did. The [`referee`] then
//! replays that on the [`model`].

mod driver;
mod fuzzed;
mod model;
mod moves;
mod recorder;
mod referee;
mod rust_api;
mod transcript;

mod batches;
mod differential;
mod groups;
mod ids;
mod looking;
mod memory_use;
mod out_of_memory;
mod pacing;
mod saving;
mod shrinking;
