use crate::Time;

/// How times map to the ticks that the levels sort by. Deadlines are always kept unrounded.
pub(crate) trait Scale: Copy {
    /// The first tick at or after `time`.
    fn ceil(self, time: Time) -> i64;
    /// The last tick at or before `time`.
    fn floor(self, time: Time) -> i64;
    /// When `tick` begins.
    fn time(self, tick: i64) -> Time;
}

/// Times are ticks already.
#[derive(Clone, Copy)]
pub(crate) struct Exact;

impl Scale for Exact {
    #[inline(always)]
    fn ceil(self, time: Time) -> i64 {
        time
    }

    #[inline(always)]
    fn floor(self, time: Time) -> i64 {
        time
    }

    #[inline(always)]
    fn time(self, tick: i64) -> Time {
        tick
    }
}

/// A tick is this many units of time.
#[derive(Clone, Copy)]
pub(crate) struct Rounded(pub Time);

impl Scale for Rounded {
    #[inline(always)]
    fn ceil(self, time: Time) -> i64 {
        time / self.0 + i64::from(time % self.0 > 0)
    }

    #[inline(always)]
    fn floor(self, time: Time) -> i64 {
        time.div_euclid(self.0)
    }

    #[inline(always)]
    fn time(self, tick: i64) -> Time {
        tick.saturating_mul(self.0)
    }
}
