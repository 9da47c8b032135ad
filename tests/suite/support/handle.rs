//! A safe wrapper over the wheel's C functions that adds no behaviour of its own.
//!
//! Calls are metered by the test allocator, outputs start as junk so that a missing write shows,
//! and a panic in a hook is carried round the C frames to the test.

mod saving;
mod upcalls;

use std::any::Any;
use std::cell::Cell;
use std::ffi::c_void;
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;
use std::{mem, ptr, thread};

use timewheel::ffi::*;

use super::allocator::metered;
use super::values::{Counters, Ending, Event, Info, Options, Spec, When};
use upcalls::{Visitor, on_release, on_run, on_visit};

const JUNK: u32 = 0x5a5a_5a5a;

/// What the library tells its user.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Notice {
    Run(Event),
    Release(Ending),
}

type Hook = Box<dyn Fn(&Handle, Notice)>;

/// Owns a wheel, and frees it when dropped.
pub struct Wheel(Rc<Handle>);

/// The calls on a wheel. Its address is the wheel's `context`.
pub struct Handle {
    /// Null once the wheel is deallocated.
    raw: Cell<*mut tw_wheel>,
    calls_in_progress: Cell<u32>,
    freed: Cell<bool>,
    hook: Hook,
    /// Set while a wheel that was replaced is freed.
    muted: Cell<bool>,
    panic: Cell<Option<Box<dyn Any + Send>>>,
}

impl Wheel {
    pub fn new(
        options: Options,
        hook: impl Fn(&Handle, Notice) + 'static,
    ) -> Result<Self, tw_status> {
        let handle = Handle::without_wheel(hook);
        let options = handle.options(options);
        let mut raw = ptr::dangling_mut();
        // SAFETY: both pointers are to live locals, and `Drop` frees the wheel before its context.
        let status = metered(true, || unsafe { tw_wheel_new(&options, &mut raw) });
        assert_eq!(raw.is_null(), status != TW_OK);
        handle.raw.set(raw);
        (status == TW_OK).then(|| Self(handle)).ok_or(status)
    }

    /// A wheel whose callbacks do nothing.
    pub fn silent(options: Options) -> Self {
        Self::new(options, |_, _| {}).unwrap()
    }
}

impl Deref for Wheel {
    type Target = Handle;

    fn deref(&self) -> &Handle {
        &self.0
    }
}

impl Drop for Wheel {
    fn drop(&mut self) {
        // After a failure the wheel may be corrupt, and a crash here would hide the message.
        if !thread::panicking() {
            self.free();
        }
    }
}

/// Calls a C function with the wheel as its first argument.
macro_rules! call {
    ($handle:expr, $function:ident($($argument:expr),*)) => {
        // SAFETY: the wheel is live or null, other pointers are to locals that outlast the call,
        // and the only function pointers are the ones in this file.
        $handle.enter(|raw| unsafe { $function(raw $(, $argument)*) })
    };
}

// After the macro, which it uses.
mod batches;
mod groups;

impl Handle {
    fn without_wheel(hook: impl Fn(&Handle, Notice) + 'static) -> Rc<Self> {
        Rc::new(Self {
            raw: Cell::new(ptr::null_mut()),
            calls_in_progress: Cell::new(0),
            freed: Cell::new(false),
            hook: Box::new(hook),
            muted: Cell::new(false),
            panic: Cell::new(None),
        })
    }

    fn options(&self, options: Options) -> tw_wheel_options {
        tw_wheel_options {
            size: size_of::<tw_wheel_options>() as u32,
            start: options.start,
            capacity: options.capacity,
            max_pending: options.max_pending,
            context: self.context(),
            id_space: options.id_space,
            release: options.release.then_some(on_release::<false>),
            ..zeroed()
        }
    }

    fn context(&self) -> *mut c_void {
        ptr::from_ref(self).cast_mut().cast()
    }

    fn enter<T>(&self, call: impl FnOnce(*mut tw_wheel) -> T) -> T {
        let outer = self.calls_in_progress.get();
        self.calls_in_progress.set(outer + 1);
        let result = metered(true, || call(self.raw.get()));
        self.calls_in_progress.set(outer);
        if outer == 0 && self.freed.get() {
            self.raw.set(ptr::null_mut());
        }
        if let Some(panic) = self.panic.take() {
            resume_unwind(panic);
        }
        result
    }

