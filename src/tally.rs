//! Counting timers by kind.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::hash::Hash;

use foldhash::fast::RandomState;

use crate::Error;
use crate::error::OutOfMemory;

/// How often each key comes: the commonest first, and then by key.
pub(crate) fn tally<K: Hash + Ord>(
    keys: impl Iterator<Item = K>,
) -> Result<Vec<(K, usize)>, Error> {
    let mut counts = HashMap::<K, usize, RandomState>::default();
    for key in keys {
        counts.try_reserve(1).map_err(OutOfMemory::from)?;
        *counts.entry(key).or_default() += 1;
    }
    let mut rows = Vec::new();
    rows.try_reserve_exact(counts.len()).map_err(OutOfMemory::from)?;
    rows.extend(counts);
    rows.sort_unstable_by(|a, b| (Reverse(a.1), &a.0).cmp(&(Reverse(b.1), &b.0)));
    Ok(rows)
}
