use timewheel::patterns::Idle::{Both, Read, Write};
use timewheel::patterns::*;
use timewheel::{Scheduler, Time};

use super::rig::*;

fn watching(thresholds: IdleThresholds) -> (Scheduler, IdleWatch, Reports<(Time, Idle, bool)>) {
    let (scheduler, (sender, events)) = (manual(), reports());
    let clock = scheduler.handle();
    let on_idle = move |kind, first| _ = sender.send((clock.now() / S, kind, first));
    let watch = IdleWatch::new(&scheduler, thresholds, on_idle).unwrap();
    (scheduler, watch, events)
}

#[test]
fn an_event_repeats_and_is_first_again_after_activity() {
    let (scheduler, watch, events) = watching(IdleThresholds::new().read(10 * S));
    run_until(&scheduler, 25 * S);
    watch.read();
    run_until(&scheduler, 44 * S);
    assert_eq!(events.so_far(), [(10, Read, true), (20, Read, false), (35, Read, true)]);
}

#[test]
fn both_means_neither_read_nor_write() {
    let thresholds = IdleThresholds::new().read(10 * S).write(10 * S).both(10 * S);
    let (scheduler, watch, events) = watching(thresholds);
    run_until(&scheduler, 3 * S);
    watch.wrote();
    run_until(&scheduler, 13 * S);
    assert_eq!(events.so_far(), [(10, Read, true), (13, Write, true), (13, Both, true)]);
}

#[test]
fn marking_activity_leaves_the_wheel_alone() {
    let (scheduler, watch, _events) = watching(IdleThresholds::new().both(10 * S));
    pass_at(&scheduler, S);
    let wheel = || (scheduler.counters(), scheduler.next_wakeup());
    let before = wheel();
    watch.read();
    watch.wrote();
    assert_eq!(wheel(), before);
}

#[test]
fn a_stall_gives_one_event_and_dropping_ends_them() {
    let (scheduler, watch, events) = watching(IdleThresholds::new().write(10 * S));
    pass_at(&scheduler, 55 * S);
    run_until(&scheduler, 60 * S);
    drop(watch);
    assert_eq!(events.so_far(), [(55, Write, true), (60, Write, false)]);
    events.assert_released();
}

#[test]
fn senseless_thresholds_are_refused() {
    let (scheduler, none) = (manual(), IdleThresholds::new());
    for (thresholds, reason) in
        [(none, "none"), (none.read(0), "positive"), (none.both(-1), "positive")]
    {
        assert_refused(IdleWatch::new(&scheduler, thresholds, |_, _| {}), reason);
    }
}
