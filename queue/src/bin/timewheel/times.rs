//! Times as people type and read them.

use std::time::Duration;

use jiff::fmt::rfc2822;
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp, civil};
use timewheel_queue::{MILLISECOND, NEVER, SECOND, Time, When};

pub const FORMS: &str = "a span such as 15m or 2h30m, or a time such as 2040-01-31T09:00:00Z";

/// A span from now, or a moment.
pub fn when(text: &str) -> Result<When, String> {
    let text = text.trim();
    if text.eq_ignore_ascii_case("now") {
        return Ok(When::After(0));
    }
    match span(text) {
        Some(span) => {
            Ok(When::After(span?.as_nanos().clamp((-NEVER).into(), NEVER.into()) as Time))
        }
        None => moment(text).map(When::At),
    }
}

pub fn resolve(text: &str, now: Time) -> Result<Time, String> {
    Ok(match when(text)? {
        When::After(delay) => now.saturating_add(delay).max(0),
        When::At(time) => time,
        _ => unreachable!("`when` makes no other kind"),
    })
}

pub fn from_now(text: &str) -> Result<Time, String> {
    resolve(text, now())
}

pub fn period(text: &str) -> Result<Time, String> {
    interval(text).map(|span| clamped(span.as_nanos() as i128))
}

pub fn interval(text: &str) -> Result<Duration, String> {
    let span = span(text.trim()).ok_or("expected a span with a unit, such as 500ms or 2s")??;
    let positive = Duration::try_from(span).ok().filter(|span| !span.is_zero());
    Ok(positive.ok_or("the span must be more than 0")?)
}

/// `None` if it is not written as a span. With a colon, it is more likely a time of day.
fn span(text: &str) -> Option<Result<SignedDuration, String>> {
    let span: Span = text.to_lowercase().parse().ok().filter(|_| !text.contains(':'))?;
    if text.strip_suffix('M').is_some_and(|count| count.trim().parse::<f64>().is_ok()) {
        return Some(Err("M could mean minutes or months: write m, or a number of days".into()));
    }
    let exact = span.to_duration(SpanRelativeTo::days_are_24_hours());
    Some(exact.map_err(|_| "months and years vary in length: give days, such as 30d".into()))
}

fn moment(text: &str) -> Result<Time, String> {
    let text = text.trim().to_uppercase();
    if text == "NEVER" {
        return Ok(NEVER);
    }
    let standard = standard_spelling(&text);
    // The parser of mail dates takes a name that it does not know for UTC, and CST can mean three zones.
    let name =
        text.rsplit(' ').next().filter(|it| it.len() > 1 && it.chars().all(char::is_alphabetic));
    if name.is_some_and(|it| text.contains(':') && !["UT", "UTC", "GMT"].contains(&it)) {
        return Err("a zone's short name is ambiguous: give an offset, such as +01:00".into());
    }
    let parsed = standard.parse::<Timestamp>().or_else(|_| rfc2822::parse(&text).map(Into::into));
    match parsed {
        Ok(time) if time < Timestamp::UNIX_EPOCH => Err("it is before 1970".into()),
        Ok(time) => Ok(clamped(time.as_nanosecond())),
        Err(_) if standard.parse::<civil::DateTime>().is_ok() => {
            Err("it has no zone: give a time that ends in Z for UTC, or in an offset, such as \
                 2040-01-31T09:00:00+01:00"
                .into())
        }
        Err(_) if text.parse::<f64>().is_ok() => Err(format!("a number has no unit: give {FORMS}")),
        Err(_) => Err(format!("expected {FORMS}")),
    }
}

/// As RFC 3339 has it, from the likes of `2040/01/31 09:00:00 UTC` and `2040-01-31 09:00:00 +0100`.
fn standard_spelling(text: &str) -> String {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let changes = [("/", "-"), (" UTC", "Z"), (" GMT", "Z"), (" Z", "Z"), (" +", "+"), (" -", "-")];
    changes.into_iter().fold(text, |text, (from, to)| text.replace(from, to))
}

fn clamped(nanoseconds: i128) -> Time {
    nanoseconds.clamp(0, NEVER.into()) as Time
}

pub fn now() -> Time {
    clamped(Timestamp::now().as_nanosecond())
}

/// RFC 3339 in UTC, with all that is stored.
pub fn exact(time: Time) -> String {
    match time {
        NEVER => "never".into(),
        _ => Timestamp::from_nanosecond(time.into()).expect("64 bits span 585 years").to_string(),
    }
}

pub fn to_the_second(time: Time) -> String {
    exact(if time == NEVER { time } else { time - time % SECOND })
}

/// As in `2h 30m 5s` and `250ms`.
pub fn rough_span(span: Time) -> String {
    let unit = if span < SECOND { MILLISECOND } else { SECOND };
    exact_span(span - span % unit)
}

pub fn exact_span(span: Time) -> String {
    format!("{:#}", SignedDuration::from_nanos(span))
}
