//! Bytes that are not what a save wrote.

use std::cell::Cell;

use timewheel::ffi::*;

use super::same_future::random_save;
use super::{VERSION_1, VERSION_2};
use crate::support::choices::Choices;
use crate::support::handle::{Wheel, last_error};
use crate::wheel::differential::for_seeds;
use crate::wheel::fuzzed::{self, is_accepted_and_sound, repair_checksum};

fn assert_refused(bytes: &[u8], reasons: &[&str]) {
    assert_eq!(Wheel::load_silent(bytes).err(), Some(TW_ERR_FORMAT));
    let message = last_error();
    assert!(reasons.iter().any(|reason| message.contains(reason)), "{message:?}");
}

fn is_accepted_when_resealed(mut bytes: Vec<u8>) -> bool {
    repair_checksum(&mut bytes);
    is_accepted_and_sound(&bytes)
}

#[test]
fn every_truncation_is_refused() {
    for length in 0..VERSION_2.len() {
        assert_refused(&VERSION_2[..length], &["truncated"]);
    }
}

#[test]
fn every_flipped_bit_is_refused() {
    for bit in 0..8 * VERSION_2.len() {
        let mut bytes = VERSION_2.to_vec();
        bytes[bit / 8] ^= 1 << (bit % 8);
        let reasons: &[&str] = match bit / 8 {
            0..8 => &["not a saved wheel"],
            8..12 => &["newer", "version is 0"],
            12..20 => &["truncated", "corrupt"],
            _ => &["checksum does not match"],
        };
        assert_refused(&bytes, reasons);
    }
}

#[test]
fn foreign_newer_and_overlong_bytes_are_refused() {
    assert_refused(b"SQLite format 3\0", &["not a saved wheel"]);
    assert_refused(b"\x89TWHEEL\n\0\0\0\0", &["version is 0"]);
    assert_refused(b"{", &["not a saved wheel"]);
    assert_refused(b"\x89TWHEEL\n\x03\0\0\0", &["newer"]);
    assert_refused(&[VERSION_2, &[0]].concat(), &["followed by other bytes"]);
}

#[test]
fn a_timer_with_no_runs_left_is_refused() {
    let runs_then_limit_then_group = [0u64, 2, 7].map(u64::to_le_bytes).concat();
    let runs = VERSION_2.windows(24).position(|it| it == runs_then_limit_then_group).unwrap();
    for done in [2, 3] {
        let mut bytes = VERSION_2.to_vec();
        bytes[runs] = done;
        repair_checksum(&mut bytes);
        assert_refused(&bytes, &["contradicts itself"]);
    }
}

#[test]
fn any_one_changed_byte_under_a_good_checksum_is_refused_or_sound() {
    let changes = (0..VERSION_2.len() - 4).flat_map(|at| [1, 0x80].map(|bits| (at, bits)));
    let accepted = changes.filter(|&(at, bits)| {
        let mut bytes = VERSION_2.to_vec();
        bytes[at] ^= bits;
        is_accepted_when_resealed(bytes)
    });
    assert!(accepted.count() > 0);
}

#[test]
fn random_changes_under_a_good_checksum_are_refused_or_sound() {
    let accepted = Cell::new(0);
    for_seeds(60, |seed| {
        let mut choices = Choices::from_seed(seed);
        let original = if seed % 3 == 0 { VERSION_1.to_vec() } else { random_save(seed) };
        // Most zeros are bits of vacancies that no record has.
        let fields: Vec<_> = (20..original.len() - 12).filter(|&at| original[at] != 0).collect();
        for _ in 0..100 {
            let mut bytes = original.clone();
            for _ in 0..=choices.up_to(2) {
                let at = choices.pick(&fields) - choices.pick(&[0, 0, 1, 4, 8]);
                let other = original[choices.pick(&fields)..].first_chunk().unwrap();
                let (small, any) = (choices.magnitude(5), choices.magnitude(63));
                let copied = i64::from_le_bytes(*other);
                let value = choices.pick(&[small, any, copied, copied, -1, -2, i64::MAX, i64::MIN]);
                let width = choices.pick(&[1, 4, 8]);
                bytes[at..at + width].copy_from_slice(&value.to_le_bytes()[..width]);
            }
            accepted.set(accepted.get() + u32::from(is_accepted_when_resealed(bytes)));
        }
    });
    assert!(accepted.get() > 0);
}

#[test]
fn the_fuzzers_seed_is_sound() {
    fuzzed::load(VERSION_2);
}
