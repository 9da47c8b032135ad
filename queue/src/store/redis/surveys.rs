//! Counting each shard's messages, when some shards may not answer.

use std::time::{Duration, Instant};

use super::Redis;
use super::link::Patience;
use super::node::IS_MOVING;
use super::replies::Survey;
use super::router::Need;
use super::script::Script;
use crate::store::Abandon;
use crate::{Error, ErrorKind, lock};

const BETWEEN_LOOKS: Duration = Duration::from_millis(50);

/// Each with the index of its shard.
type Surveys = Vec<(usize, Survey)>;

impl Redis {
    pub(super) fn survey(&self, need: Need, is_abandoned: Abandon) -> Vec<Result<Survey, Error>> {
        let calls = (0..self.keys.shards()).map(|shard| self.call(Script::Survey, shard));
        self.run(&calls.collect::<Vec<_>>(), need, is_abandoned)
    }

    /// The shards that answer, and why the others do not. It fails if none does.
    pub(super) fn survey_available(
        &self,
        is_abandoned: Abandon,
    ) -> Result<(Surveys, Vec<Error>), Error> {
        let (mut surveys, mut outages) = (Vec::new(), Vec::new());
        for (shard, answer) in self.survey(Need::AnyShard, is_abandoned).into_iter().enumerate() {
            match answer {
                Ok(survey) => surveys.push((shard, survey)),
                Err(error) if error.kind() == ErrorKind::Unavailable => outages.push(error),
                Err(error) => return Err(error),
            }
        }
        if surveys.is_empty() { Err(outages.remove(0)) } else { Ok((surveys, outages)) }
    }

    /// Returns as soon as any shard has something due. That nothing is due takes the word of all, apart
    /// from those that have just begun to move.
    pub(super) fn survey_for_due(&self, is_abandoned: Abandon) -> Result<Surveys, Error> {
        let patience = Patience::new(self.router.timeout, is_abandoned);
        loop {
            let (surveys, mut outages) = self.survey_available(is_abandoned)?;
            let is_moving = |error: &Error| error.to_string().ends_with(IS_MOVING);
            if self.note_moving(outages.iter().any(is_moving)) < self.router.timeout {
                outages.retain(|error| !is_moving(error));
            }
            if outages.is_empty() || surveys.iter().any(|(_, survey)| survey.due > 0) {
                return Ok(surveys);
            }
            if patience.has_run_out() {
                return Err(outages.remove(0));
            }
            std::thread::sleep(BETWEEN_LOOKS);
        }
    }

    /// Returns how long some shard has been moving.
    fn note_moving(&self, is_any_moving: bool) -> Duration {
        let mut since = lock(&self.moving_since);
        *since = is_any_moving.then(|| since.unwrap_or_else(Instant::now));
        since.map_or(Duration::ZERO, |since| since.elapsed())
    }
}
