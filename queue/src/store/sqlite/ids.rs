//! Finds a message's number by its id.
//!
//! In one large index, each random id changes a page of its own, and a commit pays for every page. So the
//! ids are in levels of growing size. A scattered id enters the smallest, and most leave from there. A level
//! that is too full passes on a range of neighbours, which share pages in the next. Ids that arrive as
//! neighbours go straight to the last level. An id is in exactly one level.

use rusqlite::types::ValueRef::{Blob, Integer};
use rusqlite::{OptionalExtension, Result};

use super::Rows;
use super::tally::Tally;

/// The most ids in each level but the last.
const CAPACITIES: [i64; 3] = [4_000, 50_000, 600_000];
pub(super) const LAST: usize = CAPACITIES.len();
/// How many ids one statement passes on.
const STEP: i64 = 250;
/// This many new ids with no stored one between them are worth a page of the last level.
const NEIGHBOURS: usize = 8;

/// A number for each level.
pub(super) type Sizes = [i64; LAST + 1];

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub level: usize,
    pub number: i64,
}

impl Rows<'_> {
    /// Looks in the likely level first.
    pub fn find_id(&self, id: &[u8], likely: usize) -> Result<Option<Entry>> {
        let query = "SELECT number FROM ids WHERE queue = ?1 AND level = ?2 AND id = ?3";
        let mut query = self.prepare(query)?;
        for level in [likely].into_iter().chain((0..=LAST).filter(|&level| level != likely)) {
            let found = query.query_row((self.queue, level as i64, id), |row| row.get(0));
            if let Some(number) = found.optional()? {
                return Ok(Some(Entry { level, number }));
            }
        }
        Ok(None)
    }

    /// The first stored id that does not sort before this one.
    pub fn first_id_from(&self, id: &[u8]) -> Result<Option<Vec<u8>>> {
        let mut query = self.prepare(
            "SELECT (SELECT id FROM ids WHERE queue = ?1 AND level = 0 AND id >= ?2 ORDER BY id),
                    (SELECT id FROM ids WHERE queue = ?1 AND level = 1 AND id >= ?2 ORDER BY id),
                    (SELECT id FROM ids WHERE queue = ?1 AND level = 2 AND id >= ?2 ORDER BY id),
                    (SELECT id FROM ids WHERE queue = ?1 AND level = 3 AND id >= ?2 ORDER BY id)",
        )?;
        query.query_row((self.queue, id), |row| {
            let in_each_level =
                (0..=LAST).filter_map(|level| row.get_ref(level).ok()?.as_blob().ok());
            Ok(in_each_level.min().map(Vec::from))
        })
    }

    /// Takes sorted ids with their numbers. No stored id lies among them, or after them if `is_at_end`.
    pub fn add_ids(&self, run: &[(&[u8], i64)], is_at_end: bool, tally: &mut Tally) -> Result<()> {
        let level = if is_at_end || run.len() >= NEIGHBOURS { LAST } else { 0 };
        tally.levels[level] += run.len() as i64;
        let place = [self.queue, level as i64].map(Integer);
        let entries =
            run.iter().map(|&(id, number)| [place[0], place[1], Blob(id), Integer(number)]);
        self.insert_all("INSERT OR FAIL INTO ids VALUES ", "(?, ?, ?, ?)", entries)
    }

    pub fn remove_id(
        &self,
        id: &[u8],
        Entry { level, .. }: Entry,
        tally: &mut Tally,
    ) -> Result<()> {
        tally.levels[level] -= 1;
        let delete = "DELETE FROM ids WHERE queue = ?1 AND level = ?2 AND id = ?3";
        self.prepare(delete)?.execute((self.queue, level as i64, id)).map(drop)
    }

    /// Takes what each level has gained. One that is full passes on about as many, so the work follows the
    /// size of the call.
    pub fn resize_levels(&self, mut gains: Sizes) -> Result<()> {
        for level in 0..=LAST {
            if gains[level] == 0 {
                continue;
            }
            let key = level as i64;
            let (mut size, mut cursor): (i64, Vec<u8>) = self
                .prepare("SELECT size, cursor FROM levels WHERE queue = ?1 AND level = ?2")?
                .query_row([self.queue, key], |row| row.try_into())
                .optional()?
                .unwrap_or_default();
            size += gains[level];
            while level < LAST && size > CAPACITIES[level] {
                let was_at_start = cursor.is_empty();
                let moved = self.pass_on(key, &mut cursor)?;
                if moved == 0 && was_at_start {
                    // A size that is damaged must not stop the messages. `check` reports it.
                    break;
                }
                size -= moved;
                gains[level + 1] += moved;
            }
            self.prepare(
                "INSERT OR FAIL INTO levels VALUES (?1, ?2, ?3, ?4)
                 ON CONFLICT DO UPDATE SET size = ?3, cursor = ?4",
            )?
            .execute((self.queue, key, size, cursor))?;
        }
        Ok(())
    }

    /// Returns how many it moved. The cursor goes round the level, and so is always where the ids have had
    /// longest to gather.
    fn pass_on(&self, level: i64, cursor: &mut Vec<u8>) -> Result<i64> {
        let last: Option<Vec<u8>> = self
            .prepare(
                "SELECT max(id) FROM (
                     SELECT id FROM ids WHERE queue = ?1 AND level = ?2 AND id >= ?3
                     ORDER BY id LIMIT ?4)",
            )?
            .query_row((self.queue, level, &*cursor, STEP), |row| row.get(0))?;
        let moved = self
            .prepare(
                "UPDATE OR FAIL ids SET level = ?2 + 1
                 WHERE queue = ?1 AND level = ?2 AND id BETWEEN ?3 AND ?4",
            )?
            .execute((self.queue, level, &*cursor, &last))? as i64;
        *cursor = last.unwrap_or_default();
        Ok(moved)
    }
}
