//! Threads that write at once share one transaction, and so one wait for the disk.
//!
//! The first to arrive leads a group, which others can join until it has run out of work. It does the
//! work of all, which costs each of them one sleep where taking turns would cost several. If a group
//! fails, each member tries again alone, and so gets only the errors that are its own.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use rusqlite::Connection;

use super::Sqlite;
use super::file::{File, patiently};
use super::rows::Rows;
use super::space::{self, LogLimit};
use super::tally::Tally;
use crate::{Error, ErrorKind, lock};

const CACHE_KIB: i64 = 16 << 10;

#[derive(Default)]
pub(super) struct Writer {
    gathering: Mutex<Option<Group>>,
    open: Mutex<Option<(Connection, LogLimit)>>,
}

type Job = Box<dyn FnOnce(Rows, &mut Tally) -> rusqlite::Result<()> + Send>;

#[derive(Default)]
struct Group {
    jobs: VecDeque<Job>,
    fate: Arc<Fate>,
}

/// `None` if the work was undone, perhaps through the fault of another member.
type Fate = OnceLock<Option<Result<(), Error>>>;

/// Tells its group when it is dropped, so that a panic leaves nobody waiting.
struct Leader<'a> {
    /// `None` once its group is closed.
    gathering: Option<&'a Mutex<Option<Group>>>,
    fate: &'a Fate,
    outcome: Option<Result<(), Error>>,
}

impl Leader<'_> {
    /// Closes the group when there is none. Each member waits after its one job, so that time comes.
    fn next_job(&mut self) -> Option<Job> {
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
        self.fate.get_or_init(|| self.outcome.take());
    }
}

impl Writer {
    /// Returns once the work is durable. Another thread may do it.
    pub fn write_in_group<R: Send + 'static>(
        &self,
        store: &Sqlite,
        deadline: Instant,
        work: &Arc<impl Fn(Rows, &mut Tally) -> rusqlite::Result<R> + Send + Sync + 'static>,
    ) -> Result<R, Error> {
        let answer = Arc::new(Mutex::new(None));
        let job: Job = {
            let (work, answer) = (work.clone(), answer.clone());
            Box::new(move |rows, tally| work(rows, tally).map(|it| *lock(&answer) = Some(it)))
        };
        let mut gathering = lock(&self.gathering);
        let is_leader = gathering.is_none();
        let group = gathering.get_or_insert_default();
        let fate = group.fate.clone();
        group.jobs.push_back(job);
        drop(gathering);

        if is_leader {
            let mut leader =
                Leader { gathering: Some(&self.gathering), fate: &fate, outcome: None };
            let outcome = self.write_alone(store, deadline, |rows, tally| {
                // Each reads the clock anew, since it may have joined after the transaction began.
                let mut jobs = std::iter::from_fn(|| leader.next_job());
                jobs.try_for_each(|job| job(store.rows(rows.connection), tally))
            });
            // A locked file is nobody's fault, and what may have been stored is not done a second time.
            leader.outcome = Some(outcome).filter(|outcome| {
                let kind = outcome.as_ref().err().map(Error::kind);
                matches!(kind, None | Some(ErrorKind::Unavailable | ErrorKind::UnknownOutcome))
            });
        }
        match fate.wait().clone() {
            Some(outcome) => outcome.map(|()| lock(&answer).take().expect("every job has run")),
            None => self.write_alone(store, deadline, &**work),
        }
    }

    /// Returns once the work is durable, in a transaction of its own.
    pub fn write_alone<R>(
        &self,
        store: &Sqlite,
        deadline: Instant,
        work: impl FnOnce(Rows, &mut Tally) -> rusqlite::Result<R>,
    ) -> Result<R, Error> {
        let (file, mut open) = (&store.file, lock(&self.open));
        // Taken out, because closing undoes the transaction if nothing else can.
        let (connection, mut log_limit) = match open.take() {
            Some(open) => open,
            None => (connect(file, deadline)?, LogLimit::default()),
        };
        let outcome = begin(file, &connection, deadline).and_then(|()| {
            let (rows, mut tally) = (store.rows(&connection), Tally::default());
            let result = work(rows, &mut tally)
                .and_then(|result| tally.save(rows).map(|()| result))
                .map_err(|error| file.explain(&error, Some(&connection)))?;
            commit(file, &connection)?;
            log_limit.keep(file, &connection);
            Ok(result)
        });
        if connection.is_autocommit() || connection.execute_batch("ROLLBACK").is_ok() {
            if outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Full) {
                space::empty_log(file, &connection);
            }
            *open = Some((connection, log_limit));
        }
        outcome
    }

    /// No write is in progress.
    pub fn close(&self) {
        *lock(&self.open) = None;
    }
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
