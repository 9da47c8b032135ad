//! Memory follows the live timers, and the wheel reports it truly.

use timewheel::ffi::*;

use crate::support::allocator::{Refuse, refusing, usage};
use crate::support::choices::Choices;
use crate::support::handle::Wheel;
use crate::support::values::{Options, Spec, When};

/// The bytes that the library holds on this thread: each test has one wheel at a time.
pub fn held() -> u64 {
    usage().bytes.try_into().unwrap()
}

pub fn with_capacity(capacity: u64) -> Wheel {
    Wheel::silent(Options { capacity, ..Options::default() })
}

pub fn assert_reported_truly(wheel: &Wheel) {
    let (reported, held) = (wheel.bytes(), held());
    // The handle is left out.
    assert!(reported.abs_diff(held) <= 200, "reports {reported} bytes, holds {held}");
}

#[test]
fn a_million_timers_take_at_most_forty_two_bytes_each() {
    let mut choices = Choices::from_seed(0);
    let wheel = with_capacity(0);
    let handle = held() - wheel.bytes();
    for _ in 0..1_000_000 {
        wheel.after(1 + choices.bits(20));
    }
    assert!(held() <= 42_000_000, "{} bytes", held());
    assert_eq!(held() - wheel.bytes(), handle);
}

#[test]
fn the_byte_counter_agrees_with_the_allocator() {
    let mut choices = Choices::from_seed(0);
    let wheel = with_capacity(0);
    for n in 0..60_000 {
        if n % 10_000 == 0 || n == 100 {
            assert_reported_truly(&wheel);
        }
        let spec = Spec {
            period: n as i64 % 2 * 1000,
            group: n % 3 * n,
            release: n % 5 == 0,
            ..Spec::plain(When::After(choices.bits(24)))
        };
        assert_eq!(wheel.add(spec).0, TW_OK);
    }
    assert_eq!(wheel.advance(1 << 23, 0).0, TW_OK);
    assert_reported_truly(&wheel);
    wheel.walk(None, |timer| wheel.cancel(timer.id) != TW_OK);
    assert_eq!((wheel.pending(), wheel.shrink()), (0, TW_OK));
    assert_reported_truly(&wheel);
    drop(wheel);
    assert_eq!(held(), 0, "free left memory behind");
}

#[test]
fn plain_timers_within_the_capacity_never_allocate() {
    for capacity in [1, 100, 20_000] {
        let mut choices = Choices::from_seed(capacity);
        let wheel = with_capacity(capacity);
        for _ in 0..2 {
            let requests = usage().requests;
            let mut ids: Vec<_> = (0..capacity).map(|_| wheel.after(300)).collect();
            for _ in 0..100_000 {
                let index = choices.index(ids.len());
                let (id, delay) = (ids[index], choices.magnitude(62));
                match choices.up_to(7) {
                    0 => _ = wheel.reset(id, When::After(delay)),
                    1 => wheel.touch(id, delay),
                    2 => _ = wheel.pause(id),
                    3 => _ = wheel.resume(id),
                    4 => _ = wheel.advance(wheel.now() + choices.magnitude(20), 0),
                    5 => {
                        wheel.cancel(id);
                        ids[index] = wheel.after(delay);
                    }
                    _ => {
                        wheel.discard(id);
                        ids[index] = wheel.after(delay);
                    }
                }
            }
            assert_eq!(usage().requests, requests, "capacity {capacity}");
            wheel.check();
            // The second round shows that shrink keeps the capacity.
            ids.iter().for_each(|&id| wheel.discard(id));
            assert_eq!(wheel.shrink(), TW_OK);
        }
    }
}

/// Of every `stride` timers filed side by side, one stays. Storage that is returned only when
/// wholly empty would then grow with the timers ever added.
#[test]
fn scattered_survivors_do_not_pin_memory() {
    for (stride, discards) in [(31, false), (32, false), (32, true), (64, true)] {
        let wheel = with_capacity(0);
        for round in 0..300 {
            let delay = (1 << 30) + ((round % 3) << 24);
            let ids: Vec<_> = (0..2048).map(|_| wheel.after(delay)).collect();
            for (_, &id) in ids.iter().enumerate().filter(|(n, _)| n % stride != 0) {
                if discards {
                    wheel.discard(id);
                } else {
                    assert_eq!(wheel.cancel(id), TW_OK);
                }
            }
        }
        wheel.check();
        let (peak, scattered) = (wheel.counters().peak, held());
        drop(wheel);

        let packed = with_capacity(0);
        for _ in 0..peak {
            packed.after(1 << 30);
        }
        assert!(scattered <= held() * 8 / 5, "{scattered} against {}", held());
    }
}

