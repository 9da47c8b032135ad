//! Listing across shards.

use super::replies::Batch;
use super::router::Need;
use super::script::Script;
use super::{Redis, STEP, STEP_BYTES, letter_of};
use crate::clock::Micros;
use crate::message::{Found, Position};
use crate::store::BATCH_BYTES;
use crate::{Error, MessageState};

impl Redis {
    pub(super) fn list_in_steps(
        &self,
        state: MessageState,
        mut after: Position,
        limit: usize,
    ) -> Result<Vec<Found>, Error> {
        let (mut page, mut bytes) = (Vec::new(), 0);
        loop {
            let (messages, is_last) = self.list_once(state, after, limit - page.len())?;
            for found in messages {
                (after, bytes) = (found.message.position(), bytes + found.message.payload.len());
                page.push(found);
                if page.len() == limit || bytes >= BATCH_BYTES {
                    return Ok(page);
                }
            }
            if is_last {
                return Ok(page);
            }
        }
    }

    /// The next messages with no gap among them, and whether they reach the end.
    fn list_once(
        &self,
        state: MessageState,
        after: Position,
        wanted: usize,
    ) -> Result<(Vec<Found>, bool), Error> {
        let calls = (0..self.keys.shards()).map(|shard| {
            let mut call = self.call(Script::List, shard);
            call.arguments.arg(&[letter_of(state)][..]).arg(after.at).arg(after.number);
            call.arguments.arg(wanted.min(STEP)).arg(STEP_BYTES);
            call
        });
        let (mut merged, mut cut_at) = (Vec::new(), Vec::new());
        let calls: Vec<_> = calls.collect();
        let position = |found: &Found| found.message.position();
        for answer in self.run::<(bool, Batch, Vec<Micros>)>(&calls, Need::AllShards, &|| false) {
            let (has_more, Batch(batch), scores) = answer?;
            for (mut stored, at) in batch.into_iter().zip(scores) {
                merged.push(stored.take(at)?);
            }
            cut_at.extend(merged.last().filter(|_| has_more).map(position));
        }
        // Past the first place where a shard was cut short, its messages would be missing.
        let first_cut = cut_at.into_iter().min();
        merged.retain(|found| first_cut.is_none_or(|cut| position(found) <= cut));
        merged.sort_by_key(position);
        Ok((merged, first_cut.is_none()))
    }
}
