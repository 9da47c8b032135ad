//! Questions to a scheduler.

use std::ffi::c_void;

use super::handle::Functions;
use super::tw_scheduler;
use crate::abi::pointers::{Out, OutStruct};
use crate::ffi::inspect::{count_by, scan};
use crate::ffi::timer::checked_group;
use crate::ffi::{
    TW_MORE, TW_OK, tw_counters, tw_id, tw_status, tw_tally, tw_time, tw_timer_info, tw_visitor,
};
use crate::scheduler::Core;
use crate::{Error, NEVER, TimerId};

/// A getter with no status, which gives `value` on a bad handle.
unsafe fn get<T>(
    scheduler: *mut tw_scheduler,
    name: &str,
    mut value: T,
    getter: fn(&Core<Functions>) -> Result<T, Error>,
) -> T {
    let body = |core: &_| getter(core).map(|got| value = got).map(|()| TW_OK);
    // SAFETY: the header's conventions.
    unsafe { tw_scheduler::enter(scheduler, name, body) };
    value
}

fn info(core: &Core<Functions>, id: TimerId) -> Result<Option<tw_timer_info>, Error> {
    core.inspect(id, tw_timer_info::new)
}

/// The scheduler's time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_scheduler_now(scheduler: *mut tw_scheduler) -> tw_time {
    // SAFETY: the header's conventions.
    unsafe { get(scheduler, "tw_scheduler_now", 0, |core| Ok(core.not_forked()?.now())) }
}

/// As tw_wheel_next_wakeup. A future one is rounded to the tick, which `due` and `remaining` are not.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_scheduler_next_wakeup(scheduler: *mut tw_scheduler) -> tw_time {
    // SAFETY: the header's conventions.
    unsafe { get(scheduler, "tw_scheduler_next_wakeup", NEVER, Core::next_wakeup) }
}

/// As tw_wheel_pending.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_scheduler_pending(scheduler: *mut tw_scheduler) -> usize {
    // SAFETY: the header's conventions.
    unsafe { get(scheduler, "tw_scheduler_pending", 0, Core::pending) }
}

/// As tw_wheel_remaining.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_scheduler_remaining(
    scheduler: *mut tw_scheduler,
    id: tw_id,
    out: *mut tw_time,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        let out = Out::new(out, 0);
        tw_scheduler::enter(scheduler, "tw_scheduler_remaining", |core| {
            Ok(tw_timer_info::answer(info(core, TimerId::from_bits(id))?, |info| {
                out.set(info.remaining)
            }))
        })
    }
}

/// As tw_wheel_info.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_scheduler_info(
    scheduler: *mut tw_scheduler,
    id: tw_id,
    out: *mut tw_timer_info,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        let out = OutStruct::new(out);
        tw_scheduler::enter(scheduler, "tw_scheduler_info", |core| {
            let out = out?;
            Ok(tw_timer_info::answer(info(core, TimerId::from_bits(id))?, |info| out.set(info)))
        })
    }
}

/// As tw_wheel_walk. Other calls wait while the snapshot is copied. Another thread may end a timer, and
/// release its user data, while the visitor looks at it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_scheduler_walk(
    scheduler: *mut tw_scheduler,
    visitor: tw_visitor,
    arg: *mut c_void,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        tw_scheduler::enter_holding(scheduler, "tw_scheduler_walk", |core| {
            walk(core, None, visitor, arg)
        })
    }
}

/// As tw_wheel_walk_group.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_scheduler_walk_group(
    scheduler: *mut tw_scheduler,
    group: u64,
    visitor: tw_visitor,
    arg: *mut c_void,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        tw_scheduler::enter_holding(scheduler, "tw_scheduler_walk_group", |core| {
            walk(core, Some(checked_group(group)?), visitor, arg)
        })
    }
}

unsafe fn walk(
    core: &Core<Functions>,
    group: Option<u64>,
    visitor: tw_visitor,
    arg: *mut c_void,
) -> Result<tw_status, Error> {
    let visitor = visitor.ok_or(Error::Argument("visitor is NULL"))?;
    let mut infos = core.snapshot(group)?.filter_map(|id| info(core, id).ok()?);
    let mut stopped = false;
    // SAFETY: the user gave this function for this argument, and `visit` holds no lock.
    core.visit(|| stopped = infos.any(|info| unsafe { visitor(arg, &info) } != 0))?;
    Ok(if stopped { TW_MORE } else { TW_OK })
}

/// As tw_wheel_scan.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_scheduler_scan(
    scheduler: *mut tw_scheduler,
    cursor: *mut u64,
    out: *mut tw_timer_info,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        let out = OutStruct::new(out);
        tw_scheduler::enter(scheduler, "tw_scheduler_scan", |core| {
            scan(cursor, &out?, |from| core.scan(from, tw_timer_info::new))
        })
    }
}

/// As tw_wheel_count_by. Other calls go on meanwhile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_scheduler_count_by(
    scheduler: *mut tw_scheduler,
    by: u32,
    rows: *mut tw_tally,
    capacity: usize,
    kinds: *mut usize,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        let kinds = Out::new(kinds, 0);
        tw_scheduler::enter(scheduler, "tw_scheduler_count_by", |core| {
            let core = core.not_forked()?;
            count_by(by, (rows, capacity), &kinds, |from| {
                core.scan(from, tw_timer_info::new).ok()?
            })
        })
    }
}

/// The scheduler's counters.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_scheduler_counters(
    scheduler: *mut tw_scheduler,
    out: *mut tw_counters,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        let out = OutStruct::new(out);
        tw_scheduler::enter(scheduler, "tw_scheduler_counters", |core| {
            out?.set(&core.counters()?.into());
            Ok(TW_OK)
        })
    }
}
