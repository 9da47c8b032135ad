//! The scheduler's races, in the interleavings that loom explores. `make loom` runs these.
//!
//! Loom replaces the lock and the condition variables, and reports a lost wake-up as a deadlock.
//! The clock is manual and the models' own threads poll, since loom knows neither time nor real threads.

use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::task::{Context, Poll, Waker};

use loom::thread::{self, JoinHandle};
use timewheel::{
    Error, HOUR, NEVER, SECOND, Scheduler, SchedulerHandle, SchedulerOptions, Status, TimerId,
    TimerSpec,
};

/// Three threads have too many interleavings, and few faults need more preemptions than this.
const PREEMPTIONS_AMONG_THREE: Option<usize> = Some(3);

fn explore(preemptions: Option<usize>, model: impl Fn(&Scheduler) + Copy + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = preemptions;
    let run = move || {
        let scheduler = Scheduler::with_options(SchedulerOptions::new().manual_clock()).unwrap();
        // Dropping it while a failed model unwinds would abort, and hide the failure.
        let scheduler = ManuallyDrop::new(scheduler);
        model(&scheduler);
        drop(ManuallyDrop::into_inner(scheduler));
    };
    builder.check(move || spawn(run).join().unwrap());
}

/// Loom's default stack is too small to build a scheduler on.
fn spawn<T: Send + 'static>(body: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    thread::Builder::new().stack_size(1 << 16).spawn(body).unwrap()
}

fn on_thread<T: Send + 'static>(
    scheduler: &SchedulerHandle,
    body: impl FnOnce(SchedulerHandle) -> T + Send + 'static,
) -> JoinHandle<T> {
    let scheduler = scheduler.clone();
    spawn(move || body(scheduler))
}

fn poller(scheduler: &SchedulerHandle, max_wait: i64) -> JoinHandle<Result<usize, Error>> {
    on_thread(scheduler, move |scheduler| Ok(scheduler.poll(max_wait, 1)?.fired))
}

/// Counts what has happened to one timer. Its atomics are loom's, so a switch can come before each.
#[derive(Default)]
struct Life {
    runs: loom::sync::atomic::AtomicUsize,
    releases: loom::sync::atomic::AtomicUsize,
}

impl Life {
    fn runs_and_releases(&self) -> (usize, usize) {
        (self.runs.fetch_add(0, SeqCst), self.releases.fetch_add(0, SeqCst))
    }
}

struct Witness(Arc<Life>);

impl Witness {
    fn run(&self) {
        self.0.runs.fetch_add(1, SeqCst);
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.0.releases.fetch_add(1, SeqCst);
        }
    }
}

fn watched(scheduler: &SchedulerHandle, spec: TimerSpec) -> (TimerId, Arc<Life>) {
    let life = Arc::new(Life::default());
    let witness = Witness(life.clone());
    (scheduler.add(spec, move |_| witness.run()).unwrap(), life)
}

const ONCE: TimerSpec = TimerSpec::after(0);
const REPEATING: TimerSpec = ONCE.every(SECOND);

/// A timer that is due, and a thread on its way to run it.
struct Race {
    spec: TimerSpec,
    id: TimerId,
    life: Arc<Life>,
    poller: JoinHandle<Result<usize, Error>>,
}

fn race_a_poller(rival: fn(&Scheduler, Race)) {
    for spec in [ONCE, REPEATING] {
        explore(None, move |scheduler| {
            let (id, life) = watched(scheduler, spec);
            rival(scheduler, Race { spec, id, life, poller: poller(scheduler, 0) });
        });
    }
}

#[test]
fn cancel_either_prevents_the_run_or_finds_it_begun() {
    race_a_poller(|scheduler, Race { spec, id, life, poller }| {
        let outcome = scheduler.cancel(id).unwrap();
        let at_return = life.runs_and_releases();
        let fired = poller.join().unwrap().unwrap();
        assert_eq!(life.runs_and_releases(), (fired, 1));
        match outcome {
            Status::Done => assert_eq!(at_return, (fired, 1)),
            _ => assert_eq!(fired, 1),
        }
        assert!(spec == REPEATING || (outcome == Status::Done) == (fired == 0));
        assert_eq!(scheduler.pending(), Ok(0));
    });
}