    /// Runs test code on behalf of the library, unless some has already panicked.
    fn leave(&self, body: impl FnOnce()) {
        if self.muted.get() {
            return;
        }
        let run = || metered(false, || catch_unwind(AssertUnwindSafe(body)).err());
        self.panic.set(self.panic.take().or_else(run));
    }

    fn event(&self, event: &tw_event) -> Event {
        assert_eq!(event.wheel, self.raw.get());
        assert_eq!(event.context, self.context());
        assert!(event.scheduler.is_null());
        assert_eq!(event.reserved, [0]);
        Event {
            id: event.id,
            data: event.user_data.addr(),
            callback: event.callback.is_some(),
            due: event.due,
            now: event.now,
            run: event.run,
            missed: event.missed,
            group: event.group,
            tag: event.tag,
            flags: event.flags,
        }
    }

    pub fn is_freed(&self) -> bool {
        self.freed.get()
    }

    pub fn free(&self) {
        self.freed.set(true);
        call!(self, tw_wheel_free());
    }

    pub fn schedule(&self, when: When, callback: bool, data: usize) -> (tw_status, tw_id) {
        let callback: tw_callback = callback.then_some(on_run);
        let data = ptr::without_provenance_mut(data);
        let mut id = JUNK.into();
        let status = match when {
            When::After(delay) => call!(self, tw_wheel_schedule(delay, callback, data, &mut id)),
            When::At(due) => call!(self, tw_wheel_schedule_at(due, callback, data, &mut id)),
        };
        (status, id)
    }

    /// Schedules a plain timer that must be accepted.
    pub fn after(&self, delay: tw_time) -> tw_id {
        let (status, id) = self.schedule(When::After(delay), true, 0);
        assert_eq!(status, TW_OK);
        id
    }

    pub fn add(&self, spec: Spec) -> (tw_status, tw_id) {
        let (flags, first) = match spec.first {
            When::After(delay) => (0, delay),
            When::At(due) => (TW_ABSOLUTE, due),
        };
        let spec = tw_timer_spec {
            size: size_of::<tw_timer_spec>() as u32,
            flags: flags | if spec.unscaled { TW_UNSCALED } else { 0 },
            first,
            period: spec.period,
            cadence: spec.cadence.into(),
            max_runs: spec.max_runs,
            group: spec.group,
            tag: spec.tag,
            callback: spec.callback.then_some(on_run),
            release: spec.release.then_some(on_release::<true>),
            user_data: ptr::without_provenance_mut(spec.data),
        };
        let mut id = JUNK.into();
        (call!(self, tw_wheel_add(&spec, &mut id)), id)
    }

    pub fn cancel(&self, id: tw_id) -> tw_status {
        call!(self, tw_wheel_cancel(id))
    }

    pub fn discard(&self, id: tw_id) {
        call!(self, tw_wheel_discard(id));
    }

    pub fn reset(&self, id: tw_id, when: When) -> tw_status {
        match when {
            When::After(delay) => call!(self, tw_wheel_reset(id, delay)),
            When::At(due) => call!(self, tw_wheel_reset_at(id, due)),
        }
    }

    pub fn touch(&self, id: tw_id, delay: tw_time) {
        call!(self, tw_wheel_touch(id, delay));
    }

    pub fn retime(&self, id: tw_id, remaining: tw_time, period: tw_time) -> tw_status {
        call!(self, tw_wheel_retime(id, remaining, period))
    }

    pub fn pause(&self, id: tw_id) -> tw_status {
        call!(self, tw_wheel_pause(id))
    }

    pub fn resume(&self, id: tw_id) -> tw_status {
        call!(self, tw_wheel_resume(id))
    }

    pub fn advance(&self, now: tw_time, budget: usize) -> (tw_status, usize) {
        let mut runs = JUNK as usize;
        (call!(self, tw_wheel_advance(now, budget, &mut runs)), runs)
    }

    pub fn next(&self, now: tw_time, held: tw_id) -> (tw_status, Option<Event>) {
        let mut event = tw_event { id: held, ..zeroed() };
        let status = call!(self, tw_wheel_next(now, &mut event));
        let begun = status >= TW_OK && event.id != 0;
        (status, begun.then(|| self.event(&event)))
    }

    pub fn finish(&self, id: tw_id) -> tw_status {
        call!(self, tw_wheel_finish(id))
    }

