//! The ids met so far, in a temporary file, so that memory does not grow with their number.

use rusqlite::Connection;

use crate::failure::{Failure, Result, Status};

pub struct Seen(Connection);

impl Seen {
    pub fn new() -> Result<Self> {
        // With no name, SQLite makes a file only once its cache is full, and unlinks that at once.
        let connection = Connection::open("").map_err(failed)?;
        let setup = "PRAGMA journal_mode = OFF;
                     PRAGMA cache_size = -32768;
                     CREATE TABLE seen (queue TEXT, id TEXT, PRIMARY KEY (queue, id)) WITHOUT ROWID;
                     BEGIN";
        connection.execute_batch(setup).map_err(failed)?;
        Ok(Self(connection))
    }

    /// False if it was there already.
    pub fn add(&self, queue: &str, id: &str) -> Result<bool> {
        let insert = self.0.prepare_cached("INSERT OR IGNORE INTO seen VALUES (?1, ?2)");
        Ok(insert.and_then(|mut insert| insert.execute([queue, id])).map_err(failed)? == 1)
    }
}

fn failed(error: rusqlite::Error) -> Failure {
    Status::Failed.because(format_args!("the temporary file of ids in TMPDIR failed: {error}"))
}
