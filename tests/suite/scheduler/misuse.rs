//! Misuse gets its error at once, and loses no timer.

use timewheel::{Error, MICROSECOND, NEVER, Scheduler, SchedulerOptions, Status};

use super::rig::*;

#[track_caller]
fn assert_all(errors: &[Option<Error>], kind: fn(&'static str) -> Error) {
    let is_kind =
        |error: Error| std::mem::discriminant(&error) == std::mem::discriminant(&kind(""));
    assert!(errors.iter().all(|error| error.is_some_and(is_kind)), "{errors:?}");
}

#[test]
fn options_that_make_no_sense_are_refused() {
    let new = SchedulerOptions::new;
    let options = [
        new().tick(MICROSECOND - 1),
        new().tick(-MS),
        new().threads(0),
        new().threads(usize::MAX),
        new().thread_name("a\0b"),
    ];
    assert_all(&options.map(|options| Scheduler::with_options(options).err()), Error::Argument);
}

#[test]
fn bad_arguments_change_nothing() {
    let scheduler = manual();
    scheduler.set_time(MS).unwrap();
    silent(&scheduler, AT_ONCE);
    let errors = [
        scheduler.poll(-1, 0).err(),
        scheduler.wait(-1).err(),
        scheduler.join(-1).err(),
        scheduler.set_time(MS - 1).err(),
        scheduler.add(AT_ONCE.every(-1), |_| {}).err(),
        scheduler.add(AT_ONCE.max_runs(2), |_| {}).err(),
    ];
    assert_all(&errors, Error::Argument);
    assert_eq!((scheduler.now(), pass_at(&scheduler, MS)), (MS, 1));
}

#[test]
fn a_threaded_scheduler_refuses_to_be_driven() {
    with_threads(1, |scheduler| {
        let errors = [
            scheduler.poll(NEVER, 0).err(),
            scheduler.wait(NEVER).err(),
            scheduler.begin().err(),
            #[cfg(unix)]
            scheduler.fd().err(),
            scheduler.set_time(NEVER).err(),
        ];
        assert_all(&errors, Error::State);
    });
}

#[test]
fn callbacks_and_releases_may_not_poll_begin_or_join() {
    on_both_alarms(SchedulerOptions::new().manual_clock(), |scheduler| {
        let misuse = |it: &timewheel::SchedulerHandle| {
            [it.poll(NEVER, 0).err(), it.begin().err(), it.join(NEVER).err()]
        };
        let (_, in_callback) = reporting(&scheduler, AT_ONCE, move |it, _| misuse(it));
        let ((sender, in_release), handle) = (reports(), scheduler.handle());
        scheduler.add(AT_ONCE, releasing(move || sender.send(misuse(&handle)).unwrap())).unwrap();
        silent(&scheduler, AT_ONCE);
        assert_eq!(pass_at(&scheduler, 0), 3);
        assert_all(&[in_callback.result(), in_release.result()].concat(), Error::State);
    });
}

#[test]
fn the_thread_that_holds_a_run_does_not_wait_for_it() {
    on_both_alarms(SchedulerOptions::new().manual_clock(), |scheduler| {
        let id = silent(&scheduler, AT_ONCE);
        let run = scheduler.begin().unwrap().unwrap();
        assert_eq!(scheduler.cancel_wait(id), Ok(Status::Running));
        assert_eq!(scheduler.stop().unwrap().len(), 0);
        run.call();
        assert_eq!(scheduler.counters().unwrap().timers.fired, 1);
    });
}

#[test]
fn a_stopped_scheduler_sets_no_deadline_and_runs_nothing() {
    on_both_alarms(SchedulerOptions::new().host_driven(), |scheduler| {
        let id = silent(&scheduler, FAR);
        scheduler.stop().unwrap();
        let errors = [
            scheduler.schedule_at(0, |_| {}).err(),
            scheduler.reset(id, 0).err(),
            scheduler.resume(id).err(),
            scheduler.resume_group(1).err(),
            scheduler.poll(NEVER, 0).err(),
            scheduler.wait(NEVER).err(),
            scheduler.begin().err(),
        ];
        assert_eq!(errors, [Some(Error::Stopped); 7]);
        assert_eq!([scheduler.cancel(id), scheduler.pause(id)], [Ok(Status::NotFound); 2]);
    });
}
