//! No step pays for a whole cascade or a whole compaction. The work is counted, not timed.

use timewheel::ffi::*;

use crate::support::allocator::{Refuse, refusing};
use crate::support::handle::Wheel;
use crate::support::values::{Options, Spec, TW_NEVER, When};

const CROWD: usize = 1 << 14;
/// Timers move a chunk at a time.
const CHUNK: usize = 29;

/// A wheel with a crowd in the third slot of `level`, and the ticks in such a slot.
fn crowded(level: usize) -> (Wheel, tw_time) {
    let (wheel, span) = (Wheel::silent(Options::default()), 1 << (8 * level));
    for _ in 0..CROWD {
        wheel.after(3 * span - 1);
    }
    assert_eq!(wheel.timers_in_level(level), CROWD);
    (wheel, span)
}

#[test]
fn a_slot_drains_evenly_and_is_empty_two_lower_slots_early() {
    for level in 1..8 {
        let (wheel, span) = crowded(level);
        let (lower_slot, mut left) = (span / 256, CROWD);
        // The window before the crowd's own.
        for step in 0..=254 {
            wheel.advance(span + step * lower_slot, 0);
            let moved = left - wheel.timers_in_level(level);
            let share = if step == 0 { 0..=0 } else { CROWD / 256 - CHUNK..=CROWD / 256 + CHUNK };
            assert!(share.contains(&moved), "level {level}, step {step}: {moved} moved");
            left -= moved;
        }
        assert_eq!(left, 0);
    }
}

#[test]
fn steps_that_ended_before_the_window_move_nothing_and_the_first_inside_moves_its_share() {
    let (wheel, span) = crowded(1);
    for now in [1, span / 2, span - 1] {
        wheel.advance(now, 0);
        assert_eq!(wheel.timers_in_level(1), CROWD);
    }
    wheel.advance(span + 127, 0);
    assert!(wheel.timers_in_level(1).abs_diff(CROWD / 2) < CHUNK);
}

#[test]
fn a_share_that_the_budget_cut_short_is_still_owed() {
    let (wheel, span) = crowded(1);
    assert_eq!(wheel.advance(span + 127, 1), (TW_OK, 0));
    let after_one = wheel.timers_in_level(1);
    assert!((CROWD - 3000..CROWD).contains(&after_one));
    wheel.advance(span + 127, 1);
    assert!(wheel.timers_in_level(1) < after_one);
}

#[test]
fn no_horizon_passes_that_of_a_level_whose_drain_is_unfinished() {
    let (wheel, span) = crowded(2);
    wheel.advance(2 * span - 100, 1);
    assert!(wheel.timers_in_level(2) > 0);
    wheel.check();
}

#[test]
fn a_sleeper_is_woken_at_each_quarter_of_a_drain() {
    let (wheel, span) = crowded(2);
    for quarter in 5..8 {
        assert_eq!(wheel.next_wakeup(), quarter * span / 4);
        wheel.advance(wheel.next_wakeup(), 0);
    }
}

#[test]
fn a_few_timers_are_not_worth_an_early_wakeup() {
    let wheel = Wheel::silent(Options::default());
    for timers in 1..=40 {
        wheel.after(1 << 20);
        assert_eq!(wheel.next_wakeup() == 1 << 20, timers <= 32, "{timers} timers");
    }
}

#[test]
fn a_timer_still_in_a_draining_slot_is_woken_for_before_those_that_have_left_it() {
    let wheel = Wheel::silent(Options::default());
    for due in [[700; CHUNK].as_slice(), &[520]].concat() {
        wheel.after(due);
    }
    wheel.advance(260, 0);
    assert_eq!((wheel.timers_in_level(1), wheel.next_wakeup()), (1, 520));
}

#[test]
fn a_deadline_on_a_horizon_files_above_it() {
    let wheel = Wheel::silent(Options::default());
    for level in 1..8 {
        wheel.schedule(When::At(2 << (8 * level)), true, 0);
        assert_eq!(wheel.timers_in_level(level), 1);
    }
}

#[test]
fn no_call_sweeps_more_than_a_few_chunks() {
    let wheel = Wheel::silent(Options::default());
    let ids: Vec<_> = (0..1000).map(|_| wheel.after(1 << 30)).collect();
    let (mut entries, mut sweeps) = (wheel.entries(), 0);
    for &id in ids.iter().cycle().take(7000) {
        wheel.touch(id, 1 << 30);
        let before = std::mem::replace(&mut entries, wheel.entries());
        assert!(entries + 16 * CHUNK >= before && entries < 5500, "{before} became {entries}");
        sweeps += usize::from(entries < before);
    }
    assert!(sweeps > 0);
}

/// A wheel whose one timer is due at 400, behind `CROWD` cancelled ones.
fn behind_dead_entries() -> Wheel {
    let wheel = Wheel::silent(Options::default());
    let ids: Vec<_> = (0..CROWD).map(|_| wheel.after(300)).collect();
    wheel.after(400);
    assert_eq!(wheel.cancel_many(&ids).0, TW_OK);
    wheel
}

#[test]
fn dead_entries_count_against_a_budget() {
    let wheel = behind_dead_entries();
    assert_eq!(wheel.advance(400, 1), (TW_MORE, 0));
    assert!(wheel.entries() > CROWD - 3000);
}

#[test]
fn each_wakeup_drops_thousands_of_dead_entries_and_no_more() {
    let wheel = behind_dead_entries();
    assert_eq!(wheel.next_wakeup(), 300);
    assert!((CROWD - 5000..CROWD - 4000).contains(&wheel.entries()));
    assert!((0..CROWD / 4000 + 1).any(|_| wheel.next_wakeup() == 400));
}

#[test]
fn a_wakeup_leaves_a_large_cancelled_backlog_to_the_next_pass() {
    let wheel = Wheel::silent(Options::default());
    let spec = Spec { period: 1, cadence: TW_CADENCE_CATCH_UP, ..Spec::plain(When::After(1)) };
    let ids: Vec<_> = (0..CROWD).map(|_| wheel.add(spec).1).collect();
    while wheel.next(100, 0).0 == TW_OK {}
    ids.iter().for_each(|&id| assert_eq!(wheel.finish(id), TW_OK));
    wheel.touch(ids[0], 50);
    assert_eq!(wheel.cancel_many(&ids[1..]).0, TW_OK);
    assert_eq!(wheel.next_wakeup(), 100);
    assert_eq!((wheel.advance(100, 0), wheel.next_wakeup()), ((TW_OK, 0), 150));
}

#[test]
fn dead_entries_alone_wake_nobody() {
    let wheel = Wheel::silent(Options::default());
    let ids: Vec<_> = (0..CROWD).map(|_| wheel.after(300)).collect();
    wheel.pause(ids[0]);
    assert_eq!(wheel.cancel_many(&ids[1..]).0, TW_OK);
    assert_eq!(wheel.next_wakeup(), TW_NEVER);
}

#[test]
fn with_no_memory_to_grow_into_the_lists_are_packed() {
    let wheel = Wheel::silent(Options::default());
    let ids: Vec<_> = (0..250_000).map(|_| wheel.after(TW_NEVER)).collect();
    let ((), was_refused) = refusing(Refuse::From(1), || {
        // Each round leaves one timer behind in every chunk.
        for round in 0..4 {
            for (_, &id) in ids.iter().enumerate().filter(|(n, _)| n % CHUNK >= round) {
                assert_eq!(wheel.reset(id, When::After(1 << 30)), TW_OK);
            }
        }
    });
    assert!(was_refused);
    wheel.check();
}