#[test]
fn a_reset_wakes_a_poller_wherever_it_is_on_its_way_to_sleep() {
    explore(None, |scheduler| {
        let (id, _) = watched(scheduler, TimerSpec::after(HOUR));
        let poller = poller(scheduler, NEVER);
        assert_eq!(scheduler.reset(id, 0), Ok(Status::Done));
        assert_eq!(poller.join().unwrap(), Ok(1));
    });
}

#[test]
fn a_reset_and_then_the_clock_wake_a_poller() {
    explore(None, |scheduler| {
        let (id, _) = watched(scheduler, TimerSpec::after(HOUR));
        let poller = poller(scheduler, NEVER);
        scheduler.reset(id, SECOND).unwrap();
        scheduler.set_time(SECOND).unwrap();
        assert_eq!(poller.join().unwrap(), Ok(1));
    });
}

#[test]
fn a_poller_that_leaves_hands_the_alarm_to_the_next() {
    explore(PREEMPTIONS_AMONG_THREE, |scheduler| {
        let waiters = [(); 2].map(|()| on_thread(scheduler, |scheduler| scheduler.wait(NEVER)));
        scheduler.add(ONCE, |_| {}).unwrap();
        assert_eq!(waiters.map(|waiter| waiter.join().unwrap()), [Ok(true); 2]);
    });
}

#[test]
fn nothing_of_a_timer_outlasts_cancel_wait() {
    race_a_poller(|scheduler, Race { spec, id, life, poller }| {
        let outcome = scheduler.cancel_wait(id).unwrap();
        let at_return = life.runs_and_releases();
        let fired = poller.join().unwrap().unwrap();
        assert_eq!(at_return, (fired, 1));
        let prevented_a_run = spec == REPEATING || fired == 0;
        assert_eq!(outcome, if prevented_a_run { Status::Done } else { Status::NotFound });
    });
}

#[test]
fn cancel_wait_waits_for_a_group_that_another_thread_is_releasing() {
    explore(None, |scheduler| {
        let [_, (id, life)] = [(); 2].map(|()| watched(scheduler, ONCE.group(1)));
        let canceller = on_thread(scheduler, |scheduler| scheduler.cancel_group(1).unwrap());
        let outcome = scheduler.cancel_wait(id).unwrap();
        assert_eq!(life.runs_and_releases(), (0, 1));
        assert_eq!(canceller.join().unwrap() + usize::from(outcome == Status::Done), 2);
    });
}

#[test]
fn two_callbacks_that_wait_for_each_other_never_both_block() {
    explore(None, |scheduler| {
        let ids = Arc::new(std::sync::OnceLock::<[TimerId; 2]>::new());
        let refusals = Arc::new(AtomicUsize::new(0));
        let added = [1, 0].map(|other| {
            let (handle, ids, refusals) = (scheduler.handle(), ids.clone(), refusals.clone());
            let wait_for_other = move |_: &_| {
                let outcome = handle.cancel_wait(ids.get().unwrap()[other]);
                refusals.fetch_add(usize::from(outcome == Ok(Status::Running)), SeqCst);
            };
            scheduler.add(ONCE, wait_for_other).unwrap()
        });
        ids.set(added).unwrap();
        let poller = poller(scheduler, 0);
        let fired = scheduler.poll(0, 1).unwrap().fired + poller.join().unwrap().unwrap();
        assert!(refusals.load(SeqCst) < fired);
        assert_eq!(scheduler.join(0), Ok(true));
    });
}

