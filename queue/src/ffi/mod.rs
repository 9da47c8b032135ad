//! The C ABI: checks and conversions only. cbindgen turns these files into `timewheel_queue.h`, so
//! their doc comments are written for C programmers.
//!
//! # Safety
//!
//! Every function relies on the header's conventions: each pointer is NULL or valid for its type.

#![allow(non_camel_case_types)]

mod arguments;
mod recurring;
mod status;

// In the header's order.
mod handle;

mod polling;
mod producing;

mod batch;
mod claiming;

mod consumer;

mod inspecting;