#[test]
fn endless_resets_do_not_grow_the_wheel() {
    let mut choices = Choices::from_seed(0);
    let wheel = with_capacity(0);
    let ids: Vec<_> = (0..10_000).map(|_| wheel.after(1 << 30)).collect();
    let before = held();
    for _ in 0..1_000_000 {
        wheel.touch(choices.pick(&ids), (1 << 30) + choices.bits(26));
    }
    assert_eq!(wheel.pending(), ids.len());
    assert!(held() <= before * 8 / 5, "{before} grew to {}", held());
}

/// A sweep frees nothing while it passes the long-lived timers, and what the pool gains meanwhile must not add up.
#[test]
fn a_few_busy_timers_among_long_lived_ones_stay_within_the_capacity() {
    let (mut choices, wheel) = (Choices::from_seed(0), with_capacity(2000));
    let requests = usage().requests;
    let ids: Vec<_> = (0..2000).map(|_| wheel.after(1 << 40)).collect();
    let mut churn =
        |resets| (0..resets).for_each(|n| wheel.touch(ids[n % 10], 1 + choices.bits(12)));
    let mut most_entries =
        |resets: usize| (0..100).map(|_| (churn(resets / 100), wheel.entries()).1).max();
    let (early, late) = (most_entries(100_000).unwrap(), most_entries(2_000_000).unwrap());
    assert!(late <= early * 11 / 10, "{early} entries grew to {late}");
    assert_eq!(usage().requests, requests);
}

#[test]
fn ended_groups_leave_nothing_behind() {
    let wheel = with_capacity(0);
    let mut early = 0;
    for group in 1..=100_000 {
        let spec = Spec { group, ..Spec::plain(When::After(1)) };
        assert_eq!(wheel.add(spec).0, TW_OK);
        if group % 2 == 0 {
            assert_eq!(wheel.cancel_group(group), (TW_OK, 1));
            assert_eq!(wheel.advance(wheel.now() + 1, 0), (TW_OK, 1));
        }
        if group == 10_000 {
            early = held();
        }
    }
    assert!(held() <= early, "{early} grew to {}", held());
}

#[test]
fn a_small_wheel_is_small() {
    let (mut choices, wheel) = (Choices::from_seed(0), with_capacity(0));
    assert!(held() < 2048, "{} bytes", held());
    (0..1000).for_each(|_| _ = wheel.after(1 + choices.bits(16)));
    // Half of it is a reserve that is never touched.
    assert!(held() < 210_000, "{} bytes", held());
}

#[test]
fn a_repeating_timer_in_a_group_takes_at_most_88_bytes() {
    const GROUPS: u64 = 100_000;
    let (mut choices, wheel) = (Choices::from_seed(0), with_capacity(0));
    for round in 0..5 * GROUPS {
        let group = 1 + if round < GROUPS { round } else { choices.up_to(GROUPS - 1) };
        wheel.cancel_group(group);
        for period in [(); 5].map(|()| 1000 + choices.bits(14)) {
            wheel.add(Spec { period, group, ..Spec::plain(When::After(period)) });
        }
    }
    assert!(held() <= 88 * 5 * GROUPS, "{} bytes each", held() / (5 * GROUPS));
}

#[test]
fn capacity_reserves_the_figure_under_churn_up_to_its_limit() {
    let wheel = with_capacity(1_000_000);
    assert!((50_000_000..62_000_000).contains(&wheel.bytes()), "{} bytes", wheel.bytes());
    for (capacity, status) in [(1 << 29, TW_ERR_MEMORY), ((1 << 29) + 1, TW_ERR_ARGUMENT)] {
        let make = || Wheel::new(Options { capacity, ..Options::default() }, |_, _| {}).err();
        assert_eq!(refusing(Refuse::From(2), make).0, Some(status));
    }
}

#[test]
fn discards_and_open_runs_need_no_room_beyond_the_capacity() {
    const CAPACITY: usize = 1 << 15;
    let wheel = with_capacity(CAPACITY as u64);
    let requests = usage().requests;
    let ids: Vec<_> = (0..CAPACITY).map(|_| wheel.after(1)).collect();
    for &id in &ids[CAPACITY - 64..] {
        wheel.discard(id);
        assert_eq!(wheel.next(1, 0).0, TW_OK);
        wheel.after(9);
        wheel.after(9);
    }
    assert_eq!((wheel.pending(), usage().requests), (CAPACITY, requests));
}

#[test]
fn ended_catch_up_timers_leave_no_room_reserved() {
    let wheel = with_capacity(0);
    let spec = Spec { period: 1, cadence: TW_CADENCE_CATCH_UP, ..Spec::plain(When::After(1)) };
    let come_and_go = |timers| (0..timers).for_each(|_| wheel.discard(wheel.add(spec).1));
    come_and_go(1);
    let early = held();
    come_and_go(1000);
    assert_eq!(held(), early);
}
