//! From format 1 to format 2, in steps that any process can take up after another has died.

use super::replies::{Batch, Stored};
use super::router::Need;
use super::script::Script;
use super::{Redis, STEP, STEP_BYTES};
use crate::Error;
use crate::message::checksum;

impl Redis {
    pub(super) fn upgrade(&self, shard: usize) -> Result<(), Error> {
        let mut unsealed = Vec::new();
        loop {
            let mut call = self.call(Script::Upgrade, shard);
            call.arguments.arg(STEP).arg(STEP_BYTES);
            for Stored { id, payload, .. } in unsealed {
                let payload = payload.ok_or_else(Error::memory)?;
                call.arguments.arg(&id).arg(checksum(&id, &payload));
            }
            let bell = &self.surroundings.bell;
            match self.router.run(&[call], Need::AllShards, bell, &|| false).remove(0) {
                Ok(Some(Batch(next))) => unsealed = next,
                Ok(None) => return Ok(()),
                // No message has changed, so the call that needed the upgrade is in no doubt.
                Err(error) => return Err(error.into_certain()),
            }
        }
    }
}
