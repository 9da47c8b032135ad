//! Runs that the host begins itself, and passes that several threads share.

use timewheel::{Cadence, Error, NEVER, SchedulerHandle, SchedulerOptions, Status, TimerSpec};

use super::rig::*;

#[test]
fn several_runs_may_be_open_and_the_rest_stay_cancellable() {
    let scheduler = manual();
    let [first, second, third] = [(); 3].map(|()| watched(&scheduler, AT_ONCE));
    let [called, dropped] = [(); 2].map(|()| scheduler.begin().unwrap().unwrap());
    assert_eq!([called.event().id, dropped.event().id], [first.0, second.0]);
    assert_eq!(scheduler.cancel(second.0), Ok(Status::Running));
    assert_eq!(scheduler.cancel(third.0), Ok(Status::Done));
    assert!(scheduler.begin().unwrap().is_none());
    assert_eq!(scheduler.join(0), Ok(false));

    background(|| (called.call(), drop(dropped))).result();
    assert_eq!((first.1.so_far().len(), scheduler.join(0)), (1, Ok(true)));
    second.1.assert_released();
}

#[test]
fn a_repeat_does_not_begin_until_its_open_run_finishes() {
    let scheduler = manual();
    silent(&scheduler, AT_ONCE.every(MS).cadence(Cadence::CatchUp));
    let run = scheduler.begin().unwrap().unwrap();
    assert_eq!(pass_at(&scheduler, 3 * MS), 0);
    run.call();
    assert_eq!(pass_at(&scheduler, 3 * MS), 3);
}

#[test]
fn finishing_on_another_thread_wakes_the_host_for_the_repeat() {
    on_both_alarms(SchedulerOptions::new().host_driven(), |scheduler| {
        silent(&scheduler, AT_ONCE.every(MS).cadence(Cadence::FixedDelay));
        let run = scheduler.begin().unwrap().unwrap();
        let wait = on_thread(&scheduler, |scheduler| scheduler.wait(NEVER));
        wait.assert_still_waiting();
        run.call();
        assert_eq!(wait.result(), Ok(true));
    });
}

#[test]
fn threads_that_poll_and_begin_at_once_run_each_timer_once() {
    fn drain(scheduler: &SchedulerHandle, by_polling: bool) -> usize {
        let mut fired = 0;
        while scheduler.pending() != Ok(0) {
            if by_polling {
                fired += scheduler.poll(0, 7).unwrap().fired;
            } else if let Some(run) = scheduler.begin().unwrap() {
                run.call();
                fired += 1;
            }
        }
        fired
    }
    let scheduler = manual();
    let (sender, ran) = reports();
    for n in 0..5000 {
        let sender = sender.clone();
        scheduler.schedule(n % 700 * MS, move |_| sender.send(n).unwrap()).unwrap();
    }
    scheduler.set_time(700 * MS).unwrap();
    let threads =
        [true, false, true, false].map(|way| on_thread(&scheduler, move |it| drain(&it, way)));
    assert_eq!(threads.iter().map(Reports::result).sum::<usize>(), 5000);
    let mut ran = ran.so_far();
    ran.sort_unstable();
    assert!(ran.into_iter().eq(0..5000));
}

#[test]
fn a_run_knows_the_thread_that_it_moved_to() {
    let scheduler = manual();
    let spec = TimerSpec::after(0).every(MS);
    let (_, answer) =
        reporting(&scheduler, spec, |scheduler, event| scheduler.cancel_wait(event.id));
    let run = scheduler.begin().unwrap().unwrap();
    background(|| run.call()).result();
    assert_eq!((answer.result(), scheduler.pending()), (Ok(Status::Running), Ok(0)));
}

#[test]
fn dropping_the_scheduler_ends_its_open_runs() {
    let scheduler = manual();
    let (_, events) = watched(&scheduler, AT_ONCE.every(MS));
    let run = scheduler.begin().unwrap().unwrap();
    background(|| drop(scheduler)).result();
    run.call();
    events.assert_released();
}

#[test]
fn max_pending_counts_runs_that_wait_for_the_executor() {
    let scheduler = build(SchedulerOptions::new().manual_clock().max_pending(3));
    let (mut queued, mut accepted) = (Vec::new(), 0);
    silent(&scheduler, AT_ONCE.every(MS));
    for _ in 0..100 {
        accepted += scheduler.schedule(0, |_| {}).iter().count();
        queued.extend(std::iter::from_fn(|| scheduler.begin().unwrap()));
    }
    assert_eq!((accepted, scheduler.counters().unwrap().timers.refused), (2, 98));
    assert!(matches!(scheduler.schedule(0, |_| {}), Err(Error::Full(_))));

    queued.pop().unwrap().call();
    drop(queued.pop());
    assert_eq!([(); 3].map(|()| scheduler.schedule(MS, |_| {}).is_ok()), [true, true, false]);
}

#[test]
fn a_last_run_that_has_started_leaves_room_for_its_successor() {
    let scheduler = build(SchedulerOptions::new().manual_clock().max_pending(1));
    let (_, answer) = reporting(&scheduler, AT_ONCE, |it, _| it.schedule(MS, |_| {}).map(drop));
    let run = scheduler.begin().unwrap().unwrap();
    assert!(scheduler.begin().unwrap().is_none());
    run.call();
    assert_eq!(answer.result(), Ok(()));
}
