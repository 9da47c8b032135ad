//! Claiming across shards.

use std::cmp::Reverse;
use std::time::Instant;

use super::replies::{Batch, Stored};
use super::router::Need;
use super::script::Script;
use super::{Redis, STEP, STEP_BYTES, encode};
use crate::clock::{Micros, duration};
use crate::message::{DAMAGED, Found};
use crate::store::{Abandon, BATCH_BYTES, Change, Condition, Target, Terms};
use crate::{Error, ErrorKind, MessageState, When};

/// How many messages to ask of a shard.
struct Share {
    shard: usize,
    count: usize,
}

/// A message that is leased, with its shard and the end of its lease.
type Taken = (usize, Micros, Stored);

impl Redis {
    pub(super) fn claim_and_check(
        &self,
        terms: Terms,
        is_abandoned: Abandon,
    ) -> Result<Vec<Found>, Error> {
        let mut taken = self.claim_in_steps(terms, is_abandoned)?;
        if taken.iter().any(|(.., stored)| stored.payload.is_none()) {
            taken.iter_mut().for_each(|(.., stored)| stored.payload = None);
            self.undo(taken.iter(), terms.token, Change::Release);
            return Err(Error::memory());
        }
        let found = taken.iter_mut().map(|(_, lapses, stored)| stored.take(*lapses));
        let mut found = found.collect::<Result<Vec<_>, _>>()?;
        let damaged = taken.iter().zip(&found).filter(|(_, found)| !found.is_intact);
        self.undo(damaged.map(|(taken, _)| taken), terms.token, Change::SetAside(DAMAGED));

        for Found { message, .. } in &mut found {
            (message.attempt, message.token) = (message.attempt.saturating_add(1), terms.token);
            message.state = MessageState::Claimed;
        }
        found.sort_by_key(|Found { message, .. }| {
            (message.due, message.number, Reverse(message.attempt))
        });
        found.dedup_by(|earlier, latest| earlier.message.id == latest.message.id);
        Ok(found)
    }

    /// Ends claims that will not reach the caller. If that fails, they lapse.
    fn undo<'a>(&self, taken: impl Iterator<Item = &'a Taken>, token: u64, change: Change) {
        let condition = Condition::Token(token);
        let target = |(shard, _, stored): &'a Taken| (*shard, Target { id: &stored.id, condition });
        let _ = self.change_in_shards(taken.map(target), change);
    }

    /// An error is returned only if nothing was claimed, since what was must reach the caller.
    fn claim_in_steps(&self, terms: Terms, is_abandoned: Abandon) -> Result<Vec<Taken>, Error> {
        let Terms { limit, lease, token } = terms;
        let (mut taken, mut bytes, mut failure) = (Vec::new(), 0, None);
        let mut may_be_more = true;
        // Past its lease, a later step would take again what an earlier one took.
        let time_to_stop = Instant::now() + duration(lease / 2);
        while may_be_more && failure.is_none() && taken.len() < limit && bytes < BATCH_BYTES {
            let has_some = !taken.is_empty();
            if has_some && Instant::now() >= time_to_stop {
                break;
            }
            let shares = self.share_out(limit - taken.len(), has_some, is_abandoned);
            let shares = shares.unwrap_or_else(|error| {
                failure = Some(error);
                Vec::new()
            });
            let max_bytes = STEP_BYTES.min((BATCH_BYTES - bytes).div_ceil(shares.len().max(1)));
            let calls = shares.iter().map(|share| {
                let mut call = self.call(Script::Claim, share.shard);
                call.arguments.arg(share.count).arg(max_bytes).arg(encode(When::After(lease)));
                call.arguments.arg(&token.to_be_bytes()[..]).arg(STEP);
                call
            });
            may_be_more = false;
            let answers = self.run::<(Micros, Batch)>(
                &calls.collect::<Vec<_>>(),
                Need::AllShards,
                is_abandoned,
            );
            for (share, answer) in shares.iter().zip(answers) {
                match answer {
                    Ok((lapses, Batch(batch))) => {
                        let size: usize = batch.iter().map(Stored::size).sum();
                        may_be_more |= batch.len() == STEP || size >= max_bytes;
                        // Another consumer got to this shard first, and the others may have more.
                        may_be_more |= self.keys.shards() > 1 && batch.len() < share.count;
                        bytes += size;
                        if batch.iter().any(|stored| stored.payload.is_none()) {
                            failure = Some(Error::memory());
                        }
                        taken.extend(batch.into_iter().map(|stored| (share.shard, lapses, stored)));
                    }
                    Err(error) if error.kind() == ErrorKind::UnknownOutcome => {
                        failure = Some(error)
                    }
                    Err(error) => _ = failure.get_or_insert(error),
                }
            }
        }
        match failure {
            Some(error) if taken.is_empty() => Err(error),
            _ => Ok(taken),
        }
    }

    /// Splits the limit evenly among the shards that have something due, the furthest behind first.
    fn share_out(
        &self,
        mut limit: usize,
        has_some: bool,
        is_abandoned: Abandon,
    ) -> Result<Vec<Share>, Error> {
        if self.keys.shards() == 1 {
            return Ok(vec![Share { shard: 0, count: limit.min(STEP) }]);
        }
        let surveys = match has_some {
            true => self.survey_available(is_abandoned)?.0,
            false => self.survey_for_due(is_abandoned)?,
        };
        let surveys = surveys.into_iter().filter(|(_, survey)| survey.due > 0);
        let mut ready: Vec<_> =
            surveys.map(|(shard, survey)| (survey, Share { shard, count: 0 })).collect();
        ready.sort_by_key(|(survey, _)| survey.time_to_next);
        for _ in 0..STEP.min(limit) {
            for (survey, share) in &mut ready {
                if limit > 0 && (share.count as u64) < survey.due {
                    share.count += 1;
                    limit -= 1;
                }
            }
        }
        Ok(ready.into_iter().map(|(_, share)| share).filter(|share| share.count > 0).collect())
    }
}
