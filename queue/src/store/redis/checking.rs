//! Checking that the keys of each shard agree with one another.

use std::collections::BTreeSet;

use super::router::Need;
use super::script::Script;
use super::{Redis, STEP, STEP_BYTES};
use crate::Error;

/// A key that is lost would otherwise give a line for every message.
const MOST_FAULTS: usize = 100;

impl Redis {
    pub(super) fn check_in_steps(&self) -> Result<Vec<String>, Error> {
        // A set, because a scan can return an entry twice.
        let mut faults = BTreeSet::new();
        for shard in 0..self.keys.shards() {
            for part in ["records", "u", "c", "d", "payloads"] {
                self.check_part(shard, part, &mut faults)?;
            }
        }
        let is_cut_short = faults.len() > MOST_FAULTS;
        let ending =
            is_cut_short.then(|| format!("there are more faults than these {MOST_FAULTS}"));
        Ok(faults.into_iter().take(MOST_FAULTS).chain(ending).collect())
    }

    fn check_part(
        &self,
        shard: usize,
        part: &str,
        faults: &mut BTreeSet<String>,
    ) -> Result<(), Error> {
        let mut cursor = 0;
        while faults.len() <= MOST_FAULTS {
            let mut call = self.call(Script::Check, shard);
            call.arguments.arg(part).arg(cursor).arg(STEP).arg(STEP_BYTES);
            let found: Vec<(Vec<u8>, String)>;
            (cursor, found) =
                self.run::<(u64, _)>(&[call], Need::AllShards, &|| false).remove(0)?;
            for (id, fault) in found {
                faults.insert(format!("{:?} {fault}", String::from_utf8_lossy(&id)));
            }
            if cursor == 0 {
                break;
            }
        }
        Ok(())
    }
}
