//! Threads that write at once share one transaction, and so one wait for the disk.
//!
//! The first to arrive leads a group, which others can join until it has run out of work. It does the
//! work of all, which costs each of them one sleep where taking turns would cost several.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use rusqlite::Connection;

use super::file::{File, patiently};
use super::space::{self, LogLimit};
use crate::{Error, ErrorKind, lock};

const CACHE_KIB: i64 = 16 << 10;

#[derive(Default)]
pub(super) struct Writer {
    gathering: Mutex<Option<Group>>,
    open: Mutex<Option<(Connection, LogLimit)>>,
}

type Job<'a> = &'a mut (dyn FnMut(&Connection) -> rusqlite::Result<()> + Send);

#[derive(Default)]
struct Group {
    /// Borrowed from the members, who wait for `fate`.
    jobs: VecDeque<Job<'static>>,
    fate: Arc<Fate>,
}

type Fate = OnceLock<Result<(), Error>>;

/// Tells its group when it is dropped, so that a panic leaves nobody waiting.
struct Leader<'a> {
    /// `None` once its group is closed.
    gathering: Option<&'a Mutex<Option<Group>>>,
    fate: &'a Fate,
    outcome: Option<Result<(), Error>>,
}

impl Leader<'_> {
    /// Closes the group when there is none. Each member waits after its one job, so that time comes.
    fn next_job(&mut self) -> Option<Job<'static>> {
        let mut group = lock(self.gathering?);
        let job = group.as_mut()?.jobs.pop_front();
        if job.is_none() {
            (*group, self.gathering) = (None, None);
        }
        job
    }
}

impl Drop for Leader<'_> {
    fn drop(&mut self) {
        if let Some(gathering) = self.gathering {
            *lock(gathering) = None;
        }
        let panicked = || Err(Error::new(ErrorKind::System, "another writer panicked"));
        self.fate.get_or_init(|| self.outcome.take().unwrap_or_else(panicked));
    }
}

impl Writer {
    /// Returns once the work is durable. An error undoes the work of the whole group, and all get it.
    pub fn write<R: Default + Send>(
        &self,
        file: &File,
        deadline: Instant,
        work: impl Fn(&Connection) -> rusqlite::Result<R> + Send,
    ) -> Result<R, Error> {
        let mut result = R::default();
        let answer = &mut result;
        let mut job = move |connection: &Connection| work(connection).map(|value| *answer = value);
        // SAFETY: this frame lasts until the fate is set, which follows the last use of the group's jobs.
        // Only a leader can unwind before that, and it drops the jobs first.
        let job = unsafe { std::mem::transmute::<Job<'_>, Job<'static>>(&mut job) };

        let mut gathering = lock(&self.gathering);
        let is_leader = gathering.is_none();
        let group = gathering.get_or_insert_default();
        let fate = group.fate.clone();
        group.jobs.push_back(job);
        drop(gathering);

        if is_leader {
            let mut leader =
                Leader { gathering: Some(&self.gathering), fate: &fate, outcome: None };
            leader.outcome = Some(transact(file, &mut lock(&self.open), &mut leader, deadline));
        }
        fate.wait().clone().map(|()| result)
    }

    /// No write is in progress.
    pub fn close(&self) {
        *lock(&self.open) = None;
    }
}

fn transact(
    file: &File,
    open: &mut Option<(Connection, LogLimit)>,
    leader: &mut Leader,
    deadline: Instant,
) -> Result<(), Error> {
    // Taken out, because closing undoes the transaction if nothing else can.
    let (connection, mut log_limit) = match open.take() {
        Some(open) => open,
        None => (connect(file, deadline)?, LogLimit::default()),
    };
    let outcome = begin(file, &connection, deadline).and_then(|()| {
        let done = std::iter::from_fn(|| leader.next_job()).try_for_each(|job| job(&connection));
        done.map_err(|error| file.explain(&error, Some(&connection)))?;
        commit(file, &connection).inspect(|()| log_limit.keep(file, &connection))
    });
    if connection.is_autocommit() || connection.execute_batch("ROLLBACK").is_ok() {
        if outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Full) {
            space::empty_log(file, &connection);
        }
        *open = Some((connection, log_limit));
    }
    outcome
}

fn connect(file: &File, deadline: Instant) -> Result<Connection, Error> {
    let connection = file.connect(deadline)?;
    patiently(deadline, || connection.pragma_update(None, "cache_size", -CACHE_KIB))
        .map_err(|error| file.explain(&error, Some(&connection)))?;
    Ok(connection)
}

fn begin(file: &File, connection: &Connection, deadline: Instant) -> Result<(), Error> {
    patiently(deadline, || connection.prepare_cached("BEGIN IMMEDIATE")?.execute([]))
        .map_err(|error| file.explain(&error, Some(connection)))?;
    file.check_still_ours(connection)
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