#[test]
fn stop_waits_for_the_run_or_hands_the_timer_back() {
    race_a_poller(|scheduler, Race { spec, life, poller, .. }| {
        let unfired = scheduler.stop().unwrap().len();
        let at_return = life.runs_and_releases();
        let fired = poller.join().unwrap().unwrap_or(0);
        assert_eq!(at_return, (fired, 1));
        assert_eq!(unfired, if spec == REPEATING { 1 } else { 1 - fired });
    });
}

#[test]
fn stop_refuses_a_racing_timer_or_hands_it_back() {
    explore(None, |scheduler| {
        let adder = on_thread(scheduler, |scheduler| scheduler.add(ONCE, |_| {}).is_ok());
        let unfired = scheduler.stop().unwrap().len();
        assert_eq!(unfired, usize::from(adder.join().unwrap()));
    });
}

#[test]
fn stop_wakes_every_blocked_poller() {
    explore(PREEMPTIONS_AMONG_THREE, |scheduler| {
        let pollers = [(); 2].map(|()| poller(scheduler, NEVER));
        scheduler.stop().unwrap();
        assert_eq!(pollers.map(|poller| poller.join().unwrap()), [Err(Error::Stopped); 2]);
    });
}

/// Polls a future to its end. A wake-up that is lost shows as a deadlock.
fn block_on<F: Future + Unpin>(future: &mut F, after_first_poll: impl FnOnce(&mut F)) -> F::Output {
    struct Task(loom::sync::Notify);
    impl std::task::Wake for Task {
        fn wake(self: Arc<Self>) {
            self.0.notify();
        }
    }
    let task = Arc::new(Task(loom::sync::Notify::new()));
    let (waker, mut after_first_poll) = (task.clone().into(), Some(after_first_poll));
    loop {
        if let Poll::Ready(output) = Pin::new(&mut *future).poll(&mut Context::from_waker(&waker)) {
            return output;
        }
        if let Some(action) = after_first_poll.take() {
            action(future);
        }
        task.0.wait();
    }
}

#[test]
fn a_sleep_is_woken_however_a_reset_meets_its_timer() {
    for new_deadline in [SECOND, 3 * SECOND] {
        explore(PREEMPTIONS_AMONG_THREE, move |scheduler| {
            let mut sleep = scheduler.sleep(2 * SECOND);
            let driver = on_thread(scheduler, |scheduler| {
                scheduler.set_time(2 * SECOND).unwrap();
                assert!(matches!(scheduler.poll(0, 0), Ok(_) | Err(Error::Stopped)));
                scheduler.set_time(3 * SECOND).unwrap();
                while scheduler.poll(NEVER, 0).is_ok() {}
            });
            let mut deadline = 2 * SECOND;
            let slept = block_on(&mut sleep, |sleep| {
                deadline = new_deadline;
                sleep.reset_at(deadline).unwrap();
            });
            assert!(slept.is_ok() && scheduler.now() >= deadline);
            drop(sleep);
            scheduler.stop().unwrap();
            driver.join().unwrap();
        });
    }
}

#[test]
fn a_stop_ends_a_sleep_whenever_it_comes() {
    explore(None, |scheduler| {
        let mut sleep = scheduler.sleep(HOUR);
        let stopper = on_thread(scheduler, |scheduler| scheduler.stop().unwrap().len());
        assert_eq!(block_on(&mut sleep, |_| {}), Err(Error::Stopped));
        assert_eq!(stopper.join().unwrap(), 0);
    });
}

#[test]
fn a_sleep_that_is_dropped_as_it_fires_ends_once() {
    explore(None, |scheduler| {
        let mut sleep = scheduler.sleep(SECOND);
        assert!(Pin::new(&mut sleep).poll(&mut Context::from_waker(Waker::noop())).is_pending());
        scheduler.set_time(SECOND).unwrap();
        let poller = poller(scheduler, 0);
        drop(sleep);
        assert!(scheduler.join(NEVER).unwrap());
        let (fired, counters) =
            (poller.join().unwrap().unwrap(), scheduler.counters().unwrap().timers);
        assert_eq!((counters.fired, counters.cancelled), (fired as u64, 1 - fired as u64));
    });
}
