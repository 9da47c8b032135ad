//! Wherever a wheel is saved, the loaded one does what the saved one would have.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use timewheel::ffi::*;

use crate::support::choices::Choices;
use crate::support::handle::Notice;
use crate::support::values::{Spec, When};
use crate::wheel::differential::for_seeds;
use crate::wheel::driver::Driver;
use crate::wheel::moves::{Profile, Saving};
use crate::wheel::recorder::Recorder;
use crate::wheel::transcript::Op;

/// Plays random calls, with a reload after each of `rounds`.
fn play(seed: u64, population: usize, rounds: usize, saving: Saving, comparable: bool) -> Driver {
    let mut choices = Choices::from_seed(seed);
    let chosen = Profile::choose(&mut choices, population);
    let profile = Profile { saving, comparable, frees: false, ..chosen };
    let driver = Driver::new(Choices::from_seed(!seed), profile);
    driver.populate(population);
    for _ in 0..rounds {
        if choices.one_in(16) {
            driver.wheel.skip_to_lap(choices.magnitude(20) as u32);
        }
        driver.play(choices.up_to(40) as usize);
        driver.perform(Op::Reload);
        driver.wheel.check();
    }
    driver
}

/// The bytes of a small wheel with a random past.
pub fn random_save(seed: u64) -> Vec<u8> {
    let driver = play(seed, 30, 2, Saving::Pretend, false);
    driver.play(40);
    driver.wheel.save().unwrap()
}

fn compare_with_a_wheel_never_saved(seeds: u64, population: usize, rounds: usize) {
    for_seeds(seeds, |seed| {
        let [reloaded, untouched] = [Saving::Really, Saving::Pretend].map(|saving| {
            let driver = play(seed, population, rounds, saving, true);
            driver.run_out();
            driver.history.take()
        });
        for (reloaded, untouched) in reloaded.iter().zip(&untouched) {
            assert_eq!(reloaded, untouched);
        }
        assert_eq!(reloaded.len(), untouched.len());
    });
}

#[test]
fn tiny_wheels_give_the_same_ids_and_runs() {
    compare_with_a_wheel_never_saved(200, 4, 10);
}

#[test]
fn small_wheels_give_the_same_ids_and_runs() {
    compare_with_a_wheel_never_saved(80, 150, 20);
}

#[test]
fn large_wheels_give_the_same_ids_and_runs() {
    compare_with_a_wheel_never_saved(2, 20_000, 8);
}

#[test]
fn reloaded_wheels_match_the_model_under_budgets_and_wakeups() {
    for_seeds(20, |seed| play(seed, 1500, 25, Saving::Really, false).run_out());
}

#[test]
fn order_survives_a_reload_in_the_middle_of_refiling() {
    for_seeds(6, |seed| {
        let mut choices = Choices::from_seed(seed);
        let span = 1 << (8 * (1 + seed % 6));
        let profile = Profile { saving: Saving::Really, ..Profile::default() };
        let driver = Driver::new(Choices::from_seed(seed), profile);
        let ticks: Vec<_> = (0..20).map(|_| 3 * span + choices.up_to(span as u64) as i64).collect();
        for _ in 0..5000 {
            driver.perform(Op::Schedule(Spec::plain(When::At(choices.pick(&ticks)))));
        }
        for step in 0..24 {
            let now = if seed % 2 == 0 { span / 6 * step } else { 4 * span };
            driver.perform(Op::Advance(now, 1));
            driver.perform(Op::Schedule(Spec::plain(When::At(choices.pick(&ticks)))));
            if choices.one_in(3) {
                driver.perform(Op::Reload);
            }
        }
        driver.run_out();
        assert_eq!(driver.wheel.pending(), 0);
    });
}

#[test]
fn a_save_from_a_callback_goes_on_where_that_returns() {
    let saves = Cell::new(0);
    for_seeds(150, |seed| {
        let saved = Rc::new(RefCell::new(None));
        let (slot, runs) = (Rc::clone(&saved), Cell::new(0));
        let original = Recorder::load(&random_save(seed), move |wheel, notices| {
            if let Some(Notice::Run(_)) = notices.last()
                && runs.replace(runs.get() + 1) == seed % 7
            {
                slot.replace(Some(wheel.save().unwrap()));
                notices.clear();
            }
        });
        let original = original.unwrap();
        let now = original.wheel.now().saturating_add(1 << (seed % 30));
        original.wheel.advance(now, 0);
        let Some(bytes) = saved.take() else { return };
        let loaded = Recorder::load(&bytes, |_, _| {}).unwrap();
        assert_eq!(loaded.wheel.advance(now, 0).0, TW_OK);
        assert_eq!(loaded.take_notices(), original.take_notices());
        assert_eq!(loaded.run_to_the_end(), original.run_to_the_end());
        saves.set(saves.get() + 1);
    });
    assert!(saves.get() > 0);
}

#[test]
fn the_same_calls_give_the_same_bytes() {
    for_seeds(60, |seed| {
        let driver = play(seed, 100, 5, Saving::Pretend, false);
        let bytes = driver.wheel.save().unwrap();
        assert!(driver.wheel.save().unwrap() == bytes, "saving changed the wheel");
        assert!(play(seed, 100, 5, Saving::Pretend, false).wheel.save().unwrap() == bytes);
    });
}

#[test]
fn a_catch_up_repeat_is_saved_at_each_point_of_a_pass_that_time_overtakes() {
    let profile = Profile { saving: Saving::Really, abandons_passes: true, ..Profile::default() };
    let driver = Driver::new(Choices::from_seed(0), profile);
    let at = |due| Spec::plain(When::At(due));
    driver.perform(Op::Add(Spec { period: 10, cadence: TW_CADENCE_CATCH_UP, ..at(10) }));
    for _ in 0..3 {
        driver.perform(Op::Schedule(at(30)));
    }
    for now in [30, 30, 30, 50, 50, 50, 50, 50] {
        driver.perform(Op::Advance(now, 1));
        assert_eq!(driver.perform(Op::Save).0, TW_OK);
    }
}
