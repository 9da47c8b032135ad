//! Random C calls on a scheduler with many timers and no release function, against a map.

use std::cell::Cell;
use std::collections::HashMap;
use std::ffi::c_void;
use std::ptr::null_mut;

use timewheel::ffi::*;

use crate::support::choices::Choices;

const TICK: tw_time = 1_000;
const HORIZON: u64 = 20_000;
const MAX_PENDING: usize = 24_000;
const GROUP: u64 = 7;

macro_rules! call {
    ($function:ident($($argument:expr),*)) => {
        // SAFETY: the scheduler is live, and every pointer is NULL or to a local.
        unsafe { $function($($argument),*) }
    };
}

thread_local! {
    static SHOWN: Cell<Vec<tw_id>> = const { Cell::new(Vec::new()) };
}

extern "C" fn show(_: *mut c_void, event: *const tw_event) {
    let mut shown = SHOWN.take();
    // SAFETY: the event is valid during the call.
    shown.push(unsafe { (*event).id });
    SHOWN.set(shown);
}

#[derive(Clone, Copy)]
struct Timer {
    /// For a paused timer, the time remaining.
    due: tw_time,
    period: tw_time,
    group: u64,
    is_paused: bool,
    /// When its deadline was set, among the others.
    order: u64,
}

struct Trial {
    scheduler: *mut tw_scheduler,
    choices: Choices,
    now: tw_time,
    timers: HashMap<tw_id, Timer>,
    /// Every id given out, ended or not.
    ids: Vec<tw_id>,
    deadlines_set: u64,
    fired: u64,
}

impl Trial {
    fn new(seed: u64) -> Self {
        let options = tw_scheduler_options {
            size: size_of::<tw_scheduler_options>() as u32,
            flags: TW_MANUAL_CLOCK,
            tick: TICK,
            max_pending: MAX_PENDING as u64,
            ..Default::default()
        };
        let mut scheduler = null_mut();
        assert_eq!(call!(tw_scheduler_new(&options, &mut scheduler)), TW_OK);
        let (choices, timers) = (Choices::from_seed(seed), HashMap::new());
        Self { scheduler, choices, now: 0, timers, ids: vec![0], deadlines_set: 0, fired: 0 }
    }

    fn delay(&mut self) -> tw_time {
        self.choices.up_to(HORIZON) as tw_time * TICK
    }

    /// A recent id, an old one, or one that was forged from either.
    fn id(&mut self) -> tw_id {
        let reach = self.choices.pick(&[4, 200, MAX_PENDING, usize::MAX]).min(self.ids.len());
        let id = self.ids[self.ids.len() - 1 - self.choices.index(reach)];
        match self.choices.index(16) {
            0 => id ^ 1 << self.choices.index(64),
            1 => id & u64::from(u32::MAX),
            2 => self.choices.up_to(u64::MAX),
            _ => id,
        }
    }

    fn answer(&self, id: tw_id) -> tw_status {
        if self.timers.contains_key(&id) { TW_OK } else { TW_NOT_FOUND }
    }

    fn file(&mut self, id: tw_id, timer: Timer) {
        self.deadlines_set += 1;
        self.timers.insert(id, Timer { order: self.deadlines_set, ..timer });
    }

    fn add(&mut self) {
        let first = self.delay();
        let period = if self.choices.one_in(16) { self.delay() } else { 0 };
        let group = if self.choices.one_in(64) { GROUP } else { 0 };
        let size = size_of::<tw_timer_spec>() as u32;
        let (spec, mut id) =
            (tw_timer_spec { size, first, period, group, ..Default::default() }, 0);
        let status = call!(tw_scheduler_add(self.scheduler, &spec, &mut id));
        if self.timers.len() == MAX_PENDING {
            return assert_eq!((status, id), (TW_ERR_FULL, 0));
        }
        assert_eq!((status, self.answer(id)), (TW_OK, TW_NOT_FOUND));
        self.ids.push(id);
        self.file(id, Timer { due: self.now + first, period, group, is_paused: false, order: 0 });
    }

    fn cancel(&mut self, id: tw_id) {
        let expected = self.answer(id);
        match self.choices.index(16) {
            0 => call!(tw_scheduler_discard(self.scheduler, id)),
            1 => assert_eq!(call!(tw_scheduler_cancel_wait(self.scheduler, id)), expected),
            2 => {
                let mut statuses = [TW_MORE; 2];
                let (ids, out) = ([id; 2], statuses.as_mut_ptr());
                assert_eq!(
                    call!(tw_scheduler_cancel_many(self.scheduler, ids.as_ptr(), 2, out)),
                    TW_MIXED
                );
                assert_eq!(statuses, [expected, TW_NOT_FOUND]);
            }
            _ => assert_eq!(call!(tw_scheduler_cancel(self.scheduler, id)), expected),
        }
        self.timers.remove(&id);
    }

    fn cancel_group(&mut self) {
        let (before, mut count) = (self.timers.len(), 0);
        assert_eq!(call!(tw_scheduler_cancel_group(self.scheduler, GROUP, &mut count)), TW_OK);
        self.timers.retain(|_, timer| timer.group != GROUP);
        assert_eq!(count, before - self.timers.len());
    }

