//! Of the calls on timers, only adding one or starting a walk can fail for memory, and then nothing changes.

use timewheel::ffi::*;

use super::differential::for_seeds;
use super::driver::Driver;
use super::moves::Profile;
use super::transcript::{Op, Output};
use crate::support::allocator::{Refuse, refusing, usage};
use crate::support::choices::Choices;
use crate::support::handle::{Wheel, last_error};
use crate::support::values::{Options, Spec, When};

/// One allocation fails, or all from that one on.
pub const PLANS: [fn(u64) -> Refuse; 2] = [Refuse::Only, Refuse::From];

pub fn assert_error_names_memory() {
    let message = last_error();
    assert!(message.contains("memory"), "{message:?}");
}

/// Repeats `op` with allocation 1 failing, then 2, and so on, and counts the failed calls.
fn fail_each_step(driver: &Driver, plan: fn(u64) -> Refuse, op: Op) -> u64 {
    let mut failures = 0;
    // What a failed call did allocate may be kept, so each step is tried until it is passed.
    while refusing(plan(failures / 4 + 1), || driver.perform(op)).0.0 == TW_ERR_MEMORY {
        failures += 1;
        assert_error_names_memory();
        if failures % 4 == 1 {
            driver.audit();
        }
    }
    failures
}

#[test]
fn new_fails_cleanly_at_each_allocation() {
    for plan in PLANS {
        for capacity in [0, 100, 40_000] {
            let options = Options { capacity, ..Options::default() };
            for step in 1.. {
                let before = usage().bytes;
                let (wheel, refused) = refusing(plan(step), || Wheel::new(options, |_, _| {}));
                match wheel {
                    Ok(wheel) => wheel.check(),
                    Err(status) => {
                        assert_eq!((status, refused), (TW_ERR_MEMORY, true));
                        assert_error_names_memory();
                    }
                }
                assert_eq!(usage().bytes, before, "a leak at allocation {step}");
                if !refused {
                    assert!(step > 1, "new allocated nothing");
                    break;
                }
            }
        }
    }
}

#[test]
fn every_kind_of_add_fails_cleanly_at_each_allocation() {
    let kinds: [fn(Spec, u64) -> Op; 6] = [
        |spec, _| Op::Schedule(spec),
        |spec, _| Op::Add(Spec { period: 9, ..spec }),
        |spec, _| Op::Add(Spec { group: 1, ..spec }),
        |spec, group| Op::Add(Spec { group, ..spec }),
        |mut spec, _| {
            spec.release = true;
            Op::Add(spec)
        },
        |mut spec, n| {
            (spec.period, spec.cadence, spec.max_runs) = (5, TW_CADENCE_CATCH_UP, 2);
            (spec.group, spec.release) = (n % 100, true);
            Op::Add(spec)
        },
    ];
    for plan in PLANS {
        for kind in kinds {
            let mut choices = Choices::from_seed(1);
            let driver = Driver::new(Choices::from_seed(2), Profile::default());
            let mut failures = 0;
            for n in 1..=1500 {
                let spec = Spec::plain(When::After(choices.magnitude(63)));
                failures += fail_each_step(&driver, plan, kind(spec, n));
            }
            assert!(failures > 0);
            assert_eq!(driver.wheel.pending(), 1500);
            driver.run_out();
        }
    }
}

#[test]
fn a_schedule_behind_a_batch_fails_cleanly() {
    let driver = Driver::new(Choices::from_seed(0), Profile::default());
    let mut failures = 0;
    for n in 0..20_000 {
        driver.perform(Op::Touch(n as tw_id, n));
        let first = driver.referee().model.upcoming().next().unwrap_or(0);
        driver.perform(Op::Touch(first, n * 31));
        let op = Op::Schedule(Spec::plain(When::After(n * 17)));
        if refusing(Refuse::From(1), || driver.perform(op)).0.0 == TW_ERR_MEMORY {
            failures += 1;
            assert_eq!(driver.perform(op).0, TW_OK);
        }
    }
    assert!(failures > 0);
    driver.run_out();
    assert_eq!(driver.wheel.counters().fired, 20_000);
}

#[test]
fn walks_fail_cleanly_at_each_allocation() {
    let profile =
        Profile { delay_bits: 20, population: 1000, features: true, ..Profile::default() };
    let driver = Driver::new(Choices::from_seed(3), profile);
    driver.populate(1000);
    for plan in PLANS {
        for group in [None, Some(1)] {
            assert!(fail_each_step(&driver, plan, Op::Walk(group)) > 0);
        }
    }
    driver.run_out();
}

