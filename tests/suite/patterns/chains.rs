//! Hooks that call back and set off the next hook, for longer than any stack could nest.

use std::sync::atomic::{AtomicIsize, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use timewheel::Scheduler;
use timewheel::patterns::*;

use super::rig::*;
use crate::support::allocator::{metered, peak_of};

const LINKS: usize = 20_000;

#[derive(Default)]
struct Tally {
    /// Operations up to this number are ready.
    allowed: AtomicUsize,
    asked: AtomicUsize,
    done: AtomicUsize,
    ids: Mutex<Vec<OperationId>>,
}

struct Chain {
    purgatory: Purgatory,
    tally: Tally,
    _scheduler: Scheduler,
}

/// Operations 1 to `LINKS`, each under its number and under "all".
fn chain(on_done: fn(&Chain, usize)) -> Arc<Chain> {
    let _scheduler = manual();
    let purgatory = Purgatory::new(&_scheduler).unwrap();
    let chain = Arc::new(Chain { purgatory, tally: Tally::default(), _scheduler });
    for n in 1..=LINKS {
        let (asked, told) = (chain.clone(), chain.clone());
        let ready = move || {
            asked.tally.asked.fetch_add(1, Relaxed);
            n <= asked.tally.allowed.load(Relaxed)
        };
        let done = move |_| {
            assert_eq!(told.tally.done.fetch_add(1, Relaxed) + 1, n);
            on_done(&told, n);
        };
        let id = chain.purgatory.watch(["all", &n.to_string()], S, ready, done).unwrap();
        chain.tally.ids.lock().unwrap().push(id);
    }
    chain.tally.asked.store(0, Relaxed);
    chain
}

impl Chain {
    fn allow(&self, last: usize) -> &Purgatory {
        self.tally.allowed.fetch_max(last, Relaxed);
        &self.purgatory
    }

    /// Returns how often `ready` was asked.
    #[track_caller]
    fn expect_done(&self, count: usize, start: impl FnOnce()) -> usize {
        let ((), bytes) = peak_of(|| metered(true, start));
        assert_eq!(self.tally.done.load(Relaxed), count);
        assert!(bytes < 100 * LINKS, "{bytes} bytes");
        self.purgatory.stop().unwrap();
        self.tally.asked.load(Relaxed)
    }
}

#[test]
fn done_checks_its_own_key() {
    let chain = chain(|chain, _| _ = chain.purgatory.check("all").unwrap());
    assert_eq!(chain.expect_done(LINKS, || _ = chain.allow(LINKS).check("all")), LINKS);
}

#[test]
fn done_checks_a_key_whose_other_operations_go_on_waiting() {
    let chain = chain(|chain, _| _ = chain.purgatory.check("all").unwrap());
    let asked = chain.expect_done(LINKS / 2, || _ = chain.allow(LINKS / 2).check("all"));
    assert!(asked < 10 * LINKS, "{asked} asks");
}

#[test]
fn done_makes_the_next_ready_under_its_own_key_or_another() {
    let same: fn(&Chain, usize) = |chain, n| _ = chain.allow(n + 1).check("all").unwrap();
    let other: fn(&Chain, usize) = |chain, n| _ = chain.allow(n + 1).check((n + 1).to_string());
    for chain in [same, other].map(chain) {
        assert_eq!(chain.expect_done(LINKS, || _ = chain.allow(1).check("1")), LINKS);
    }
}

#[test]
fn done_completes_the_next() {
    fn complete_next(chain: &Chain, n: usize) {
        let next = chain.tally.ids.lock().unwrap().get(n).copied();
        assert!(next.is_none_or(|id| chain.purgatory.complete(id) == Ok(true)));
    }
    let chain = chain(complete_next);
    chain.expect_done(LINKS, || complete_next(&chain, 0));
}

#[test]
fn done_stops_the_purgatory() {
    let chain = chain(|chain, _| chain.purgatory.stop().unwrap());
    chain.expect_done(LINKS, || chain.purgatory.stop().unwrap());
}

#[test]
fn done_watches_one_that_is_ready_at_once() {
    fn link(purgatory: Arc<Purgatory>, count: Arc<AtomicUsize>) {
        let inner = purgatory.clone();
        let done = move |_| _ = (count.fetch_add(1, Relaxed) < LINKS).then(|| link(inner, count));
        purgatory.watch(["a"], S, || true, done).unwrap();
    }
    let (scheduler, count) = (manual(), Arc::default());
    link(Arc::new(Purgatory::new(&scheduler).unwrap()), Arc::clone(&count));
    assert_eq!((count.load(Relaxed), scheduler.pending()), (LINKS + 1, Ok(0)));
}

#[test]
fn the_end_of_a_retry_cancels_the_next() {
    struct CancelsNext(Arc<Retrier>, Option<RetryId>);
    impl RetryTask for CancelsNext {
        fn attempt(&mut self, _: Attempt) {}
        fn done(&mut self, _: RetryId, _: RetryEnd) {
            self.1.map(|next| self.0.cancel(next));
        }
    }
    let scheduler = manual();
    let retrier = Arc::new(retrier(&scheduler));
    let link = |next, _| retrier.start(each_second(), CancelsNext(retrier.clone(), next)).ok();
    assert_eq!(retrier.cancel((0..LINKS).fold(None, link).unwrap()), Ok(true));
    assert_eq!((retrier.in_flight(), scheduler.pending()), (Ok(0), Ok(0)));
}

#[test]
fn the_loss_of_a_lease_releases_the_next_which_has_expired_too() {
    let (scheduler, leases) = (manual(), Arc::new(Mutex::new(Vec::<Lease>::new())));
    let held = leases.clone();
    let release_one = move || {
        let lease = held.lock().unwrap().pop();
        drop(lease);
    };
    let on_lost = release_one.clone();
    let keeper = LeaseKeeper::new(&scheduler, S, drop, move |_, _| on_lost()).unwrap();
    leases.lock().unwrap().extend((0..LINKS).map(|n| keeper.hold(n.to_string()).unwrap()));
    scheduler.set_time(S).unwrap();
    release_one();
    assert_eq!((leases.lock().unwrap().len(), scheduler.pending()), (0, Ok(0)));
}

#[test]
fn each_done_comes_before_the_next_ready_at_any_depth() {
    fn order(purgatory: &Arc<Purgatory>, stock: &Arc<AtomicIsize>) {
        let (inner, seen, taken) = (purgatory.clone(), stock.clone(), stock.clone());
        let done = move |how| {
            if how == Completion::Completed {
                taken.fetch_sub(1, Relaxed);
                (0..2).for_each(|_| order(&inner, &taken));
            }
        };
        purgatory.watch(["stock"], S, move || seen.load(Relaxed) > 0, done).unwrap();
    }
    let (scheduler, stock) = (manual(), Arc::new(AtomicIsize::new(100)));
    order(&Arc::new(Purgatory::new(&scheduler).unwrap()), &stock);
    assert_eq!(stock.load(Relaxed), 0);
}
