//! What saving and loading need.

use super::{Cursor, Identity, Table};
use crate::TimerSpec;
use crate::error::OutOfMemory;
use crate::wheel::blocks::BLOCK;

impl<T, A> Table<T, A> {
    pub fn cursor(&self) -> Cursor {
        self.badges.cursor()
    }

    pub fn lap(&self, index: u32) -> u32 {
        self.record(index).lap
    }

    /// Which indices of the block from `start` are live.
    pub fn live_in(&self, start: u32) -> u64 {
        self.badges.live_in(start as usize)
    }

    /// Adds a timer that is in no list, under the id that it had. Its index is vacant.
    pub fn restore(
        &mut self,
        id: Identity,
        spec: &TimerSpec,
        payload: T,
        attachment: Option<A>,
    ) -> Result<(), OutOfMemory> {
        let index = id.index;
        self.provide_block(index as usize / BLOCK * BLOCK)?;
        self.provide_for(index, spec, attachment.is_some())?;
        // SAFETY: its block is there.
        unsafe { self.write(index, id.lap, 0, None, payload) };
        self.badges.restore(index);
        self.furnish(index, spec, attachment);
        Ok(())
    }

    /// No badge is young. False if an index at hand is not vacant.
    pub fn restore_cursor(&mut self, cursor: Cursor) -> Result<bool, OutOfMemory> {
        if cursor.at_hand != 0 {
            let Some(start) = (cursor.end as usize).checked_sub(BLOCK) else { return Ok(false) };
            if self.badges.live_in(start) & cursor.at_hand != 0 {
                return Ok(false);
            }
            self.provide_block(start)?;
        }
        self.badges.move_to(cursor);
        Ok(true)
    }
}
