//! Consuming. A consumer has a hand of claims, which its keeper thread writes for. Each run has a thread
//! that claims into that hand, and starts handlers from the events that it polls.

mod claim;
mod hand;
mod handling;
mod keeper;
mod options;
mod run;
mod threads;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::thread::JoinHandle;
use std::time::Instant;

use timewheel::{Delay, nanoseconds};

pub(crate) use self::claim::Gap;
use self::claim::{Ending, Key, Remarks, Standing};
use self::hand::Hand;
pub use self::options::ConsumerOptions;
pub use self::run::MAX_CONCURRENCY;
pub(crate) use self::run::{Run, Until};
#[cfg(feature = "c-api")]
pub(crate) use self::{hand::Kind, run::check_concurrency};
use crate::clock::{duration, time_left};
use crate::message::Receipt;
use crate::{DelayQueue, Error, ErrorKind, Message, Outcome, When};

/// Claims messages, keeps their leases alive on a thread of its own, and acknowledges, retries or
/// dead-letters each. Several threads may share one, and its runs never handle one id twice at once.
///
/// ```
/// # use timewheel_queue::*;
/// # let folder = tempfile::tempdir().unwrap();
/// # let queue = DelayQueue::open(folder.path().join("orders.db"))?;
/// # queue.put("order-17", b"", When::After(0))?;
/// let consumer = Consumer::new(&queue, ConsumerOptions::new())?;
/// consumer.run_concurrently(8, |message| {
///     println!("{} is unpaid", message.id);
/// #   consumer.stop().unwrap();
///     Outcome::Success
/// })?;
/// # assert!(queue.is_empty()?);
/// # Ok::<(), Error>(())
/// ```
pub struct Consumer {
    hand: Arc<Hand>,
    keeper: Option<JoinHandle<()>>,
}

impl Consumer {
    /// Fails if the lease, the timeout or the backoff makes no sense.
    pub fn new(queue: &DelayQueue, options: ConsumerOptions) -> Result<Self, Error> {
        queue.bell()?;
        options.validate()?;
        let hand = Arc::new(Hand::new(queue.clone(), options));
        handling::list(&hand);
        let shared = hand.clone();
        Ok(Self { hand, keeper: Some(spawn("tw-consumer", move || shared.keep())?) })
    }

    /// For a loop of your own: claims one message, and extends its lease until it is reported.
    /// `None` after `max_wait`.
    pub fn next(&self, max_wait: impl Delay) -> Result<Option<Message>, Error> {
        let (hand, deadline) = (&*self.hand, Instant::now() + duration(nanoseconds(max_wait)));
        let store = hand.queue.with_store(|store| Ok(store.clone()))?;
        loop {
            let (max_wait, lease) = (nanoseconds(time_left(deadline)), hand.options.lease);
            let mut claimed =
                hand.queue.claim_unless(1, max_wait, lease, || hand.check_running())?;
            let Some(found) = claimed.pop() else { return Ok(None) };
            let Some(ending) = hand.refusal(&found).map(Ending::SetAside) else {
                let message = found.message;
                // Only the hook could need a second copy of the payload.
                let payload = hand.options.on_dead.as_ref().map(|_| message.payload.clone());
                let (id, error) = (message.id.clone(), message.error.clone());
                let occurrence = message.occurrence.clone();
                let kept = Message {
                    id,
                    error,
                    occurrence,
                    payload: payload.unwrap_or_default(),
                    ..message
                };
                hand.hold(&mut hand.state(), kept, &store, None).thread =
                    Some(handling::this_thread());
                return Ok(Some(message));
            };
            let receipt = found.message.receipt();
            if !found.is_intact {
                hand.queue.log_dead_letter(receipt.id, ending.change().error());
            } else if !hand.queue.settle_in(Some(&store), receipt, ending.change())? {
                continue;
            }
            self.call_on_dead(&hand.dead_letter(found.message, &ending));
        }
    }

    /// Says why a message in hand is about to be reported as failed or given up. The reason is kept as its
    /// [`error`](Message::error), cut at [`MAX_ERROR`](crate::MAX_ERROR) bytes, and is logged if it
    /// becomes a dead letter.
    pub fn explain(&self, message: &Message, reason: &str) {
        let _ = self.note_reason(message.receipt(), reason);
    }

    /// Gives the outcome of an attempt that has failed, and whose retry should come after `delay` in place
    /// of the backoff's gap. The backoff still says whether there is a retry.
    pub fn retry_after(&self, message: &Message, delay: impl Delay) -> Outcome {
        self.outcome_with(message, Gap::Retry(nanoseconds(delay)))
    }

    /// Gives the outcome that puts a message off by `delay` without using an attempt, as after an HTTP 429.
    pub fn snooze(&self, message: &Message, delay: impl Delay) -> Outcome {
        self.outcome_with(message, Gap::Snooze(nanoseconds(delay)))
    }

