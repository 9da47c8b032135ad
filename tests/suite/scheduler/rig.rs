//! Schedulers, timers that report or block, and threads whose hanging fails the test.

use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread;
use std::time::Duration;

use timewheel::{Event, Scheduler, SchedulerHandle, SchedulerOptions, Time, TimerId, TimerSpec};

pub const MS: Time = timewheel::MILLISECOND;
pub const AT_ONCE: TimerSpec = TimerSpec::after(0);
pub const FAR: TimerSpec = TimerSpec::after(timewheel::HOUR);

/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(40);
/// Long enough for another thread to reach its wait, mostly. No assertion relies on it.
pub const A_MOMENT: Duration = Duration::from_millis(25);

pub fn build(options: SchedulerOptions) -> Scheduler {
    Scheduler::with_options(options).unwrap()
}

pub fn manual() -> Scheduler {
    build(SchedulerOptions::new().manual_clock())
}

/// Runs `test` on the system's own alarm, then on the portable one.
pub fn on_both_alarms(options: SchedulerOptions, test: fn(Scheduler)) {
    for options in [options.clone(), options.portable_sleep()] {
        println!("{options:?}");
        background(move || test(build(options))).result();
    }
}

pub fn with_threads(threads: usize, test: fn(Scheduler)) {
    on_both_alarms(SchedulerOptions::new().threads(threads), test);
}

/// Moves a manual clock and runs one pass. Returns the number of runs.
pub fn pass_at(scheduler: &SchedulerHandle, now: Time) -> usize {
    scheduler.set_time(now).unwrap();
    scheduler.poll(0, 0).unwrap().fired
}

/// Values from other threads, or from callbacks.
pub struct Reports<T>(Receiver<T>);

pub fn reports<T>() -> (Sender<T>, Reports<T>) {
    let (sender, receiver) = channel();
    (sender, Reports(receiver))
}

impl<T> Reports<T> {
    /// Waits for the next value.
    #[track_caller]
    pub fn result(&self) -> T {
        self.0.recv_timeout(PATIENCE).expect("the other side hung or failed")
    }

    pub fn so_far(&self) -> Vec<T> {
        self.0.try_iter().collect()
    }

    #[track_caller]
    pub fn assert_still_waiting(&self) {
        assert_eq!(self.0.recv_timeout(A_MOMENT).err(), Some(RecvTimeoutError::Timeout));
    }

    /// Asserts that the sender has been dropped, with whatever callback owned it.
    #[track_caller]
    pub fn assert_released(&self) {
        assert_eq!(self.0.try_recv().err(), Some(std::sync::mpsc::TryRecvError::Disconnected));
    }
}

pub fn background<T: Send + 'static>(body: impl FnOnce() -> T + Send + 'static) -> Reports<T> {
    let (sender, result) = reports();
    thread::spawn(move || drop(sender.send(body())));
    result
}

pub fn on_thread<T: Send + 'static>(
    scheduler: &SchedulerHandle,
    body: impl FnOnce(SchedulerHandle) -> T + Send + 'static,
) -> Reports<T> {
    let scheduler = scheduler.clone();
    background(move || body(scheduler))
}

/// Adds a timer that reports what `callback` returns.
pub fn reporting<T: Send + 'static>(
    scheduler: &SchedulerHandle,
    spec: TimerSpec,
    mut callback: impl FnMut(&SchedulerHandle, &Event) -> T + Send + 'static,
) -> (TimerId, Reports<T>) {
    let ((sender, results), handle) = (reports(), scheduler.clone());
    let id = scheduler.add(spec, move |event| drop(sender.send(callback(&handle, event))));
    (id.unwrap(), results)
}

/// Adds a timer that reports its events.
pub fn watched(scheduler: &SchedulerHandle, spec: TimerSpec) -> (TimerId, Reports<Event>) {
    reporting(scheduler, spec, |_, event| *event)
}

pub fn silent(scheduler: &SchedulerHandle, spec: TimerSpec) -> TimerId {
    scheduler.add(spec, |_| {}).unwrap()
}

/// Holds up whoever passes its [`Passage`], until it is dropped.
pub struct Gate {
    arrivals: Reports<()>,
    _shut: Sender<()>,
}

pub struct Passage {
    arrivals: Sender<()>,
    shut: Receiver<()>,
}

pub fn gate() -> (Gate, Passage) {
    let ((arrive, arrivals), (_shut, shut)) = (reports(), channel());
    (Gate { arrivals, _shut }, Passage { arrivals: arrive, shut })
}

impl Gate {
    pub fn await_arrival(&self) {
        self.arrivals.result();
    }
}

impl Passage {
    pub fn pass(&self) {
        let _ = (self.arrivals.send(()), self.shut.recv());
    }
}

/// Adds a timer, and returns once another thread is held up in its callback.
pub fn blocked(scheduler: &SchedulerHandle, spec: TimerSpec) -> (TimerId, Gate) {
    let (gate, passage) = gate();
    let id = scheduler.add(spec, move |_| passage.pass()).unwrap();
    gate.await_arrival();
    (id, gate)
}

struct OnDrop<F: FnOnce()>(Option<F>);

impl<F: FnOnce()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0.take().unwrap()();
    }
}

/// A callback that does nothing, and whose drop, Rust's release function, runs `release`.
pub fn releasing(release: impl FnOnce() + Send + 'static) -> impl FnMut(&Event) + Send + 'static {
    let guard = OnDrop(Some(release));
    move |_| _ = &guard
}
