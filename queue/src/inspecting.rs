//! Looking into a queue, and what an operator does about it.

use std::path::Path;

use crate::message::{Found, Position, check_length};
use crate::queue::check_limit;
use crate::store::{Change, Condition, IdCursor, Target};
use crate::{DelayQueue, Error, MAX_ID, Message, MessageState, QueueStats, When};

/// How many dead letters one write changes, so that other calls get their turns.
const BULK_STEP: usize = 500;

impl DelayQueue {
    /// The message with this id, in any state.
    pub fn get(&self, id: &str) -> Result<Option<Message>, Error> {
        check_length("id", id.len(), MAX_ID)?;
        Ok(self.with_store(|store| store.get(id.as_bytes()))?.map(Found::marked))
    }

    /// Whether the id is taken, even by a dead letter.
    pub fn contains(&self, id: &str) -> Result<bool, Error> {
        check_length("id", id.len(), MAX_ID)?;
        self.meets(Target { id: id.as_bytes(), condition: Condition::Any })
    }

    /// Whether a claim has ended, as by a cancel, a replacing put, a timeout or another delivery. It asks
    /// the store, so a handler asks just before a write that must not be stale.
    pub fn is_void(&self, message: &Message) -> Result<bool, Error> {
        Ok(!self.meets(Target::of_claim(message.receipt())?)?)
    }

    /// One page of messages, following the last of the page before. An empty page is the end.
    /// A page takes no more once its payloads reach 64 MiB.
    pub fn list(
        &self,
        state: MessageState,
        after: Option<&Message>,
        limit: usize,
    ) -> Result<Vec<Message>, Error> {
        self.list_after(state, after.map_or(Position::START, Message::position), limit)
    }

    /// Visits the ids in no order, and some perhaps twice, until `visit` fails. Unlike a listing, it
    /// reaches every message that is there from start to end, even one that is claimed or moved meanwhile.
    pub fn for_each_id<E: From<Error>>(
        &self,
        mut visit: impl FnMut(&str) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut next = Some(IdCursor::default());
        while let Some(cursor) = next {
            let ids;
            (ids, next) = self.with_store(|store| store.ids(&cursor))?;
            ids.iter().try_for_each(|id| visit(&String::from_utf8_lossy(id)))?;
        }
        Ok(())
    }

    /// Counts the messages.
    pub fn stats(&self) -> Result<QueueStats, Error> {
        self.with_store(|store| store.stats())
    }

    /// The messages not yet acknowledged, dead letters apart.
    pub fn len(&self) -> Result<u64, Error> {
        self.with_store(|store| store.length())
    }

    /// Whether [`len`](Self::len) is 0.
    pub fn is_empty(&self) -> Result<bool, Error> {
        Ok(self.len()? == 0)
    }

    /// The sorted names of the queues at this address that hold any message.
    pub fn queue_names(&self) -> Result<Vec<String>, Error> {
        let mut names = self.with_store(|store| store.names())?;
        names.sort();
        names.dedup();
        Ok(names)
    }

    /// Revives all the dead letters, oldest first, and returns how many.
    pub fn requeue_dead(&self, when: impl Into<When>) -> Result<u64, Error> {
        let when = when.into();
        when.validate()?;
        self.change_dead(Change::Wait(when, ""))
    }

    /// Deletes all the dead letters, and returns how many.
    pub fn purge_dead(&self) -> Result<u64, Error> {
        self.change_dead(Change::Remove)
    }

    /// Whether the store is an SQLite file, and not Redis.
    pub fn is_sqlite(&self) -> Result<bool, Error> {
        self.with_store(|store| Ok(store.is_sqlite()))
    }

    /// SQLite only: copies the whole file as it is at one moment, while it is in use. `to` must not exist.
    pub fn backup(&self, to: impl AsRef<Path>) -> Result<(), Error> {
        self.with_store(|store| store.backup(to.as_ref()))
    }

    /// Checks the structure of the store, and describes each fault. A damaged message is not among them:
    /// it shows in a listing, as [`is_damaged`](Message::is_damaged).
    pub fn check(&self) -> Result<Vec<String>, Error> {
        self.with_store(|store| store.check())
    }

    pub(crate) fn meets(&self, target: Target) -> Result<bool, Error> {
        Ok(self.with_store(|store| store.meet(&[target]))?[0])
    }

    pub(crate) fn list_after(
        &self,
        state: MessageState,
        after: Position,
        limit: usize,
    ) -> Result<Vec<Message>, Error> {
        check_limit(limit)?;
        let page = self.with_store(|store| store.list(state, after, limit))?;
        Ok(page.into_iter().map(Found::marked).collect())
    }

    /// Only as many as there are at the start, since those that it revives may die again meanwhile.
    fn change_dead(&self, change: Change) -> Result<u64, Error> {
        let (mut left, mut after, mut changed) = (self.stats()?.dead as usize, Position::START, 0);
        while left > 0 {
            let page = self.list_after(MessageState::Dead, after, left.min(BULK_STEP));
            let step = page.and_then(|page| {
                let Some(last) = page.last() else { return Ok(None) };
                (left, after) = (left - page.len(), last.position());
                let ids = page.iter().map(|message| message.id.as_bytes());
                let targets =
                    Vec::from_iter(ids.map(|id| Target { id, condition: Condition::Dead }));
                self.with_store(|store| store.change(&targets, change)).map(Some)
            });
            match step.map_err(|error| error.after_changes(changed as usize))? {
                Some(count) => changed += count as u64,
                None => break,
            }
        }
        Ok(changed)
    }
}