    /// Gives back a message from [`next`](Self::next) that was cut short by a stop, as
    /// [`DelayQueue::release`] does.
    pub fn release(&self, message: &Message) -> Result<bool, Error> {
        self.settle(message.receipt(), message.attempt, None)
    }

    /// Acknowledges, retries or dead-letters a message from [`next`](Self::next). False if its claim is
    /// void. After an error its lease is left to lapse, unless the report is repeated first.
    pub fn report(&self, message: &Message, outcome: Outcome) -> Result<bool, Error> {
        self.settle(message.receipt(), message.attempt, Some(outcome))
    }

    /// Ends every run once its running handlers have returned, and gives back what it has not started.
    /// Reports are still taken.
    pub fn stop(&self) -> Result<(), Error> {
        self.hand.queue.bell()?;
        self.hand.is_stopped.store(true, Ordering::SeqCst);
        self.hand.wake_all();
        Ok(())
    }
}

impl Consumer {
    pub(crate) fn start(&self, concurrency: usize, until: Until) -> Result<Run, Error> {
        Run::start(&self.hand, concurrency, until)
    }

    /// Ends a handler that a run has started, and leaves the write to the keeper. With no outcome, the
    /// message is released.
    pub(crate) fn finish(&self, receipt: Receipt, outcome: Option<Outcome>) -> Result<(), Error> {
        self.hand.queue.bell()?;
        let (hand, mut was_held) = (&*self.hand, false);
        hand.state().update(&Key::of(receipt), |claim| {
            was_held = claim.is_held();
            claim.finish(outcome, &hand.options.backoff);
        });
        if was_held {
            hand.for_keeper.notify_one()
        } else {
            hand.for_pollers.notify_all()
        }
        Ok(())
    }

    pub(crate) fn note_reason(&self, receipt: Receipt, reason: &str) -> Result<(), Error> {
        self.remark(receipt, |remarks| remarks.explain(reason))
    }

    pub(crate) fn note_gap(&self, receipt: Receipt, gap: Gap) -> Result<(), Error> {
        let (Gap::Retry(delay) | Gap::Snooze(delay)) = gap;
        When::After(delay).validate()?;
        self.remark(receipt, |remarks| remarks.gap = Some(gap))
    }

    /// A delay that makes no sense is the reason for a plain failure.
    fn outcome_with(&self, message: &Message, gap: Gap) -> Outcome {
        if let Err(error) = self.note_gap(message.receipt(), gap) {
            self.explain(message, &error.to_string());
        }
        Outcome::Again
    }

    fn remark(&self, receipt: Receipt, change: impl FnOnce(&mut Remarks)) -> Result<(), Error> {
        self.hand.queue.bell()?;
        self.hand.state().update(&Key::of(receipt), |claim| change(&mut claim.remarks));
        Ok(())
    }

    /// With no outcome, the message is released.
    pub(crate) fn settle(
        &self,
        receipt: Receipt,
        attempt: u64,
        outcome: Option<Outcome>,
    ) -> Result<bool, Error> {
        let (hand, key) = (&*self.hand, Key::of(receipt));
        hand.queue.bell()?;
        let mut claim = None;
        let mut state = hand.state();
        if state.claims.get(&key).is_some_and(|claim| matches!(claim.standing, Standing::Ending(_)))
        {
            return Ok(false);
        }
        state.update(&key, |it| {
            claim = Some((it.remarks.clone(), it.store.clone(), it.message.clone()));
            it.standing = Standing::Reported(Instant::now());
        });
        drop(state);
        let remarks = claim.as_ref().map(|it| it.0.clone()).unwrap_or_default();
        let ending = remarks.ending(outcome, attempt, &hand.options.backoff);
        let is_valid =
            hand.queue.settle_in(claim.as_ref().map(|it| &it.1), receipt, ending.change())?;
        hand.state().update(&key, |claim| claim.standing = Standing::Over);
        if let Some((.., message)) = claim.filter(|_| is_valid && ending.kills()) {
            self.call_on_dead(&hand.dead_letter(Arc::unwrap_or_clone(message), &ending));
        }
        Ok(is_valid)
    }
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> Result<JoinHandle<()>, Error> {
    std::thread::Builder::new().name(name.into()).spawn(work).map_err(thread_error)
}

fn thread_error(error: std::io::Error) -> Error {
    Error::new(ErrorKind::System, format!("a thread could not be started: {error}"))
}

impl Drop for Consumer {
    fn drop(&mut self) {
        if self.hand.queue.bell().is_err() {
            // The thread is the parent's, and so are the stores of its claims.
            return std::mem::forget((self.keeper.take(), self.hand.clone()));
        }
        self.hand.state().is_dropped = true;
        self.hand.for_keeper.notify_one();
        let _ = self.keeper.take().map(JoinHandle::join);
    }
}

impl fmt::Debug for Consumer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Consumer").field("queue", &self.hand.queue).finish_non_exhaustive()
    }
}
