//! Stuns, haste and moves, as a game makes them. The model covers how they combine with everything else.

use std::rc::Rc;

use timewheel::ffi::{TW_ERR_MEMORY, TW_OK};
use timewheel::{Cadence, Error, Status, Time, TimerSpec, TimerState, Wheel, WheelOptions};

use crate::support::allocator::{Refuse, refusing};
use crate::support::handle;
use crate::support::values::{ClockChange, Options, Spec, When};

const ORC: u64 = 7;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Deed {
    Stun(Time),
    Wake,
    Rate(u32, u32),
    Cast,
}

fn cast(delay: Time) -> TimerSpec {
    TimerSpec::after(delay).group(ORC)
}

/// When each cast was due.
fn play(wheel: &mut Wheel<Deed>, step: usize, end: Time) -> Vec<Time> {
    let mut casts = Vec::new();
    for now in (wheel.now()..end).step_by(step).chain([end]) {
        wheel.advance(now, |wheel, event| match wheel[event.id] {
            Deed::Stun(length) => {
                let end = TimerSpec::at(wheel.freeze_group(ORC).unwrap() + length);
                wheel.add(end.group(ORC).unscaled(), Deed::Wake).unwrap();
            }
            Deed::Wake => assert!(wheel.thaw_group(ORC).unwrap().is_some()),
            Deed::Rate(over, under) => {
                assert_eq!(wheel.set_group_rate(ORC, over, under), Ok(event.due))
            }
            Deed::Cast => casts.push(event.due),
        });
    }
    casts
}

#[test]
fn stuns_stack_cover_later_timers_and_leave_pauses_alone() {
    let mut wheel = Wheel::new();
    let [_, paused] = [50, 10].map(|delay| wheel.add(cast(delay), Deed::Cast).unwrap());
    wheel.pause(paused);
    wheel.schedule(0, Deed::Stun(100)).unwrap();
    wheel.schedule(0, Deed::Stun(300)).unwrap();
    assert_eq!(play(&mut wheel, 1, 200), []);
    let joined = wheel.add(cast(20), Deed::Cast).unwrap();
    assert_eq!(wheel.info(joined).unwrap().state, TimerState::Frozen);
    assert_eq!(play(&mut wheel, 1, 1000), [320, 350]);
    assert_eq!((wheel.remaining(paused), wheel.thaw_group(ORC)), (Some(10), Ok(None)));
}

#[test]
fn the_length_of_a_step_changes_no_deadline() {
    for step in [1, 16, 600, 5000] {
        let mut wheel = Wheel::new();
        wheel.add(cast(500).every(500).cadence(Cadence::CatchUp), Deed::Cast).unwrap();
        for (due, deed) in [
            (100, Deed::Rate(2, 1)),
            (700, Deed::Rate(1, 3)),
            (2500, Deed::Stun(50)),
            (2700, Deed::Stun(200)),
        ] {
            wheel.schedule(due, deed).unwrap();
        }
        assert_eq!(play(&mut wheel, step, 5000), [300, 550, 1300, 3050, 4550], "steps of {step}");
    }
}

#[test]
fn rates_do_not_drift_even_when_their_denominators_have_no_common_multiple_that_fits() {
    let mut wheel = Wheel::new();
    let timer = wheel.add(cast(1 << 40), ()).unwrap();
    let rates = [999_983, 999_979, 999_961, 13, 10].map(|under| [(1, under), (under - 1, under)]);
    let rounds = 2000;
    for turn in 0..rounds * 10 {
        let (over, under) = rates[turn % 5][turn / 5 % 2];
        wheel.set_group_rate(ORC, over, under).unwrap();
        wheel.advance(wheel.now() + 1, |_, _| {});
    }
    // Each pair of rates adds up to 1.
    assert_eq!(wheel.remaining(timer), Some((1 << 40) - 5 * rounds as Time));
}

