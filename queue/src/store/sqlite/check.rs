//! Looks for faults in the whole file. Every query streams, so memory stays flat.

use rusqlite::{Connection, Result};

use super::ids::LAST;
use super::spans::{END, Place, START};
use super::{CLAIMED, Rows, UNCLAIMED};

/// As many as SQLite's own check reports.
const MOST_FAULTS: usize = 100;

/// Each row of each is a fault. `levels_used` holds the levels that a search looks in.
const QUERIES: [&str; 7] = [
    "SELECT format('message %d has no queue, or an unknown state', number) FROM messages
     WHERE state NOT IN (0, 1, 2) OR queue NOT IN (SELECT queue FROM queues)",
    "SELECT format('payload %d has no message', number) FROM payloads
     WHERE NOT EXISTS (SELECT 1 FROM messages WHERE number = payloads.number)",
    "SELECT format('message %d has %d entries in ids', number, entries) FROM (
         SELECT number, (SELECT count(*) FROM ids
                         WHERE queue = messages.queue AND level IN levels_used
                         AND id = CAST(messages.id AS BLOB)) AS entries
         FROM messages)
     WHERE entries != 1",
    "SELECT format('an entry in ids does not match message %d', number) FROM ids
     WHERE level NOT IN levels_used OR NOT EXISTS (
         SELECT 1 FROM messages
         WHERE number = ids.number AND queue = ids.queue AND CAST(id AS BLOB) = ids.id)",
    "SELECT format('queue %d counts %d ids in level %d, and has %d', queue, size, level, found) FROM (
         SELECT queue, level, size,
             (SELECT count(*) FROM ids WHERE queue = levels.queue AND level = levels.level) AS found
         FROM levels)
     WHERE size != found",
    "SELECT format('queue %d has no count of level %d', queue, level)
     FROM (SELECT queue, level FROM ids GROUP BY queue, level)
     WHERE (queue, level) NOT IN (SELECT queue, level FROM levels)",
    "SELECT format('queue %d counts %d dead letters, and has %d', queue, dead, found) FROM (
         SELECT queue, dead,
             (SELECT count(*) FROM messages WHERE queue = queues.queue AND state = 2) AS found
         FROM queues)
     WHERE dead != found",
];

/// Call it in a transaction.
pub(super) fn faults(connection: &Connection) -> Result<Vec<String>> {
    let lines = |query: &str| -> Result<Vec<String>> {
        connection.prepare(query)?.query_map([], |row| row.get(0))?.take(MOST_FAULTS).collect()
    };
    let mut faults = lines("PRAGMA integrity_check")?;
    // The rest relies on SQLite's own structure.
    if faults != ["ok"] {
        return Ok(faults);
    }
    faults.clear();
    let levels = Vec::from_iter((0..=LAST).map(|level| level.to_string())).join(", ");
    for query in QUERIES {
        faults.extend(lines(&query.replace("levels_used", &format!("({levels})")))?);
    }
    let mut queues = connection.prepare("SELECT queue FROM queues")?;
    for queue in queues.query_map([], |row| row.get(0))? {
        let rows = Rows { connection, queue: queue?, now: 0 };
        check_spans(rows, UNCLAIMED, &mut faults)?;
        check_spans(rows, CLAIMED, &mut faults)?;
    }
    faults.truncate(MOST_FAULTS);
    Ok(faults)
}

fn check_spans(rows: Rows, state: i64, faults: &mut Vec<String>) -> Result<()> {
    let mut query = rows.prepare(
        "SELECT at, number, size FROM spans WHERE queue = ?1 AND state = ?2 ORDER BY at, number",
    )?;
    let spans = query
        .query_map([rows.queue, state], |row| Ok(((row.get(0)?, row.get(1)?), row.get(2)?)))?;
    let mut count = rows.prepare(
        "SELECT count(*) FROM messages WHERE queue = ?1 AND state = ?2
         AND (at, number) > (?3, ?4 COLLATE BINARY) AND (at, number) <= (?5, ?6 COLLATE BINARY)",
    )?;
    let mut after = START;
    // No message may follow the last span.
    for span in spans.chain([Ok((END, 0))]) {
        let (end, size): (Place, i64) = span?;
        let bounds = [rows.queue, state, after.0, after.1, end.0, end.1];
        let found: i64 = count.query_row(bounds, |row| row.get(0))?;
        if found != size && faults.len() < MOST_FAULTS {
            let queue = rows.queue;
            faults.push(format!(
                "queue {queue} counts {size} messages in a span of state {state}, and has {found}"
            ));
        }
        after = end;
    }
    Ok(())
}