    pub fn now(&self) -> tw_time {
        call!(self, tw_wheel_now())
    }

    pub fn next_wakeup(&self) -> tw_time {
        call!(self, tw_wheel_next_wakeup())
    }

    pub fn pending(&self) -> usize {
        call!(self, tw_wheel_pending())
    }

    pub fn remaining(&self, id: tw_id) -> (tw_status, tw_time) {
        let mut time = JUNK.into();
        (call!(self, tw_wheel_remaining(id, &mut time)), time)
    }

    pub fn info(&self, id: tw_id) -> (tw_status, Option<Info>) {
        let mut out = tw_timer_info { size: size_of::<tw_timer_info>() as u32, ..zeroed() };
        let status = call!(self, tw_wheel_info(id, &mut out));
        (status, (out.id != 0).then(|| info(&out)))
    }

    /// Walks one group or the whole wheel, until `visit` returns true.
    pub fn walk(&self, group: Option<u64>, mut visit: impl FnMut(Info) -> bool) -> tw_status {
        let mut visitor: Visitor = (self, &mut visit);
        let arg = ptr::from_mut(&mut visitor).cast();
        match group {
            Some(group) => call!(self, tw_wheel_walk_group(group, Some(on_visit), arg)),
            None => call!(self, tw_wheel_walk(Some(on_visit), arg)),
        }
    }

    pub fn scan(&self) -> Vec<Info> {
        let (mut cursor, mut infos) = (0, Vec::new());
        let mut out = tw_timer_info { size: size_of::<tw_timer_info>() as u32, ..zeroed() };
        while call!(self, tw_wheel_scan(&mut cursor, &mut out)) == TW_OK {
            infos.push(info(&out));
        }
        infos
    }

    fn raw_counters(&self) -> tw_counters {
        let mut out = tw_counters { size: size_of::<tw_counters>() as u32, ..zeroed() };
        assert_eq!(call!(self, tw_wheel_counters(&mut out)), TW_OK);
        out
    }

    pub fn counters(&self) -> Counters {
        let raw = self.raw_counters();
        Counters {
            pending: raw.pending,
            peak: raw.peak,
            scheduled: raw.scheduled,
            refused: raw.refused,
            runs: raw.runs,
            fired: raw.fired,
            cancelled: raw.cancelled,
            stopped: raw.stopped,
        }
    }

    pub fn bytes(&self) -> u64 {
        self.raw_counters().bytes
    }

    pub fn shrink(&self) -> tw_status {
        call!(self, tw_wheel_shrink())
    }

    /// Panics unless the wheel's invariants hold. Not metered: the checker may allocate freely.
    pub fn check(&self) {
        self.entries();
    }

    /// The entries in the slots, dead ones included.
    pub fn entries(&self) -> usize {
        assert!(!self.raw.get().is_null());
        // SAFETY: a wheel that is not null is live.
        unsafe { check_wheel(self.raw.get()) }
    }

    pub fn timers_in_level(&self, level: usize) -> usize {
        call!(self, survey_wheel())[level]
    }

    /// Moves on to `lap`, or to the next lap if it is past that.
    pub fn skip_to_lap(&self, lap: u32) {
        assert!(!self.raw.get().is_null());
        // SAFETY: a wheel that is not null is live.
        unsafe { skip_wheel_to_lap(self.raw.get(), lap) }
    }
}

/// This thread's `tw_last_error`.
pub fn last_error() -> String {
    // SAFETY: the library returns a C string that lasts until this thread's next failing call.
    let message = unsafe { std::ffi::CStr::from_ptr(tw_last_error()) };
    message.to_string_lossy().into_owned()
}

fn zeroed<T>() -> T {
    // SAFETY: used in this file only, for C structs of integers and nullable pointers.
    unsafe { mem::zeroed() }
}

fn info(raw: &tw_timer_info) -> Info {
    Info {
        id: raw.id,
        state: raw.state,
        due: raw.due,
        remaining: raw.remaining,
        period: raw.period,
        cadence: raw.cadence,
        runs: raw.runs,
        max_runs: raw.max_runs,
        group: raw.group,
        tag: raw.tag,
        unscaled: raw.flags == TW_UNSCALED.into(),
        callback: raw.callback.is_some(),
        release: raw.release.is_some(),
        data: raw.user_data.addr(),
    }
}
