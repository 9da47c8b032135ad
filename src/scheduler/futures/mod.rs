//! Futures for any executor. Each is a timer that holds its task's waker.

mod interval;
mod sleep;
mod timeout;

pub use interval::Interval;
pub use sleep::Sleep;
pub use timeout::{Timeout, TimeoutError};
