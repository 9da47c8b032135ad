//! Totals, the lateness histogram, and how seldom the threads wake.

use timewheel::{HOUR, MICROSECOND, NEVER, SchedulerOptions, TimerSpec};

use super::rig::*;

#[test]
fn the_totals_say_how_each_timer_ended() {
    let scheduler = build(SchedulerOptions::new().manual_clock().max_pending(4));
    let ids = [FAR, FAR, FAR, AT_ONCE.every(MS).max_runs(2)].map(|spec| silent(&scheduler, spec));
    scheduler.add(FAR, |_| {}).unwrap_err();
    scheduler.cancel(ids[0]).unwrap();
    assert_eq!([0, MS].map(|now| pass_at(&scheduler, now)), [1, 1]);
    scheduler.stop().unwrap();
    let it = scheduler.counters().unwrap().timers;
    assert_eq!([it.scheduled, it.refused, it.peak, it.pending, it.runs], [4, 1, 4, 0, 2]);
    assert_eq!([it.fired, it.cancelled, it.stopped], [1, 1, 2]);
}

#[test]
fn lateness_falls_into_buckets_by_powers_of_two() {
    let edges = [(0, 0), (999, 0), (1000, 1), (1999, 1), (2000, 2), (1024 * MICROSECOND, 11)];
    let scheduler = manual();
    scheduler.set_time(HOUR).unwrap();
    let mut expected = [0; 32];
    for (lateness, bucket) in edges.into_iter().chain([(HOUR, 31), (NEVER, 31)]) {
        silent(&scheduler, TimerSpec::at(HOUR - lateness));
        pass_at(&scheduler, HOUR);
        expected[bucket] += 1;
        assert_eq!(scheduler.counters().unwrap().lateness, expected, "{lateness} ns");
    }
}

#[test]
fn lateness_includes_the_wait_behind_an_earlier_callback() {
    let scheduler = manual();
    reporting(&scheduler, AT_ONCE, |scheduler, _| scheduler.set_time(MS));
    silent(&scheduler, AT_ONCE);
    pass_at(&scheduler, 0);
    let lateness = scheduler.counters().unwrap().lateness;
    assert_eq!((lateness[0], lateness[10]), (1, 1));
}

#[test]
fn far_away_timers_wake_no_thread() {
    with_threads(2, |scheduler| {
        let ids: Vec<_> =
            (0..20_000).map(|n| silent(&scheduler, TimerSpec::after(HOUR + n * MS))).collect();
        for &id in &ids[..1000] {
            scheduler.reset(id, 2 * HOUR).unwrap();
        }
        std::thread::sleep(8 * A_MOMENT);
        // The clock may happen to cross the boundary at which they are refiled.
        let wakeups = scheduler.counters().unwrap().wakeups;
        assert!(wakeups <= 2, "{wakeups}");
    });
}

#[test]
fn wakeups_follow_the_runs_and_not_the_ticks() {
    with_threads(1, |scheduler| {
        silent(&scheduler, TimerSpec::after(500 * MS).every(500 * MS).max_runs(2));
        assert_eq!(scheduler.join(NEVER), Ok(true));
        let wakeups = scheduler.counters().unwrap().wakeups;
        assert!(wakeups <= 6, "{wakeups} in 1,000 ticks");
    });
}
