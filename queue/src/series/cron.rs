//! Cron rules. `croner` reads and searches them, and `jiff` knows the zones.

use croner::parser::{CronParser, Year};
use jiff::tz::{AmbiguousOffset, TimeZone, TimeZoneDatabase};
use jiff::{Timestamp, ZonedDateTime};

use crate::clock::{FAR, Micros, round_down, to_time};
use crate::message::check_length;
use crate::{Error, Time, forks};

/// The longest cron rule or zone name, in bytes.
pub const MAX_RULE: usize = 1024;

/// Each with how many values it has.
const FIELDS: [(&str, u32); 6] = [
    ("second", 60),
    ("minute", 60),
    ("hour", 24),
    ("day of month", 31),
    ("month", 12),
    ("day of week", 7),
];

const NAMES: [(&str, &str); 7] = [
    ("@hourly", "0 * * * *"),
    ("@daily", "0 0 * * *"),
    ("@midnight", "0 0 * * *"),
    ("@weekly", "0 0 * * 0"),
    ("@monthly", "0 0 1 * *"),
    ("@yearly", "0 0 1 1 *"),
    ("@annually", "0 0 1 1 *"),
];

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
    /// Its hour is a wildcard, so a change of the clocks neither moves nor drops a run.
    keeps_pace: bool,
    zone: TimeZone,
}

impl Cron {
    /// Refuses a rule that is malformed or never matches, and a zone that is not an IANA name.
    pub fn new(rule: &str, timezone: &str) -> Result<Self, Error> {
        check_length("cron", rule.len(), MAX_RULE)?;
        check_length("timezone", timezone.len(), MAX_RULE)?;
        let (pattern, keeps_pace) = parse(rule)?;
        let cron = Self { pattern, keeps_pace, zone: zone(timezone)? };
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
        let from = self.zoned(time)?;
        let next = match self.keeps_pace {
            true => self.pattern.find_next_occurrence(&from, false).ok()?.timestamp(),
            false => self.next_time_of_day(&from)?,
        };
        Some(next.as_microsecond()).filter(|&next| next < FAR)
    }

    /// Searched on the wall clock. The parser's own search in a zone loses a day whose last hour is skipped.
    fn next_time_of_day(&self, from: &ZonedDateTime) -> Option<Timestamp> {
        let mut instants = self.pattern.iter_after(from.datetime()).filter_map(|on_the_wall| {
            let reading = self.zone.to_ambiguous_timestamp(on_the_wall);
            let earlier = reading.earlier().ok()?;
            match reading.offset() {
                AmbiguousOffset::Gap { .. } => {
                    Some(self.zone.following(earlier).next()?.timestamp())
                }
                _ => Some(earlier),
            }
        });
        instants.find(|&instant| instant > from.timestamp())
    }

    /// If `first` is the first occurrence of a day, or else of an hour, that ends by `limit` and whose clocks do
    /// not change: how many more that has, and the last of them. It spares counting a downtime one by one.
    pub(super) fn rest_of_day_or_hour(
        &self,
        first: Micros,
        limit: Micros,
    ) -> Option<(u64, Micros)> {
        let (first, pattern) = (self.zoned(first)?, &self.pattern.pattern);
        let fields = [
            (&pattern.hours, first.hour()),
            (&pattern.minutes, first.minute()),
            (&pattern.seconds, first.second()),
        ];
        [&fields[..], &fields[1..]].into_iter().find_map(|fields| {
            let (mut count, mut span) = (1, 0);
            for (field, reading) in fields {
                let values = field.values();
                let earliest = values.first().filter(|&&it| it == *reading as u16)?;
                (count, span) =
                    (count * values.len() as u64, span * 60 + i64::from(values.last()? - earliest));
            }
            let (first, last) =
                (first.timestamp(), (first.timestamp().as_second() + span) * 1_000_000);
            let change = self.zone.following(first).next();
            let is_steady = change.is_none_or(|change| change.timestamp().as_microsecond() > last);
            (is_steady && last <= limit).then_some((count - 1, last))
        })
    }

    fn zoned(&self, time: Micros) -> Option<ZonedDateTime> {
        let whole_second = Timestamp::from_second(time.div_euclid(1_000_000)).ok()?;
        Some(ZonedDateTime::new(whole_second, self.zone.clone()))
    }
}

/// Also gives whether the hour is a wildcard.
fn parse(rule: &str) -> Result<(croner::Cron, bool), Error> {
    let refusal = |cause: String| Error::argument(format!("cron {rule:?} is malformed: {cause}"));
    let mut fields = Vec::from_iter(rule.split_whitespace());
    match fields[..] {
        [word] if word.starts_with('@') => {
            let known = NAMES.iter().find(|(name, _)| word.eq_ignore_ascii_case(name));
            let names = || refusal(format!("the names are {}", NAMES.map(|it| it.0).join(", ")));
            return parse(known.ok_or_else(names)?.1);
        }
        [_, _, _, _, _] => fields.insert(0, "0"),
        [_, _, _, _, _, _] => {}
        _ => return Err(refusal(format!("it needs 5 or 6 fields, and has {}", fields.len()))),
    }
    let in_field = |index: usize, cause| {
        refusal(format!("its {} is {:?} ({cause})", FIELDS[index].0, fields[index]))
    };
    for (index, (field, (_, size))) in fields.iter().zip(FIELDS).enumerate() {
        let mut steps =
            field.split(',').filter_map(|part| part.split_once('/')?.1.parse::<u32>().ok());
        if steps.any(|step| step > size) {
            return Err(in_field(
                index,
                format!("a step starts again after {size}; for a longer period, use every"),
            ));
        }
    }
    // As in Vixie cron, it is the first character that makes a field a wildcard.
    let is_wildcard = |field: usize| fields[field].starts_with(['*', '?']);
    let builder = CronParser::builder().year(Year::Disallowed).sloppy_ranges(true);
    let parser = builder.dom_and_dow(is_wildcard(3) || is_wildcard(5)).build();
    let pattern = parser.parse(&fields.join(" ")).map_err(|error| {
        // The parser does not say where, so each field is tried among wildcards.
        let is_bad = |&index: &usize| {
            let mut alone = ["*"; 6];
            alone[index] = fields[index];
            parser.parse(&alone.join(" ")).is_err()
        };
        let index = (0..FIELDS.len()).find(is_bad).unwrap_or(0);
        let advice = if fields[index].contains('-') {
            " A range runs upwards, so split one that wraps in two."
        } else {
            ""
        };
        in_field(index, format!("{error}{advice}"))
    })?;
    Ok((pattern, is_wildcard(2)))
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
