//! Each allocation is refused in turn. An abort here is an allocation that cannot fail.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use timewheel::patterns::*;
use timewheel::{Error, Scheduler, SchedulerOptions};

use super::rig::*;
use crate::support::allocator::{Refuse, metered, refusing, usage};

const LONG_KEY: &str = "a key that is too long to be kept inline";
const MANY: usize = 100;

/// Makes a call that fails for memory at each of its allocations, and then one that succeeds.
fn with_each_failure<T>(mut call: impl FnMut() -> Result<T, Error>) -> T {
    for nth in 1.. {
        match refusing(Refuse::From(nth), || metered(true, &mut call)).0 {
            Ok(result) => return result,
            Err(error) => assert_eq!(error, Error::Memory),
        }
    }
    unreachable!()
}

fn with_no_memory<T>(call: impl FnOnce() -> T) -> T {
    refusing(Refuse::From(1), || metered(true, call)).0
}

/// Counts its calls, and is large enough to need memory.
#[derive(Clone, Default)]
struct Counter(Arc<AtomicUsize>);

impl Counter {
    fn add(&self) {
        self.0.fetch_add(1, Relaxed);
    }

    fn get(&self) -> usize {
        self.0.load(Relaxed)
    }
}

impl RetryTask for Counter {
    fn attempt(&mut self, _: Attempt) {}

    fn done(&mut self, _: RetryId, _: RetryEnd) {
        self.add();
    }
}

#[test]
fn schedulers_and_their_timers() {
    let options = SchedulerOptions::new().manual_clock();
    let (scheduler, runs) =
        (with_each_failure(|| Scheduler::with_options(options.clone())), Counter::default());
    for _ in 0..MANY {
        with_each_failure(|| {
            let runs = runs.clone();
            scheduler.schedule(S, move |_| runs.add())
        });
    }
    assert_eq!((with_no_memory(|| pass_at(&scheduler, S)), runs.get()), (MANY, MANY));
    with_no_memory(|| drop(scheduler));
}

#[test]
fn idle_watches() {
    let (scheduler, events) = (manual(), Counter::default());
    let watch = |_| {
        with_each_failure(|| {
            let events = events.clone();
            IdleWatch::new(&scheduler, IdleThresholds::new().read(S), move |_, _| events.add())
        })
    };
    let watches: Vec<_> = (0..MANY).map(watch).collect();
    with_no_memory(|| (pass_at(&scheduler, S), drop(watches)));
    assert_eq!((events.get(), scheduler.pending()), (MANY, Ok(0)));
}

#[test]
fn retries() {
    let (scheduler, ends) = (manual(), Counter::default());
    let retrier = with_each_failure(|| Retrier::new(&scheduler, RetryLimit::DropOldest(MANY / 2)));
    for _ in 0..MANY {
        with_each_failure(|| retrier.start(each_second(), ends.clone()));
    }
    assert_eq!((ends.get(), scheduler.pending()), (MANY / 2, Ok(MANY / 2)));
    assert_eq!(with_no_memory(|| (pass_at(&scheduler, 0), retrier.stop())), (MANY / 2, Ok(())));
    assert_eq!((ends.get(), scheduler.pending()), (MANY, Ok(0)));
}

#[test]
fn leases() {
    let (scheduler, renewals, losses) = (manual(), Counter::default(), Counter::default());
    let keeper = with_each_failure(|| {
        let (renewals, losses) = (renewals.clone(), losses.clone());
        LeaseKeeper::new(&scheduler, 3 * S, move |_| renewals.add(), move |_, _| losses.add())
    });
    let keys = (0..MANY).map(|n| format!("{LONG_KEY} {n}"));
    let leases: Vec<_> = keys.map(|key| with_each_failure(|| keeper.hold(&key))).collect();
    assert_eq!(with_no_memory(|| (pass_at(&scheduler, S), keeper.stop())), (MANY, Ok(())));
    assert_eq!((renewals.get(), losses.get()), (MANY, MANY));
    assert!(leases.iter().all(Lease::is_lost));
}

#[test]
fn operations() {
    type EndAll = fn(&Purgatory) -> Result<usize, Error>;
    let endings: [(EndAll, usize); 3] = [
        (|it| it.check(LONG_KEY), MANY),
        (|it| it.cancel_key("hot"), 0),
        (|it| it.stop().map(|()| MANY), MANY),
    ];
    for (end_all, expected) in endings {
        let (scheduler, done, is_ready) = (manual(), Counter::default(), Arc::default());
        let purgatory = with_each_failure(|| Purgatory::new(&scheduler));
        for own_key in (0..MANY).map(|n| format!("{LONG_KEY} {n}")) {
            with_each_failure(|| {
                let (done, is_ready): (_, Arc<AtomicBool>) = (done.clone(), Arc::clone(&is_ready));
                let ready = move || is_ready.load(Relaxed);
                purgatory.watch(["hot", &own_key, LONG_KEY], S, ready, move |_| done.add())
            });
        }
        is_ready.store(true, Relaxed);
        assert_eq!(with_no_memory(|| end_all(&purgatory)), Ok(MANY));
        assert_eq!((done.get(), scheduler.pending()), (expected, Ok(0)));
    }
}

#[test]
fn a_refused_operation_leaves_nothing_under_its_keys() {
    let scheduler = build(SchedulerOptions::new().manual_clock().max_pending(1));
    let purgatory = Purgatory::new(&scheduler).unwrap();
    watch(&purgatory, &["hot"], S, || false);
    let before = usage().bytes;
    for own_key in (0..10_000).map(|n| n.to_string()) {
        let refusal = metered(true, || purgatory.watch(["hot", &own_key], S, || false, drop));
        assert!(matches!(refusal, Err(Error::Full(_))));
    }
    assert!(usage().bytes - before < 1000);
    assert_eq!(purgatory.cancel_key("hot"), Ok(1));
}
