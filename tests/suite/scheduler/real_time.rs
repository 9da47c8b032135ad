//! Sleeping and waking on the real clock. A timer an hour away turns a lost wake-up into a hang.

use std::sync::mpsc::Sender;
use std::sync::{Arc, Barrier};
use std::thread;

use timewheel::{
    Cadence, Event, HOUR, MICROSECOND, MILLISECOND, NEVER, Scheduler, SchedulerHandle,
    SchedulerOptions, Status, TimerSpec,
};

use super::rig::*;

#[test]
fn no_timer_runs_early() {
    with_threads(2, |scheduler| {
        let timers: Vec<_> = (0..300)
            .map(|n| {
                let delay = n * 97 * MICROSECOND;
                let earliest = scheduler.now() + delay;
                let times = |scheduler: &SchedulerHandle, event: &timewheel::Event| {
                    [event.due, event.now, scheduler.now()]
                };
                (earliest, reporting(&scheduler, TimerSpec::after(delay), times).1)
            })
            .collect();
        for (earliest, times) in timers {
            let [due, pass, called] = times.result();
            assert!([earliest, due, pass, called].is_sorted(), "{earliest} {due} {pass} {called}");
        }
    });
}

#[test]
fn a_delay_given_after_blocking_counts_from_the_clock() {
    fn block_then_schedule(scheduler: &SchedulerHandle) -> i64 {
        thread::sleep(A_MOMENT);
        let before = scheduler.now();
        scheduler.info(silent(scheduler, FAR)).unwrap().unwrap().due - before
    }
    with_threads(1, |scheduler| {
        assert!(block_then_schedule(&scheduler) >= HOUR);
        let (_, delay) =
            reporting(&scheduler, AT_ONCE, |scheduler, _| block_then_schedule(scheduler));
        assert!(delay.result() >= HOUR);
    });
}

#[test]
fn short_timers_from_other_threads_never_wait_for_a_long_one() {
    on_both_alarms(SchedulerOptions::new().tick(50 * MICROSECOND), |scheduler| {
        silent(&scheduler, FAR);
        let chain = |scheduler: SchedulerHandle| {
            for _ in 0..500 {
                watched(&scheduler, TimerSpec::after(50 * MICROSECOND)).1.result();
            }
        };
        for chain in [(); 4].map(|()| on_thread(&scheduler, chain)) {
            chain.result();
        }
        assert_eq!(scheduler.counters().unwrap().timers.runs, 2000);
    });
}

#[test]
fn every_way_of_setting_an_earlier_deadline_shortens_the_sleep() {
    with_threads(1, |scheduler| {
        for way in ["reset", "reset_at", "resume", "resume_group"] {
            let (id, events) = watched(&scheduler, FAR.group(1));
            if way.starts_with("resume") {
                scheduler.pause(id).unwrap();
                scheduler.reset(id, MS).unwrap();
            }
            events.assert_still_waiting();
            let earliest = scheduler.now() + MS;
            match way {
                "reset" => assert_eq!(scheduler.reset(id, MS), Ok(Status::Done)),
                "reset_at" => assert_eq!(scheduler.reset_at(id, earliest), Ok(Status::Done)),
                "resume" => assert_eq!(scheduler.resume(id), Ok(Status::Done)),
                _ => assert_eq!(scheduler.resume_group(1), Ok(1)),
            }
            assert!(events.result().now >= earliest, "{way}");
            scheduler.join(NEVER).unwrap();
        }
    });
}

#[test]
fn a_blocked_callback_delays_no_timer_while_a_thread_is_free() {
    with_threads(2, |scheduler| {
        let (_, _gate) = blocked(&scheduler, TimerSpec::after(MS));
        let (id, events) = watched(&scheduler, TimerSpec::after(10 * MS));
        assert_eq!(events.result().id, id);
    });
}

#[test]
fn timers_of_one_tick_spread_over_all_the_named_threads() {
    on_both_alarms(SchedulerOptions::new().threads(4).thread_name("pool"), |scheduler| {
        let (all_running, spec) =
            (Arc::new(Barrier::new(4)), TimerSpec::at(scheduler.now() + 20 * MS));
        let names = [(); 4].map(|()| {
            let all_running = all_running.clone();
            reporting(&scheduler, spec, move |_, _| {
                all_running.wait();
                thread::current().name() == Some("pool")
            })
        });
        assert_eq!(names.map(|(_, is_named)| is_named.result()), [true; 4]);
    });
}

