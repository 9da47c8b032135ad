//! Patterns whose hooks report what they see, and a way to let manual time pass.

use std::fmt::Debug;
use std::sync::mpsc::Sender;

use timewheel::patterns::*;
use timewheel::{Error, SchedulerHandle, Time};

pub use crate::scheduler::rig::*;

pub const S: Time = timewheel::SECOND;

/// Lets time pass, stopping at each deadline.
pub fn run_until(scheduler: &SchedulerHandle, end: Time) {
    while scheduler.next_wakeup().unwrap() <= end {
        pass_at(scheduler, scheduler.next_wakeup().unwrap());
    }
    pass_at(scheduler, end);
}

#[track_caller]
pub fn assert_refused<T: Debug>(result: Result<T, Error>, reason: &str) {
    assert!(matches!(result, Err(Error::Argument(text)) if text.contains(reason)), "{result:?}");
}

#[derive(Debug, PartialEq)]
pub enum Notice {
    TimedOut(u64),
    Done(RetryEnd),
}

struct Task<F>(F, Sender<Notice>);

impl<F: FnMut(Attempt) + Send + 'static> RetryTask for Task<F> {
    fn attempt(&mut self, attempt: Attempt) {
        self.0(attempt);
    }

    fn timed_out(&mut self, _: RetryId, attempt: u64) {
        let _ = self.1.send(Notice::TimedOut(attempt));
    }

    fn done(&mut self, _: RetryId, end: RetryEnd) {
        let _ = self.1.send(Notice::Done(end));
    }
}

pub fn task(attempt: impl FnMut(Attempt) + Send + 'static) -> (impl RetryTask, Reports<Notice>) {
    let (sender, notices) = reports();
    (Task(attempt, sender), notices)
}

pub fn retrier(scheduler: &SchedulerHandle) -> Retrier {
    Retrier::new(scheduler, RetryLimit::None).unwrap()
}

pub fn each_second() -> RetrySpec {
    RetrySpec::new(Backoff::fixed(S))
}

/// Starts a retry whose attempts are left to the test.
pub fn deferred(retrier: &Retrier, spec: RetrySpec) -> (Reports<Attempt>, Reports<Notice>) {
    let (sender, attempts) = reports();
    let (task, notices) = task(move |attempt| drop(sender.send(attempt)));
    retrier.start(spec, task).unwrap();
    (attempts, notices)
}

/// Reports each loss, with its time.
pub fn keeper(
    scheduler: &SchedulerHandle,
    ttl: Time,
    renew: impl Fn(Renewal) + Send + Sync + 'static,
) -> (LeaseKeeper, Reports<(Time, Loss)>) {
    let ((sender, losses), clock) = (reports(), scheduler.clone());
    let on_lost = move |_: &[u8], loss| _ = sender.send((clock.now(), loss));
    (LeaseKeeper::new(scheduler, ttl, renew, on_lost).unwrap(), losses)
}

pub fn watch(
    purgatory: &Purgatory,
    keys: &[&str],
    timeout: Time,
    ready: impl FnMut() -> bool + Send + 'static,
) -> (OperationId, Reports<Completion>) {
    let (sender, completions) = reports();
    (purgatory.watch(keys, timeout, ready, move |how| _ = sender.send(how)).unwrap(), completions)
}

/// A `ready` that is false for the two tries of `watch`, and then asks `later`.
pub fn once_watched(mut later: impl FnMut() -> bool + Send) -> impl FnMut() -> bool + Send {
    let mut tries = 0;
    move || {
        tries += 1;
        tries > 2 && later()
    }
}
