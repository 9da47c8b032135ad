//! The calls on many timers. Each returns the call's status, and then the items'.

use super::*;

impl Handle {
    /// Each timer's data is its place.
    pub fn schedule_many(&self, delays: &[tw_time]) -> (tw_status, Vec<tw_status>, Vec<tw_id>) {
        let item = |(place, &delay)| {
            let user_data = ptr::without_provenance_mut(place);
            tw_schedule_item { delay, callback: Some(on_run), user_data }
        };
        let (items, count): (Vec<_>, _) =
            (delays.iter().enumerate().map(item).collect(), delays.len());
        let (mut ids, mut statuses) = (vec![JUNK.into(); count], vec![JUNK as tw_status; count]);
        let outputs = (ids.as_mut_ptr(), statuses.as_mut_ptr());
        (
            call!(self, tw_wheel_schedule_many(items.as_ptr(), count, outputs.0, outputs.1)),
            statuses,
            ids,
        )
    }

    pub fn cancel_many(&self, ids: &[tw_id]) -> (tw_status, Vec<tw_status>) {
        let mut statuses = vec![JUNK as tw_status; ids.len()];
        (
            call!(self, tw_wheel_cancel_many(ids.as_ptr(), ids.len(), statuses.as_mut_ptr())),
            statuses,
        )
    }

    pub fn reset_many(&self, timers: &[(tw_id, tw_time)]) -> (tw_status, Vec<tw_status>) {
        let items: Vec<_> = timers.iter().map(|&(id, delay)| tw_reset_item { id, delay }).collect();
        let mut statuses = vec![JUNK as tw_status; items.len()];
        (
            call!(self, tw_wheel_reset_many(items.as_ptr(), items.len(), statuses.as_mut_ptr())),
            statuses,
        )
    }
}
