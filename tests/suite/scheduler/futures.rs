//! Sleeps, timeouts and intervals, polled by hand on the manual clock and by a plain executor in real time.

use std::future::{pending, ready};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant, SystemTime};

use timewheel::patterns::Backoff;
use timewheel::*;

use super::rig::{manual, pass_at};

#[derive(Default)]
struct Task(AtomicUsize);

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, SeqCst);
    }
}

impl Task {
    fn poll<F: Future + Unpin>(self: &Arc<Self>, future: &mut F) -> Poll<F::Output> {
        Pin::new(future).poll(&mut Context::from_waker(&Waker::from(self.clone())))
    }

    fn take_wakes(&self) -> usize {
        self.0.swap(0, SeqCst)
    }
}

fn task() -> Arc<Task> {
    Arc::default()
}

const DONE: Poll<Result<(), Error>> = Poll::Ready(Ok(()));

#[test]
fn a_sleep_wakes_its_latest_task_at_the_deadline() {
    let (scheduler, first, second) = (manual(), task(), task());
    let mut sleep = scheduler.sleep(Duration::from_secs(5));
    assert_eq!(scheduler.pending(), Ok(0));
    assert!(first.poll(&mut sleep).is_pending() && second.poll(&mut sleep).is_pending());
    assert_eq!((pass_at(&scheduler, 5 * SECOND - 1), second.poll(&mut sleep)), (0, Poll::Pending));
    assert_eq!(pass_at(&scheduler, 5 * SECOND), 1);
    assert_eq!((first.take_wakes(), second.take_wakes(), second.poll(&mut sleep)), (0, 1, DONE));
    assert_eq!(first.poll(&mut scheduler.sleep(0)), DONE);
}

#[test]
fn dropping_cancels_the_timer_and_lets_go_of_the_waker() {
    let (scheduler, task) = (manual(), task());
    let mut sleep = scheduler.sleep(NEVER);
    assert!(task.poll(&mut sleep).is_pending());
    assert_eq!((scheduler.pending(), Arc::strong_count(&task)), (Ok(1), 2));
    drop(sleep);
    assert_eq!((scheduler.pending(), Arc::strong_count(&task), task.take_wakes()), (Ok(0), 1, 0));
}

#[test]
fn a_reset_moves_the_deadline_either_way_with_no_further_poll() {
    let (scheduler, task) = (manual(), task());
    let mut sleep = scheduler.sleep(5 * SECOND);
    assert!(task.poll(&mut sleep).is_pending());
    sleep.reset(9 * SECOND).unwrap();
    pass_at(&scheduler, 5 * SECOND);
    assert_eq!((task.take_wakes(), task.poll(&mut sleep)), (1, Poll::Pending));
    sleep.reset_at(6 * SECOND).unwrap();
    pass_at(&scheduler, 6 * SECOND);
    assert_eq!((task.take_wakes(), task.poll(&mut sleep)), (1, DONE));
    sleep.reset(SECOND).unwrap();
    assert_eq!((task.poll(&mut sleep), scheduler.pending()), (Poll::Pending, Ok(1)));
}

#[test]
fn futures_and_closures_keep_their_order_and_a_budget() {
    let (scheduler, task) = (manual(), task());
    let asleep = || {
        let mut sleep = scheduler.sleep(SECOND);
        assert!(task.poll(&mut sleep).is_pending());
        sleep
    };
    let _before: Vec<_> = (0..100).map(|_| asleep()).collect();
    let (watched, (sender, seen)) = (task.clone(), std::sync::mpsc::channel());
    scheduler.schedule(SECOND, move |_| sender.send(watched.take_wakes()).unwrap()).unwrap();
    let _after = [asleep(), asleep()];
    scheduler.set_time(SECOND).unwrap();
    assert_eq!([70, 32].map(|budget| scheduler.poll(0, budget).unwrap().fired), [70, 32]);
    assert_eq!((seen.try_recv(), task.take_wakes()), (Ok(100), 1));
    scheduler.begin().unwrap().unwrap().call();
    assert_eq!((task.take_wakes(), scheduler.pending()), (1, Ok(0)));
}

