//! Counts the messages up to any time, without visiting them all.
//!
//! The schedule of each live state is cut into spans of a few thousand messages. A span's row holds where it
//! ends, and its size. The cuts follow the messages and not the clock, so time can pass or step back freely.

use rusqlite::{OptionalExtension, Result};

use super::Rows;
use super::failures::corrupt;
use crate::clock::Micros;

/// A larger span is cut into halves of this.
const LARGEST: i64 = 2048;
/// A smaller span joins the next.
const SMALLEST: i64 = LARGEST / 8;

/// A place in the schedule of one state: `at`, and then `number`.
pub(super) type Place = (Micros, i64);

pub(super) const START: Place = (Micros::MIN, 0);
/// Where the last span ends.
pub(super) const END: Place = (Micros::MAX, i64::MAX);

impl Rows<'_> {
    /// The messages in a live state whose `at` is no later than `until`.
    pub fn count_until(&self, state: i64, until: Micros) -> Result<i64> {
        let query = "SELECT coalesce(sum(size), 0) FROM spans
                     WHERE queue = ?1 AND state = ?2 AND at <= ?3";
        let in_whole_spans: i64 =
            self.prepare(query)?.query_row([self.queue, state, until], |row| row.get(0))?;
        let (at, number) = self.last_cut(state, (until, i64::MAX))?;
        // In two parts, because SQLite would test a pair again on every row.
        let mut query = self.prepare(
            "SELECT (SELECT count(*) FROM messages
                     WHERE queue = ?1 AND state = ?2 AND at = ?3 AND number > ?4) +
                    (SELECT count(*) FROM messages
                     WHERE queue = ?1 AND state = ?2 AND at > ?3 AND at <= ?5)",
        )?;
        let rest = query.query_row([self.queue, state, at, number, until], |row| row.get(0))?;
        Ok(in_whole_spans.saturating_add(rest))
    }

    /// Takes what each place has gained or lost, once `messages` shows all of it.
    pub fn resize_spans(&self, state: i64, changes: &mut [(Place, i64)]) -> Result<()> {
        changes.sort_unstable();
        let mut changes = &*changes;
        while let Some(&(place, _)) = changes.first() {
            let mut size = 0;
            let end = loop {
                let (end, old_size) = self.span_around(state, place)?;
                let inside;
                (inside, changes) = changes.split_at(changes.partition_point(|it| it.0 <= end));
                size += old_size + inside.iter().map(|it| it.1).sum::<i64>();
                if size >= SMALLEST || end == END {
                    break end;
                }
                self.prepare(
                    "DELETE FROM spans WHERE queue = ?1 AND state = ?2 AND at = ?3 AND number = ?4",
                )?
                .execute([self.queue, state, end.0, end.1])?;
            };
            let rest = if size > LARGEST { self.cut(state, end, size)? } else { size };
            self.set_span(state, end, rest)?;
        }
        Ok(())
    }

    /// Cuts spans off the front of one that is too large, and returns the size of the rest.
    fn cut(&self, state: i64, end: Place, mut size: i64) -> Result<i64> {
        // Without `COLLATE`, SQLite seeks by `at` alone, and then steps through all that share it.
        let mut query = self.prepare(
            "SELECT at, number FROM messages WHERE queue = ?1 AND state = ?2
             AND (at, number) > (?3, ?4 COLLATE BINARY) ORDER BY at, number LIMIT 1 OFFSET ?5",
        )?;
        let mut after = self.last_cut(state, (end.0, end.1 - 1))?;
        while size > LARGEST {
            let arguments = [self.queue, state, after.0, after.1, LARGEST / 2 - 1];
            let found = query.query_row(arguments, |row| Place::try_from(row)).optional()?;
            // A size that is damaged must not stop the messages. `check` reports it.
            let Some(cut) = found.filter(|&cut| cut < end) else { break };
            self.set_span(state, cut, LARGEST / 2)?;
            (after, size) = (cut, size - LARGEST / 2);
        }
        Ok(size)
    }

    /// Its end and its size.
    fn span_around(&self, state: i64, place: Place) -> Result<(Place, i64)> {
        let mut query = self.prepare(
            "SELECT at, number, size FROM spans
             WHERE queue = ?1 AND state = ?2 AND (at, number) >= (?3, ?4)
             ORDER BY at, number LIMIT 1",
        )?;
        let span = query.query_row([self.queue, state, place.0, place.1], |row| {
            Ok(((row.get(0)?, row.get(1)?), row.get(2)?))
        });
        match span.optional()? {
            // The table is out of order, and the caller would never get past this place.
            Some((end, _)) if end < place => Err(corrupt()),
            span => Ok(span.unwrap_or((END, 0))),
        }
    }

    /// The last end of a span that is no later than the place.
    fn last_cut(&self, state: i64, place: Place) -> Result<Place> {
        let mut query = self.prepare(
            "SELECT at, number FROM spans
             WHERE queue = ?1 AND state = ?2 AND (at, number) <= (?3, ?4)
             ORDER BY at DESC, number DESC LIMIT 1",
        )?;
        let cut = query.query_row([self.queue, state, place.0, place.1], |row| row.try_into());
        Ok(cut.optional()?.unwrap_or(START))
    }

    fn set_span(&self, state: i64, end: Place, size: i64) -> Result<()> {
        let upsert = "INSERT OR FAIL INTO spans VALUES (?1, ?2, ?3, ?4, ?5)
                      ON CONFLICT DO UPDATE SET size = ?5";
        self.prepare(upsert)?.execute([self.queue, state, end.0, end.1, size]).map(drop)
    }
}
