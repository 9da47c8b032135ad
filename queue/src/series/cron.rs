//! Cron rules. `croner` reads and searches them, and `jiff` knows the zones.

use croner::parser::{CronParser, FixedTimeRule, Year};
use jiff::tz::{TimeZone, TimeZoneDatabase};
use jiff::{Timestamp, ZonedDateTime};

use crate::clock::{FAR, Micros, round_down, to_time};
use crate::message::check_length;
use crate::{Error, Time, forks};

/// The longest cron rule or zone name, in bytes.
pub const MAX_RULE: usize = 1024;

const FIELDS: [&str; 6] = ["second", "minute", "hour", "day of month", "month", "day of week"];

/// The times that a cron rule names in a zone.
///
/// ```
/// # use timewheel_queue::*;
/// let last_day = Cron::new("0 3 L * *", "Europe/Berlin")?;
/// assert_eq!(last_day.next_after(0), Some((30 * 24 + 2) * HOUR));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Cron {
    pattern: croner::Cron,
    zone: TimeZone,
}

impl Cron {
    /// Refuses a rule that is malformed or never matches, and a zone that is not an IANA name.
    pub fn new(rule: &str, timezone: &str) -> Result<Self, Error> {
        check_length("cron", rule.len(), MAX_RULE)?;
        check_length("timezone", timezone.len(), MAX_RULE)?;
        let cron = Self { pattern: parse(rule)?, zone: zone(timezone)? };
        match cron.after(0) {
            Some(_) => Ok(cron),
            None => Err(Error::argument(format!(
                "cron {rule:?} never matches: its day of month never comes in its month"
            ))),
        }
    }

    /// The first occurrence later than `time`. Both are nanoseconds after the Unix epoch.
    /// `None` if there is none before the year 2255.
    pub fn next_after(&self, time: Time) -> Option<Time> {
        self.after(round_down(time)).map(to_time)
    }

    pub(super) fn after(&self, time: Micros) -> Option<Micros> {
        let next = self.pattern.find_next_occurrence(&self.zoned(time)?, false).ok()?;
        Some(next.timestamp().as_microsecond()).filter(|&next| next < FAR)
    }

    /// If `first` is the first occurrence of a day whose clocks do not change: how many more that day has,
    /// and the last of them. It spares counting a long downtime one by one.
    pub(super) fn rest_of_day(&self, first: Micros) -> Option<(u64, Micros)> {
        let (first, pattern) = (self.zoned(first)?, &self.pattern.pattern);
        let start = first.start_of_day().ok()?.timestamp().as_second();
        let change = self.zone.following(Timestamp::from_second(start - 1).ok()?).next();
        if change.is_some_and(|change| change.timestamp().as_second() <= start + 86_400) {
            return None;
        }
        let (mut count, mut earliest, mut latest) = (1, 0, 0);
        for field in [&pattern.hours, &pattern.minutes, &pattern.seconds] {
            let values = field.values();
            count *= values.len() as u64;
            earliest = earliest * 60 + i64::from(*values.first()?);
            latest = latest * 60 + i64::from(*values.last()?);
        }
        let is_first = first.timestamp().as_second() == start + earliest;
        is_first.then_some((count - 1, (start + latest) * 1_000_000))
    }

    fn zoned(&self, time: Micros) -> Option<ZonedDateTime> {
        let whole_second = Timestamp::from_second(time.div_euclid(1_000_000)).ok()?;
        Some(ZonedDateTime::new(whole_second, self.zone.clone()))
    }
}

fn parse(rule: &str) -> Result<croner::Cron, Error> {
    let refusal = |cause: String| Error::argument(format!("cron {rule:?} is malformed: {cause}"));
    let mut fields = Vec::from_iter(rule.split_whitespace());
    match fields[..] {
        [name] if name.eq_ignore_ascii_case("@hourly") => return parse("0 * * * *"),
        [name] if name.starts_with('@') => {
            let names = "@hourly, @daily, @midnight, @weekly, @monthly, @yearly and @annually";
            let parsed = parser(true, false).parse(name);
            return parsed.map_err(|_| refusal(format!("the names are {names}")));
        }
        [_, _, _, _, _] => fields.insert(0, "0"),
        [_, _, _, _, _, _] => {}
        _ => return Err(refusal(format!("it needs 5 or 6 fields, and has {}", fields.len()))),
    }
    // As in Vixie cron, it is the first character that makes a field a wildcard.
    let is_wildcard = |field: usize| fields[field].starts_with(['*', '?']);
    let parser = parser(!is_wildcard(2), is_wildcard(3) || is_wildcard(5));
    parser.parse(&fields.join(" ")).map_err(|error| {
        // The parser does not say where, so each field is tried among wildcards.
        let is_bad = |&index: &usize| {
            let mut alone = ["*"; 6];
            alone[index] = fields[index];
            parser.parse(&alone.join(" ")).is_err()
        };
        let field = (0..FIELDS.len()).find(is_bad).unwrap_or(0);
        refusal(format!("its {} is {:?} ({error})", FIELDS[field], fields[field]))
    })
}

fn parser(is_time_of_day: bool, needs_both_days: bool) -> CronParser {
    let in_a_change = if is_time_of_day { FixedTimeRule::All } else { FixedTimeRule::SingleValue };
    let builder = CronParser::builder().year(Year::Disallowed).sloppy_ranges(true);
    builder.fixed_time_rule(in_a_change).dom_and_dow(needs_both_days).build()
}

fn zone(name: &str) -> Result<TimeZone, Error> {
    forks::watch()?;
    // The database has locks.
    let _no_fork = forks::hold_off();
    // Every machine of a queue must know the same names, so the copy in this library says which there are.
    // The system's rules for one may be newer.
    let known = TimeZoneDatabase::bundled().get(name.trim()).ok().filter(|it| !it.is_unknown());
    let known = known.ok_or_else(|| {
        Error::argument(format!("timezone {name:?} is unknown; give a name such as Europe/Berlin"))
    })?;
    Ok(jiff::tz::db().get(name.trim()).unwrap_or(known))
}
