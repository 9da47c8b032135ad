//! Ticks, passes and budgets, where time is exact.

use timewheel::{Cadence, HOUR, MICROSECOND, NEVER, SECOND, SchedulerOptions, TimerSpec};

use super::rig::*;

#[test]
fn a_deadline_rounds_up_to_the_tick_but_is_reported_as_asked_for() {
    let scheduler = manual();
    scheduler.set_time(900 * MICROSECOND).unwrap();
    let (id, events) = watched(&scheduler, TimerSpec::after(MS));
    assert_eq!((scheduler.remaining(id), scheduler.next_wakeup()), (Ok(Some(MS)), Ok(2 * MS)));
    let fired = [1800 * MICROSECOND, 2 * MS - 1, 2 * MS].map(|now| pass_at(&scheduler, now));
    assert_eq!(fired, [0, 0, 1]);
    let event = events.result();
    assert_eq!((event.id, event.due, event.now), (id, 1900 * MICROSECOND, 2 * MS));
}

#[test]
fn a_delay_counts_from_the_clock_after_a_stall_even_in_a_callback() {
    let scheduler = manual();
    scheduler.set_time(5 * SECOND).unwrap();
    let (_, inner) = reporting(&scheduler, TimerSpec::after(5 * SECOND), |scheduler, _| {
        scheduler.set_time(15 * SECOND).unwrap();
        watched(scheduler, TimerSpec::after(5 * SECOND)).1
    });
    let times = [10 * SECOND - 1, 10 * SECOND, 20 * SECOND - 1, 20 * SECOND];
    assert_eq!(times.map(|now| pass_at(&scheduler, now)), [0, 1, 0, 1]);
    assert_eq!(inner.result().result().due, 20 * SECOND);
}

#[test]
fn periods_add_up_exactly_whatever_the_tick() {
    for cadence in [Cadence::Skip, Cadence::CatchUp] {
        let scheduler = build(SchedulerOptions::new().manual_clock().tick(10 * MS));
        let spec = TimerSpec::after(25 * MS).every(25 * MS).cadence(cadence).max_runs(1000);
        let (_, events) = watched(&scheduler, spec);
        let fired: usize = (1..=2500).map(|tick| pass_at(&scheduler, tick * 10 * MS)).sum();
        let last = events.so_far().pop().unwrap();
        assert_eq!((fired, last.run, last.due, last.last), (1000, 1000, 25_000 * MS, true));
    }
}

#[test]
fn each_cadence_recovers_from_a_stall_in_its_own_way() {
    for (cadence, runs, next) in [
        (Cadence::Skip, &[(100, 2)][..], 400),
        (Cadence::CatchUp, &[(100, 0), (200, 0), (300, 0)], 400),
        (Cadence::FixedDelay, &[(100, 0)], 460),
    ] {
        let scheduler = manual();
        let spec = TimerSpec::after(100 * MS).every(100 * MS).cadence(cadence);
        let (id, seen) = reporting(&scheduler, spec, |scheduler, event| {
            scheduler.set_time(360 * MS).unwrap();
            (event.due / MS, event.missed)
        });
        pass_at(&scheduler, 350 * MS);
        assert_eq!(seen.so_far(), runs);
        assert_eq!(scheduler.info(id).unwrap().unwrap().due, next * MS);
    }
}

#[test]
fn any_time_is_valid_and_never_never_comes() {
    let scheduler = manual();
    scheduler.set_time(MS / 2).unwrap();
    let overdue = [AT_ONCE, TimerSpec::after(i64::MIN), TimerSpec::at(i64::MIN)];
    let overdue = overdue.map(|spec| watched(&scheduler, spec).1);
    let never = silent(&scheduler, TimerSpec::after(NEVER - 1));
    assert_eq!(pass_at(&scheduler, MS / 2), 3);
    assert_eq!(overdue.map(|events| events.result().due), [MS / 2, MS / 2, i64::MIN]);
    assert_eq!((scheduler.next_wakeup(), scheduler.remaining(never)), (Ok(NEVER), Ok(Some(NEVER))));
    silent(&scheduler, TimerSpec::at(NEVER - HOUR));
    assert_eq!((pass_at(&scheduler, NEVER), scheduler.pending()), (1, Ok(1)));
}