#[test]
fn random_calls_match_the_model_with_no_memory_at_all() {
    for_seeds(36, |seed| {
        let mut choices = Choices::from_seed(seed);
        let population = [10, 300, 3000][seed as usize % 3];
        // What no memory does to an abandoned pass has a test of its own.
        let profile = Profile {
            abandons_passes: false,
            travels: false,
            ..Profile::choose(&mut choices, population)
        };
        let driver = Driver::new(choices, profile);
        driver.populate(population);
        refusing(Refuse::From(1), || {
            driver.play(1500);
            driver.run_out();
        });
    });
}

/// Timers that were added to one slot are spread over as many as possible, and gathered again.
#[test]
fn timers_can_be_scattered_with_no_memory_at_all() {
    for (timers, shrinks) in [(1, false), (40, true), (5000, false), (5000, true)] {
        let mut choices = Choices::from_seed(timers);
        let driver = Driver::new(Choices::from_seed(0), Profile::default());
        let schedule = |_| match driver.perform(Op::Schedule(Spec::plain(When::After(1)))) {
            (TW_OK, Output::Id(id)) => id,
            reply => panic!("{reply:?}"),
        };
        let ids: Vec<_> = (0..timers).map(schedule).collect();
        if shrinks {
            driver.perform(Op::Shrink);
        }
        refusing(Refuse::From(1), || {
            for round in 0..6 {
                for (n, &id) in ids.iter().enumerate() {
                    let own_slot = (1 + n as i64 / 8 % 511).saturating_mul(1 << (n % 8 * 8));
                    match (round + choices.up_to(1)) % 4 {
                        0 => driver.perform(Op::Reset(id, When::After(own_slot))),
                        1 => driver.perform(Op::Touch(id, own_slot)),
                        2 => driver.perform(Op::Pause(id)),
                        _ => driver.perform(Op::Touch(id, 70_000)),
                    };
                }
                driver.wheel.check();
                for &id in &ids {
                    driver.perform(Op::Resume(id));
                }
                driver.perform(Op::Advance(round as i64 * 3, 0));
            }
            driver.run_out();
        });
        let counters = driver.wheel.counters();
        assert_eq!(counters.fired + counters.pending, timers);
    }
}

#[test]
fn many_runs_can_be_open_with_no_memory_at_all() {
    let driver = Driver::new(Choices::from_seed(0), Profile::default());
    for n in 0..1000 {
        driver.perform(Op::Schedule(Spec::plain(When::After(n))));
    }
    refusing(Refuse::From(1), || {
        while driver.perform(Op::Next(1000, 0)).0 == TW_OK {}
        let open = driver.referee().open_runs.clone();
        assert_eq!(open.len(), 1000);
        for id in open {
            driver.perform(Op::Reset(id, When::At(-5)));
            driver.perform(Op::Finish(id));
        }
        driver.run_out();
    });
    assert_eq!(driver.wheel.counters().runs, 2000);
}

#[test]
fn a_past_deadline_needs_no_memory() {
    let wheel = Wheel::silent(Options { start: 1 << 21, ..Options::default() });
    let id = wheel.after(1 << 50);
    let ((_, event), refused) = refusing(Refuse::From(1), || {
        assert_eq!(wheel.reset(id, When::At(5)), TW_OK);
        wheel.next(1 << 40, 0)
    });
    assert_eq!((event.unwrap().due, refused), (5, false));
}

/// The one case in which a record cannot hold both a timer's deadline and the time that it sorts at.
#[test]
fn a_past_deadline_set_far_ahead_of_an_abandoned_pass_keeps_its_turn_with_no_memory() {
    const SET_AT: i64 = 1 << 21;
    for (plan, due) in [(Refuse::From(u64::MAX), 5), (Refuse::From(1), SET_AT)] {
        let wheel = Wheel::silent(Options::default());
        let (id, later) = (wheel.after(1 << 50), wheel.after(SET_AT + 1));
        for _ in 0..3000 {
            wheel.after(1 << 20);
        }
        assert_eq!(wheel.advance(SET_AT, 1), (TW_MORE, 0));
        assert_eq!(wheel.reset(id, When::At(5)), TW_OK);
        assert_eq!(refusing(plan, || wheel.advance(SET_AT + 1, 3000)).0, (TW_MORE, 3000));
        let event = wheel.next(SET_AT + 1, 0).1.unwrap();
        assert_eq!((event.id, event.due), (id, due));
        assert_eq!(wheel.next(SET_AT + 1, id).1.unwrap().id, later);
    }
}
