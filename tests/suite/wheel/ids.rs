//! Ids are repeatable, and never come back.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

use timewheel::ffi::*;

use super::differential::for_seeds;
use crate::support::choices::Choices;
use crate::support::handle::{Handle, Notice, Wheel};
use crate::support::values::{Options, Spec, When};

fn assert_ended(wheel: &Handle, id: tw_id) {
    assert_eq!(wheel.remaining(id), (TW_NOT_FOUND, 0));
    assert_eq!(wheel.reset(id, When::After(1)), TW_NOT_FOUND);
    assert_eq!(wheel.pause(id), TW_NOT_FOUND);
    assert_eq!(wheel.resume(id), TW_NOT_FOUND);
    assert_eq!(wheel.finish(id), TW_NOT_FOUND);
    assert_eq!(wheel.cancel(id), TW_NOT_FOUND);
    wheel.touch(id, 1);
    wheel.discard(id);
}

fn query(wheel: &Handle, choices: &mut Choices, id: tw_id) {
    match choices.up_to(400) {
        0 => _ = wheel.walk(None, |_| false),
        1..=8 => _ = wheel.pending(),
        9..=16 => _ = wheel.counters(),
        17..=24 => _ = wheel.remaining(id),
        25..=32 => _ = wheel.info(id),
        33..=40 => _ = wheel.next_wakeup(),
        _ => {}
    }
}

/// Plays the script of `seed`, and gives the ids issued, then the ids in the order they ran.
fn history(seed: u64, budget: usize, with_queries: bool) -> (Vec<tw_id>, Vec<tw_id>) {
    let ran = Rc::new(RefCell::new(Vec::new()));
    let log = Rc::clone(&ran);
    let wheel = Wheel::new(Options::default(), move |wheel, notice| {
        let Notice::Run(event) = notice else { return };
        log.borrow_mut().push(event.id);
        match event.data % 8 {
            1 => log.borrow_mut().push(wheel.after(event.due % 700)),
            2 => wheel.discard(wheel.after(5)),
            _ => {}
        }
        if with_queries {
            wheel.pending();
        }
    })
    .unwrap();

    let mut script = Choices::from_seed(seed);
    let mut noise = Choices::from_seed(!seed);
    let bits = script.pick(&[9, 13, 18, 30]);
    let mut ids = vec![wheel.after(1)];
    for data in 0..12_000 {
        let id = ids[ids.len() - 1 - script.index(ids.len().min(2000))];
        let delay = script.bits(bits);
        match script.up_to(199) {
            0..=89 => ids.push(wheel.schedule(When::After(delay), true, data).1),
            90..=92 => {
                let spec = Spec {
                    period: delay + 1,
                    max_runs: 3,
                    group: 1,
                    ..Spec::plain(When::After(delay))
                };
                ids.push(wheel.add(spec).1);
            }
            93..=95 => _ = wheel.cancel(id),
            96..=135 => wheel.discard(id),
            136..=198 => wheel.touch(id, delay),
            _ => {
                let now = wheel.now() + delay / 8;
                while wheel.advance(now, budget).0 == TW_MORE {}
            }
        }
        if with_queries {
            query(&wheel, &mut noise, id);
        }
    }
    (ids, ran.take())
}

#[test]
fn the_same_calls_give_the_same_ids_and_order() {
    for_seeds(4, |seed| {
        assert!(history(seed, 0, false) == history(seed, 0, false));
    });
}

#[test]
fn budgets_change_neither_ids_nor_order() {
    for_seeds(8, |seed| {
        let unlimited = history(seed, 0, false);
        assert!(history(seed, 1, false) == unlimited);
        assert!(history(seed, 7, false) == unlimited);
    });
}

#[test]
fn queries_change_neither_ids_nor_order() {
    for_seeds(8, |seed| {
        assert!(history(seed, 0, true) == history(seed, 0, false));
    });
}