#[test]
fn a_pass_ends_though_each_run_brings_another_forward() {
    let mut wheel = Wheel::new();
    wheel.add(cast(5), ()).unwrap();
    let runs = wheel.advance(10, |wheel, event| {
        wheel.freeze_group(ORC).unwrap();
        wheel.add(TimerSpec::at(event.due).group(ORC), ()).unwrap();
        wheel.thaw_group(ORC).unwrap();
    });
    assert_eq!(runs, 1);
}

#[test]
fn payloads_move_without_being_dropped_and_a_last_run_stays() {
    let (payload, mut here) = (Rc::new(()), Wheel::new());
    let mut there = Wheel::with_options(WheelOptions::new().start(9000).id_space(2)).unwrap();
    here.add(cast(10).every(10).max_runs(1), payload.clone()).unwrap();
    let poison = here.add(cast(4).every(20).max_runs(3).tag(5), payload.clone()).unwrap();
    let mut moved = Vec::new();
    here.advance(10, |here, event| {
        if event.last {
            moved = here.move_group(ORC, &mut there, 8).unwrap();
        }
    });
    let info = there.info(moved[0].new).unwrap();
    assert_eq!((moved.len(), moved[0].old, here.pending()), (1, poison, 0));
    assert_eq!((info.due, info.runs, info.group, info.tag), (9014, 1, 8, 5));
    assert_eq!((Rc::strong_count(&payload), there.cancel(poison)), (2, Status::NotFound));
    drop(there);
    assert_eq!(Rc::strong_count(&payload), 1);
}

#[test]
fn a_group_is_saved_and_loaded_alone() {
    let (mut here, mut there) = (Wheel::new(), Wheel::new());
    here.schedule(5, 0u8).unwrap();
    let old = here.add(cast(50), 9).unwrap();
    let bytes = here.save_group(ORC, |_, &payload, out| out.push(payload)).unwrap();
    assert!(matches!(there.load_group(&bytes, 1, |_, _| None), Err(Error::Argument(_))));
    let moved = there.load_group(&bytes, 1, |id, bytes| (id == old).then_some(bytes[0])).unwrap();
    assert_eq!(
        (moved[0].old, there[moved[0].new], there.pending(), here.pending()),
        (old, 9, 1, 2)
    );
    assert!(matches!(there.load_group(&bytes, 1, |_, _| Some(0)), Err(Error::State(_))));
    let whole = here.save(|_, _, _| {}).unwrap();
    let refusal = Error::Format("the bytes are a saved wheel, not a saved group");
    assert_eq!(there.load_group(&whole, 2, |_, _| Some(0)), Err(refusal));
}

#[test]
fn without_memory_nothing_is_frozen_or_moved() {
    let mut refusals = [0, 0];
    for first_refused in 1.. {
        let [here, there] = [(); 2].map(|()| handle::Wheel::silent(Options::default()));
        for tag in 0..300 {
            here.add(Spec { group: ORC, tag, ..Spec::plain(When::After(10)) });
        }
        let ((frozen, moved), _) = refusing(Refuse::From(first_refused), || {
            (here.change_clock(ORC, ClockChange::Freeze).0, here.move_group(ORC, &there, ORC).0)
        });
        let (full, empty) = if moved == TW_OK { (&there, &here) } else { (&here, &there) };
        assert_eq!(full.group_info(ORC).1, [300, (frozen == TW_OK).into(), 1, 1]);
        assert_eq!((empty.group_info(ORC).1, empty.pending()), ([0, 0, 1, 1], 0));
        here.check();
        there.check();
        assert_eq!(full.advance(10, 0).1, if frozen == TW_OK { 0 } else { 300 });
        match (frozen, moved) {
            (TW_OK, TW_OK) => break,
            (TW_OK, TW_ERR_MEMORY) => refusals[1] += 1,
            _ => refusals[0] += 1,
        }
    }
    assert!(refusals.iter().all(|&count| count > 3), "{refusals:?}");
}
