//! The embedded store. `docs/queue-formats.md` describes its tables.

mod commits;
mod failures;
mod file;
mod locks;
mod reads;
mod space;
mod upgrade;
mod writes;

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rusqlite::Connection;

use self::commits::Writer;
use self::file::{File, patiently};
use self::locks::OwnLocks;
use super::{Abandon, Change, IdCursor, IdPage, Store, Surroundings, Target, Terms};
use crate::clock::{Micros, to_time};
use crate::forks::{self, ClosesAtFork};
use crate::message::{Found, Position};
use crate::{
    Error, ErrorKind, MessageState, NEVER, QueueItem, QueueOptions, QueueStats, Time, lock,
};

/// SQLite tells no process of another's writes. A look costs a few microseconds and no disk access.
const POLL: Duration = Duration::from_millis(25);

/// The key of a queue that the file does not have. Real keys start at 1.
const NO_QUEUE: i64 = 0;

const UNCLAIMED: i64 = 0;
const CLAIMED: i64 = 1;
const DEAD: i64 = 2;

fn code_of(state: MessageState) -> i64 {
    match state {
        MessageState::Unclaimed => UNCLAIMED,
        MessageState::Claimed => CLAIMED,
        MessageState::Dead => DEAD,
    }
}

fn state_of(code: i64) -> MessageState {
    match code {
        CLAIMED => MessageState::Claimed,
        DEAD => MessageState::Dead,
        _ => MessageState::Unclaimed,
    }
}

pub(super) struct Sqlite {
    file: File,
    connections: Arc<Connections>,
    queue: i64,
    surroundings: Arc<Surroundings>,
}

/// Each is opened when it is needed.
#[derive(Default)]
struct Connections {
    /// Apart from the writer, so that a read neither waits for a commit nor sees what may be undone.
    reader: Mutex<Option<Connection>>,
    writer: Writer,
}

impl ClosesAtFork for Connections {
    fn close(&self) {
        let _own_locks = OwnLocks::new();
        *lock(&self.reader) = None;
        self.writer.close();
    }
}

/// One queue's rows at one moment.
struct Rows<'a> {
    connection: &'a Connection,
    queue: i64,
    now: Micros,
}

fn use_sqlite() -> impl Sized {
    (forks::hold_off(), OwnLocks::new())
}

impl Sqlite {
    pub fn open(
        path: &Path,
        options: &QueueOptions,
        surroundings: Arc<Surroundings>,
    ) -> Result<Self, Error> {
        let file = File::new(path, options)?;
        if !options.creates {
            file.check_exists()?;
        }
        let mut store = Self { file, connections: Arc::default(), queue: 0, surroundings };
        forks::close_before_each(Arc::<Connections>::downgrade(&store.connections));
        {
            let _in_use = use_sqlite();
            *lock(&store.connections.reader) = Some(store.file.create()?);
        }
        store.queue = match store.read(|rows| rows.find_queue(&options.name))? {
            Some(queue) => queue,
            None if !options.creates => NO_QUEUE,
            None => store.write(|rows| rows.add_queue(&options.name))?,
        };
        Ok(store)
    }

    fn rows<'a>(&self, connection: &'a Connection) -> Rows<'a> {
        Rows { connection, queue: self.queue, now: self.surroundings.clock.now() }
    }

    fn read<R>(&self, query: impl Fn(Rows) -> rusqlite::Result<R>) -> Result<R, Error> {
        let _in_use = use_sqlite();
        self.file.check_identity()?;
        let deadline = self.file.deadline();
        let mut reader = lock(&self.connections.reader);
        let connection = match &mut *reader {
            Some(connection) => connection,
            closed => closed.insert(self.file.connect(deadline)?),
        };
        patiently(deadline, || query(self.rows(connection)))
            .map_err(|error| self.file.explain(&error, Some(connection)))
    }

    fn write<R: Default + Send>(
        &self,
        work: impl Fn(Rows) -> rusqlite::Result<R> + Sync,
    ) -> Result<R, Error> {
        self.write_unless(&|| false, work)
    }

    fn write_unless<R: Default + Send>(
        &self,
        is_abandoned: Abandon,
        work: impl Fn(Rows) -> rusqlite::Result<R> + Sync,
    ) -> Result<R, Error> {
        let _in_use = use_sqlite();
        let (writer, deadline) = (&self.connections.writer, self.file.deadline());
        let mut was_full = false;
        loop {
            // In slices, since the others in a group wait for as long as its leader does.
            let slice = deadline.min(Instant::now() + POLL);
            let result = writer.write(&self.file, slice, |connection| work(self.rows(connection)));
            match result.as_ref().map_err(Error::kind) {
                Err(ErrorKind::Unavailable) if Instant::now() < deadline && !is_abandoned() => {}
                // The writer has emptied the log since, which may be all that was full.
                Err(ErrorKind::Full) if !was_full => was_full = true,
                _ => return result,
            }
        }
    }
}

