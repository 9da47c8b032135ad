//! From format 1 to format 2, in one transaction.

use rusqlite::functions::FunctionFlags;
use rusqlite::{Connection, Result, Transaction, TransactionBehavior};

use super::file::{FORMAT, SCHEMA};
use super::ids::LAST;
use super::spans::END;
use super::{CLAIMED, Rows, UNCLAIMED};
use crate::message::checksum;

pub(super) fn upgrade(connection: &Connection) -> Result<()> {
    let transaction = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
    // Another process may have got there first.
    if connection.pragma_query_value(None, "user_version", |row| row.get(0)) != Ok(1) {
        return Ok(());
    }
    connection.create_scalar_function("checksum", 2, FunctionFlags::SQLITE_UTF8, |call| {
        // A part that is lost gives no checksum that could match.
        Ok(match [0, 1].map(|index| call.get_raw(index).as_bytes()) {
            [Ok(id), Ok(payload)] => i64::from(checksum(id, payload)),
            _ => -1,
        })
    })?;
    connection.execute_batch(
        "DROP INDEX schedule;
         ALTER TABLE messages RENAME TO old_messages;
         ALTER TABLE queues DROP COLUMN live",
    )?;
    connection.execute_batch(SCHEMA)?;
    let index =
        "INSERT OR FAIL INTO ids SELECT queue, ?1, CAST(id AS BLOB), number FROM old_messages";
    connection.execute(index, [LAST as i64])?;
    connection.execute_batch(
        "INSERT OR FAIL INTO messages (number, queue, id, state, at, due, attempts, token, checksum)
             SELECT number, queue, id, state, at, due, attempts, token, checksum(id, payload)
             FROM old_messages LEFT JOIN payloads USING (number);
         INSERT OR FAIL INTO levels
             SELECT queue, level, count(*), x'' FROM ids GROUP BY queue, level;
         DROP TABLE old_messages",
    )?;
    let mut sizes = connection.prepare(
        "SELECT queue, state, count(*) FROM messages WHERE state IN (?1, ?2) GROUP BY queue, state",
    )?;
    for size in sizes.query_map([UNCLAIMED, CLAIMED], |row| row.try_into())? {
        let (queue, state, size) = size?;
        Rows { connection, queue, now: 0 }.resize_spans(state, &mut [(END, size)])?;
    }
    connection.pragma_update(None, "user_version", FORMAT)?;
    transaction.commit()
}
