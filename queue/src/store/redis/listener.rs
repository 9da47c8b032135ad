//! Rings the bell when any machine makes a message the earliest of its shard.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use redis::RedisResult;
use timewheel::{Cadence, MILLISECOND, Scheduler, SchedulerOptions, TimerSpec};

use super::node::Link;
use super::router::Router;
use crate::Error;
use crate::store::Surroundings;

/// Closing the queue waits for one of these to end.
const READ_SLICE: Duration = Duration::from_millis(50);
const REPLY_WAIT: Duration = Duration::from_secs(1);
const SILENCE_BEFORE_PING: Duration = Duration::from_secs(5);

pub(super) struct Listener {
    shared: Arc<Shared>,
    _thread: Scheduler,
}

struct Shared {
    channel: String,
    surroundings: Arc<Surroundings>,
    is_subscribed: AtomicBool,
    is_closing: AtomicBool,
}

impl Listener {
    pub fn start(
        router: Arc<Router>,
        channel: String,
        surroundings: Arc<Surroundings>,
    ) -> Result<Self, Error> {
        let (is_subscribed, is_closing) = Default::default();
        let shared = Arc::new(Shared { channel, surroundings, is_subscribed, is_closing });
        let thread = Scheduler::with_options(SchedulerOptions::new().thread_name("tw-listener"))?;
        let again = TimerSpec::after(0).every(500 * MILLISECOND).cadence(Cadence::FixedDelay);
        let state = shared.clone();
        // A cluster passes what is published to every node, so any will do.
        thread.add(again, move |event| {
            if let Ok(link) =
                router.any_node(event.run as usize).connect(Instant::now() + REPLY_WAIT)
            {
                // Sleepers look for themselves until a later try succeeds.
                let _ = state.listen(link);
                state.set_subscribed(false);
            }
        })?;
        Ok(Self { shared, _thread: thread })
    }

    pub fn is_subscribed(&self) -> bool {
        self.shared.is_subscribed.load(Ordering::SeqCst)
    }
}

impl Shared {
    fn listen(&self, mut link: Link) -> RedisResult<()> {
        let mut subscription = link.0.as_pubsub();
        subscription.set_read_timeout(Some(REPLY_WAIT))?;
        subscription.subscribe(&self.channel)?;
        self.set_subscribed(true);
        loop {
            subscription.set_read_timeout(Some(READ_SLICE))?;
            let mut last_heard = Instant::now();
            while last_heard.elapsed() < SILENCE_BEFORE_PING {
                match subscription.get_message() {
                    _ if self.is_closing.load(Ordering::SeqCst) => return Ok(()),
                    Ok(_) => {
                        last_heard = Instant::now();
                        self.surroundings.bell.ring();
                    }
                    Err(error) if error.is_timeout() => {}
                    Err(error) => return Err(error),
                }
            }
            subscription.set_read_timeout(Some(REPLY_WAIT))?;
            subscription.ping::<redis::Value>()?;
        }
    }

    fn set_subscribed(&self, is_subscribed: bool) {
        if self.is_subscribed.swap(is_subscribed, Ordering::SeqCst) != is_subscribed {
            // A hint may have been missed.
            self.surroundings.bell.ring();
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.shared.is_closing.store(true, Ordering::SeqCst);
    }
}
