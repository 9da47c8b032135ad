//! Keeps the file and its log in proportion to their messages.

use std::time::{Duration, Instant};

use rusqlite::{Connection, ffi};

use super::file::{File, patiently};
use crate::sys;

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

const LOG_STEP: u64 = 32 << 20;
/// A look makes the system note the exact time of the next write, which that commit must then sync too.
const BETWEEN_LOOKS: Duration = Duration::from_millis(20);
const WAIT_FOR_READERS: Duration = Duration::from_secs(1);

/// SQLite reuses its log only at a moment with no reader in it, which reads that overlap never give.
#[derive(Default)]
pub(super) struct LogLimit {
    /// The log's size when a wait last failed, so that a long backup does not stall every commit.
    tolerated: u64,
    next_look: Option<Instant>,
}

impl LogLimit {
    /// Call it after a commit, which stands whatever happens here.
    pub fn keep(&mut self, file: &File, connection: &Connection) {
        if self.next_look.is_some_and(|next| Instant::now() < next) {
            return;
        }
        self.next_look = Some(Instant::now() + BETWEEN_LOOKS);
        let bytes = file.log_bytes();
        self.tolerated = self.tolerated.min(bytes);
        if bytes < self.tolerated + LOG_STEP {
            return;
        }
        empty_log(file, connection);
        self.tolerated = file.log_bytes();
    }
}

/// Moves the log into the file, and cuts it to nothing. If readers or a full disk prevent that, it stays.
pub(super) fn empty_log(file: &File, connection: &Connection) {
    let busy = || rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_BUSY), None);
    let _ = patiently(file.deadline().min(Instant::now() + WAIT_FOR_READERS), || {
        let is_busy =
            connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))?;
        if is_busy { Err(busy()) } else { Ok(()) }
    });
}

/// How many pages the log may have before it is reused.
pub(super) fn pages_between_checkpoints() -> i64 {
    (sys::largest_file() / 4096 / 4).clamp(1, 1000) as i64
}
