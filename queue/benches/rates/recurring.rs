//! Recurring messages: what they cost while they wait, and how fast they are delivered.

use std::time::Instant;

use timewheel_queue::{DelayQueue, HOUR, MINUTE, QueueItem, QueueOptions, Rule, SECOND, When};

use crate::contenders::PAYLOAD;
use crate::{BATCH, ids};

/// The most that one sample delivers.
const DELIVERED: usize = 100_000;

/// `kind` is `plain` or `cron`. All are due at 03:00 in Berlin on the first day of the manual clock.
pub fn sample(kind: &str, address: &str, count: usize) {
    let queue = DelayQueue::with_options(address, QueueOptions::new().manual_clock()).unwrap();
    let rule = Rule::cron("0 3 * * *", "Europe/Berlin");
    for batch in ids::rising(count).chunks(BATCH) {
        let items = batch.iter().map(|id| match kind {
            "cron" => QueueItem::recurring(id, &PAYLOAD, &rule),
            _ => QueueItem::new(id, &PAYLOAD, When::At(2 * HOUR)),
        });
        assert_eq!(queue.put_many(&Vec::from_iter(items)), Ok(batch.len()));
    }
    let before = cpu_seconds();
    assert_eq!(queue.wait(SECOND), Ok(false));
    let idle_percent = 100.0 * (cpu_seconds() - before);

    queue.set_time(2 * HOUR).unwrap();
    let (start, batches) = (Instant::now(), count.min(DELIVERED) / BATCH);
    for _ in 0..batches {
        assert_eq!(queue.ack_many(&queue.claim(BATCH, 0, MINUTE).unwrap()), Ok(BATCH));
    }
    let rate = (batches * BATCH) as f64 / start.elapsed().as_secs_f64();
    println!(r#"{{"rate": {rate}, "idle_percent": {idle_percent}}}"#);
}

fn cpu_seconds() -> f64 {
    let counts = std::fs::read_to_string("/proc/self/schedstat").unwrap();
    counts.split_whitespace().next().unwrap().parse::<f64>().unwrap() / 1e9
}