#[test]
fn calls_on_an_id_before_it_is_issued_do_not_reach_its_timer() {
    // The first wheel shows which ids the second will issue.
    let play = |foreseen: &[tw_id]| {
        let wheel = Wheel::silent(Options::default());
        let earlier: Vec<_> = (0..100).map(|_| wheel.after(10)).collect();
        earlier.iter().for_each(|&id| wheel.discard(id));
        let mut ids = Vec::new();
        for &id in foreseen {
            wheel.touch(id, 1);
            wheel.discard(id);
            ids.push(wheel.after(50));
        }
        wheel.check();
        assert_eq!(wheel.advance(49, 0), (TW_OK, 0));
        assert_eq!(wheel.advance(50, 0), (TW_OK, foreseen.len()));
        ids
    };
    let foreseen = play(&[u64::MAX; 500]);
    assert_eq!(play(&foreseen), foreseen, "the guesses were wrong");
}

/// A badge names its lap in five bits, so these are the ids that a live timer could be mistaken for.
fn look_alikes(id: tw_id) -> impl Iterator<Item = tw_id> {
    [-128, -64, -32, 32, 64, 96, 128, 1 << 31]
        .into_iter()
        .map(move |laps: i64| id.wrapping_add_signed(laps << 32))
}

#[test]
fn timers_outlive_any_number_of_laps_and_are_never_mistaken() {
    for_seeds(6, |seed| {
        let (mut choices, wheel) = (Choices::from_seed(seed), Wheel::silent(Options::default()));
        wheel.skip_to_lap(choices.pick(&[0, 1 << 20, (1 << 27) - 100]));
        let (mut live, mut issued) = (Vec::new(), HashSet::new());
        let first_lap = wheel.after(1 << 40) >> 32;
        for step in 0.. {
            let id = wheel.after(1 << 40);
            assert!(issued.insert(id), "id {id} came back");
            live.push(id);
            // The crowd swells and thins, so that laps differ in length. Most die young.
            while live.len() > [3, 300, 40][step / 5000 % 3] {
                let place = live.len() - 1 - (choices.magnitude(9) as usize).min(live.len() - 1);
                assert_eq!(wheel.cancel(live.remove(place)), TW_OK);
            }
            if step % 97 == 0 {
                wheel.check();
                for &id in &live {
                    look_alikes(id).for_each(|forged| assert_ended(&wheel, forged));
                    assert_eq!(wheel.reset(id, When::After(1 << 40)), TW_OK);
                }
            }
            if step % 7001 == 0 {
                assert_eq!(wheel.shrink(), TW_OK);
            }
            if id >> 32 > first_lap + 200 {
                break;
            }
        }
        assert_eq!(wheel.advance(1 << 40, 0), (TW_OK, live.len() + 1));
    });
}

#[test]
fn a_tiny_wheel_takes_longer_laps_as_it_ages() {
    let wheel = Wheel::silent(Options::default());
    wheel.skip_to_lap(12 << 27);
    let come_and_go = |_| Some(wheel.after(9)).inspect(|&id| wheel.discard(id)).unwrap() >> 32;
    assert!((0..4096).map(come_and_go).all(|lap| lap == 12 << 27));
}

#[test]
fn ids_stay_stale_when_shrunk_storage_returns() {
    const TIMERS: usize = 40_000;
    for skips_laps in [false, true] {
        let wheel = Wheel::silent(Options::default());
        let mut ended = HashSet::new();
        for round in 0..4 {
            let ids: Vec<_> = (0..TIMERS).map(|_| wheel.after(1000)).collect();
            ended.iter().for_each(|&id| assert_ended(&wheel, id));
            assert_eq!(wheel.pending(), TIMERS);
            for &id in &ids {
                assert!(ended.insert(id), "id {id} came back");
                assert_eq!(wheel.cancel(id), TW_OK);
            }
            // Some storage is reused more often than its neighbours.
            for _ in 0..10 {
                let id = wheel.after(1);
                assert!(ended.insert(id), "id {id} came back");
                assert_eq!(wheel.cancel(id), TW_OK);
            }
            if skips_laps && round == 0 {
                wheel.skip_to_lap(33);
            }
            assert_eq!(wheel.shrink(), TW_OK);
            wheel.check();
            ids.iter().for_each(|&id| assert_ended(&wheel, id));
        }
    }
}

#[test]
fn release_functions_change_no_ids() {
    let [with, without] = [true, false].map(|release| {
        let wheel = Wheel::silent(Options { release, ..Options::default() });
        let come_and_go = |_| Some(wheel.after(9)).inspect(|&id| wheel.discard(id));
        (0..300).map(come_and_go).collect::<Vec<_>>()
    });
    assert_eq!(with, without);
}
