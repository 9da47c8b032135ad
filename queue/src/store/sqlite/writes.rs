//! The changes to stored messages. Each runs inside a transaction.

use rusqlite::Result;

use super::failures::corrupt;
use super::ids::Entry;
use super::tally::Tally;
use super::{CLAIMED, DEAD, Rows, UNCLAIMED, state_of};
use crate::clock::{Micros, round_up, to_time};
use crate::message::{DAMAGED, Found, Position};
use crate::store::{Advance, Change, Condition, Target, Terms};
use crate::{MessageState, When};

/// A claim gives back this many lapsed claims, or its limit if that is more.
const LAPSES_PER_CLAIM: usize = 500;

/// A row of `messages`, as far as changes need it.
#[derive(Clone, Copy)]
pub(super) struct Record {
    state: i64,
    number: i64,
    at: Micros,
    due: Micros,
    attempts: i64,
    token: i64,
}

impl Rows<'_> {
    pub fn add_queue(&self, name: &str) -> Result<i64> {
        let insert = "INSERT INTO queues (name) VALUES (?1) ON CONFLICT DO NOTHING";
        self.connection.execute(insert, [name.as_bytes()])?;
        self.find_queue(name)?.ok_or(rusqlite::Error::QueryReturnedNoRows)
    }

    pub fn claim(
        &self,
        Terms { limit, lease, token }: Terms,
        tally: &mut Tally,
    ) -> Result<Vec<Found>> {
        self.return_lapsed(limit.max(LAPSES_PER_CLAIM), tally)?;
        let mut messages = self.page(UNCLAIMED, Position::START, self.now, limit)?;
        if messages.is_empty() && self.earliest()?.is_some_and(|at| at <= self.now) {
            // The index is out of order, and a waiting claim would spin on it.
            return Err(corrupt());
        }
        let lapses = When::After(lease).due(self.now);
        let mut take = self.prepare(
            "UPDATE OR FAIL messages SET state = 1, at = ?2, attempts = attempts + 1, token = ?3
             WHERE number = ?1 AND queue = ?4 AND state = 0",
        )?;
        for Found { message, is_intact, .. } in &mut messages {
            let (number, token_bits) = (message.number as i64, token.cast_signed());
            if take.execute([number, lapses, token_bits, self.queue])? == 0 {
                return Err(corrupt());
            }
            tally.leave(UNCLAIMED, (round_up(message.at), number));
            if *is_intact {
                tally.enter(CLAIMED, (lapses, number));
            } else {
                let (due, attempts) = (round_up(message.due), message.attempt as i64);
                let dead = Record { state: DEAD, number, at: self.now, due, attempts, token: 0 };
                self.update(dead, DAMAGED, tally)?;
            }
            (message.attempt, message.at) = (message.attempt + 1, to_time(lapses));
            (message.state, message.token) = (MessageState::Claimed, token);
        }
        Ok(messages)
    }

    /// The earliest to lapse go back to their places, and keep their tokens until they are delivered again.
    fn return_lapsed(&self, most: usize, tally: &mut Tally) -> Result<()> {
        let lapsed: Vec<(i64, Micros, Micros)> = self
            .prepare(
                "SELECT number, at, CAST(min(due, at) AS INTEGER) FROM messages INDEXED BY schedule
                 WHERE queue = ?1 AND state = 1 AND at <= ?2 ORDER BY at, number",
            )?
            .query_map([self.queue, self.now], |row| row.try_into())?
            .take(most)
            .collect::<Result<_>>()?;
        let mut give_back = self.prepare(
            "UPDATE OR FAIL messages SET state = 0, at = ?2 WHERE number = ?1 AND state = 1",
        )?;
        for (number, lapse, at) in lapsed {
            if give_back.execute([number, at])? == 0 {
                return Err(corrupt());
            }
            tally.leave(CLAIMED, (lapse, number));
            tally.enter(UNCLAIMED, (at, number));
        }
        Ok(())
    }

    pub fn change(&self, targets: &[Target], change: Change, tally: &mut Tally) -> Result<usize> {
        let (mut level, mut changed) = (0, 0);
        for &target in targets {
            let Some((entry, old)) = self.find_target(target, level)? else { continue };
            (level, changed) = (entry.level, changed + 1);
            let new = match change {
                Change::Remove => {
                    self.remove_id(target.id, entry, tally)?;
                    self.remove(old, tally)?;
                    continue;
                }
                Change::Wait(when, _) => {
                    let due = when.due(self.now);
                    let attempts = if old.state == DEAD { 0 } else { old.attempts };
                    Record { state: UNCLAIMED, at: due, due, attempts, token: 0, ..old }
                }
                Change::Lease(lease) => {
                    Record { state: CLAIMED, at: When::After(lease).due(self.now), ..old }
                }
                Change::Release => old.undelivered(UNCLAIMED, old.due.min(self.now)),
                Change::Snooze(when) => {
                    let due = when.due(self.now);
                    Record { due, ..old.undelivered(UNCLAIMED, due) }
                }
                Change::Bury(_) => Record { state: DEAD, at: self.now, token: 0, ..old },
                Change::SetAside(_) => old.undelivered(DEAD, self.now),
            };
            tally.leave(old.state, (old.at, old.number));
            self.update(new, change.error(), tally)?;
        }
        Ok(changed)
    }

    pub fn advance(&self, advances: &[Advance], tally: &mut Tally) -> Result<usize> {
        let mut update = self.prepare(
            "UPDATE OR FAIL messages SET state = ?2, at = ?3, due = ?4, attempts = ?5, token = ?6,
                 series = ?7, error = NULL, failed_at = NULL
             WHERE number = ?1",
        )?;
        let (mut level, mut changed) = (0, 0);
        for Advance { id, token, series, due } in advances {
            let target = Target { id, condition: Condition::Token(*token) };
            let Some((entry, old)) = self.find_target(target, level)? else { continue };
            (level, changed) = (entry.level, changed + 1);
            let waiting =
                |due| Record { state: UNCLAIMED, at: due, due, attempts: 0, token: 0, ..old };
            let Record { state, number, at, due, attempts, token } = due.map_or(old, waiting);
            tally.leave(old.state, (old.at, number));
            tally.enter(state, (at, number));
            update.execute((number, state, at, due, attempts, token, series))?;
        }
        Ok(changed)
    }

    pub fn find_target(
        &self,
        target: Target,
        likely_level: usize,
    ) -> Result<Option<(Entry, Record)>> {
        let Some(entry) = self.find_id(target.id, likely_level)? else { return Ok(None) };
        // With the id, so that a damaged entry is an error and never leads to another message.
        let mut query = self.prepare(
            "SELECT state, at, due, attempts, token, series NOT NULL FROM messages
             WHERE number = ?1 AND queue = ?2 AND CAST(id AS BLOB) = ?3",
        )?;
        let (record, recurs): (_, bool) =
            query.query_row((entry.number, self.queue, target.id), |row| {
                let (state, at, due, attempts, token, recurs) = row.try_into()?;
                Ok((Record { state, number: entry.number, at, due, attempts, token }, recurs))
            })?;
        let meets =
            target.condition.holds_for(state_of(record.state), record.token.cast_unsigned())
                && !(recurs && matches!(target.condition, Condition::PlainToken(_)));
        Ok(meets.then_some((entry, record)))
    }

    /// An empty error leaves the last one as it is.
    fn update(&self, record: Record, error: &str, tally: &mut Tally) -> Result<()> {
        let Record { state, number, at, due, attempts, token } = record;
        tally.enter(state, (at, number));
        self.prepare(
            "UPDATE messages SET state = ?2, at = ?3, due = ?4, attempts = ?5, token = ?6
             WHERE number = ?1",
        )?
        .execute([number, state, at, due, attempts, token])?;
        if !error.is_empty() {
            self.prepare("UPDATE messages SET error = ?2, failed_at = ?3 WHERE number = ?1")?
                .execute((number, error.as_bytes(), self.now))?;
        }
        Ok(())
    }

    pub fn remove(&self, record: Record, tally: &mut Tally) -> Result<()> {
        tally.leave(record.state, (record.at, record.number));
        self.prepare("DELETE FROM messages WHERE number = ?1")?.execute([record.number])?;
        self.prepare("DELETE FROM payloads WHERE number = ?1")?.execute([record.number]).map(drop)
    }
}

impl Record {
    /// As if its last claim had not been made.
    fn undelivered(self, state: i64, at: Micros) -> Self {
        Self { state, at, attempts: (self.attempts - 1).max(0), token: 0, ..self }
    }
}
