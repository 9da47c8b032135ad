//! Opening the file: creating it, or refusing it untouched.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, ErrorCode, OpenFlags, Transaction, TransactionBehavior};

use crate::clock::duration;
use crate::{Error, ErrorKind, QueueOptions};

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"twdq");
const FORMAT: i32 = 1;

pub(super) const FOREIGN: &str = "the file is not a libtimewheel queue";

pub(super) struct File {
    /// Absolute, so that neither a change of directory nor SQLite's URI syntax can redirect it.
    path: PathBuf,
    timeout: Duration,
    relaxed_sync: bool,
}

enum Contents {
    Nothing,
    Queues { format: i32 },
    Foreign,
}

impl File {
    pub fn new(path: &Path, options: &QueueOptions) -> Result<Self, Error> {
        if path == Path::new(":memory:") {
            return Err(Error::argument("a durable queue needs a file, and :memory: is none"));
        }
        let path = std::path::absolute(path)
            .map_err(|error| Error::argument(format!("the address is no path: {error}")))?;
        Ok(Self { path, timeout: duration(options.timeout), relaxed_sync: options.relaxed_sync })
    }

    pub fn deadline(&self) -> Instant {
        Instant::now() + self.timeout
    }

    /// The path comes last, because C's last error is cut at a fixed length.
    pub fn error(&self, kind: ErrorKind, cause: impl std::fmt::Display) -> Error {
        Error::new(kind, format!("{cause}: {}", self.path.display()))
    }

    /// The first connection. The file is only ever opened by SQLite: closing another descriptor of it
    /// would drop this process's locks.
    pub fn create(&self) -> Result<Connection, Error> {
        let folder = self.path.parent().unwrap_or(&self.path);
        match self.path.metadata() {
            Ok(file) if !file.is_file() => {
                Err(self.error(ErrorKind::Argument, "the address is not a regular file"))
            }
            // SQLite would take it for empty, and overwrite it.
            Ok(file) if file.len() == 1 => Err(self.error(ErrorKind::Format, FOREIGN)),
            Err(_) if folder.try_exists().is_ok_and(|exists| !exists) => {
                Err(Error::argument(format!("the folder does not exist: {}", folder.display())))
            }
            _ => self.open(OpenFlags::SQLITE_OPEN_CREATE, self.deadline()),
        }
    }

    pub fn connect(&self, deadline: Instant) -> Result<Connection, Error> {
        self.open(OpenFlags::empty(), deadline)
    }

    fn open(&self, flags: OpenFlags, deadline: Instant) -> Result<Connection, Error> {
        let flags = flags | OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let had_log = self.has_log();
        let connection = Connection::open_with_flags(&self.path, flags)
            .map_err(|error| self.explain(&error, None))?;
        let explain = |error| self.explain(&error, Some(&connection));
        connection.busy_timeout(Duration::ZERO).map_err(explain)?;
        // Closing would otherwise fold a refused file's log into it.
        connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, had_log).map_err(explain)?;
        let cause = match patiently(deadline, || initialise(&connection)).map_err(explain)? {
            Contents::Queues { format: FORMAT } => {
                patiently(deadline, || self.configure(&connection)).map_err(explain)?;
                return Ok(connection);
            }
            Contents::Queues { format } if format > FORMAT => {
                format!("the file has format {format}, newer than this version's {FORMAT}")
            }
            _ => FOREIGN.into(),
        };
        Err(self.error(ErrorKind::Format, cause))
    }

    fn has_log(&self) -> bool {
        let mut log =
            self.path.canonicalize().unwrap_or_else(|_| self.path.clone()).into_os_string();
        log.push("-wal");
        std::fs::metadata(log).is_ok_and(|log| log.len() > 0)
    }

    fn configure(&self, connection: &Connection) -> rusqlite::Result<()> {
        // A copy made by VACUUM INTO comes without WAL.
        connection.pragma_update(None, "journal_mode", "WAL")?;
        connection.pragma_update(None, "synchronous", if self.relaxed_sync { 1 } else { 2 })?;
        connection.pragma_update(None, "journal_size_limit", 8 << 20)?;
        connection.set_prepared_statement_cache_capacity(32);
        connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false).map(drop)
    }
}

/// Writes the tables into a file that has nothing in it.
fn initialise(connection: &Connection) -> rusqlite::Result<Contents> {
    match contents(connection)? {
        Contents::Nothing => {}
        something => return Ok(something),
    }
    connection.pragma_update(None, "auto_vacuum", "INCREMENTAL")?;
    let transaction = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
    // Another process may have got there first.
    if let Contents::Nothing = contents(connection)? {
        connection.execute_batch(include_str!("schema.sql"))?;
        connection.pragma_update(None, "application_id", APPLICATION_ID)?;
        connection.pragma_update(None, "user_version", FORMAT)?;
    }
    transaction.commit()?;
    contents(connection)
}

fn contents(connection: &Connection) -> rusqlite::Result<Contents> {
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
                 FROM pragma_application_id, pragma_user_version";
    Ok(match connection.query_row(query, [], |row| <(i32, i32, i64)>::try_from(row))? {
        (0, 0, 0) => Contents::Nothing,
        (APPLICATION_ID, format, _) => Contents::Queues { format },
        _ => Contents::Foreign,
    })
}

/// Repeats a step that found the file locked. SQLite's own handler sleeps up to 100 ms at a time, and
/// so starves beside a process that writes without pause.
pub(super) fn patiently<R>(
    deadline: Instant,
    mut step: impl FnMut() -> rusqlite::Result<R>,
) -> rusqlite::Result<R> {
    let mut pause = Duration::from_micros(50);
    loop {
        let result = step();
        let code = result.as_ref().err().and_then(rusqlite::Error::sqlite_error_code);
        if code != Some(ErrorCode::DatabaseBusy) || Instant::now() >= deadline {
            return result;
        }
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(1));
    }
}
