//! Rings the bell when any machine makes a message the earliest of its shard.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use redis::Value;
use timewheel::{Cadence, MILLISECOND, Scheduler, SchedulerOptions, TimerSpec};

use super::link::{Link, Patience};
use super::node::Node;
use super::router::Router;
use crate::Error;
use crate::store::Surroundings;

const SILENCE_BEFORE_PING: Duration = Duration::from_secs(5);

pub(super) struct Listener {
    shared: Arc<Shared>,
    _thread: Scheduler,
}

struct Shared {
    router: Arc<Router>,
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
        let shared = Arc::new(Shared { router, channel, surroundings, is_subscribed, is_closing });
        let thread = Scheduler::with_options(SchedulerOptions::new().thread_name("tw-listener"))?;
        let again = TimerSpec::after(0).every(500 * MILLISECOND).cadence(Cadence::FixedDelay);
        let state = shared.clone();
        thread.add(again, move |_| state.try_to_listen())?;
        Ok(Self { shared, _thread: thread })
    }

    pub fn is_subscribed(&self) -> bool {
        self.shared.is_subscribed.load(Ordering::SeqCst)
    }
}

impl Shared {
    /// Sleepers look for themselves until a try succeeds.
    fn try_to_listen(&self) {
        let is_closing = || self.is_closing.load(Ordering::SeqCst);
        let patience = || Patience::new(SILENCE_BEFORE_PING, &is_closing);
        self.router.routes.follow_sentinels(patience());
        // A cluster passes what is published to every node, so any will do while it is a member.
        let node = self.router.routes.owner(0);
        if let Ok(link) = node.connect(patience()) {
            let _ = self.listen(&node, link, &patience);
            self.set_subscribed(false);
        }
    }

    fn listen<'a>(
        &self,
        node: &Arc<Node>,
        mut link: Link,
        patience: &impl Fn() -> Patience<'a>,
    ) -> io::Result<()> {
        if let Value::ServerError(_) = link.ask(&["SUBSCRIBE", &self.channel], patience())? {
            return Ok(());
        }
        self.set_subscribed(true);
        while !self.is_closing.load(Ordering::SeqCst)
            && Arc::ptr_eq(node, &self.router.routes.owner(0))
        {
            if link.await_reply(patience()).is_ok() {
                link.receive(patience())?;
                self.surroundings.bell.ring();
            } else {
                link.ask(&["PING"], patience())?;
            }
        }
        Ok(())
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
