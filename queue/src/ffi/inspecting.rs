//! Looking into a queue, and its dead letters in bulk.

use std::ffi::{c_char, c_void};

use timewheel::abi::pointers::{Out, OutStruct, versioned};
use timewheel::abi::status::{TW_OK, found, tw_status};
use timewheel::abi::tw_time;

use super::arguments;
use super::batch::{hand_over, receipt, start_of, tw_queue_batch, tw_queue_message};
use super::handle::{tw_queue, with_queue};
use crate::message::Position;
use crate::store::Target;
use crate::{Error, MessageState, QueueStats, When};

/// State: waiting or due. These are listed soonest first.
pub const TW_QUEUE_UNCLAIMED: u32 = 1;
/// State: claimed. These are listed by the end of their leases. A lapsed claim is here until a later claim takes it back.
pub const TW_QUEUE_CLAIMED: u32 = 2;
/// State: a dead letter. These are listed oldest first.
pub const TW_QUEUE_DEAD: u32 = 3;

/// A count of a queue's messages. Each is in exactly one of the four.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct tw_queue_statistics {
    /// sizeof(tw_queue_statistics), set by the caller.
    pub size: u32,
    /// Zero.
    pub flags: u32,
    /// Not due yet.
    pub waiting: u64,
    /// Ready to be claimed, lapsed claims included.
    pub due: u64,
    /// Within their leases.
    pub claimed: u64,
    /// Dead letters.
    pub dead: u64,
    /// The longest that one of `due` has been ready.
    pub lag: tw_time,
}

// SAFETY: only numbers, in an order that needs no padding.
versioned!(tw_queue_statistics, "out");

/// One page of up to `limit` messages, and no more once their payloads reach 64 MiB. `after` is NULL, or
/// the last message of the page before, of which only `at` and `number` are used.
/// TW_NOT_FOUND, with a NULL batch: there are no more.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_list(
    queue: *mut tw_queue,
    state: u32,
    after: *const tw_queue_message,
    limit: usize,
    out: *mut *mut tw_queue_batch,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        let out = Out::required(out);
        with_queue("tw_queue_list", queue, |queue| {
            let out = out?;
            let state = match state {
                TW_QUEUE_UNCLAIMED => MessageState::Unclaimed,
                TW_QUEUE_CLAIMED => MessageState::Claimed,
                TW_QUEUE_DEAD => MessageState::Dead,
                _ => Err(Error::argument("state is not TW_QUEUE_UNCLAIMED, _CLAIMED or _DEAD"))?,
            };
            let after = match after.is_null() {
                true => Position::START,
                false => start_of(after).map(|last| Position::new(last.at, last.number))?,
            };
            Ok(hand_over(queue.list_after(state, after, limit)?, &out))
        })
    }
}

/// Counts the messages.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_stats(
    queue: *mut tw_queue,
    out: *mut tw_queue_statistics,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        let out = OutStruct::new(out);
        with_queue("tw_queue_stats", queue, |queue| {
            let (out, QueueStats { waiting, due, claimed, dead, lag }) = (out?, queue.stats()?);
            out.set(&tw_queue_statistics { size: 0, flags: 0, waiting, due, claimed, dead, lag });
            Ok(TW_OK)
        })
    }
}

/// The messages not yet acknowledged, dead letters apart. It takes constant time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_length(queue: *mut tw_queue, out: *mut u64) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        let out = Out::new(out, 0);
        with_queue("tw_queue_length", queue, |queue| {
            out.set(queue.len()?);
            Ok(TW_OK)
        })
    }
}

/// The message with this id, in any state, as a batch of one. TW_NOT_FOUND, with a NULL batch: there is none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_get(
    queue: *mut tw_queue,
    id: *const c_char,
    id_length: usize,
    out: *mut *mut tw_queue_batch,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        let out = Out::required(out);
        with_queue("tw_queue_get", queue, |queue| {
            let out = out?;
            Ok(hand_over(Vec::from_iter(queue.get(arguments::id(id, id_length)?)?), &out))
        })
    }
}

/// TW_OK if the id is taken, even by a dead letter, and otherwise TW_NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_contains(
    queue: *mut tw_queue,
    id: *const c_char,
    id_length: usize,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        with_queue("tw_queue_contains", queue, |queue| {
            queue.contains(arguments::id(id, id_length)?).map(found)
        })
    }
}

/// TW_OK if the claim still holds, and TW_NOT_FOUND if it is void. It asks the store, so a handler asks just
/// before a write that must not be stale.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_holds(
    queue: *mut tw_queue,
    message: *const tw_queue_message,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        with_queue("tw_queue_holds", queue, |queue| {
            queue.meets(Target::of_claim(receipt(message)?)?).map(found)
        })
    }
}

/// Gets a queue's name, which is not followed by a NUL and is valid until it returns.
pub type tw_queue_name_visitor =
    Option<unsafe extern "C" fn(context: *mut c_void, name: *const c_char, length: usize)>;

/// Visits, in order, the names of the queues at this queue's address that hold any message.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_names(
    queue: *mut tw_queue,
    visit: tw_queue_name_visitor,
    context: *mut c_void,
) -> tw_status {
    // SAFETY: the header's conventions. Each name outlives its visit.
    unsafe {
        with_queue("tw_queue_names", queue, |queue| {
            let visit = visit.ok_or_else(|| Error::argument("visit is NULL"))?;
            queue.queue_names()?.iter().for_each(|it| visit(context, it.as_ptr().cast(), it.len()));
            Ok(TW_OK)
        })
    }
}

/// Revives all the dead letters, due after `delay`. `out` may be NULL, and gets how many.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_requeue_dead(
    queue: *mut tw_queue,
    delay: tw_time,
    out: *mut u64,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        let out = Out::new(out, 0);
        with_queue("tw_queue_requeue_dead", queue, |queue| {
            out.set(queue.requeue_dead(When::After(delay))?);
            Ok(TW_OK)
        })
    }
}

/// Deletes all the dead letters. `out` may be NULL, and gets how many.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_purge_dead(queue: *mut tw_queue, out: *mut u64) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        let out = Out::new(out, 0);
        with_queue("tw_queue_purge_dead", queue, |queue| {
            out.set(queue.purge_dead()?);
            Ok(TW_OK)
        })
    }
}
