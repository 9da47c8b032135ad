//! Claims, and the ways in which one ends.

use timewheel::abi::pointers::{Out, slice};
use timewheel::abi::status::{TW_OK, found, tw_status};
use timewheel::abi::tw_time;

use super::batch::{hand_over, receipt, tw_queue_batch, tw_queue_message};
use super::handle::{tw_queue, with_queue};
use crate::When;
use crate::store::Change;

/// Takes up to `limit` due messages, each for `lease`, and no more once their payloads reach 64 MiB.
/// It returns as soon as any is due. TW_NOT_FOUND, with a NULL batch: `max_wait` ran out first.
/// A damaged message becomes a dead letter instead. TW_ERR_MEMORY: the payloads do not fit, and none is leased.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_claim(
    queue: *mut tw_queue,
    limit: usize,
    max_wait: tw_time,
    lease: tw_time,
    out: *mut *mut tw_queue_batch,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        let out = Out::required(out);
        with_queue("tw_queue_claim", queue, |queue| {
            let out = out?;
            Ok(hand_over(queue.claim(limit, max_wait, lease)?, &out))
        })
    }
}

/// Waits until something is due, and claims nothing. TW_NOT_FOUND: `max_wait` ran out first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_wait(queue: *mut tw_queue, max_wait: tw_time) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe { with_queue("tw_queue_wait", queue, |queue| queue.wait(max_wait).map(found)) }
}

/// # Safety
///
/// The header's conventions.
unsafe fn settle(
    call: &str,
    queue: *mut tw_queue,
    message: *const tw_queue_message,
    change: Change,
) -> tw_status {
    // SAFETY: promised by the caller.
    unsafe {
        with_queue(call, queue, |queue| queue.settle_one(receipt(message)?, change).map(found))
    }
}

/// Removes a claimed message. TW_NOT_FOUND: the claim is void.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_ack(
    queue: *mut tw_queue,
    message: *const tw_queue_message,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe { settle("tw_queue_ack", queue, message, Change::Remove) }
}

/// Removes many at the cost of one wait for the disk. `acked` counts the claims that were not void.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_ack_many(
    queue: *mut tw_queue,
    messages: *const *const tw_queue_message,
    count: usize,
    acked: *mut usize,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        let acked = Out::new(acked, 0);
        with_queue("tw_queue_ack_many", queue, |queue| {
            let messages = slice(messages, count, "messages is NULL, or count is too large")?;
            let receipts: Result<Vec<_>, _> = messages.iter().map(|&one| receipt(one)).collect();
            acked.set(queue.settle(receipts?, Change::Remove)?);
            Ok(TW_OK)
        })
    }
}

/// Gives a claimed message back, for another attempt after `delay`. TW_NOT_FOUND: the claim is void.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_nack(
    queue: *mut tw_queue,
    message: *const tw_queue_message,
    delay: tw_time,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe { settle("tw_queue_nack", queue, message, Change::Wait(When::After(delay), "")) }
}

/// Gives back a claimed message that was not worked on. It keeps its place, and the claim does not count as
/// an attempt. TW_NOT_FOUND: the claim is void.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_release(
    queue: *mut tw_queue,
    message: *const tw_queue_message,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe { settle("tw_queue_release", queue, message, Change::Release) }
}

/// Makes the claim last until `lease` from now. TW_NOT_FOUND: it is void.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_extend(
    queue: *mut tw_queue,
    message: *const tw_queue_message,
    lease: tw_time,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe { settle("tw_queue_extend", queue, message, Change::Lease(lease)) }
}

/// Sets a claimed message aside until it is requeued or cancelled. TW_NOT_FOUND: the claim is void.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_dead_letter(
    queue: *mut tw_queue,
    message: *const tw_queue_message,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe { settle("tw_queue_dead_letter", queue, message, Change::Bury("")) }
}
