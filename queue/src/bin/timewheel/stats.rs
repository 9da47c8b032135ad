//! `stats`, as a table, as JSON or for Prometheus.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::json;
use timewheel_queue::{QueueStats, SECOND};

use crate::arguments::Stats;
use crate::escaping::is_unsafe;
use crate::failure::{Failure, Result, Status};
use crate::store::Store;
use crate::terminal::{Output, note};
use crate::times;

type Counts = BTreeMap<String, QueueStats>;

const CLEAR_SCREEN: &[u8] = b"\x1b[H\x1b[J";

pub fn run(store: &Store, Stats { watch, prometheus }: Stats, output: &mut Output) -> Result {
    if prometheus && output.is_json {
        return Err(Status::BadInput.because("--prometheus cannot be used with --json"));
    }
    let counts = count(store, store.names()?)?;
    if store.chosen.is_some() && !prometheus && counts[store.name()] == QueueStats::default() {
        store.suggest_other_queues(&store.open(store.name())?);
    }
    match watch {
        Some(interval) => keep_printing(store, counts, interval, output),
        None if prometheus => print_metrics(&counts, output),
        None => print(&counts, output),
    }
}

fn count(store: &Store, names: Vec<String>) -> Result<Counts> {
    names.into_iter().map(|name| Ok((name.clone(), store.open(&name)?.stats()?))).collect()
}

fn keep_printing(
    store: &Store,
    mut counts: Counts,
    interval: Duration,
    output: &mut Output,
) -> Result {
    loop {
        if !output.is_json {
            output.bytes(if output.is_terminal() { CLEAR_SCREEN } else { b"\n" })?;
            output.text(&times::to_the_second(times::now()))?;
        }
        print(&counts, output)?;
        counts = loop {
            std::thread::sleep(interval);
            // A queue that has drained stays in view.
            let names = store.names().map(|mut names| {
                names.retain(|name| !counts.contains_key(name));
                names.into_iter().chain(counts.keys().cloned()).collect()
            });
            match names.and_then(|names| count(store, names)) {
                Err(Failure { status: Status::TryAgain, cause, .. }) => note(cause),
                counts => break counts?,
            }
        };
    }
}

fn by_state(stats: &QueueStats) -> [(&'static str, u64); 4] {
    [
        ("waiting", stats.waiting),
        ("due", stats.due),
        ("claimed", stats.claimed),
        ("dead", stats.dead),
    ]
}

fn lag_seconds(stats: &QueueStats) -> f64 {
    stats.lag as f64 / SECOND as f64
}

fn print(counts: &Counts, output: &mut Output) -> Result {
    if output.is_json {
        return counts.iter().try_for_each(|(name, stats)| {
            let mut object = json!({"queue": name, "lag_seconds": lag_seconds(stats)});
            by_state(stats).into_iter().for_each(|(state, count)| object[state] = count.into());
            output.json(&object)
        });
    }
    let heading = ["QUEUE", "WAITING", "DUE", "CLAIMED", "DEAD", "LAG"].map(String::from);
    let rows = counts.iter().map(|(name, stats)| {
        let [waiting, due, claimed, dead] = by_state(stats).map(|(_, count)| count.to_string());
        [name.clone(), waiting, due, claimed, dead, times::rough_span(stats.lag)]
    });
    output.table([heading].into_iter().chain(rows))
}

fn print_metrics(counts: &Counts, output: &mut Output) -> Result {
    output.text("# HELP timewheel_messages Messages in the queue, by state.")?;
    output.text("# TYPE timewheel_messages gauge")?;
    for (name, stats) in counts {
        for (state, count) in by_state(stats) {
            let labels = format!("queue=\"{}\",state=\"{state}\"", label(name));
            output.text(&format!("timewheel_messages{{{labels}}} {count}"))?;
        }
    }
    output.text("# HELP timewheel_lag_seconds The longest that a due message has been ready.")?;
    output.text("# TYPE timewheel_lag_seconds gauge")?;
    counts.iter().try_for_each(|(name, stats)| {
        let (name, lag) = (label(name), lag_seconds(stats));
        output.text(&format!("timewheel_lag_seconds{{queue=\"{name}\"}} {lag}"))
    })
}

/// Prometheus has three escapes. Any other control code is spelled out in the label's value.
fn label(name: &str) -> String {
    let escape = |character: char| match character {
        '\\' | '"' | '\n' => character.escape_default().to_string(),
        _ if is_unsafe(character) => format!("\\{}", character.escape_default()),
        _ => character.into(),
    };
    name.chars().map(escape).collect()
}
