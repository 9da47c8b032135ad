//! Every flag of `timewheel.h`, side by side because each has a bit of its own. The queue's start at bit 16.

/// tw_timer_spec flag: `first` is a point in time, not a delay.
pub const TW_ABSOLUTE: u32 = 1;
/// tw_event flag: no further run is planned.
pub const TW_EVENT_LAST: u32 = 2;
/// tw_scheduler_options flag: start no thread; the caller polls.
pub const TW_HOST_DRIVEN: u32 = 4;
/// tw_scheduler_options flag: time starts at 0 and moves only by tw_scheduler_set_time.
/// It implies TW_HOST_DRIVEN.
pub const TW_MANUAL_CLOCK: u32 = 8;
/// tw_retrier_options flag: at max_in_flight, end the oldest retry rather than refuse the new one.
pub const TW_DROP_OLDEST: u32 = 16;
/// tw_retry_spec flag: the caller has made the first attempt already, and it has just failed.
pub const TW_ATTEMPTED: u32 = 32;
/// tw_scheduler_options flag, for bindings whose hooks only take notes, and can be cut short with no result.
/// tw_scheduler_next gives TW_MORE, with id 0, each time it has run a pattern's timer. What a pattern's hook
/// returns is ignored: report each outcome, and call tw_purgatory_complete from `ready`.
pub const TW_STEP_HOOKS: u32 = 64;
/// tw_timer_spec flag: the timer keeps to its owner's time, whether its group is frozen or has a rate.
pub const TW_UNSCALED: u32 = 128;
/// For tw_wheel_count_by: tell timers apart by their tags.
pub const TW_BY_TAG: u32 = 256;
/// For tw_wheel_count_by: tell timers apart by their callbacks.
pub const TW_BY_CALLBACK: u32 = 512;