#[test]
fn runs_of_one_timer_never_overlap_in_a_pool() {
    with_threads(4, |scheduler| {
        let spec = TimerSpec::at(scheduler.now() - HOUR).every(MS).cadence(Cadence::CatchUp);
        let (_, runs) = reporting(&scheduler, spec.max_runs(500), |scheduler, event| {
            thread::yield_now();
            (event.run, scheduler.counters().unwrap().timers.runs)
        });
        assert_eq!(scheduler.join(NEVER), Ok(true));
        assert!(runs.so_far().into_iter().eq((1..=500).map(|run| (run, run))));
    });
}

#[test]
fn a_host_waits_out_max_wait_and_is_woken_for_a_new_timer() {
    on_both_alarms(SchedulerOptions::new().host_driven(), |scheduler| {
        silent(&scheduler, FAR);
        let start = scheduler.now();
        assert_eq!(
            (scheduler.wait(5 * MS), scheduler.poll(5 * MS, 0).unwrap().fired),
            (Ok(false), 0)
        );
        assert!(scheduler.now() >= start + 10 * MS);

        let wait = on_thread(&scheduler, |scheduler| scheduler.wait(NEVER - 1));
        wait.assert_still_waiting();
        let (_, ran_on) =
            reporting(&scheduler, TimerSpec::after(MS), |_, _| thread::current().id());
        assert_eq!((wait.result(), scheduler.poll(0, 0).unwrap().fired), (Ok(true), 1));
        assert_eq!(ran_on.result(), thread::current().id());
    });
}

#[test]
fn a_poller_that_gives_up_leaves_the_others_listening() {
    on_both_alarms(SchedulerOptions::new().host_driven(), |scheduler| {
        let poll = |max_wait| on_thread(&scheduler, move |it| it.poll(max_wait, 0).unwrap().fired);
        let brief = poll(60 * MS);
        thread::sleep(A_MOMENT);
        let patient = poll(NEVER);
        assert_eq!(brief.result(), 0);
        silent(&scheduler, TimerSpec::after(MS));
        assert_eq!(patient.result(), 1);
    });
}

#[test]
fn a_pass_keeps_its_now_across_budgets() {
    on_both_alarms(SchedulerOptions::new().host_driven(), |scheduler| {
        let (sender, nows) = reports();
        let add =
            |sender: Sender<i64>| scheduler.schedule(0, move |it| sender.send(it.now).unwrap());
        add(sender.clone()).and(add(sender.clone())).unwrap();
        assert!(scheduler.poll(0, 1).unwrap().more);
        add(sender).unwrap();
        thread::sleep(A_MOMENT);
        assert_eq!([(); 2].map(|()| scheduler.poll(0, 0).unwrap().fired), [1, 1]);
        let nows = nows.so_far();
        assert!(nows[0] == nows[1] && nows[1] < nows[2], "{nows:?}");
    });
}

#[cfg(target_os = "linux")]
#[test]
fn the_descriptor_is_readable_only_while_there_is_work() {
    use std::os::fd::AsRawFd;

    let scheduler = manual();
    let fd = scheduler.fd().unwrap().as_raw_fd();
    // SAFETY: the pointer is to one `pollfd`, which outlasts the call.
    let is_readable = || unsafe {
        libc::poll(&mut libc::pollfd { fd, events: libc::POLLIN, revents: 0 }, 1, 0) == 1
    };
    silent(&scheduler, TimerSpec::after(MS));
    silent(&scheduler, TimerSpec::after(MS));
    assert!(!is_readable());
    scheduler.set_time(MS).unwrap();
    assert!(is_readable());
    let poll = || (scheduler.poll(0, 1).unwrap().more, is_readable());
    assert_eq!([poll(), poll()], [(true, true), (false, false)]);
}

#[test]
fn a_freeze_dates_from_its_own_callback_though_another_thread_has_gone_on() {
    let scheduler = Scheduler::with_options(SchedulerOptions::new().threads(2)).unwrap();
    let (handle, (sender, lags)) = (scheduler.handle(), std::sync::mpsc::channel());
    let stun = move |event: &Event| {
        let (sender_of_later, later) = std::sync::mpsc::channel();
        handle.schedule(MILLISECOND, move |_| sender_of_later.send(()).unwrap()).unwrap();
        later.recv().unwrap();
        sender.send(handle.freeze_group(1).unwrap() - event.due).unwrap();
    };
    scheduler.schedule(MILLISECOND, stun).unwrap();
    assert_eq!(lags.recv(), Ok(0));
}