#[test]
fn a_sleep_that_cannot_be_kept_says_why() {
    let task = task();
    let scheduler =
        Scheduler::with_options(SchedulerOptions::new().manual_clock().max_pending(1)).unwrap();
    let mut sleep = scheduler.sleep(SECOND);
    assert!(task.poll(&mut sleep).is_pending());
    assert!(matches!(task.poll(&mut scheduler.sleep(SECOND)), Poll::Ready(Err(Error::Full(_)))));
    let today = SystemTime::UNIX_EPOCH.elapsed().unwrap();
    assert!(matches!(task.poll(&mut scheduler.sleep(today)), Poll::Ready(Err(Error::Argument(_)))));
    assert!(sleep.reset(today).is_err() && scheduler.interval(0).is_err());
    assert!(scheduler.stop().unwrap().is_empty());
    assert_eq!((task.take_wakes(), task.poll(&mut sleep)), (1, Poll::Ready(Err(Error::Stopped))));
}

#[test]
fn a_timeout_gives_the_result_or_runs_out() {
    let (scheduler, task) = (manual(), task());
    assert_eq!(task.poll(&mut scheduler.timeout(0, ready(7))), Poll::Ready(Ok(7)));
    let mut finished = scheduler.timeout(HOUR, scheduler.sleep(SECOND));
    let mut hung = pin!(scheduler.timeout(SECOND, async { pending::<()>().await }));
    assert!(task.poll(&mut finished).is_pending() && task.poll(&mut hung).is_pending());
    hung.as_mut().reset(2 * SECOND).unwrap();
    pass_at(&scheduler, SECOND);
    assert_eq!(
        (task.poll(&mut finished), task.poll(&mut hung)),
        (Poll::Ready(Ok(Ok(()))), Poll::Pending)
    );
    pass_at(&scheduler, 2 * SECOND);
    assert_eq!(
        (task.poll(&mut hung), scheduler.pending()),
        (Poll::Ready(Err(TimeoutError::Elapsed)), Ok(0))
    );
}

#[test]
fn an_interval_that_falls_behind_follows_its_cadence() {
    let cases = [
        (Cadence::Skip, vec![100, 400]),
        (Cadence::CatchUp, vec![100, 200, 300, 400]),
        (Cadence::FixedDelay, vec![100, 450]),
    ];
    for (cadence, expected) in cases {
        let (scheduler, task, mut ticks) = (manual(), task(), Vec::new());
        let mut interval = scheduler.interval(100 * SECOND).unwrap().cadence(cadence);
        for now in [0, 350, 450] {
            pass_at(&scheduler, now * SECOND);
            while let Poll::Ready(due) = { task.poll(&mut pin!(interval.tick())) } {
                ticks.push(due.unwrap() / SECOND);
            }
        }
        assert_eq!(ticks, expected);
    }
}

#[test]
fn a_plain_executor_is_never_woken_early() {
    struct Parked(std::thread::Thread);
    impl Wake for Parked {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let (scheduler, delay) = (Scheduler::new().unwrap(), Duration::from_micros(1500));
    let mut sleeps = pin!(async {
        for _ in 0..20 {
            let start = Instant::now();
            scheduler.sleep(delay).await.unwrap();
            assert!(start.elapsed() >= delay);
        }
    });
    let waker = Waker::from(Arc::new(Parked(std::thread::current())));
    while sleeps.as_mut().poll(&mut Context::from_waker(&waker)).is_pending() {
        std::thread::park();
    }
}

#[test]
fn a_duration_is_a_delay_on_a_scheduler_and_is_refused_by_a_wheel() {
    const SPEC: TimerSpec = TimerSpec::after(Duration::from_secs(1)).every(Duration::MAX);
    let scheduler = manual();
    let id = scheduler.add(SPEC, |_| {}).unwrap();
    assert_eq!(scheduler.info(id).unwrap().map(|it| (it.due, it.period)), Some((SECOND, NEVER)));
    scheduler.reset(id, Duration::from_millis(5)).unwrap();
    assert_eq!(scheduler.remaining(id), Ok(Some(5 * MILLISECOND)));
    assert_eq!(Backoff::ladder([Duration::from_secs(2)]), Backoff::ladder([2 * SECOND]));
    let refusal = Wheel::new().add(SPEC, ()).unwrap_err().error;
    assert!(refusal.to_string().contains("no Duration"));
}
