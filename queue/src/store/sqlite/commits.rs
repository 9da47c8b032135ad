//! Threads that write at once share one transaction, and so one wait for the disk.
//!
//! Each does its work in turn. The one with nobody queued behind it commits for all.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use rusqlite::Connection;

use super::file::{File, patiently};
use super::space::{self, LogLimit};
use crate::{Error, ErrorKind, lock};

/// Bounds how long the first waits, and how long other processes are kept out.
const MAX_MEMBERS: usize = 256;
const CACHE_KIB: i64 = 16 << 10;

#[derive(Default)]
pub(super) struct Writer {
    queued: AtomicUsize,
    stage: Mutex<Stage>,
    log_limit: LogLimit,
}

#[derive(Default)]
enum Stage {
    #[default]
    Closed,
    Idle(Connection),
    Writing(Connection, Group),
}

#[derive(Default)]
struct Group {
    members: usize,
    fate: Arc<OnceLock<Result<(), Error>>>,
}

impl Writer {
    /// Returns once the work is durable. An error undoes the work of the whole group, and all get it.
    pub fn write<R>(
        &self,
        file: &File,
        work: impl FnOnce(&Connection) -> rusqlite::Result<R>,
    ) -> Result<R, Error> {
        let deadline = file.deadline();
        self.queued.fetch_add(1, Ordering::SeqCst);
        let mut stage = lock(&self.stage);
        self.queued.fetch_sub(1, Ordering::SeqCst);

        // Taken out, so that a panic closes the connection and tells the group.
        let (connection, mut group) = match std::mem::take(&mut *stage) {
            Stage::Writing(connection, group) => (connection, group),
            Stage::Idle(connection) => (begin(file, connection, deadline)?, Group::default()),
            Stage::Closed => (begin(file, connect(file, deadline)?, deadline)?, Group::default()),
        };
        group.members += 1;
        let fate = group.fate.clone();
        let result = work(&connection).map_err(|error| file.explain(&error, Some(&connection)));

        if result.is_ok() && group.members < MAX_MEMBERS && self.queued.load(Ordering::SeqCst) > 0 {
            *stage = Stage::Writing(connection, group);
        } else {
            let ending = match &result {
                Ok(_) => {
                    commit(file, &connection).inspect(|()| self.log_limit.keep(file, &connection))
                }
                Err(error) => Err(error.clone()),
            };
            // Closing undoes the transaction if nothing else can.
            if connection.is_autocommit() || connection.execute_batch("ROLLBACK").is_ok() {
                *stage = Stage::Idle(connection);
            }
            fate.get_or_init(|| ending);
        }
        drop(stage);
        fate.wait().clone().and(result)
    }

    /// No write is in progress.
    pub fn close(&self) {
        *lock(&self.stage) = Stage::Closed;
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.fate.get_or_init(|| Err(Error::new(ErrorKind::System, "another writer panicked")));
    }
}

fn connect(file: &File, deadline: Instant) -> Result<Connection, Error> {
    let connection = file.connect(deadline)?;
    patiently(deadline, || connection.pragma_update(None, "cache_size", -CACHE_KIB))
        .map_err(|error| file.explain(&error, Some(&connection)))?;
    Ok(connection)
}

fn begin(file: &File, connection: Connection, deadline: Instant) -> Result<Connection, Error> {
    patiently(deadline, || connection.prepare_cached("BEGIN IMMEDIATE")?.execute([]))
        .map_err(|error| file.explain(&error, Some(&connection)))?;
    file.check_still_ours(&connection)?;
    Ok(connection)
}

fn commit(file: &File, connection: &Connection) -> Result<(), Error> {
    let has_shrunk =
        space::release(connection).map_err(|error| file.explain(&error, Some(connection)))?;
    connection
        .prepare_cached("COMMIT")
        .and_then(|mut commit| commit.execute([]))
        .map_err(|error| file.explain_commit(&error, connection))?;
    if has_shrunk {
        space::truncate(connection);
    }
    Ok(())
}
