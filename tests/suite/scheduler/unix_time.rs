//! The wall clock's reading, given by mistake as a delay or a monotonic time.

use std::time::UNIX_EPOCH;

use timewheel::patterns::*;
use timewheel::{Error, HOUR, SECOND, Scheduler, Status, Time, TimerSpec, nanoseconds};

use super::rig::*;

fn today() -> Time {
    nanoseconds(UNIX_EPOCH.elapsed().unwrap()) + SECOND
}

#[test]
fn every_call_that_takes_a_time_refuses_it() {
    for scheduler in [Scheduler::new().unwrap(), manual()] {
        let (id, today) = (silent(&scheduler, FAR.every(HOUR)), today());
        let retrier = Retrier::new(&scheduler, RetryLimit::None).unwrap();
        let retry = |spec| retrier.start(spec, drop::<Attempt>).err();
        let refusals = [
            scheduler.schedule(today, |_| {}).err(),
            scheduler.schedule_at(today, |_| {}).err(),
            scheduler.add(FAR.every(today), |_| {}).err(),
            scheduler.reset(id, today).err(),
            scheduler.reset_at(id, today).err(),
            scheduler.retime(id, today, 0).err(),
            scheduler.retime(id, 0, today).err(),
            retry(RetrySpec::new(Backoff::fixed(today))),
            retry(RetrySpec::new(Backoff::ladder([0, today]))),
            retry(RetrySpec::new(Backoff::fixed(0)).attempt_timeout(today)),
            IdleWatch::new(&scheduler, IdleThresholds::new().write(today), |_, _| {}).err(),
            LeaseKeeper::new(&scheduler, today, drop, |_, _| {}).err(),
            Purgatory::new(&scheduler).unwrap().watch(["a"], today, || false, drop).err(),
        ];
        for (index, refusal) in refusals.into_iter().enumerate() {
            let names_it = matches!(refusal, Some(Error::Argument(it)) if it.contains("Unix time"));
            assert!(names_it, "{index}: {refusal:?}");
        }
        assert_eq!(scheduler.pending(), Ok(1));
        assert!(scheduler.remaining(id).unwrap().unwrap() <= HOUR);
    }
}

#[test]
fn other_long_delays_are_accepted() {
    let scheduler = manual();
    for years in [10, 50, 100, 200] {
        let (id, events) = watched(&scheduler, TimerSpec::after(years * 365 * 24 * HOUR));
        assert_eq!((scheduler.cancel(id), events.so_far()), (Ok(Status::Done), vec![]));
    }
}

#[test]
fn a_manual_clock_that_is_set_to_today_takes_todays_deadlines() {
    let (scheduler, today) = (manual(), today());
    scheduler.set_time(today).unwrap();
    silent(&scheduler, TimerSpec::at(today + SECOND));
    let _watch = IdleWatch::new(&scheduler, IdleThresholds::new().read(SECOND), |_, _| {}).unwrap();
    assert_eq!(pass_at(&scheduler, today + 2 * SECOND), 2);
}
