//! The changes. Each runs inside a transaction.

use rusqlite::{OptionalExtension, Result, ffi};

use super::{CLAIMED, DEAD, Rows, UNCLAIMED, code_of, state_of};
use crate::clock::{Micros, round_up, to_time};
use crate::message::{DAMAGED, Found, Position, checksum};
use crate::store::{Advance, Change, Condition, Target, Terms};
use crate::{History, MessageState, QueueItem, When};

/// What a write adds to the counts in `queues`.
#[derive(Default, PartialEq)]
struct Tally {
    live: i64,
    dead: i64,
}

impl Tally {
    fn add(&mut self, state: i64, count: i64) {
        *if state == DEAD { &mut self.dead } else { &mut self.live } += count;
    }
}

/// A row of `messages`, as far as changes need it.
#[derive(Clone, Copy)]
pub(super) struct Record {
    state: i64,
    number: i64,
    due: Micros,
    attempts: i64,
    token: i64,
    recurs: bool,
}

impl Rows<'_> {
    pub fn add_queue(&self, name: &str) -> Result<i64> {
        let insert = "INSERT INTO queues (name) VALUES (?1) ON CONFLICT DO NOTHING";
        self.connection.execute(insert, [name.as_bytes()])?;
        self.find_queue(name)?.ok_or(rusqlite::Error::QueryReturnedNoRows)
    }

    pub fn put(&self, items: &[QueueItem]) -> Result<usize> {
        let prepare = |sql| self.connection.prepare_cached(sql);
        let mut add_message = prepare(
            "INSERT OR IGNORE INTO messages VALUES (?4, ?1, ?2, 0, ?3, ?3, 0, 0, ?5, NULL, NULL, ?6)",
        )?;
        let mut add_payload = prepare("INSERT INTO payloads VALUES (?1, ?2)")?;
        let last_number: i64 = prepare(
            "SELECT max(coalesce((SELECT max(number) FROM messages), 0),
                        coalesce((SELECT max(number) FROM payloads), 0))",
        )?
        .query_row([], |row| row.get(0))?;

        let (mut tally, mut stored) = (Tally::default(), 0);
        for item in items {
            if item.replaces
                && let Some(record) = self.find(item.id.as_bytes())?
            {
                self.remove(record)?;
                tally.add(record.state, -1);
            }
            let (due, number) = (item.when.due(self.now), last_number + stored + 1);
            let (id, sum) = (item.id.as_bytes(), checksum(item.id.as_bytes(), item.payload));
            if add_message.execute((
                self.queue,
                id,
                due,
                number,
                sum,
                Some(item.series).filter(|it| !it.is_empty()),
            ))? == 1
            {
                add_payload.execute((number, item.payload))?;
                stored += 1;
                if let Some(history) = item.history {
                    self.restore(number, history)?;
                }
                tally.add(item.history.map_or(UNCLAIMED, |it| code_of(it.state)), 1);
            }
        }
        self.count(tally)?;
        Ok(stored as usize)
    }

    pub fn claim(&self, Terms { limit, lease, token }: Terms) -> Result<Vec<Found>> {
        // Lapsed claims go back to their places, and keep their tokens until they are delivered again.
        // In parts, because each statement keeps a journal in memory. The state is tested twice, so that a
        // damaged index cannot make the loop endless.
        let mut return_lapsed = self.connection.prepare_cached(
            "UPDATE messages SET state = 0, at = min(due, at)
             WHERE +state = 1 AND number IN (
                 SELECT number FROM messages INDEXED BY schedule
                 WHERE queue = ?1 AND state = 1 AND at <= ?2 LIMIT 500)",
        )?;
        while return_lapsed.execute([self.queue, self.now])? > 0 {}

        let mut messages = self.page(UNCLAIMED, Position::START, self.now, limit)?;
        if messages.is_empty() && self.earliest()?.is_some_and(|at| at <= self.now) {
            // The index is out of order, and a waiting claim would spin on it.
            return Err(corrupt());
        }
        let lapses = When::After(lease).due(self.now);
        let mut take = self.connection.prepare_cached(
            "UPDATE OR FAIL messages SET state = 1, at = ?2, attempts = attempts + 1, token = ?3
             WHERE number = ?1 AND queue = ?4 AND state = 0",
        )?;
        let mut tally = Tally::default();
        for Found { message, is_intact, .. } in &mut messages {
            let (number, token_bits) = (message.number as i64, token.cast_signed());
            if take.execute([number, lapses, token_bits, self.queue])? == 0 {
                return Err(corrupt());
            }
            if !*is_intact {
                let (due, attempts) = (round_up(message.due), message.attempt as i64);
                self.update(
                    Record { state: DEAD, number, due, attempts, token: 0, recurs: false },
                    self.now,
                    DAMAGED,
                )?;
                tally.add(UNCLAIMED, -1);
                tally.add(DEAD, 1);
            }
            (message.attempt, message.at) = (message.attempt + 1, to_time(lapses));
            (message.state, message.token) = (MessageState::Claimed, token);
        }
        self.count(tally)?;
        Ok(messages)
    }

    pub fn change(&self, targets: &[Target], change: Change) -> Result<usize> {
        let (mut tally, mut changed) = (Tally::default(), 0);
        for &target in targets {
            let Some(old) = self.find_target(target)? else { continue };
            changed += 1;
            tally.add(old.state, -1);
            let (new, at) = match change {
                Change::Remove => {
                    self.remove(old)?;
                    continue;
                }
                Change::Wait(when, _) => {
                    let due = when.due(self.now);
                    let attempts = if old.state == DEAD { 0 } else { old.attempts };
                    (Record { state: UNCLAIMED, due, attempts, token: 0, ..old }, due)
                }
                Change::Lease(lease) => {
                    (Record { state: CLAIMED, ..old }, When::After(lease).due(self.now))
                }
                Change::Release => (old.undelivered(UNCLAIMED), old.due.min(self.now)),
                Change::Snooze(when) => {
                    let due = when.due(self.now);
                    (Record { due, ..old.undelivered(UNCLAIMED) }, due)
                }
                Change::Bury(_) => (Record { state: DEAD, token: 0, ..old }, self.now),
                Change::SetAside(_) => (old.undelivered(DEAD), self.now),
            };
            self.update(new, at, change.error())?;
            tally.add(new.state, 1);
        }
        self.count(tally)?;
        Ok(changed)
    }

    pub fn advance(&self, advances: &[Advance]) -> Result<usize> {
        let mut update = self.connection.prepare_cached(
            "UPDATE messages SET series = ?4, error = NULL, failed_at = NULL,
                 state = iif(?5 NOT NULL, 0, state), at = coalesce(?5, at), due = coalesce(?5, due),
                 attempts = iif(?5 NOT NULL, 0, attempts), token = iif(?5 NOT NULL, 0, token)
             WHERE queue = ?1 AND id = ?2 AND token = ?3",
        )?;
        let advance = |it: &Advance| {
            update.execute((self.queue, it.id, it.token.cast_signed(), &it.series, it.due))
        };
        advances.iter().map(advance).sum()
    }

    fn restore(&self, number: i64, History { state, at, attempt, failure }: History) -> Result<()> {
        let mut update = self.connection.prepare_cached(
            "UPDATE messages SET state = ?2, at = ?3, attempts = ?4, error = ?5, failed_at = ?6
             WHERE number = ?1",
        )?;
        let (error, failed_at) = failure.map(|(text, at)| (text.as_bytes(), round_up(at))).unzip();
        let attempts = attempt.cast_signed();
        update.execute((number, code_of(state), round_up(at), attempts, error, failed_at)).map(drop)
    }

    pub fn find_target(&self, Target { id, condition }: Target) -> Result<Option<Record>> {
        let meets = |it: &Record| condition.holds_for(state_of(it.state), it.token.cast_unsigned());
        Ok(self
            .find(id)?
            .filter(meets)
            .filter(|it| !(it.recurs && matches!(condition, Condition::PlainToken(_)))))
    }

    fn find(&self, id: &[u8]) -> Result<Option<Record>> {
        let mut query = self.connection.prepare_cached(
            "SELECT state, number, due, attempts, token, series NOT NULL FROM messages WHERE queue = ?1 AND id = ?2",
        )?;
        let found = query.query_row((self.queue, id), |row| {
            let (state, number, due, attempts, token, recurs) = row.try_into()?;
            Ok(Record { state, number, due, attempts, token, recurs })
        });
        found.optional()
    }

    /// An empty error leaves the last one as it is.
    fn update(&self, record: Record, at: Micros, error: &str) -> Result<()> {
        let Record { state, number, due, attempts, token, .. } = record;
        let prepare = |sql| self.connection.prepare_cached(sql);
        prepare(
            "UPDATE messages SET state = ?2, at = ?3, due = ?4, attempts = ?5, token = ?6
             WHERE number = ?1",
        )?
        .execute([number, state, at, due, attempts, token])?;
        if !error.is_empty() {
            prepare("UPDATE messages SET error = ?2, failed_at = ?3 WHERE number = ?1")?
                .execute((number, error.as_bytes(), self.now))?;
        }
        Ok(())
    }

    fn remove(&self, record: Record) -> Result<()> {
        let prepare = |sql| self.connection.prepare_cached(sql);
        prepare("DELETE FROM messages WHERE number = ?1")?.execute([record.number])?;
        prepare("DELETE FROM payloads WHERE number = ?1")?.execute([record.number]).map(drop)
    }

    fn count(&self, tally: Tally) -> Result<()> {
        if tally != Tally::default() {
            let update = "UPDATE queues SET live = live + ?2, dead = dead + ?3 WHERE queue = ?1";
            self.connection
                .prepare_cached(update)?
                .execute([self.queue, tally.live, tally.dead])?;
        }
        Ok(())
    }
}

impl Record {
    /// As if its last claim had not been made.
    fn undelivered(self, state: i64) -> Self {
        Self { state, attempts: (self.attempts - 1).max(0), token: 0, ..self }
    }
}

fn corrupt() -> rusqlite::Error {
    rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_CORRUPT), None)
}
