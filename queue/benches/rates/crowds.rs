//! `stats` and `claim(1)` on a queue whose messages have all just fallen due, or lapsed.

use std::time::{Duration, Instant};

use timewheel_queue::{DelayQueue, HOUR, NEVER, QueueItem, QueueOptions, SECOND, Time, When};

use crate::contenders::PAYLOAD;
use crate::{BATCH, ids};

const BEFORE: Time = HOUR;
const MOMENT: Time = 2 * HOUR;
const AFTER: Time = 3 * HOUR;
/// Few enough that the smallest crowd still has lapsed claims to give back in the last call.
const CALLS: u32 = 20;

/// Calls a second. The shape is `due` or `lapsed`, and then `-together` or `-spread`.
pub fn rate(call: &str, shape: &str, address: &str, size: usize) -> f64 {
    let options = QueueOptions::new().manual_clock();
    let queue = DelayQueue::with_options(address, options.clone()).unwrap();
    if queue.is_empty().unwrap() {
        gather(&DelayQueue::with_options(address, options.relaxed_sync()).unwrap(), shape, size);
    }
    // So that no timed call has to open a connection.
    assert_eq!(queue.cancel("absent"), Ok(false));
    let mut spent = Duration::ZERO;
    for _ in 0..CALLS {
        // The clock steps back, so that every timed call is the first after the moment.
        queue.set_time(BEFORE).unwrap();
        queue.stats().unwrap();
        queue.set_time(AFTER).unwrap();
        let start = Instant::now();
        match call {
            "stats" => assert!(queue.stats().unwrap().due > size as u64 / 2),
            "claim" => assert_eq!(queue.claim(1, 0, NEVER).unwrap().len(), 1),
            _ => panic!("unknown call {call}"),
        }
        spent += start.elapsed();
    }
    f64::from(CALLS) / spent.as_secs_f64()
}

fn gather(queue: &DelayQueue, shape: &str, size: usize) {
    let gap = if shape.ends_with("-spread") { SECOND / 1000 } else { 0 };
    let start = if shape.starts_with("lapsed") { 0 } else { MOMENT };
    for (batch, ids) in ids::rising(size).chunks(BATCH).enumerate() {
        let offset = |n: usize| (batch * BATCH + n) as Time * gap;
        let item = |(n, id)| QueueItem::new(id, &PAYLOAD, When::At(start + offset(n)));
        let items: Vec<_> = ids.iter().map(String::as_str).enumerate().map(item).collect();
        assert_eq!(queue.put_many(&items), Ok(ids.len()));
        if start == 0 {
            queue.set_time(offset(BATCH)).unwrap();
            assert_eq!(queue.claim(BATCH, 0, MOMENT).unwrap().len(), ids.len());
        }
    }
}
