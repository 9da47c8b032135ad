//! A wheel as bytes. docs/save-format.md defines them.
//!
//! They hold what decides the future (records, vacancies, order), and not how the levels happen to be laid
//! out. The loader trusts none of it.

mod bytes;
mod load;
mod save;

pub(crate) use load::Saved;

use crate::Cadence;

const MAGIC: [u8; 8] = *b"\x89TWHEEL\n";
const VERSION: u32 = 1;
/// Magic, version, length, and where the payloads start.
const HEADER: usize = 8 + 4 + 8 + 8;
const CHECKSUM: usize = 4;

/// What a record holds: the low two bits of its first word.
const VACANT: u32 = 0;
const PLAIN: u32 = 1;
const RETIRED: u32 = 2;
const EXTENDED: u32 = 3;

/// A timer's state.
const LISTED: u8 = 0;
const PAUSED: u8 = 1;
const PARKED: u8 = 2;
const BEHIND: u8 = 3;
/// Listed, and a catch-up repeat that belongs to the open pass.
const LISTED_CATCHING_UP: u8 = 4;
/// Plus the flags of a running timer's place.
const RUNNING: u8 = 16;

/// In place of the tick of a run of listed timers.
const OWN_TICKS: i64 = -1;
const NEXT_PASS: i64 = -2;

const CADENCES: [Cadence; 3] = [Cadence::Skip, Cadence::CatchUp, Cadence::FixedDelay];
