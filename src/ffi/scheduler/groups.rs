//! A scheduler's calls on a whole group.

use super::handle::Functions;
use super::tw_scheduler;
use crate::Error;
use crate::abi::pointers::{Out, OutStruct};
use crate::abi::status::found;
use crate::ffi::timer::checked_group;
use crate::ffi::{TW_OK, tw_group_info, tw_status, tw_time};
use crate::scheduler::Core;
use crate::wheel::ClockChange;

/// As tw_wheel_cancel_group.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_scheduler_cancel_group(
    scheduler: *mut tw_scheduler,
    group: u64,
    count: *mut usize,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe { group_call(scheduler, "tw_scheduler_cancel_group", group, count, Core::cancel_group) }
}

/// As tw_wheel_pause_group.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_scheduler_pause_group(
    scheduler: *mut tw_scheduler,
    group: u64,
    count: *mut usize,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe { group_call(scheduler, "tw_scheduler_pause_group", group, count, Core::pause_group) }
}

/// As tw_wheel_resume_group.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_scheduler_resume_group(
    scheduler: *mut tw_scheduler,
    group: u64,
    count: *mut usize,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe { group_call(scheduler, "tw_scheduler_resume_group", group, count, Core::resume_group) }
}

unsafe fn group_call(
    scheduler: *mut tw_scheduler,
    name: &str,
    group: u64,
    count: *mut usize,
    action: fn(&Core<Functions>, u64) -> Result<usize, Error>,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        let count = Out::new(count, 0);
        tw_scheduler::enter_holding(scheduler, name, |core| {
            count.set(action(core, checked_group(group)?)?);
            Ok(TW_OK)
        })
    }
}

/// As tw_wheel_freeze_group. A change from a callback takes effect at that run's `due`, and one from any other
/// thread now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_scheduler_freeze_group(
    scheduler: *mut tw_scheduler,
    group: u64,
    at: *mut tw_time,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe { change_clock(scheduler, "tw_scheduler_freeze_group", group, ClockChange::Freeze, at) }
}

/// As tw_wheel_thaw_group.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_scheduler_thaw_group(
    scheduler: *mut tw_scheduler,
    group: u64,
    at: *mut tw_time,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe { change_clock(scheduler, "tw_scheduler_thaw_group", group, ClockChange::Thaw, at) }
}

/// As tw_wheel_set_group_rate.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_scheduler_set_group_rate(
    scheduler: *mut tw_scheduler,
    group: u64,
    numerator: u32,
    denominator: u32,
    at: *mut tw_time,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        change_clock(
            scheduler,
            "tw_scheduler_set_group_rate",
            group,
            ClockChange::Rate(numerator, denominator),
            at,
        )
    }
}

unsafe fn change_clock(
    scheduler: *mut tw_scheduler,
    name: &str,
    group: u64,
    change: ClockChange,
    at: *mut tw_time,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        let at = Out::new(at, 0);
        tw_scheduler::enter(scheduler, name, |core| {
            Ok(found(core.change_clock(group, change)?.inspect(|&moment| at.set(moment)).is_some()))
        })
    }
}

/// As tw_wheel_group_info.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_scheduler_group_info(
    scheduler: *mut tw_scheduler,
    group: u64,
    out: *mut tw_group_info,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        let out = OutStruct::new(out);
        tw_scheduler::enter(scheduler, "tw_scheduler_group_info", |core| {
            out?.set(&core.group_info(checked_group(group)?)?.into());
            Ok(TW_OK)
        })
    }
}
