//! Id spaces, counts and the hook for late or slow runs.

use std::sync::mpsc;
use std::time::Duration;

use timewheel::*;

#[test]
fn no_id_of_one_space_finds_a_timer_in_another() {
    let filled = |space| {
        let mut wheel = Wheel::with_options(WheelOptions::new().id_space(space)).unwrap();
        let ids: Vec<_> = (0..300).map(|_| wheel.schedule(5, ()).unwrap()).collect();
        (wheel, ids)
    };
    let mut zones = [0, 1, 2, 2047, 2048, 1 << 32, u64::MAX].map(filled);
    let ids = zones.each_ref().map(|(_, ids)| ids.clone());
    for (own, (wheel, _)) in zones.iter_mut().enumerate() {
        for (other, ids) in ids.iter().enumerate() {
            let found = ids.iter().filter(|&&id| wheel.reset(id, 9) == Status::Done).count();
            assert_eq!(found, if own == other { 300 } else { 0 });
        }
    }
}

#[test]
fn only_schedulers_on_the_real_clock_have_their_own_ids_by_default() {
    let first_id =
        |options| Scheduler::with_options(options).unwrap().schedule(HOUR, |_| {}).unwrap();
    let (real, manual) = (SchedulerOptions::new(), SchedulerOptions::new().manual_clock());
    assert_ne!(first_id(real.clone()), first_id(real.clone()));
    assert_eq!(first_id(manual.clone()), first_id(manual.clone()));
    assert_eq!(first_id(real.id_space(3)), first_id(manual.id_space(3)));
}

#[test]
fn counts_put_the_commonest_first() {
    let (mut wheel, scheduler) = (Wheel::new(), Scheduler::new().unwrap());
    for tag in [4, 9, 0, 9, 9, 4] {
        wheel.add(TimerSpec::after(5).tag(tag), tag % 2).unwrap();
        scheduler.add(TimerSpec::after(HOUR).tag(tag), |_| {}).unwrap();
    }
    assert_eq!(wheel.count_by(|info, _| info.tag), Ok(vec![(9, 3), (4, 2), (0, 1)]));
    assert_eq!(scheduler.count_by(|info| info.tag), Ok(vec![(9, 3), (4, 2), (0, 1)]));
    assert_eq!(wheel.count_by(|_, &payload| payload), Ok(vec![(0, 3), (1, 3)]));
}

#[test]
fn a_wheel_reports_only_the_late_runs() {
    let (mut wheel, (sender, lags)) = (Wheel::new(), mpsc::channel());
    assert!(wheel.on_lag(LagLimits::new(), |_, _| {}).is_err());
    assert!(wheel.on_lag(LagLimits::new().late(std::time::Duration::MAX), |_, _| {}).is_err());
    wheel
        .on_lag(LagLimits::new().late(10), move |event, lag| {
            sender.send((event.due, lag.late)).unwrap()
        })
        .unwrap();
    for due in [90, 91] {
        wheel.schedule(due, ()).unwrap();
    }
    assert_eq!(wheel.advance(100, |_, _| {}), 2);
    assert_eq!(lags.try_iter().collect::<Vec<_>>(), [(90, 10)]);
}

#[test]
fn a_scheduler_reports_a_slow_callback() {
    let (sender, lags) = mpsc::channel();
    let tell = move |event: &Event, lag: Lag| sender.send((event.tag, lag.took)).unwrap();
    let options = SchedulerOptions::new().on_lag(LagLimits::new().slow(MILLISECOND), tell);
    let scheduler = Scheduler::with_options(options).unwrap();
    scheduler
        .add(TimerSpec::after(0).tag(3), |_| std::thread::sleep(Duration::from_millis(1)))
        .unwrap();
    assert!(matches!(lags.recv(), Ok((3, MILLISECOND..))));
}
