//! Tools that the tests share. No tests live here.

pub mod allocator;
pub mod choices;
pub mod handle;
pub mod native;
pub mod values;
