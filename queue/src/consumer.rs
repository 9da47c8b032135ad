use std::collections::HashMap;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use timewheel::{Cadence, Scheduler, SchedulerOptions, TimerId, TimerSpec};

use crate::message::Receipt;
use crate::queue::check_lease;
use crate::store::Change;
use crate::{
    AttemptResult, Backoff, DelayQueue, Error, ErrorKind, HOUR, MILLISECOND, Message, NEVER,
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
    pub fn lease(self, lease: Time) -> Self {
        Self { lease, ..self }
    }

    /// The gaps after failed attempts. A failure with no gap left makes a dead letter.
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
///     AttemptResult::Succeeded
/// })?;
/// # assert!(queue.is_empty()?);
/// # Ok::<(), Error>(())
/// ```
pub struct Consumer {
    queue: DelayQueue,
    options: ConsumerOptions,
    scheduler: Scheduler,
    /// By the token of the claim that each extends.
    extenders: Mutex<HashMap<u64, TimerId>>,
    is_stopped: AtomicBool,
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
            extenders: Mutex::default(),
            is_stopped: AtomicBool::new(false),
        })
    }

    /// Handles messages until the consumer or the queue stops. A panic counts as a failed attempt.
    /// It outlasts a store that is unavailable, and returns any other error.
    pub fn run(&self, mut handler: impl FnMut(&Message) -> AttemptResult) -> Result<(), Error> {
        let mut handle_one = || -> Result<(), Error> {
            if let Some(message) = self.next(NEVER)? {
                let result = catch_unwind(AssertUnwindSafe(|| handler(&message)));
                self.report(&message, result.unwrap_or(AttemptResult::Failed))?;
            }
            Ok(())
        };
        loop {
            let Err(error) = handle_one() else { continue };
            match error.kind() {
                ErrorKind::Stopped => return Ok(()),
                ErrorKind::Unavailable | ErrorKind::Unknown => std::thread::sleep(PAUSE_IN_OUTAGE),
                _ => return Err(error),
            }
        }
    }

    /// Claims one message, and extends its lease until it is reported. `None` after `max_wait`.
    pub fn next(&self, max_wait: Time) -> Result<Option<Message>, Error> {
        let interruption = || match self.is_stopped.load(Ordering::SeqCst) {
            true => Err(Error::new(ErrorKind::Stopped, "the consumer has stopped")),
            false => Ok(()),
        };
        let message = self.queue.claim_unless(1, max_wait, self.options.lease, interruption)?.pop();
        if let Some(message) = &message {
            self.keep_extending(message.id.clone(), message.token)?;
        }
        Ok(message)
    }

    /// Acknowledges, retries or dead-letters a message from [`next`](Self::next). False if its claim is
    /// void. After an error its lease is left to lapse, unless the report is repeated first.
    pub fn report(&self, message: &Message, result: AttemptResult) -> Result<bool, Error> {
        self.settle(message.receipt(), message.attempt, result)
    }

    /// Ends every [`run`](Self::run) after its current message. Reports are still taken.
    pub fn stop(&self) -> Result<(), Error> {
        let bell = self.queue.bell()?;
        self.is_stopped.store(true, Ordering::SeqCst);
        bell.ring();
        Ok(())
    }

    pub(crate) fn settle(
        &self,
        receipt: Receipt,
        attempt: u64,
        result: AttemptResult,
    ) -> Result<bool, Error> {
        self.queue.bell()?;
        let change = match result {
            AttemptResult::Succeeded => Change::Remove,
            AttemptResult::GiveUp => Change::Bury,
            _ => match self.options.backoff.gap(attempt.max(1))? {
                Some(gap) => Change::Wait(When::After(gap)),
                None => Change::Bury,
            },
        };
        let was_valid = self.queue.settle_one(receipt, change);
        if let Some(timer) = lock(&self.extenders).remove(&receipt.token) {
            self.scheduler.cancel(timer)?;
        }
        was_valid
    }

    fn keep_extending(&self, id: String, token: u64) -> Result<(), Error> {
        let (queue, lease) = (self.queue.clone(), self.options.lease);
        let period = (lease / 3).max(MILLISECOND);
        let spec = TimerSpec::after(period).every(period).cadence(Cadence::FixedDelay);
        let timer = self.scheduler.add(spec, move |_| {
            // A failure is tried again at the next period, and the report tells of a lost claim.
            let _ = queue.settle_one(Receipt { id: &id, token }, Change::Lease(lease));
        })?;
        lock(&self.extenders).insert(token, timer);
        Ok(())
    }
}

impl fmt::Debug for Consumer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Consumer").field("queue", &self.queue).finish_non_exhaustive()
    }
}
