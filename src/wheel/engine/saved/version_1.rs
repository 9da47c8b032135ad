//! The section that version 1 has in place of the timers: its records, each with a generation where version 2 has a lap.

use super::bytes::{Reader, require};
use super::load::LoadTimer;
use crate::Error;
use crate::wheel::table::{Cursor, Identity, MAX_TIMERS};

const PAGE: u32 = 1 << 14;
const GENERATIONS: u32 = 1 << 30;

/// What a record holds: the low two bits of its first word.
const PLAIN: u32 = 1;
const RETIRED: u32 = 2;
const EXTENDED: u32 = 3;

/// The laps start above every generation that was ever given out, so that stale ids stay stale.
pub(super) fn read_timers(
    input: &mut Reader<'_>,
    load_timer: &mut LoadTimer<'_>,
) -> Result<Cursor, Error> {
    let _order_of_reuse = (input.get::<u32>()?, input.list()?, input.list()?);
    let first_generations = input.list()?;
    let pages = input.get::<u32>()?;
    require(pages as usize <= first_generations.len().min(MAX_TIMERS / PAGE as usize))?;
    let mut highest = first_generations.max().unwrap_or(0);
    require(highest < GENERATIONS)?;
    for start in (0..pages).map(|page| page * PAGE) {
        let _vacancies = input.items(PAGE / 64, 8)?;
        let length = input.get::<u32>()?;
        require(length <= PAGE)?;
        for index in start..start + length {
            let word: u32 = input.get()?;
            let (generation, kind) = (word >> 2, word & 3);
            require((kind == RETIRED) == (generation == 0))?;
            highest = highest.max(if kind == RETIRED { GENERATIONS } else { generation });
            if let PLAIN | EXTENDED = kind {
                load_timer(input, Identity { index, lap: generation }, kind == EXTENDED)?;
            }
        }
    }
    Ok(Cursor { lap: highest + 1, end: 0, at_hand: 0 })
}
