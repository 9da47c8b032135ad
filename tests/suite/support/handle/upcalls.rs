//! The C functions that the library calls, which pass everything on to the test.

use std::ffi::c_void;

use timewheel::ffi::*;

use super::{Handle, Notice, info};
use crate::support::values::{Ending, Info};

pub(super) unsafe extern "C" fn on_run(data: *mut c_void, event: *const tw_event) {
    // SAFETY: the event lasts for the callback, and its context is the wheel's `Handle`.
    let (event, handle) = unsafe { (&*event, &*(*event).context.cast::<Handle>()) };
    handle.leave(|| {
        assert_eq!(data, event.user_data);
        (handle.hook)(handle, Notice::Run(handle.event(event)));
    });
}

pub(super) unsafe extern "C" fn on_release<const OWN: bool>(
    data: *mut c_void,
    context: *mut c_void,
    id: tw_id,
    why: i32,
) {
    // SAFETY: the context is the wheel's `Handle`, which outlives it.
    let handle = unsafe { &*context.cast::<Handle>() };
    let ending = Ending { id, data: data.addr(), why, own: OWN };
    handle.leave(|| (handle.hook)(handle, Notice::Release(ending)));
}

pub(super) type Visitor<'a> = (&'a Handle, &'a mut dyn FnMut(Info) -> bool);

pub(super) unsafe extern "C" fn on_visit(arg: *mut c_void, timer: *const tw_timer_info) -> i32 {
    // SAFETY: `arg` is the `Visitor` of the walk in progress, and `timer` lasts for the visit.
    let ((handle, visit), timer) = unsafe { (&mut *arg.cast::<Visitor>(), &*timer) };
    let mut stop = true;
    handle.leave(|| stop = visit(info(timer)));
    stop.into()
}
