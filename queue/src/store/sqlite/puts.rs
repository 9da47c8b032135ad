//! Storing new messages, inside a transaction.

use rusqlite::Result;
use rusqlite::types::ValueRef::{Blob, Integer, Null};

use super::tally::Tally;
use super::{Rows, UNCLAIMED, code_of};
use crate::clock::round_up;
use crate::message::checksum;
use crate::store::{Condition, Target};
use crate::{History, QueueItem};

type Numbered<'a> = (i64, &'a QueueItem<'a>);

impl Rows<'_> {
    pub fn put(&self, items: &[QueueItem], tally: &mut Tally) -> Result<usize> {
        let last_number: i64 = self
            .prepare(
                "SELECT max(coalesce((SELECT max(number) FROM messages), 0),
                            coalesce((SELECT max(number) FROM payloads), 0))",
            )?
            .query_row([], |row| row.get(0))?;
        let mut numbered = Vec::from_iter((last_number + 1..).zip(items));
        // Stable, so that the items with one id stay in order.
        numbered.sort_by_key(|(_, item)| item.id);
        let (mut accepted, stored) = self.take_ids(&numbered, tally)?;
        accepted.sort_unstable_by_key(|&(number, _)| number);
        self.insert(&accepted, tally)?;
        Ok(stored)
    }

    pub fn set_payload(&self, id: &[u8], payload: &[u8]) -> Result<bool> {
        let target = Target { id, condition: Condition::Any };
        let Some((entry, _)) = self.find_target(target, 0)? else { return Ok(false) };
        self.prepare("UPDATE messages SET checksum = ?2 WHERE number = ?1")?
            .execute((entry.number, checksum(id, payload)))?;
        self.prepare("REPLACE INTO payloads VALUES (?1, ?2)")?.execute((entry.number, payload))?;
        Ok(true)
    }

    /// Removes the messages that are replaced, and enters the ids. Returns the items to insert, and how
    /// many count as stored, which includes those that a later item of the call replaces.
    fn take_ids<'a>(
        &self,
        sorted: &[Numbered<'a>],
        tally: &mut Tally,
    ) -> Result<(Vec<Numbered<'a>>, usize)> {
        let (mut accepted, mut stored) = (Vec::new(), 0);
        let mut groups = sorted.chunk_by(|a, b| a.1.id == b.1.id).peekable();
        let mut run = Vec::new();
        while let Some(first) = groups.peek() {
            // One look answers for all the ids up to the next that is stored.
            let next = self.first_id_from(first[0].1.id.as_bytes())?;
            let is_in_run = |group: &&[Numbered]| {
                next.as_deref().is_none_or(|next| group[0].1.id.as_bytes() <= next)
            };
            let mut group = groups.next();
            while let Some(same_id) = group {
                let id = same_id[0].1.id.as_bytes();
                let old = match next.as_deref() == Some(id) {
                    true => self.find_target(Target { id, condition: Condition::Any }, 0)?,
                    false => None,
                };
                let mut winner = None;
                for &(number, item) in same_id {
                    if item.replaces || (old.is_none() && winner.is_none()) {
                        winner = Some((number, item));
                        stored += 1;
                    }
                }
                if let Some((number, item)) = winner {
                    if let Some((entry, record)) = old {
                        self.remove_id(id, entry, tally)?;
                        self.remove(record, tally)?;
                    }
                    run.push((id, number));
                    accepted.push((number, item));
                }
                group = groups.next_if(is_in_run);
            }
            self.add_ids(&run, next.is_none(), tally)?;
            run.clear();
        }
        Ok((accepted, stored))
    }

    fn insert(&self, items: &[Numbered], tally: &mut Tally) -> Result<()> {
        let messages = items.iter().map(|&(number, item)| {
            let (id, due) = (item.id.as_bytes(), Integer(item.when.due(self.now)));
            let sum = checksum(id, item.payload).into();
            let series = if item.series.is_empty() { Null } else { Blob(item.series) };
            [Integer(number), Integer(self.queue), Blob(id), due, due, Integer(sum), series]
        });
        let tuple = "(?, ?, ?, 0, ?, ?, 0, 0, ?, NULL, NULL, ?)";
        self.insert_all("INSERT OR FAIL INTO messages VALUES ", tuple, messages)?;
        let payloads = items.iter().map(|&(number, item)| [Integer(number), Blob(item.payload)]);
        self.insert_all("INSERT OR FAIL INTO payloads VALUES ", "(?, ?)", payloads)?;
        for &(number, item) in items {
            match item.history {
                Some(history) => self.restore(number, history, tally)?,
                None => tally.enter(UNCLAIMED, (item.when.due(self.now), number)),
            }
        }
        Ok(())
    }

    fn restore(&self, number: i64, history: History, tally: &mut Tally) -> Result<()> {
        let mut update = self.prepare(
            "UPDATE messages SET state = ?2, at = ?3, attempts = ?4, error = ?5, failed_at = ?6
             WHERE number = ?1",
        )?;
        let (state, at) = (code_of(history.state), round_up(history.at));
        let failure = history.failure.map(|(text, at)| (text.as_bytes(), round_up(at)));
        let (error, failed_at) = failure.unzip();
        tally.enter(state, (at, number));
        update
            .execute((number, state, at, history.attempt.cast_signed(), error, failed_at))
            .map(drop)
    }
}
