//! Catches the commonest mix-up: a reading of the wall clock, given as a delay or as a monotonic time.

use std::time::{SystemTime, UNIX_EPOCH};

use crate::{Error, HOUR, Time, nanoseconds};

const YEAR: Time = 365 * 24 * HOUR;

/// Refuses a span that is the Unix time of a moment from a year ago to five years ahead.
#[inline(always)]
pub fn check_span(span: Time) -> Result<(), Error> {
    match is_unix_time(span) {
        true => Err(Error::Argument(
            "a delay or other span is today's Unix time, over 50 years; give the time from now",
        )),
        false => Ok(()),
    }
}

/// The same for a moment, unless the clock that reads `now` has itself been set to a date.
#[inline(always)]
pub(crate) fn check_moment(moment: Time, now: impl FnOnce() -> Time) -> Result<(), Error> {
    match is_unix_time(moment) && now() < 20 * YEAR {
        true => Err(Error::Argument(
            "the deadline is today's Unix time, but the scheduler's clock is monotonic; add to its now",
        )),
        false => Ok(()),
    }
}

#[inline(always)]
fn is_unix_time(time: Time) -> bool {
    #[cold]
    fn is_about_today(time: Time) -> bool {
        let today = SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, nanoseconds);
        (-YEAR..=5 * YEAR).contains(&(time - today))
    }
    (50 * YEAR..200 * YEAR).contains(&time) && is_about_today(time)
}
