//! What the queries and the changes work through.

use rusqlite::types::ValueRef;
use rusqlite::{CachedStatement, Connection, Result, params_from_iter};

use crate::clock::Micros;

/// Starting a statement costs about as much as inserting a row, so this many rows share one.
const ROWS_PER_INSERT: usize = 25;
/// SQLite copies what is bound, so rows with a longer value go one at a time.
const LONGEST_SHARED: usize = 4096;

/// One queue's rows at one moment.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    pub connection: &'a Connection,
    pub queue: i64,
    pub now: Micros,
}

impl<'a> Rows<'a> {
    pub fn prepare(&self, sql: &str) -> Result<CachedStatement<'a>> {
        self.connection.prepare_cached(sql)
    }

    /// For a read of several statements.
    pub fn at_one_moment<R>(&self, read: impl FnOnce() -> Result<R>) -> Result<R> {
        let _transaction = self.connection.unchecked_transaction()?;
        read()
    }

    /// `insert` ends with `VALUES`, and `tuple` has a `?` for each value of a row.
    pub fn insert_all<'v, const WIDTH: usize>(
        &self,
        insert: &str,
        tuple: &str,
        mut rows: impl Iterator<Item = [ValueRef<'v>; WIDTH]>,
    ) -> Result<()> {
        let is_short =
            |value: &ValueRef| !matches!(value, ValueRef::Blob(it) if it.len() > LONGEST_SHARED);
        loop {
            let some = Vec::from_iter(rows.by_ref().take(ROWS_PER_INSERT));
            if some.is_empty() {
                return Ok(());
            }
            let can_share =
                some.len() == ROWS_PER_INSERT && some.as_flattened().iter().all(is_short);
            let count = if can_share { ROWS_PER_INSERT } else { 1 };
            let tuples = [tuple; ROWS_PER_INSERT][..count].join(",");
            let mut statement = self.prepare(&[insert, &tuples].concat())?;
            for together in some.chunks(count) {
                statement.execute(params_from_iter(together.as_flattened()))?;
            }
        }
    }
}
