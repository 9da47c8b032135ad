//! What a transaction does to the counts, gathered so that each count is written once.

use rusqlite::Result;

use super::ids::Sizes;
use super::spans::Place;
use super::{CLAIMED, DEAD, Rows, UNCLAIMED};

#[derive(Default)]
pub(super) struct Tally {
    unclaimed: Vec<(Place, i64)>,
    claimed: Vec<(Place, i64)>,
    dead: i64,
    pub levels: Sizes,
}

impl Tally {
    pub fn enter(&mut self, state: i64, place: Place) {
        self.add(state, place, 1);
    }

    pub fn leave(&mut self, state: i64, place: Place) {
        self.add(state, place, -1);
    }

    /// Call it after the transaction's last change.
    pub fn save(mut self, rows: Rows) -> Result<()> {
        rows.resize_levels(self.levels)?;
        rows.resize_spans(UNCLAIMED, &mut self.unclaimed)?;
        rows.resize_spans(CLAIMED, &mut self.claimed)?;
        if self.dead != 0 {
            let update = "UPDATE queues SET dead = dead + ?2 WHERE queue = ?1";
            rows.prepare(update)?.execute([rows.queue, self.dead])?;
        }
        Ok(())
    }

    fn add(&mut self, state: i64, place: Place, count: i64) {
        match state {
            DEAD => self.dead += count,
            CLAIMED => self.claimed.push((place, count)),
            _ => self.unclaimed.push((place, count)),
        }
    }
}
