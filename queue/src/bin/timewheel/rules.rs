//! Recurring messages: their rules as people type and read them, and `next`.

use clap::{Args, ValueEnum};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use serde::Serialize;
use serde_json::json;
use timewheel_queue::{Missed, Occurrence, Pace, Rule, Time};

use crate::failure::{Result, Status};
use crate::terminal::Output;
use crate::times;

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Recurring")]
pub struct RuleFields {
    /// A rule such as '0 3 L * *' or @daily
    #[arg(long, value_name = "RULE")]
    pub cron: Option<String>,
    /// The zone of the cron rule, such as Europe/Berlin [default: UTC]
    #[arg(long, alias = "tz", value_name = "ZONE")]
    pub timezone: Option<String>,
    /// A period such as 5m
    #[arg(long, value_name = "SPAN", value_parser = times::period)]
    pub every: Option<Time>,
    /// No occurrence comes before this time
    #[arg(long, value_name = "WHEN", value_parser = times::from_now)]
    pub start: Option<Time>,
    /// No occurrence comes after this time
    #[arg(long, value_name = "WHEN", value_parser = times::from_now)]
    pub end: Option<Time>,
    /// The most occurrences
    #[arg(long)]
    pub count: Option<u64>,
    /// Which occurrences are delivered after downtime [default: all]
    #[arg(long, ignore_case = true)]
    pub missed: Option<MissedWord>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum MissedWord {
    All,
    Latest,
}

impl RuleFields {
    /// `None` if no field is given.
    pub fn checked(self) -> std::result::Result<Option<Rule>, String> {
        if self == Self::default() {
            return Ok(None);
        }
        let mut rule = match (self.cron, self.timezone, self.every) {
            (Some(cron), zone, None) => Rule::cron(cron, zone.unwrap_or("UTC".into())),
            (None, None, Some(period)) => Rule::every(period),
            (None, Some(_), _) => return Err("timezone is given, but no cron".into()),
            _ => return Err("a rule needs either cron or every".into()),
        };
        (rule.start, rule.end, rule.count) = (self.start, self.end, self.count);
        if self.missed == Some(MissedWord::Latest) {
            rule.missed = Missed::Latest;
        }
        rule.validate().map_err(|error| error.to_string())?;
        Ok(Some(rule))
    }
}

/// The fields of an export that only a recurring message has.
#[derive(Serialize)]
pub struct Series<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    cron: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    timezone: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    every: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    start: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    end: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    count: Option<u64>,
    missed: &'static str,
    occurrence: u64,
    stands_for: u64,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    detached: bool,
}

impl<'a> Series<'a> {
    pub fn of(Occurrence { rule, number, stands_for, is_detached }: &'a Occurrence) -> Self {
        let (cron, timezone, every) = match &rule.pace {
            Pace::Cron { rule, timezone } => (Some(&**rule), Some(&**timezone), None),
            Pace::Every(period) => (None, None, Some(times::exact_span(*period))),
        };
        Self {
            cron,
            timezone,
            every,
            start: rule.start.map(times::exact),
            end: rule.end.map(times::exact),
            count: rule.count,
            missed: if rule.missed == Missed::Latest { "latest" } else { "all" },
            occurrence: *number,
            stands_for: *stands_for,
            detached: *is_detached,
        }
    }

    pub fn pace(&self) -> String {
        match self.cron.zip(self.timezone) {
            Some((cron, timezone)) => format!("{cron} in {timezone}"),
            None => format!("every {}", self.every.as_deref().unwrap_or_default()),
        }
    }

    pub fn details(&self) -> [(&'static str, Option<String>); 7] {
        [
            ("Rule", Some(self.pace())),
            ("Start", self.start.clone()),
            ("End", self.end.clone()),
            ("Count", self.count.map(|count| count.to_string())),
            ("Missed", Some(self.missed.into())),
            ("Occurrence", Some(self.occurrence.to_string())),
            ("Stands for", (self.stands_for > 1).then(|| self.stands_for.to_string())),
        ]
    }
}

#[derive(Args)]
pub struct Next {
    /// A cron rule, such as '0 3 L * *' or @daily
    #[arg(value_name = "RULE", conflicts_with = "cron")]
    text: Option<String>,
    /// How many occurrences to show
    #[arg(short = 'n', long, default_value_t = 5)]
    limit: usize,
    /// Show those that follow this time
    #[arg(long, value_name = "WHEN", default_value = "now", value_parser = times::from_now)]
    after: Time,
    #[command(flatten)]
    rule: RuleFields,
}

pub fn next(Next { text, limit, after, rule }: Next, output: &mut Output) -> Result {
    let rule = RuleFields { cron: text.or(rule.cron), ..rule }.checked();
    let rule = rule.and_then(|rule| rule.ok_or("give a cron rule, or --every".into()));
    let rule = rule.map_err(|cause| Status::BadInput.because(cause))?;
    let zone = match &rule.pace {
        Pace::Cron { timezone, .. } => TimeZone::get(timezone.trim()).unwrap_or(TimeZone::UTC),
        Pace::Every(_) => TimeZone::UTC,
    };
    for due in rule.occurrences(after)?.take(limit) {
        let time = Timestamp::from_nanosecond(due.into()).expect("64 bits span 585 years");
        let local = ZonedDateTime::new(time, zone.clone());
        let line = format!("{}  {}", times::exact(due), local.strftime("%a %Y-%m-%d %H:%M:%S %Z"));
        let local = time.display_with_offset(local.offset()).to_string();
        output.report(line, json!({"due": times::exact(due), "local": local}))?;
    }
    Ok(())
}
