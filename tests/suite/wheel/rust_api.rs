//! What the safe Rust API adds to the contract: who owns a payload, and when it is dropped.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use timewheel::{
    End, Error, NEVER, Refused, Status, TimerId, TimerSpec, TimerState, Wheel, WheelOptions,
};

#[test]
fn every_payload_is_dropped_once_when_its_timer_ends() {
    let token = Rc::new(());
    let held = || Rc::strong_count(&token) - 1;
    let mut wheel = Wheel::with_options(WheelOptions::new().max_pending(8)).unwrap();
    let specs = [TimerSpec::after(5), TimerSpec::after(5).group(1)];
    let ids: Vec<_> = (0..8).map(|n| wheel.add(specs[n % 2], token.clone()).unwrap()).collect();
    let refused = wheel.schedule(1, token.clone()).unwrap_err();
    assert!(matches!(refused.error, Error::Full(_)) && Rc::ptr_eq(&refused.payload, &token));
    drop(refused);
    assert_eq!(held(), 8);

    assert_eq!((wheel.cancel(ids[0]), wheel.cancel(ids[1])), (Status::Done, Status::Done));
    let removed = wheel.remove(ids[2]);
    assert_eq!((held(), wheel.remove(ids[2])), (6, None));
    drop(removed);
    wheel.reset(ids[4], NEVER);
    assert_eq!((wheel.cancel_group(1), held()), (3, 2));
    wheel.add(TimerSpec::after(5).every(5), token.clone()).unwrap();
    assert_eq!((wheel.advance(5, |_, _| {}), held()), (2, 2));
    drop(wheel);
    assert_eq!(held(), 0);
}

#[test]
fn batch_calls_answer_for_each_item_and_hand_back_what_is_refused() {
    let mut wheel = Wheel::with_options(WheelOptions::new().max_pending(2)).unwrap();
    let mut added = Vec::new();
    wheel.schedule_many([(5, 'a'), (5, 'b'), (5, 'c')], |place, it| added.insert(place, it));
    let [Ok(a), Ok(b), Err(Refused { payload: 'c', .. })] = added[..] else { panic!("{added:?}") };
    let mut answers = Vec::new();
    wheel.cancel_many(&[a, a], |place, status| answers.push((place, status)));
    wheel.reset_many(&[(a, 9), (b, 9)], |place, status| answers.push((place, status)));
    let (done, ended) = (Status::Done, Status::NotFound);
    assert_eq!(answers, [(0, done), (1, ended), (0, ended), (1, done)]);
    assert_eq!((wheel.pending(), wheel.remaining(b)), (1, Some(9)));
}

#[test]
fn a_discard_hides_the_payload() {
    let mut wheel = Wheel::new();
    let ids: Vec<_> = (0..20_000).map(|n| wheel.schedule(9, n).unwrap()).collect();
    wheel.discard(ids[7]);
    // The next id is guessed and discarded before it is issued, which must do nothing.
    let guess = TimerId::from_bits(ids[19_999].to_bits() + 1);
    wheel.discard(guess);
    assert_eq!(wheel.schedule(9, -1), Ok(guess));
    assert_eq!([ids[7], ids[8], guess].map(|id| wheel.get(id)), [None, Some(&8), Some(&-1)]);
    wheel.discard(guess);
    assert_eq!((wheel.get(guess).copied(), wheel.pending()), (None, 19_999));
}

#[test]
fn a_handler_can_change_its_payload_and_revive_its_timer() {
    let mut wheel = Wheel::new();
    let id = wheel.schedule(1, 0).unwrap();
    for now in 1..=5 {
        wheel.advance(now, |wheel, event| {
            wheel[event.id] += 1;
            assert_eq!(wheel.reset(event.id, 2), Status::Running);
        });
    }
    assert_eq!((wheel[id], wheel.remaining(id)), (3, Some(2)));
}

#[test]
fn a_panic_in_a_handler_leaves_its_run_open_and_the_rest_due() {
    let mut wheel = Wheel::new();
    let [first, second] = ["first", "second"].map(|name| wheel.schedule(1, name).unwrap());
    assert!(
        catch_unwind(AssertUnwindSafe(|| wheel.advance(1, |_, _| panic!("on purpose")))).is_err()
    );
    assert_eq!(wheel.info(first).unwrap().state, TimerState::Running);
    assert_eq!(wheel.begin(1).unwrap().id, second);
    assert_eq!(wheel.finish(first), Some(("first", End::Fired)));
}

#[test]
fn budgets_snapshots_and_groups_work_from_rust() {
    let mut wheel = Wheel::new();
    let ids =
        [30, 10, 20].map(|due| wheel.add(TimerSpec::at(due).group(due as u64 / 20), due).unwrap());
    assert!(wheel.ids().unwrap().eq([ids[1], ids[2], ids[0]]));
    assert!(wheel.group_ids(1).unwrap().eq([ids[2], ids[0]]));
    assert_eq!(
        (wheel.pause_group(1), wheel.advance(100, |_, _| {}), wheel.resume_group(1)),
        (2, 1, 2)
    );
    assert_eq!(wheel.next_wakeup(), 120);
    let progress = [(); 2].map(|()| wheel.advance_with_budget(200, 1, |_, _| {}));
    assert_eq!(progress.map(|it| (it.fired, it.more)), [(1, true), (1, false)]);
    let refused = wheel.add(TimerSpec::after(1).max_runs(2), 0).unwrap_err();
    assert_eq!(refused.to_string(), "max_runs is set, but period is 0");
}

#[test]
fn a_lone_timer_does_not_hide_the_crowd_behind_it_from_a_sleeper() {
    const CROWD: i64 = 10 << 16;
    let mut wheel = Wheel::new();
    for n in 0..1_000 {
        wheel.schedule_at(CROWD + n, ()).unwrap();
    }
    wheel.schedule_at(CROWD - 1, ()).unwrap();
    assert_eq!(wheel.next_wakeup(), CROWD - (3 << 14));
}

#[test]
fn the_next_wakeup_is_exact_for_the_few_survivors_of_a_crowd() {
    let mut wheel = Wheel::new();
    let ids: Vec<_> = (0..200).map(|_| wheel.schedule(1_000_000, ()).unwrap()).collect();
    assert!(wheel.next_wakeup() < 1_000_000);
    ids[1..199].iter().for_each(|&id| wheel.discard(id));
    assert_eq!(wheel.next_wakeup(), 1_000_000);
}

#[test]
fn touch_shrink_and_the_getters_work_from_rust() {
    let mut wheel = Wheel::with_options(WheelOptions::new().start(7)).unwrap();
    let ids: Vec<_> = (0..1000).map(|_| wheel.schedule(1, ()).unwrap()).collect();
    wheel.touch(ids[0], 5);
    assert_eq!(
        (wheel.advance(8, |_, _| {}), wheel.now(), wheel.remaining(ids[0])),
        (999, 8, Some(4))
    );
    let before = wheel.counters();
    wheel.shrink();
    assert!(before.fired == 999 && wheel.counters().bytes < before.bytes);
    assert_eq!(format!("{wheel:?}"), "Wheel { now: 8, .. }");
}
