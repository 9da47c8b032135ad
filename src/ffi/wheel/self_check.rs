//! Hooks for this project's own tests.
//!
//! # Safety
//!
//! Each takes a live wheel, never NULL, that no other thread is using.

use super::tw_wheel;

/// Panics unless all the wheel's structures agree. Returns the entries in its lists, dead ones included.
pub unsafe fn check_wheel(wheel: *mut tw_wheel) -> usize {
    // SAFETY: promised by the caller.
    unsafe { &*wheel }.engine(|engine| engine.check())
}

/// Moves on to a later lap of ids at once.
pub unsafe fn skip_wheel_to_lap(wheel: *mut tw_wheel, lap: u32) {
    // SAFETY: promised by the caller.
    unsafe { &*wheel }.engine(|engine| engine.skip_to_lap(lap));
}

/// The timers in each level.
pub unsafe fn survey_wheel(wheel: *mut tw_wheel) -> [usize; 8] {
    // SAFETY: promised by the caller.
    unsafe { &*wheel }.engine(|engine| engine.survey())
}
