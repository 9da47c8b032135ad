use std::any::Any;
use std::collections::HashMap;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use timewheel::{
    Cadence, Delay, Event, Scheduler, SchedulerOptions, TimerId, TimerSpec, nanoseconds,
};

use crate::clock::{duration, time_left};
use crate::handling::InHand;
use crate::message::{Found, Receipt};
use crate::queue::check_lease;
use crate::store::{Change, Store};
use crate::{
    Backoff, DelayQueue, Error, ErrorKind, HOUR, MAX_ERROR, MILLISECOND, Message, NEVER, Outcome,
    SECOND, Time, When, lock,
};

const PAUSE_IN_OUTAGE: Duration = Duration::from_millis(100);

/// How to consume.
#[derive(Clone, Debug)]
#[must_use]
pub struct ConsumerOptions {
    lease: Time,
    backoff: Backoff,
}

impl ConsumerOptions {
    /// A lease of 30 s, and 16 retries whose gaps double from 1 s up to an hour.
    pub fn new() -> Self {
        let backoff = Backoff::exponential(SECOND, 2.0).cap(HOUR).retries(16);
        Self { lease: 30 * SECOND, backoff }
    }

    /// How soon a message is delivered again if this process dies. It is extended at each third.
    pub fn lease(self, lease: impl Delay) -> Self {
        Self { lease: nanoseconds(lease), ..self }
    }

    /// The gaps after failed attempts. A failure with no gap left makes a dead letter, and so does a last
    /// attempt that is never reported, as when it kills its process.
    pub fn backoff(self, backoff: Backoff) -> Self {
        Self { backoff, ..self }
    }
}

impl Default for ConsumerOptions {
    fn default() -> Self {
        Self::new()
    }
}

/// Claims messages one at a time, keeps their leases alive on a thread of its own, and acknowledges,
/// retries or dead-letters each. Several threads may share one.
///
/// ```
/// # use timewheel_queue::*;
/// # let folder = tempfile::tempdir().unwrap();
/// # let queue = DelayQueue::open(folder.path().join("orders.db"))?;
/// # queue.put("order-17", b"", When::After(0))?;
/// let consumer = Consumer::new(&queue, ConsumerOptions::new())?;
/// consumer.run(|message| {
///     println!("{} is unpaid", message.id);
/// #   consumer.stop().unwrap();
///     Outcome::Success
/// })?;
/// # assert!(queue.is_empty()?);
/// # Ok::<(), Error>(())
/// ```
pub struct Consumer {
    queue: DelayQueue,
    options: ConsumerOptions,
    scheduler: Scheduler,
    /// By token.
    in_hand: Arc<Mutex<HashMap<u64, Claim>>>,
    is_stopped: AtomicBool,
}

#[derive(Clone)]
struct Claim {
    extender: TimerId,
    reason: String,
    /// A report has failed. The claim is not extended again, and is kept a little for a repeat.
    is_reported: bool,
    /// Outlives a stop of the queue, so that a clean shutdown runs no message twice.
    store: Arc<dyn Store>,
}

impl Consumer {
    /// Fails if the lease or the backoff makes no sense.
    pub fn new(queue: &DelayQueue, options: ConsumerOptions) -> Result<Self, Error> {
        queue.bell()?;
        check_lease(options.lease)?;
        options.backoff.gap(1)?;
        Ok(Self {
            queue: queue.clone(),
            options,
            scheduler: Scheduler::with_options(SchedulerOptions::new().thread_name("tw-consumer"))?,
            in_hand: Arc::default(),
            is_stopped: AtomicBool::new(false),
        })
    }

    /// Handles messages until the consumer or the queue stops. A panic counts as a failed attempt.
    /// It outlasts a store that is unavailable or full, and returns any other error.
    pub fn run(&self, mut handler: impl FnMut(&Message) -> Outcome) -> Result<(), Error> {
        let mut handle_one = || -> Result<(), Error> {
            if let Some(message) = self.outlasting_outage(|| self.next(NEVER))? {
                let result = catch_unwind(AssertUnwindSafe(|| handler(&message)));
                let result = result.unwrap_or_else(|panic| {
                    self.explain(&message, text_of(&*panic));
                    Outcome::Again
                });
                self.outlasting_outage(|| self.report(&message, result))?;
            }
            Ok(())
        };
        loop {
            if let Err(error) = handle_one() {
                return if error.kind() == ErrorKind::Stopped { Ok(()) } else { Err(error) };
            }
        }
    }

    /// Claims one message, and extends its lease until it is reported. `None` after `max_wait`.
    pub fn next(&self, max_wait: impl Delay) -> Result<Option<Message>, Error> {
        let max_wait = nanoseconds(max_wait);
        let store = self.queue.with_store(|store| Ok(store.clone()))?;
        let lease = self.options.lease;
        let deadline = Instant::now() + duration(max_wait);
        loop {
            let max_wait = nanoseconds(time_left(deadline));
            let mut claimed =
                self.queue.claim_unless(1, max_wait, lease, || self.check_running())?;
            let Some(Found { message, has_lapsed, .. }) = claimed.pop() else { return Ok(None) };
            let earlier = message.attempt - 1;
            if !has_lapsed || earlier == 0 || self.options.backoff.gap(earlier)?.is_some() {
                self.keep_extending(&message, store)?;
                return Ok(Some(message));
            }
            let error =
                format!("attempt {earlier}, its last, was never reported; it may kill its process");
            self.queue.settle_in(Some(&store), message.receipt(), Change::SetAside(&error))?;
        }
    }

