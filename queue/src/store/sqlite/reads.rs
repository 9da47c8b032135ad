//! The queries. One with several statements needs a transaction, to see one state of the file.

use rusqlite::{OptionalExtension, Result, Row, ffi};

use super::{CLAIMED, Rows, UNCLAIMED, state_of};
use crate::clock::{Micros, to_time};
use crate::message::{Found, Position, checksum};
use crate::store::{BATCH_BYTES, IdCursor, IdPage, Standing};
use crate::{Message, QueueStats};

impl Rows<'_> {
    pub fn find_queue(&self, name: &str) -> Result<Option<i64>> {
        let query = "SELECT queue FROM queues WHERE name = ?1";
        self.connection.query_row(query, [name.as_bytes()], |row| row.get(0)).optional()
    }

    /// When the first message is due, or the first claim lapses.
    pub fn earliest(&self) -> Result<Option<Micros>> {
        let mut query = self.prepare(
            "SELECT min(at) FROM (
                 SELECT min(at) AS at FROM messages WHERE queue = ?1 AND state = 0 UNION ALL
                 SELECT min(at) FROM messages WHERE queue = ?1 AND state = 1)",
        )?;
        query.query_row([self.queue], |row| row.get(0))
    }

    pub fn live_and_dead(&self) -> Result<(u64, u64)> {
        let mut query = self.prepare(
            "SELECT (SELECT coalesce(sum(size), 0) FROM levels WHERE queue = ?1) - dead, dead
             FROM queues WHERE queue = ?1",
        )?;
        query.query_row([self.queue], |row| Ok((unsigned(row, 0)?, unsigned(row, 1)?)))
    }

    pub fn stats(&self) -> Result<QueueStats> {
        let count = |state, until| self.count_until(state, until).map(|it| it.max(0) as u64);
        let (live, dead) = self.live_and_dead()?;
        let lapsed = count(CLAIMED, self.now)?;
        let due = count(UNCLAIMED, self.now)? + lapsed;
        let claimed = count(CLAIMED, Micros::MAX)?.saturating_sub(lapsed);
        let earliest = self.earliest()?.unwrap_or(self.now);
        let lag = to_time(self.now.saturating_sub(earliest).max(0));
        Ok(QueueStats { waiting: live.saturating_sub(due + claimed), due, claimed, dead, lag })
    }

    pub fn names(&self) -> Result<Vec<String>> {
        let query = "SELECT CAST(name AS TEXT) FROM queues
                     WHERE queue IN (SELECT queue FROM levels WHERE size > 0)";
        self.connection.prepare(query)?.query_map([], |row| row.get(0))?.collect()
    }

    pub fn get(&self, id: &[u8]) -> Result<Option<Found>> {
        let Some(entry) = self.find_id(id, 0)? else { return Ok(None) };
        let mut query = self.prepare(
            "SELECT id, payload, due, attempts, at, number, token, checksum, error, failed_at, state,
                 series
             FROM messages LEFT JOIN payloads USING (number)
             WHERE number = ?3 AND queue = ?1 AND CAST(id AS BLOB) = ?2",
        )?;
        query.query_row((self.queue, id, entry.number), found).map(Some)
    }

    pub fn standings(&self, ids: &[&[u8]]) -> Result<Vec<Option<Standing>>> {
        let mut query =
            self.prepare("SELECT state, token, series FROM messages WHERE number = ?1")?;
        let mut level = 0;
        let standing = |id: &&[u8]| {
            let Some(entry) = self.find_id(id, level)? else { return Ok(None) };
            level = entry.level;
            query.query_row([entry.number], |row| {
                let (state, token) = (state_of(row.get(0)?), row.get::<_, i64>(1)?.cast_unsigned());
                let series = row.get_ref(2)?.as_bytes().unwrap_or_default().into();
                Ok(Some(Standing { state, token, series }))
            })
        };
        ids.iter().map(standing).collect()
    }

    /// By number, which changes only with a replacing put, and then rises.
    pub fn ids(&self, from: &IdCursor) -> Result<IdPage> {
        const STEP: usize = 1000;
        let mut query = self.connection.prepare_cached(
            "SELECT number, CAST(id AS BLOB) FROM messages NOT INDEXED
             WHERE queue = ?1 AND number > ?2 ORDER BY number",
        )?;
        let rows = query.query_map([self.queue, from.place.cast_signed()], |row| {
            Ok((unsigned(row, 0)?, row.get(1)?))
        })?;
        let (numbers, ids): (Vec<u64>, _) = rows.take(STEP).collect::<Result<_>>()?;
        Ok((ids, numbers.get(STEP - 1).map(|&place| IdCursor { shard: 0, place })))
    }

    pub fn page(
        &self,
        state: i64,
        after: Position,
        until: Micros,
        limit: usize,
    ) -> Result<Vec<Found>> {
        // A left join, so that a missing payload is damage and not a message that never comes.
        // `COLLATE` lets SQLite seek by the number too.
        let mut query = self.prepare(
            "SELECT id, payload, due, attempts, at, number, token, checksum, error, failed_at, state,
                 series
             FROM messages INDEXED BY schedule LEFT JOIN payloads USING (number)
             WHERE queue = ?1 AND state = ?2 AND (at, number) > (?3, ?4 COLLATE BINARY) AND at <= ?5
             ORDER BY at, number",
        )?;
        let mut rows = query.query([self.queue, state, after.at, after.number as i64, until])?;
        let (mut messages, mut bytes) = (Vec::new(), 0);
        while messages.len() < limit
            && bytes < BATCH_BYTES
            && let Some(row) = rows.next()?
        {
            let found = found(row)?;
            bytes += found.message.payload.len();
            messages.push(found);
        }
        Ok(messages)
    }
}

/// A value of the wrong type marks its message as damaged, and does not hold up the others.
fn found(row: &Row) -> Result<Found> {
    let bytes = |column| row.get_ref(column).ok()?.as_bytes().ok();
    let (id, stored_payload) = (row.get_ref(0)?.as_blob().ok(), bytes(1));
    let (due, attempt) = (row.get(2).ok(), unsigned(row, 3).ok());
    let sum = id.zip(stored_payload).map(|(id, payload)| checksum(id, payload));
    let is_intact = sum.is_some() && sum == row.get(7).ok() && due.is_some() && attempt.is_some();

    let (stored_payload, mut payload) = (stored_payload.unwrap_or_default(), Vec::new());
    let no_memory = |_| rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_NOMEM), None);
    payload.try_reserve_exact(stored_payload.len()).map_err(no_memory)?;
    payload.extend_from_slice(stored_payload);
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    let message = Message {
        id: text(bytes(0).unwrap_or_default()),
        payload,
        state: state_of(row.get(10)?),
        due: to_time(due.unwrap_or(0)),
        attempt: attempt.unwrap_or(0),
        error: bytes(8).map(text),
        failed_at: row.get(9).ok().map(to_time),
        at: to_time(row.get(4)?),
        number: unsigned(row, 5)?,
        token: 0,
        occurrence: None,
    };
    Ok(Found { message, is_intact, has_lapsed: row.get(6) != Ok(0_i64) }
        .with_series(bytes(11).unwrap_or_default()))
}

fn unsigned(row: &Row, column: usize) -> Result<u64> {
    let value: i64 = row.get(column)?;
    value.try_into().map_err(|_| rusqlite::Error::IntegralValueOutOfRange(column, value))
}