#[test]
fn a_timer_that_rearms_itself_at_once_waits_for_the_next_pass() {
    let scheduler = manual();
    reporting(&scheduler, AT_ONCE, |scheduler, event| scheduler.reset(event.id, 0));
    assert_eq!([0, 0, MS / 2].map(|now| pass_at(&scheduler, now)), [1, 1, 1]);
    assert_eq!(scheduler.next_wakeup(), Ok(MS / 2));
}

#[test]
fn a_budget_splits_a_pass_without_letting_new_timers_into_it() {
    let scheduler = manual();
    for _ in 0..5 {
        silent(&scheduler, TimerSpec::after(MS));
    }
    scheduler.set_time(MS).unwrap();
    let poll = || scheduler.poll(0, 2).map(|progress| (progress.fired, progress.more)).unwrap();
    assert_eq!(poll(), (2, true));
    silent(&scheduler, AT_ONCE);
    assert_eq!([poll(), poll(), poll(), poll()], [(2, true), (1, false), (1, false), (0, false)]);
}

#[test]
fn a_small_budget_gets_through_a_long_refile_in_order() {
    const TIMERS: i64 = 30_000;
    let scheduler = manual();
    let (sender, dues) = reports();
    for n in (0..TIMERS).rev() {
        let sender = sender.clone();
        scheduler.schedule(HOUR + n * MS, move |event| sender.send(event.due).unwrap()).unwrap();
    }
    scheduler.set_time(2 * HOUR).unwrap();
    let first = scheduler.poll(0, 1).unwrap();
    assert_eq!((first.fired, first.more), (0, true), "the budget caps refiling too");
    assert!((0..2 * TIMERS).any(|_| !scheduler.poll(0, 1).unwrap().more));
    assert!(dues.so_far().into_iter().eq((0..TIMERS).map(|n| HOUR + n * MS)));
}

#[test]
fn wait_runs_nothing_and_fixes_no_pass() {
    let scheduler = manual();
    silent(&scheduler, TimerSpec::after(MS));
    assert_eq!(scheduler.wait(0), Ok(false));
    scheduler.set_time(MS).unwrap();
    assert_eq!((scheduler.wait(0), scheduler.wait(NEVER)), (Ok(true), Ok(true)));
    silent(&scheduler, AT_ONCE);
    assert_eq!(pass_at(&scheduler, MS), 2);
}

#[test]
fn a_callback_that_asks_what_is_due_does_not_cut_its_pass_short() {
    let scheduler = manual();
    let (_, is_due) = reporting(&scheduler, AT_ONCE, |scheduler, _| {
        scheduler.set_time(MS).unwrap();
        scheduler.wait(0)
    });
    let (_, second) = watched(&scheduler, AT_ONCE);
    silent(&scheduler, TimerSpec::after(MS));
    assert_eq!((pass_at(&scheduler, 0), is_due.result()), (2, Ok(true)));
    assert_eq!((second.result().now, pass_at(&scheduler, MS)), (0, 1));
}

#[test]
fn set_time_wakes_a_blocked_poll_only_when_a_timer_is_due() {
    on_both_alarms(SchedulerOptions::new().manual_clock(), |scheduler| {
        silent(&scheduler, FAR);
        let poll = on_thread(&scheduler, |scheduler| scheduler.poll(NEVER, 0).unwrap().fired);
        for now in [HOUR - 1, HOUR] {
            poll.assert_still_waiting();
            scheduler.set_time(now).unwrap();
        }
        assert_eq!(poll.result(), 1);
    });
}