    /// Says why a message in hand is about to be reported as failed or given up. The reason is kept as its
    /// [`error`](Message::error), cut at [`MAX_ERROR`] bytes, and is logged if it becomes a dead letter.
    pub fn explain(&self, message: &Message, reason: &str) {
        self.note_reason(message.token, reason);
    }

    pub(crate) fn note_reason(&self, token: u64, reason: &str) {
        let end = (0..=MAX_ERROR.min(reason.len())).rfind(|&end| reason.is_char_boundary(end));
        if self.queue.bell().is_ok()
            && let Some(claim) = lock(&self.in_hand).get_mut(&token)
        {
            claim.reason = reason[..end.unwrap_or(0)].into();
        }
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

    /// Ends every [`run`](Self::run) after its current message. Reports are still taken.
    pub fn stop(&self) -> Result<(), Error> {
        let bell = self.queue.bell()?;
        self.is_stopped.store(true, Ordering::SeqCst);
        bell.ring();
        Ok(())
    }

    /// With no outcome, the message is released.
    pub(crate) fn settle(
        &self,
        receipt: Receipt,
        attempt: u64,
        outcome: Option<Outcome>,
    ) -> Result<bool, Error> {
        self.queue.bell()?;
        let claim = lock(&self.in_hand).get(&receipt.token).cloned();
        let reason = claim.as_ref().map(|claim| &*claim.reason).filter(|it| !it.is_empty());
        let failed = format!("attempt {attempt} failed");
        let change = match outcome {
            None => Change::Release,
            Some(Outcome::Success) => Change::Remove,
            Some(Outcome::GiveUp) => Change::Bury(reason.unwrap_or("its handler gave up")),
            Some(_) => match self.options.backoff.gap(attempt.max(1))? {
                Some(gap) => Change::Wait(When::After(gap), reason.unwrap_or(&failed)),
                None => Change::Bury(reason.unwrap_or(&failed)),
            },
        };
        let is_valid = self.queue.settle_in(claim.as_ref().map(|it| &it.store), receipt, change);
        let mut in_hand = lock(&self.in_hand);
        if is_valid.is_err() {
            in_hand.entry(receipt.token).and_modify(|claim| claim.is_reported = true);
        } else if let Some(claim) = in_hand.remove(&receipt.token) {
            drop(in_hand);
            self.scheduler.cancel(claim.extender)?;
        }
        is_valid
    }

    fn check_running(&self) -> Result<(), Error> {
        match self.is_stopped.load(Ordering::SeqCst) {
            true => Err(Error::new(ErrorKind::Stopped, "the consumer has stopped")),
            false => Ok(()),
        }
    }

    fn outlasting_outage<R>(&self, call: impl Fn() -> Result<R, Error>) -> Result<R, Error> {
        let mut logged = None;
        loop {
            let error = match call() {
                Err(error) if may_pass(&error) => error,
                result => return result,
            };
            self.check_running()?;
            self.queue.check_open()?;
            if logged.as_ref() != Some(&error) {
                self.queue.log(format_args!("consuming goes on after an error: {error}"));
                logged = Some(error);
            }
            std::thread::sleep(PAUSE_IN_OUTAGE);
        }
    }

    fn keep_extending(&self, message: &Message, store: Arc<dyn Store>) -> Result<(), Error> {
        let (claims, scheduler) = (self.in_hand.clone(), self.scheduler.handle());
        let (lease, token) = (self.options.lease, message.token);
        let in_hand = InHand::list(message.id.clone(), token, lease);
        let extend = move |event: &Event| {
            let Some(claim) = lock(&claims).get(&token).cloned() else { return };
            // A failure is tried again at the next period.
            if claim.is_reported || in_hand.extend(&*claim.store) == Ok(false) {
                lock(&claims).remove(&token);
                let _ = scheduler.cancel(event.id);
            }
        };
        let period = (lease / 3).max(MILLISECOND);
        let spec = TimerSpec::after(period).every(period).cadence(Cadence::FixedDelay);
        let extender = self.scheduler.add(spec, extend)?;
        let claim = Claim { extender, reason: String::new(), is_reported: false, store };
        lock(&self.in_hand).insert(token, claim);
        Ok(())
    }
}

/// Whether the same call may succeed later, with nothing done by this program.
fn may_pass(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Unavailable | ErrorKind::UnknownOutcome | ErrorKind::Full)
}

fn text_of(panic: &(dyn Any + Send)) -> &str {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("its handler panicked")
}

impl fmt::Debug for Consumer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Consumer").field("queue", &self.queue).finish_non_exhaustive()
    }
}
