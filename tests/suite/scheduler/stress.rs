//! Many threads use every verb while one stops the scheduler. Only C says how each timer ended.

use std::ffi::c_void;
use std::ptr::{from_ref, null_mut};
use std::sync::atomic::{AtomicI32, AtomicU32, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::thread;

use timewheel::NEVER;
use timewheel::ffi::*;

use super::rig::{MS, background};
use crate::support::choices::Choices;

const USERS: usize = 6;
const TIMERS_BEFORE_THE_STOP: usize = 40_000;

/// What has happened to one timer.
#[derive(Default)]
struct Life {
    id: AtomicU64,
    running: AtomicU32,
    releases: AtomicU32,
    why: AtomicI32,
    shown: AtomicU32,
    /// Runs that were early, overlapped another, or did not end before the release.
    faults: AtomicU32,
}

fn life_of<'a>(data: *mut c_void) -> &'a Life {
    // SAFETY: every timer here is given a `Life` that outlasts the scheduler.
    unsafe { &*data.cast() }
}

unsafe extern "C" fn run(data: *mut c_void, event: *const tw_event) {
    // SAFETY: an event lasts as long as its callback.
    let (life, event) = (life_of(data), unsafe { *event });
    let overlaps = life.running.fetch_add(1, SeqCst) != 0;
    if event.id.is_multiple_of(64) {
        thread::yield_now();
    }
    let is_early = event.now < event.due;
    life.faults.fetch_add((overlaps || is_early || life.releases.load(SeqCst) != 0).into(), SeqCst);
    life.running.fetch_sub(1, SeqCst);
}

unsafe extern "C" fn release(data: *mut c_void, _: *mut c_void, _: tw_id, why: i32) {
    let life = life_of(data);
    life.faults.fetch_add(life.running.load(SeqCst), SeqCst);
    life.why.store(why, SeqCst);
    life.releases.fetch_add(1, SeqCst);
}

unsafe extern "C" fn show(data: *mut c_void, _: *const tw_event) {
    life_of(data).shown.fetch_add(1, SeqCst);
}

struct Shared {
    scheduler: *mut tw_scheduler,
    lives: Vec<Life>,
    taken: AtomicUsize,
}

// SAFETY: any thread may call a scheduler.
unsafe impl Sync for Shared {}

impl Shared {
    fn use_until_stopped(&self, mut choices: Choices) {
        loop {
            let index = self.taken.fetch_add(1, SeqCst);
            if index == TIMERS_BEFORE_THE_STOP {
                // SAFETY: the scheduler is live.
                assert_eq!(unsafe { tw_scheduler_stop(self.scheduler, Some(show)) }, TW_OK);
            }
            match self.lives.get(index).map(|life| self.add(life, &mut choices)) {
                Some(TW_OK) => {}
                None | Some(TW_ERR_STOPPED) => return,
                Some(status) => panic!("add gave {status}"),
            }
            self.meddle(&self.lives[index.saturating_sub(choices.index(50))], &mut choices);
        }
    }

    fn add(&self, life: &Life, choices: &mut Choices) -> tw_status {
        let period = choices.pick(&[0, 0, 0, MS]);
        let spec = tw_timer_spec {
            size: size_of::<tw_timer_spec>() as u32,
            first: choices.pick(&[0, 0, MS / 10, MS, NEVER]),
            period,
            max_runs: if period == 0 { 0 } else { 3 },
            group: choices.pick(&[0, 0, 0, 1, 2]),
            callback: Some(run),
            release: choices.pick(&[None, Some(release as _)]),
            user_data: from_ref(life).cast_mut().cast(),
            ..tw_timer_spec::default()
        };
        let mut id = 0;
        // SAFETY: the scheduler is live, and the pointers are to locals.
        let status = unsafe { tw_scheduler_add(self.scheduler, &spec, &mut id) };
        life.id.store(id, SeqCst);
        status
    }

    fn meddle(&self, life: &Life, choices: &mut Choices) {
        let (scheduler, id) = (self.scheduler, life.id.load(SeqCst));
        let mut must_be_released = false;
        // SAFETY: the scheduler is live, and outputs may be NULL.
        let status = unsafe {
            match choices.index(100) {
                0..20 => {
                    let status = tw_scheduler_cancel(scheduler, id);
                    must_be_released = status == TW_OK;
                    status
                }
                20..40 => {
                    must_be_released = id != 0;
                    tw_scheduler_cancel_wait(scheduler, id)
                }
                40..70 => tw_scheduler_reset(scheduler, id, choices.bits(20)),
                70..80 => tw_scheduler_pause(scheduler, id),
                80..97 => tw_scheduler_resume(scheduler, id),
                97 => tw_scheduler_pause_group(scheduler, 1, null_mut()),
                98 => tw_scheduler_resume_group(scheduler, 1, null_mut()),
                _ => tw_scheduler_cancel_group(scheduler, 1 + choices.up_to(1), null_mut()),
            }
        };
        assert!(status >= TW_OK || status == TW_ERR_STOPPED, "{status}");
        assert!(!must_be_released || life.releases.load(SeqCst) == 1);
    }

    /// Both ways in which a host drives, by turns.
    fn drive_until_stopped(&self) {
        let mut event = tw_event::default();
        // SAFETY: the scheduler is live, and the event is one that it wrote.
        unsafe {
            while tw_scheduler_poll(self.scheduler, NEVER, 16, null_mut()) >= TW_OK {
                while tw_scheduler_next(self.scheduler, &mut event) == TW_OK {
                    run(event.user_data, &event);
                    if event.id.is_multiple_of(2) {
                        let id = std::mem::take(&mut event.id);
                        assert_eq!(tw_scheduler_finish(self.scheduler, id), TW_OK);
                    }
                }
            }
        }
    }
}

fn stress(flags: u32) {
    let hosts = if flags == TW_HOST_DRIVEN { 3 } else { 0 };
    let options = tw_scheduler_options {
        size: size_of::<tw_scheduler_options>() as u32,
        flags,
        tick: MS / 10,
        threads: 3 - hosts,
        release: Some(release),
        ..tw_scheduler_options::default()
    };
    let lives = (0..2 * TIMERS_BEFORE_THE_STOP).map(|_| Life::default()).collect();
    let mut shared = Shared { scheduler: null_mut(), lives, taken: AtomicUsize::new(0) };
    // SAFETY: the pointers are to locals.
    assert_eq!(unsafe { tw_scheduler_new(&options, &mut shared.scheduler) }, TW_OK);
    let shared = &shared;
    thread::scope(|scope| {
        for seed in 0..USERS as u64 {
            scope.spawn(move || shared.use_until_stopped(Choices::from_seed(seed)));
        }
        for _ in 0..hosts {
            scope.spawn(|| shared.drive_until_stopped());
        }
    });

    let mut ends = [0; 4];
    for life in &shared.lives {
        let (is_accepted, why) = (life.id.load(SeqCst) != 0, life.why.load(SeqCst));
        assert_eq!((life.releases.load(SeqCst), life.faults.load(SeqCst)), (is_accepted.into(), 0));
        assert_eq!(life.shown.load(SeqCst), (why == TW_END_STOPPED).into());
        ends[why as usize] += 1;
    }
    let mut totals = tw_counters { size: size_of::<tw_counters>() as u32, ..Default::default() };
    // SAFETY: the scheduler is live, and no other thread has it any more.
    unsafe {
        assert_eq!(tw_scheduler_counters(shared.scheduler, &mut totals), TW_OK);
        tw_scheduler_free(shared.scheduler);
    }
    let counted = [totals.fired, totals.cancelled, totals.stopped];
    assert_eq!(
        [TW_END_FIRED, TW_END_CANCELLED, TW_END_STOPPED].map(|it| ends[it as usize]),
        counted
    );
    assert_eq!(counted.iter().sum::<u64>(), totals.scheduled);
}

#[test]
fn every_timer_of_a_pool_ends_exactly_once() {
    background(|| stress(0)).result();
}

#[test]
fn every_timer_that_hosts_drive_ends_exactly_once() {
    background(|| stress(TW_HOST_DRIVEN)).result();
}
