//! The calls on a whole group.

use std::ffi::c_void;
use std::ptr;

use timewheel::ffi::*;

use super::saving::{decode, encode, write};
use super::{Handle, JUNK};
use crate::support::allocator::metered;
use crate::support::values::ClockChange;

/// Each timer's old id and its new one.
pub type Moves = Vec<(tw_id, tw_id)>;

unsafe extern "C" fn on_moved(arg: *mut c_void, old_id: tw_id, info: *const tw_timer_info) {
    // SAFETY: `arg` is the vector of the call in progress, and the info lasts for this one.
    metered(false, || unsafe { (*arg.cast::<Moves>()).push((old_id, (*info).id)) });
}

impl Handle {
    pub fn cancel_group(&self, group: u64) -> (tw_status, usize) {
        let mut count = JUNK as usize;
        (call!(self, tw_wheel_cancel_group(group, &mut count)), count)
    }

    pub fn pause_group(&self, group: u64) -> (tw_status, usize) {
        let mut count = JUNK as usize;
        (call!(self, tw_wheel_pause_group(group, &mut count)), count)
    }

    pub fn resume_group(&self, group: u64) -> (tw_status, usize) {
        let mut count = JUNK as usize;
        (call!(self, tw_wheel_resume_group(group, &mut count)), count)
    }

    pub fn change_clock(&self, group: u64, change: ClockChange) -> (tw_status, tw_time) {
        let mut at = JUNK.into();
        let status = match change {
            ClockChange::Freeze => call!(self, tw_wheel_freeze_group(group, &mut at)),
            ClockChange::Thaw => call!(self, tw_wheel_thaw_group(group, &mut at)),
            ClockChange::Rate(over, under) => {
                call!(self, tw_wheel_set_group_rate(group, over, under, &mut at))
            }
        };
        (status, at)
    }

    /// Its members, freezes, numerator and denominator.
    pub fn group_info(&self, group: u64) -> (tw_status, [u64; 4]) {
        let mut out =
            tw_group_info { size: size_of::<tw_group_info>() as u32, ..Default::default() };
        let status = call!(self, tw_wheel_group_info(group, &mut out));
        (status, [out.members, out.freezes, out.numerator, out.denominator])
    }

    pub fn move_group(&self, group: u64, to: &Handle, new_group: u64) -> (tw_status, Moves) {
        let mut moves = Moves::new();
        let arg = ptr::from_mut(&mut moves).cast();
        (
            call!(self, tw_wheel_move_group(group, to.raw.get(), new_group, Some(on_moved), arg)),
            moves,
        )
    }

    pub fn save_group(&self, group: u64) -> Result<Vec<u8>, tw_status> {
        let mut bytes = Vec::new();
        let arg = ptr::from_mut(&mut bytes).cast();
        let status = call!(self, tw_wheel_save_group(group, Some(encode), Some(write), arg));
        (status == TW_OK).then_some(bytes).ok_or(status)
    }

    pub fn load_group(&self, group: u64, bytes: &[u8]) -> (tw_status, Moves) {
        let mut moves = Moves::new();
        let (start, arg) = (bytes.as_ptr().cast(), ptr::from_mut(&mut moves).cast());
        (
            call!(
                self,
                tw_wheel_load_group(group, start, bytes.len(), Some(decode), Some(on_moved), arg)
            ),
            moves,
        )
    }
}
