//! `tw_inbox`.

use std::ffi::c_void;

use super::timer::{Call, Release, checked_group};
use super::{TW_OK, tw_id, tw_status, tw_time, tw_timer_info, tw_timer_spec, tw_wheel};
use crate::abi::pointers::{Out, read, read_options, versioned};
use crate::abi::status::{guard, report};
use crate::inbox::Request;
use crate::memory::boxed;
use crate::{Error, Inbox, TimerId};

const DEFAULT_CAPACITY: usize = 4096;

/// A bounded queue through which any threads post requests to a wheel, with no lock and no allocation.
///
/// The wheel applies them in order as its next pass starts, after it has moved time: a delay counts from that
/// pass, a timer that is due at once runs in it, and a cancel comes before any run. While a request waits,
/// tw_wheel_next_wakeup gives the wheel's time. A wheel takes its inboxes in the order in which they were made.
///
/// A pass applies every request, whatever its budget, and waits for a post that another thread is halfway through.
/// So does tw_wheel_free: do not call it in a forked child while the wheel has an inbox.
///
/// Each post gives TW_ERR_FULL if there is no room, and TW_ERR_STOPPED once the wheel is gone.
pub struct tw_inbox {}

/// How to make an inbox.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct tw_inbox_options {
    /// sizeof(tw_inbox_options).
    pub size: u32,
    /// Zero.
    pub flags: u32,
    /// The requests that can wait, at most 2^24. 0: 4096.
    pub capacity: u64,
    /// May be NULL. Called by the wheel, as a callback, for each posted timer that it accepts: this is how to
    /// learn the id. The info is valid until it returns.
    pub on_added: Option<unsafe extern "C" fn(arg: *mut c_void, info: *const tw_timer_info)>,
    /// Handed to on_added, which may be called until the pass after the inbox is freed.
    pub arg: *mut c_void,
}

// SAFETY: only integers, a raw pointer and an optional function, in an order that needs no padding.
versioned!(tw_inbox_options, "options");

pub(super) type Posted = (Call, Option<Release>);

impl tw_wheel {
    /// Applies what has been posted, if a call with this `now` starts a pass.
    #[inline(never)]
    pub(super) fn apply_requests(&self, now: tw_time) {
        if !self.engine(|engine| engine.prepare_pass(now)) {
            return;
        }
        self.inboxes.borrow_mut().begin_round();
        while let Some((request, options)) = self.take_request() {
            match request {
                Request::Add(spec, (call, release)) => {
                    match self.engine(|engine| engine.add(&spec, call, release)) {
                        Ok(id) => self.tell_added(id, options),
                        Err(_) => self.refuse(call, release),
                    }
                }
                Request::Cancel(id) => _ = self.cancel(id),
                Request::Reset(id, when) => _ = self.engine(|engine| engine.reset(id, when)),
                Request::CancelGroup(group) => _ = self.cancel_group(group),
            }
        }
    }

    pub(super) fn close_inboxes(&self) {
        self.inboxes.borrow_mut().close();
        while let Some((request, _)) = self.take_request() {
            if let Request::Add(_, (call, release)) = request {
                self.refuse(call, release);
            }
        }
    }

    /// A function of its own, so that the borrow ends before any user code runs.
    fn take_request(&self) -> Option<(Request<Posted>, tw_inbox_options)> {
        self.inboxes.borrow_mut().take()
    }

    fn tell_added(&self, id: TimerId, options: tw_inbox_options) {
        if let Some(on_added) = options.on_added
            && let Some(info) = self.info(id)
        {
            // SAFETY: the user gave this function for this argument, and nothing is borrowed.
            self.calling_out(|| unsafe { on_added(options.arg, &info) });
        }
    }
}

/// Makes an inbox, on the thread that is using the wheel. NULL options mean defaults; `out` must not be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_inbox_new(
    wheel: *mut tw_wheel,
    options: *const tw_inbox_options,
    out: *mut *mut tw_inbox,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        let out = Out::required(out);
        tw_wheel::enter(wheel, "tw_inbox_new", |wheel| {
            let (out, options) = (out?, read_options(options)?);
            if options.flags != 0 {
                return Err(Error::Argument("options->flags is not 0"));
            }
            let capacity = match options.capacity {
                0 => DEFAULT_CAPACITY,
                capacity => capacity.try_into().unwrap_or(usize::MAX),
            };
            let inbox = wheel.accepting()?.inboxes.borrow_mut().open(capacity, options)?;
            out.set(Box::into_raw(boxed(inbox)?).cast());
            Ok(TW_OK)
        })
    }
}

/// Frees an inbox, on any thread, before or after its wheel. What has been posted is still applied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_inbox_free(inbox: *mut tw_inbox) {
    if !inbox.is_null() {
        // SAFETY: by the header's conventions, this is the box that tw_inbox_new made, and no call overlaps.
        drop(unsafe { Box::from_raw(inbox.cast::<Inbox<Posted>>()) });
    }
}

unsafe fn post(
    inbox: *mut tw_inbox,
    call: &str,
    body: impl FnOnce(&Inbox<Posted>) -> Result<(), Error>,
) -> tw_status {
    // SAFETY: the header's conventions.
    match unsafe { inbox.cast::<Inbox<Posted>>().as_ref() } {
        Some(inbox) => guard(call, || body(inbox).map(|()| TW_OK)),
        None => report(call, Error::Argument("inbox is NULL")),
    }
}

/// Posts a tw_wheel_add. After TW_OK the timer is released exactly once, on the wheel's thread: with
/// TW_END_REFUSED and id 0 if the wheel has no room for it, or is freed first. After an error it is not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_inbox_add(
    inbox: *mut tw_inbox,
    spec: *const tw_timer_spec,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        post(inbox, "tw_inbox_add", |inbox| {
            let given = read(spec)?;
            let (spec, call) = given.translate()?;
            Ok(inbox.add(spec, (call, given.release))?)
        })
    }
}

/// Posts a tw_wheel_cancel.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_inbox_cancel(inbox: *mut tw_inbox, id: tw_id) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe { post(inbox, "tw_inbox_cancel", |inbox| inbox.cancel(TimerId::from_bits(id))) }
}

/// Posts a tw_wheel_reset.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_inbox_reset(
    inbox: *mut tw_inbox,
    id: tw_id,
    delay: tw_time,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe { post(inbox, "tw_inbox_reset", |inbox| inbox.reset(TimerId::from_bits(id), delay)) }
}

/// Posts a tw_wheel_cancel_group, which needs no id, and covers the timers posted before it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_inbox_cancel_group(inbox: *mut tw_inbox, group: u64) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        post(inbox, "tw_inbox_cancel_group", |inbox| inbox.cancel_group(checked_group(group)?))
    }
}
