//! Keeps the file in proportion to its messages.

use rusqlite::Connection;

/// Free pages are kept for reuse up to this many, or a quarter of those in use. They are given back at
/// least this many at a time, because that costs a checkpoint.
const SPARE_PAGES: i64 = 256;

/// Call it in a transaction. If it returns true, [`truncate`] after the commit.
pub(super) fn release(connection: &Connection) -> rusqlite::Result<bool> {
    let count =
        |pragma| connection.prepare_cached(pragma)?.query_row([], |row| row.get::<_, i64>(0));
    let free = count("PRAGMA freelist_count")?;
    if free < 2 * SPARE_PAGES {
        return Ok(false);
    }
    let excess = free - SPARE_PAGES.max((count("PRAGMA page_count")? - free) / 4);
    if excess < SPARE_PAGES {
        return Ok(false);
    }
    // It frees one page for each row that is read.
    connection.pragma(None, "incremental_vacuum", excess, |_| Ok(()))?;
    Ok(true)
}

pub(super) fn truncate(connection: &Connection) {
    // The commit stands whatever happens here, and a later checkpoint does the same.
    let _ = connection.query_row("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()));
}
