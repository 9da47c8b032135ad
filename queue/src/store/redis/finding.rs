//! Finding messages by id.

use std::collections::HashMap;

use super::replies::Batch;
use super::router::Need;
use super::script::Script;
use super::{Redis, STEP};
use crate::Error;
use crate::clock::Micros;
use crate::message::Found;
use crate::store::{IdCursor, IdPage, Standing};

impl Redis {
    pub(super) fn find_one(&self, id: &[u8]) -> Result<Option<Found>, Error> {
        let (Batch(mut batch), scores) = self.find(&[id], true).remove(0)?;
        batch.first_mut().zip(scores.first()).map(|(stored, &at)| stored.take(at)).transpose()
    }

    pub(super) fn look_up_in_steps(&self, ids: &[&[u8]]) -> Result<Vec<Option<Standing>>, Error> {
        let mut found = HashMap::new();
        for answer in ids.chunks(STEP).flat_map(|step| self.find(step, false)) {
            for stored in answer?.0.0 {
                let (state, token, series) =
                    (stored.state(), stored.token(), stored.series().into());
                found.insert(stored.id, Standing { state, token, series });
            }
        }
        Ok(ids.iter().map(|&id| found.get(id).cloned()).collect())
    }

    pub(super) fn scan_ids(&self, &IdCursor { shard, place }: &IdCursor) -> Result<IdPage, Error> {
        let mut call = self.call(Script::Ids, shard);
        call.arguments.arg(place).arg(STEP);
        let (place, ids): (u64, _) = self.run(&[call], Need::AllShards, &|| false).remove(0)?;
        let shard = shard + usize::from(place == 0);
        Ok((ids, (shard < self.keys.shards()).then_some(IdCursor { shard, place })))
    }

    /// An answer for each shard that any of the ids belongs to.
    fn find(
        &self,
        ids: &[&[u8]],
        wants_payloads: bool,
    ) -> Vec<Result<(Batch, Vec<Micros>), Error>> {
        let mut calls = HashMap::new();
        for &id in ids {
            let call = calls.entry(self.keys.shard_of(id)).or_insert_with_key(|&shard| {
                let mut call = self.call(Script::Find, shard);
                call.arguments.arg(wants_payloads);
                call
            });
            call.arguments.arg(id);
        }
        self.run(&Vec::from_iter(calls.into_values()), Need::AllShards, &|| false)
    }
}
