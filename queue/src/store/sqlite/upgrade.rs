//! From format 1 to format 2, in one transaction.

use rusqlite::functions::FunctionFlags;
use rusqlite::{Connection, Result, Transaction, TransactionBehavior};

use super::file::{FORMAT, SCHEMA};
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
    connection.execute_batch("DROP INDEX schedule; ALTER TABLE messages RENAME TO old_messages")?;
    connection.execute_batch(SCHEMA)?;
    connection.execute_batch(
        "INSERT OR FAIL INTO messages (number, queue, id, state, at, due, attempts, token, checksum)
             SELECT number, queue, id, state, at, due, attempts, token, checksum(id, payload)
             FROM old_messages LEFT JOIN payloads USING (number);
         DROP TABLE old_messages",
    )?;
    connection.pragma_update(None, "user_version", FORMAT)?;
    transaction.commit()
}