    fn reset(&mut self, id: tw_id) {
        let delay = self.delay();
        assert_eq!(call!(tw_scheduler_reset(self.scheduler, id, delay)), self.answer(id));
        if let Some(&timer) = self.timers.get(&id) {
            let due = if timer.is_paused { delay } else { self.now + delay };
            self.file(id, Timer { due, ..timer });
        }
    }

    fn toggle_pause(&mut self, id: tw_id) {
        let timer = self.timers.get(&id).copied();
        let is_paused = timer.is_some_and(|timer| timer.is_paused);
        let toggle = if is_paused { tw_scheduler_resume } else { tw_scheduler_pause };
        assert_eq!(call!(toggle(self.scheduler, id)), self.answer(id));
        if let Some(timer) = timer {
            let due = if is_paused { timer.due + self.now } else { timer.due - self.now };
            self.file(id, Timer { due, is_paused: !is_paused, ..timer });
        }
    }

    /// Runs what is due, and cancels some of those timers before, during or after their runs.
    fn pass(&mut self) {
        self.now += self.choices.up_to(HORIZON / 100) as tw_time * TICK;
        assert_eq!(call!(tw_scheduler_set_time(self.scheduler, self.now)), TW_OK);
        let due = self.timers.iter().filter(|(_, timer)| !timer.is_paused && timer.due <= self.now);
        let mut due: Vec<_> = due.map(|(&id, &timer)| (id, timer)).collect();
        due.sort_by_key(|(_, timer)| (timer.due, timer.order));
        for (id, timer) in due {
            if self.choices.one_in(8) {
                self.cancel(id);
                continue;
            }
            let mut event = tw_event::default();
            assert_eq!(call!(tw_scheduler_next(self.scheduler, &mut event)), TW_OK);
            assert_eq!((event.id, event.due), (id, timer.due));
            let is_cancelled = self.choices.one_in(4);
            if is_cancelled {
                assert_eq!(call!(tw_scheduler_cancel(self.scheduler, id)), TW_RUNNING);
            }
            assert_eq!(call!(tw_scheduler_finish(self.scheduler, id)), TW_OK);
            self.timers.remove(&id);
            if timer.period == 0 {
                self.fired += 1;
            } else if !is_cancelled {
                let due = self.now + timer.period - (self.now - timer.due) % timer.period;
                self.file(id, Timer { due, ..timer });
            }
            if self.choices.one_in(4) {
                self.cancel(id);
            }
        }
        let mut event = tw_event::default();
        assert_eq!(call!(tw_scheduler_next(self.scheduler, &mut event)), TW_NOT_FOUND);
    }

    /// Fills the scheduler, then makes random calls.
    fn churn(&mut self) {
        while self.timers.len() < MAX_PENDING {
            self.add();
        }
        for _ in 0..30_000 {
            let id = self.id();
            match self.choices.index(2_000) {
                0 => self.pass(),
                1 => self.cancel_group(),
                2 => self.shrink(),
                3..10 => self.check_counters(0),
                10..50 => self.reset(id),
                50..100 => self.toggle_pause(id),
                100..1_200 => self.cancel(id),
                _ => self.add(),
            }
        }
    }

    fn shrink(&mut self) {
        assert_eq!(call!(tw_scheduler_shrink(self.scheduler)), TW_OK);
    }

    fn counters(&self) -> tw_counters {
        let mut counters =
            tw_counters { size: size_of::<tw_counters>() as u32, ..Default::default() };
        assert_eq!(call!(tw_scheduler_counters(self.scheduler, &mut counters)), TW_OK);
        counters
    }

    fn check_counters(&self, stopped: u64) {
        let (got, pending) = (self.counters(), self.timers.len() as u64);
        let scheduled = self.ids.len() as u64 - 1;
        assert_eq!(
            (got.scheduled, got.pending, got.peak),
            (scheduled, pending, MAX_PENDING as u64)
        );
        let cancelled = scheduled - pending - self.fired - stopped;
        assert_eq!((got.fired, got.cancelled, got.stopped), (self.fired, cancelled, stopped));
    }

    fn cancel_all_but(&mut self, survivors: usize) {
        for index in survivors..self.ids.len() {
            self.cancel(self.ids[index]);
        }
    }

    fn stop(&mut self) {
        assert_eq!(call!(tw_scheduler_stop(self.scheduler, Some(show))), TW_OK);
        let mut shown = SHOWN.take();
        let mut unfired: Vec<_> = self.timers.drain().map(|(id, _)| id).collect();
        shown.sort_unstable();
        unfired.sort_unstable();
        assert!(shown == unfired, "{} shown, {} unfired", shown.len(), unfired.len());
        self.cancel_all_but(0);
        self.check_counters(unfired.len() as u64);
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        call!(tw_scheduler_free(self.scheduler));
    }
}

#[test]
fn a_large_scheduler_answers_cancels_as_the_model_does() {
    for seed in 0..4 {
        println!("seed {seed}");
        let mut trial = Trial::new(seed);
        trial.churn();

        let bytes = trial.counters().bytes;
        trial.cancel_all_but(100);
        trial.shrink();
        assert!(trial.counters().bytes < bytes / 4);

        trial.churn();
        trial.stop();
    }
}
