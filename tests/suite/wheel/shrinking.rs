//! What `shrink` gives back, and what it must keep.

use timewheel::ffi::*;

use super::memory_use::{assert_reported_truly, held, with_capacity};
use crate::support::allocator::usage;
use crate::support::choices::Choices;
use crate::support::values::{Spec, When};

const PAGE: usize = 1 << 14;

#[test]
fn shrink_returns_memory_and_keeps_the_timers() {
    for survivors in [0, 1000] {
        let mut choices = Choices::from_seed(0);
        let wheel = with_capacity(0);
        let ids: Vec<_> = (0..400_000).map(|_| wheel.after(choices.bits(24))).collect();
        let full = held();
        ids[survivors..].iter().for_each(|&id| wheel.discard(id));
        assert_eq!(wheel.shrink(), TW_OK);
        assert!(held() < full / 5, "{full} fell only to {}", held());
        assert_reported_truly(&wheel);
        wheel.check();
        assert_eq!(wheel.advance(1 << 24, 0), (TW_OK, survivors));
    }
}

#[test]
fn the_side_tables_shrink_with_their_timers() {
    let wheel = with_capacity(0);
    let empty = held();
    let spec = |group| Spec {
        group,
        period: 9,
        cadence: TW_CADENCE_CATCH_UP,
        ..Spec::plain(When::After(9))
    };
    let ids: Vec<_> = (1..=100_000).map(|group| wheel.add(spec(group)).1).collect();
    assert_reported_truly(&wheel);
    for (survivors, allowed) in [(1000, 550_000), (0, 1000)] {
        ids[survivors..].iter().for_each(|&id| wheel.discard(id));
        assert_eq!(wheel.shrink(), TW_OK);
        assert!(held() <= empty + allowed, "{} bytes for {survivors} timers", held() - empty);
        assert_reported_truly(&wheel);
    }
}

#[test]
fn the_capacity_is_kept_and_no_more() {
    let wheel = with_capacity(20_000);
    let reserved = held();
    let ids: Vec<_> = (0..100_000).map(|_| wheel.after(9)).collect();
    ids.iter().for_each(|&id| wheel.discard(id));
    assert_eq!(wheel.shrink(), TW_OK);
    assert!(held().abs_diff(reserved) < 2000, "{reserved} became {}", held());
}

#[test]
fn sparse_chunks_are_given_back() {
    let wheel = with_capacity(0);
    let ids: Vec<_> = (0..100_000).map(|_| wheel.after(1 << 30)).collect();
    let packed = held();
    for round in 1..4 {
        let movers = ids.iter().enumerate().filter(|(n, _)| n % 32 >= round);
        movers.for_each(|(_, &id)| wheel.touch(id, 1 << 30));
    }
    assert!(held() > packed);
    assert_eq!(wheel.shrink(), TW_OK);
    assert!(held() <= packed, "{packed} became {}", held());
    wheel.check();
}

#[test]
fn holes_before_a_survivor_fill_again() {
    let wheel = with_capacity(0);
    let old: Vec<_> = (0..4 * PAGE).map(|_| wheel.after(9)).collect();
    let survives = |n: usize| n / PAGE == 1 || n == 3 * PAGE + 100;
    (0..old.len()).filter(|&n| !survives(n)).for_each(|n| wheel.discard(old[n]));
    assert_eq!(wheel.shrink(), TW_OK);
    for _ in 0..8 {
        wheel.check();
        for (n, &id) in old.iter().enumerate() {
            assert_eq!(wheel.reset(id, When::After(9)) == TW_OK, survives(n));
        }
        (0..PAGE / 2).for_each(|_| _ = wheel.after(9));
    }
    assert_eq!(wheel.advance(9, 0), (TW_OK, 5 * PAGE + 1));
}

#[test]
fn a_wheel_that_has_thinned_moves_its_new_timers_down() {
    let wheel = with_capacity(0);
    let mut ids: Vec<_> = (0..100_000).map(|_| wheel.after(9)).collect();
    let full = held();
    assert_eq!(wheel.cancel_many(&ids.split_off(1000)).0, TW_OK);
    for place in (0..1000).cycle().take(200_000) {
        wheel.discard(std::mem::replace(&mut ids[place], wheel.after(9)));
    }
    assert!(ids.iter().all(|&id| (id as u32) < 2000));
    assert_eq!(wheel.shrink(), TW_OK);
    assert!(held() < full / 20, "{full} fell only to {}", held());
}

#[test]
fn a_backlog_needs_no_memory_after_a_shrink_or_before() {
    for shrinks in [false, true] {
        let wheel = with_capacity(2000);
        let spec = Spec { period: 1, cadence: TW_CADENCE_CATCH_UP, ..Spec::plain(When::After(1)) };
        let ids: Vec<_> = (0..1000).map(|_| wheel.add(spec).1).collect();
        if shrinks {
            assert_eq!(wheel.shrink(), TW_OK);
        }
        let requests = usage().requests;
        // Open runs let the cursor pass, so each repeat falls behind; a reset leaves its entry stale.
        for now in (1..6).map(|round| round * 1000) {
            while wheel.next(now, 0).0 == TW_OK {}
            ids.iter().for_each(|&id| assert_eq!(wheel.finish(id), TW_OK));
            ids[1..].iter().for_each(|&id| wheel.touch(id, 1));
        }
        assert_eq!(usage().requests, requests);
        wheel.check();
    }
}
