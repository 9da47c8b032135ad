use std::sync::Arc;

use timewheel::patterns::Completion::{Completed, Expired};
use timewheel::patterns::*;
use timewheel::{Error, Scheduler};

use super::rig::*;
use crate::support::allocator::{metered, usage};

fn rig() -> (Scheduler, Arc<Purgatory>) {
    let scheduler = manual();
    let purgatory = Purgatory::new(&scheduler).unwrap();
    (scheduler, Arc::new(purgatory))
}

#[test]
fn ready_is_tried_twice_at_once_and_then_at_each_check() {
    for (ready_at, counts) in [(1, [0, 0, 0]), (2, [0, 0, 0]), (3, [1, 0, 0]), (4, [0, 1, 0])] {
        let ((scheduler, purgatory), mut tries) = (rig(), 1..);
        let (_, done) =
            watch(&purgatory, &["a", "b", "a"], S, move || tries.next() == Some(ready_at));
        assert_eq!(purgatory.check("other"), Ok(0));
        assert_eq!(purgatory.pending(), Ok(usize::from(ready_at > 2)));
        assert_eq!(["a", "b", "a"].map(|key| purgatory.check(key).unwrap()), counts);
        assert_eq!((done.so_far(), scheduler.pending()), (vec![Completed], Ok(0)));
    }
}

#[test]
fn the_first_of_completion_and_expiry_wins() {
    let (scheduler, purgatory) = rig();
    let [(early, completed), (late, expired)] =
        [(); 2].map(|()| watch(&purgatory, &["a"], S, || false));
    pass_at(&scheduler, S - 1);
    assert_eq!(purgatory.complete(early), Ok(true));
    pass_at(&scheduler, S);
    assert_eq!([early, late].map(|id| purgatory.complete(id)), [Ok(false), Ok(false)]);
    assert_eq!([completed.so_far(), expired.so_far()], [[Completed], [Expired]]);
}

#[test]
fn a_cancelled_operation_is_not_done_and_leaves_all_its_keys() {
    let (_scheduler, purgatory) = rig();
    let (_, by_key) = watch(&purgatory, &["a", "b"], S, || false);
    let (id, by_id) = watch(&purgatory, &["c"], S, || false);
    assert_eq!((purgatory.cancel_key("a"), purgatory.cancel(id)), (Ok(1), Ok(true)));
    assert_eq!(["b", "c"].map(|key| purgatory.cancel_key(key)), [Ok(0), Ok(0)]);
    by_key.assert_released();
    by_id.assert_released();
}

#[test]
fn done_may_call_back_into_the_purgatory() {
    let (_scheduler, purgatory) = rig();
    let (inner, (sender, counts)) = (purgatory.clone(), reports());
    let done = move |_| {
        watch(&inner, &["a"], S, once_watched(|| true));
        sender.send(inner.check("a")).unwrap();
    };
    purgatory.watch(["a"], S, || true, done).unwrap();
    assert_eq!(counts.so_far(), [Ok(1)]);
}

#[test]
fn ready_may_check_its_own_key() {
    let (_scheduler, purgatory) = rig();
    let (inner, mut tries) = (purgatory.clone(), 1..);
    // It gives in at last, so that a loop fails the test instead of hanging it.
    watch(&purgatory, &["a"], S, move || inner.check("a") != Ok(0) || tries.next() == Some(100));
    assert_eq!(purgatory.pending(), Ok(1));
}

#[test]
fn ready_counts_as_a_callback() {
    let (scheduler, purgatory) = rig();
    let handle = scheduler.handle();
    let cannot_poll = move || matches!(handle.poll(0, 0), Err(Error::State(_)));
    assert_eq!(watch(&purgatory, &["a"], S, cannot_poll).1.so_far(), [Completed]);
}

#[test]
fn an_operation_without_keys_is_refused() {
    let (_scheduler, purgatory) = rig();
    assert_refused(purgatory.watch([""; 0], S, || true, drop), "no keys");
}

#[test]
fn memory_follows_the_live_operations() {
    let (scheduler, purgatory) = rig();
    watch(&purgatory, &["shared"], S, || false);
    let add = |n: u32| purgatory.watch(["shared", &n.to_string()], S, || false, drop).unwrap();
    let before = usage().bytes;
    metered(true, || {
        (0..20_000).for_each(|n| _ = purgatory.complete(add(n)));
        assert!(usage().bytes - before < 100_000, "one at a time");
        let burst: Vec<_> = (0..20_000).map(add).collect();
        let peak = usage().bytes - before;
        burst.into_iter().for_each(|id| _ = purgatory.complete(id));
        scheduler.shrink().unwrap();
        let left = usage().bytes - before;
        assert!(left < peak / 10, "{left} bytes of {peak} are left");
    });
}
