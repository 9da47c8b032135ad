//! Save and load.

mod bad_bytes;
mod contradictions;
mod format;
mod hooks;
mod memory;
mod rust_api;
mod same_future;
mod versions;

/// Each holds every kind of timer and state. They must never change: every later release loads them.
const VERSION_1: &[u8] = include_bytes!("../../../fixtures/wheel-v1.bin");
const VERSION_2: &[u8] = include_bytes!("../../../fixtures/wheel-v2.bin");
