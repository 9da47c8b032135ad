//! How much memory a load takes, and what save and load do without it.

use std::cell::RefCell;
use std::rc::Rc;

use timewheel::ffi::*;

use super::VERSION_1;
use crate::support::allocator::{peak_of, refusing, usage};
use crate::support::handle::{Notice, Wheel};
use crate::support::values::{Options, Spec, When};
use crate::wheel::fuzzed::memory_allowed_for;
use crate::wheel::out_of_memory::{PLANS, assert_error_names_memory};

#[test]
fn a_load_stays_within_the_documented_bound() {
    let plain = Spec::plain(When::After(1));
    for records in [0, 64, 1984, 4032, 4097, 16_385, 60_000] {
        let wheel = Wheel::silent(Options::default());
        let assert_within_bound = || {
            let bytes = wheel.save().unwrap();
            let (loaded, peak) = peak_of(|| Wheel::load_silent(&bytes));
            assert!(
                loaded.is_ok() && peak <= memory_allowed_for(&bytes),
                "{peak} for {}",
                bytes.len()
            );
        };
        let grouped = |group| Spec { group, period: 1, cadence: TW_CADENCE_CATCH_UP, ..plain };
        let ids: Vec<_> = (1..=records).map(|group| wheel.add(grouped(group)).1).collect();
        assert_within_bound();
        // A timer alone in its block takes the most memory for its bytes.
        ids.into_iter()
            .filter(|id| id % 256 != 0)
            .for_each(|id| assert_eq!(wheel.cancel(id), TW_OK));
        assert_within_bound();
    }
}

#[test]
fn save_fails_cleanly_at_each_allocation() {
    let wheel = Wheel::load_silent(VERSION_1).unwrap();
    // With an open run there are more timers than are pending.
    assert_eq!(wheel.next(100, 0).0, TW_OK);
    let (expected, held) = (wheel.save().unwrap(), usage().bytes);
    for plan in PLANS {
        let failures = (1..).take_while(|&step| {
            let (saved, refused) = refusing(plan(step), || wheel.save());
            assert_eq!(usage().bytes, held, "a leak at allocation {step}");
            assert!(saved == if refused { Err(TW_ERR_MEMORY) } else { Ok(expected.clone()) });
            refused
        });
        assert!(failures.count() > 2);
        assert_error_names_memory();
    }
}

#[test]
fn load_fails_cleanly_at_each_allocation() {
    let options = Options { capacity: 300, release: true, ..Options::default() };
    for plan in PLANS {
        let mut decoded = 0;
        let failures = (1..).take_while(|&step| {
            let (held, endings) = (usage().bytes, Rc::new(RefCell::new(Vec::new())));
            let written = Rc::clone(&endings);
            let hook = move |_: &_, notice| {
                if let Notice::Release(ending) = notice {
                    written.borrow_mut().push((ending.data, ending.id, ending.why));
                }
            };
            let (loaded, refused) = refusing(plan(step), || Wheel::load(VERSION_1, options, hook));
            if let Err(status) = loaded.map(|wheel| wheel.check()) {
                assert_eq!((status, refused), (TW_ERR_MEMORY, true));
                assert_error_names_memory();
                decoded = decoded.max(endings.borrow().len());
                let expected: Vec<_> =
                    (1..=decoded).map(|data| (data, 0, TW_END_REFUSED)).collect();
                assert_eq!(endings.take(), expected);
            }
            assert_eq!(usage().bytes, held, "a leak at allocation {step}");
            refused
        });
        assert!(failures.count() > 10);
        assert_eq!(decoded, 15);
    }
}

#[test]
fn a_capacity_takes_the_same_memory_however_old_the_wheel() {
    let [young, old] = [2, u32::MAX - 1].map(|lap| {
        let wheel = Wheel::silent(Options::default());
        wheel.skip_to_lap(lap);
        let options = Options { capacity: 1, ..Options::default() };
        Wheel::load(&wheel.save().unwrap(), options, |_, _| {}).unwrap().bytes()
    });
    assert_eq!(young, old);
}
