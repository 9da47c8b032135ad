//! The queries. Each is one statement, and so sees one state of the file.

use rusqlite::{OptionalExtension, Result, Row, ffi};

use super::{Rows, state_of};
use crate::clock::{Micros, to_time};
use crate::message::{Found, Position, checksum};
use crate::store::{BATCH_BYTES, IdCursor, IdPage};
use crate::{Message, QueueStats};

macro_rules! earliest {
    () => {
        "SELECT min(at) FROM (
             SELECT min(at) AS at FROM messages WHERE queue = ?1 AND state = 0 UNION ALL
             SELECT min(at) FROM messages WHERE queue = ?1 AND state = 1)"
    };
}

impl Rows<'_> {
    pub fn find_queue(&self, name: &str) -> Result<Option<i64>> {
        let query = "SELECT queue FROM queues WHERE name = ?1";
        self.connection.query_row(query, [name.as_bytes()], |row| row.get(0)).optional()
    }

    /// When the first message is due, or the first claim lapses.
    pub fn earliest(&self) -> Result<Option<Micros>> {
        self.connection.prepare_cached(earliest!())?.query_row([self.queue], |row| row.get(0))
    }

    pub fn length(&self) -> Result<u64> {
        let mut query =
            self.connection.prepare_cached("SELECT live FROM queues WHERE queue = ?1")?;
        query.query_row([self.queue], |row| unsigned(row, 0))
    }

    pub fn stats(&self) -> Result<QueueStats> {
        let query = concat!(
            "SELECT live, dead,
                 (SELECT count(*) FROM messages WHERE queue = ?1 AND state IN (0, 1) AND at <= ?2),
                 (SELECT count(*) FROM messages WHERE queue = ?1 AND state = 1 AND at > ?2), (",
            earliest!(),
            ") FROM queues WHERE queue = ?1"
        );
        self.connection.prepare_cached(query)?.query_row([self.queue, self.now], |row| {
            let (due, claimed) = (unsigned(row, 2)?, unsigned(row, 3)?);
            let earliest = row.get::<_, Option<Micros>>(4)?.unwrap_or(self.now);
            Ok(QueueStats {
                waiting: unsigned(row, 0)?.saturating_sub(due + claimed),
                due,
                claimed,
                dead: unsigned(row, 1)?,
                lag: to_time(self.now.saturating_sub(earliest).max(0)),
            })
        })
    }

    pub fn names(&self) -> Result<Vec<String>> {
        let query = "SELECT CAST(name AS TEXT) FROM queues WHERE live > 0 OR dead > 0";
        self.connection.prepare(query)?.query_map([], |row| row.get(0))?.collect()
    }

    pub fn get(&self, id: &[u8]) -> Result<Option<Found>> {
        let mut query = self.connection.prepare_cached(
            "SELECT id, payload, due, attempts, at, number, token, checksum, error, failed_at, state
             FROM messages LEFT JOIN payloads USING (number) WHERE queue = ?1 AND id = ?2",
        )?;
        query.query_row((self.queue, id), found).optional()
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
        let mut query = self.connection.prepare_cached(
            "SELECT id, payload, due, attempts, at, number, token, checksum, error, failed_at, state
             FROM messages INDEXED BY schedule LEFT JOIN payloads USING (number)
             WHERE queue = ?1 AND state = ?2 AND (at, number) > (?3, ?4) AND at <= ?5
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
    };
    Ok(Found { message, is_intact, has_lapsed: row.get(6) != Ok(0_i64) })
}

fn unsigned(row: &Row, column: usize) -> Result<u64> {
    let value: i64 = row.get(column)?;
    value.try_into().map_err(|_| rusqlite::Error::IntegralValueOutOfRange(column, value))
}
