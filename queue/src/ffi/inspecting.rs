//! Listings and counts.

use timewheel::abi::pointers::{Out, OutStruct, versioned};
use timewheel::abi::status::{TW_OK, tw_status};
use timewheel::abi::tw_time;

use super::batch::{hand_over, start_of, tw_queue_batch, tw_queue_message};
use super::handle::{tw_queue, with_queue};
use crate::message::Position;
use crate::{Error, MessageState, QueueStats};

/// State to list: waiting or due, soonest first.
pub const TW_QUEUE_UNCLAIMED: u32 = 1;
/// State to list: by the end of their leases. A lapsed claim is here until the next claim on the queue.
pub const TW_QUEUE_CLAIMED: u32 = 2;
/// State to list: dead letters, oldest first.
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

/// Counts the messages. On SQLite it takes time in proportion to those that are due or claimed.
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
