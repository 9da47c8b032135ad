//! Payloads that come out when they are due. Both queues read the real clock for each delay.

use std::future::poll_fn;
use std::time::{Duration, Instant};

use cpu_time::ProcessTime;
use timewheel::{Status, Time, TimerId, Wheel};
use tokio_util::time::{DelayQueue, delay_queue};

use crate::{IN_FLIGHT, Measured, TIMEOUT, churn, spread};

pub trait Queue: Default {
    type Key;
    fn insert(&mut self, delay: Duration) -> Self::Key;
    fn remove(&mut self, key: &Self::Key);
    fn reset(&mut self, key: &Self::Key, delay: Duration);
    /// Takes all the payloads, which are due, and adds them up.
    async fn drain(&mut self) -> u32;
}

/// A tick is a millisecond, as in tokio.
pub struct Ours(Wheel<u32>, Instant);

impl Default for Ours {
    fn default() -> Self {
        Self(Wheel::new(), Instant::now())
    }
}

impl Ours {
    fn after(&self, delay: Duration) -> Time {
        (self.1.elapsed() + delay).as_millis() as Time
    }
}

impl Queue for Ours {
    type Key = TimerId;

    fn insert(&mut self, delay: Duration) -> TimerId {
        self.0.schedule_at(self.after(delay) + 1, 1).unwrap()
    }

    fn remove(&mut self, &key: &TimerId) {
        self.0.remove(key).unwrap();
    }

    fn reset(&mut self, &key: &TimerId, delay: Duration) {
        assert_eq!(self.0.reset_at(key, self.after(delay) + 1), Status::Done);
    }

    async fn drain(&mut self) -> u32 {
        let mut sum = 0;
        self.0.advance(self.after(Duration::ZERO), |wheel, event| sum += wheel[event.id]);
        sum
    }
}

impl Queue for DelayQueue<u32> {
    type Key = delay_queue::Key;

    fn insert(&mut self, delay: Duration) -> Self::Key {
        self.insert(1, delay)
    }

    fn remove(&mut self, key: &Self::Key) {
        self.remove(key);
    }

    fn reset(&mut self, key: &Self::Key, delay: Duration) {
        self.reset(key, delay);
    }

    async fn drain(&mut self) -> u32 {
        let mut sum = 0;
        while let Some(expired) = poll_fn(|context| self.poll_expired(context)).await {
            sum += expired.into_inner();
        }
        sum
    }
}

pub async fn run<Q: Queue>(row: &str) -> Measured {
    let mut queue = Q::default();
    if row == "fire" {
        spread().for_each(|delay| _ = queue.insert(delay));
        tokio::time::sleep(spread().max().unwrap() + Duration::from_millis(2)).await;
        let start = ProcessTime::now();
        let fired = queue.drain().await;
        return (start.elapsed(), fired as usize);
    }
    let keys = (0..IN_FLIGHT).map(|_| queue.insert(TIMEOUT)).collect();
    match row {
        "reset" => churn(keys, |key| queue.reset(key, TIMEOUT)),
        _ => churn(keys, |key| {
            queue.remove(key);
            *key = queue.insert(TIMEOUT);
        }),
    }
}