impl Store for Sqlite {
    fn put(&self, items: &[QueueItem]) -> Result<usize, Error> {
        if self.queue == NO_QUEUE {
            return Err(self.file.error(ErrorKind::State, "the file has no queue of this name"));
        }
        let stored = self.write(|rows| rows.put(items))?;
        self.surroundings.bell.ring();
        Ok(stored)
    }

    fn claim(&self, terms: Terms, is_abandoned: Abandon) -> Result<Vec<Found>, Error> {
        // An idle consumer never takes the write lock.
        if self.time_to_next(is_abandoned)? > 0 {
            return Ok(Vec::new());
        }
        self.write_unless(is_abandoned, |rows| rows.claim(terms))
    }

    fn change(&self, targets: &[Target], change: Change) -> Result<usize, Error> {
        let changed = self.write(|rows| rows.change(targets, change))?;
        if !matches!(change, Change::Remove | Change::Bury(_) | Change::SetAside(_)) {
            self.surroundings.bell.ring();
        }
        Ok(changed)
    }

    fn list(
        &self,
        state: MessageState,
        after: Position,
        limit: usize,
    ) -> Result<Vec<Found>, Error> {
        self.read(|rows| rows.page(code_of(state), after, Micros::MAX, limit))
    }

    fn get(&self, id: &[u8]) -> Result<Option<Found>, Error> {
        self.read(|rows| rows.get(id))
    }

    fn is_sqlite(&self) -> bool {
        true
    }

    fn ids(&self, from: &IdCursor) -> Result<IdPage, Error> {
        self.read(|rows| rows.ids(from))
    }

    fn meet(&self, targets: &[Target]) -> Result<Vec<bool>, Error> {
        self.read(|rows| targets.iter().map(|&it| Ok(rows.find_target(it)?.is_some())).collect())
    }

    fn names(&self) -> Result<Vec<String>, Error> {
        self.read(|rows| rows.names())
    }

    fn backup(&self, to: &Path) -> Result<(), Error> {
        let to = std::path::absolute(to).ok().filter(|to| !to.exists());
        let to = to.as_ref().and_then(|to| to.to_str());
        let to = to.ok_or_else(|| Error::argument("the backup needs the name of a new file"))?;
        self.read(|rows| rows.connection.execute("VACUUM INTO ?1", [to]).map(drop))
    }

    fn check(&self) -> Result<Vec<String>, Error> {
        self.read(|rows| {
            let mut query = rows.connection.prepare("PRAGMA integrity_check")?;
            let lines = query.query_map([], |row| row.get::<_, String>(0))?;
            lines.filter(|line| !line.as_ref().is_ok_and(|line| line == "ok")).collect()
        })
    }

    fn stats(&self) -> Result<QueueStats, Error> {
        if self.queue == NO_QUEUE {
            Ok(QueueStats::default())
        } else {
            self.read(|rows| rows.stats())
        }
    }

    fn length(&self) -> Result<u64, Error> {
        if self.queue == NO_QUEUE { Ok(0) } else { self.read(|rows| rows.length()) }
    }

    fn time_to_next(&self, _: Abandon) -> Result<Time, Error> {
        self.read(|rows| Ok(rows.earliest()?.map_or(NEVER, |at| to_time(at - rows.now))))
    }

    fn watch(&self) -> Result<Duration, Error> {
        Ok(POLL)
    }
}

impl Drop for Sqlite {
    fn drop(&mut self) {
        let _no_fork = forks::hold_off();
        self.connections.close();
    }
}
