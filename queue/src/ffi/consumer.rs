//! `tw_queue_consumer`.

use std::ffi::{c_char, c_void};

use timewheel::abi::backoff::{self, tw_backoff};
use timewheel::abi::outcome::{reported, returned};
use timewheel::abi::pointers::{Out, read_options, versioned};
use timewheel::abi::status::{TW_OK, found, tw_status};
use timewheel::abi::tw_time;

use super::arguments::{check_flags, optional_text};
use super::batch::{Texts, hand_over, receipt, start_of, tw_queue_batch, tw_queue_message, view};
use super::handle::{tw_queue, with_queue};
use super::status::guard;
use crate::{Consumer, ConsumerOptions, Error};

/// Claims messages one at a time, keeps their leases alive on a thread of its own, and acknowledges,
/// retries or dead-letters each. Several threads may share one.
pub struct tw_queue_consumer(Consumer);

/// How to consume.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct tw_queue_consumer_options {
    /// sizeof(tw_queue_consumer_options).
    pub size: u32,
    /// Zero.
    pub flags: u32,
    /// How soon a message is delivered again if this process dies. It is extended at each third. 0: 30 s.
    pub lease: tw_time,
    /// The gaps after failed attempts, which are copied. A failure with no gap left makes a dead letter,
    /// and so does a last attempt that is never reported, as when it kills its process.
    /// NULL: 16 retries, whose gaps double from 1 s up to an hour.
    pub backoff: *const tw_backoff,
}

// SAFETY: only numbers and a raw pointer, in an order that needs no padding.
versioned!(tw_queue_consumer_options, "options");

/// Handles a message, which is valid until it returns. TW_OUTCOME_SUCCESS acknowledges it,
/// TW_OUTCOME_GIVE_UP makes it a dead letter, and TW_OUTCOME_AGAIN or anything else is a failed attempt.
pub type tw_queue_handler =
    Option<unsafe extern "C" fn(user_data: *mut c_void, message: *const tw_queue_message) -> i32>;

/// # Safety
///
/// `consumer` is NULL, or not freed until the call returns.
unsafe fn with_consumer(
    call: &str,
    consumer: *const tw_queue_consumer,
    body: impl FnOnce(&Consumer) -> Result<tw_status, Error>,
) -> tw_status {
    // SAFETY: promised by the caller.
    let consumer = unsafe { consumer.as_ref() };
    guard(call, || body(&consumer.ok_or_else(|| Error::argument("consumer is NULL"))?.0))
}

/// Makes a consumer. It takes nothing until run or next is called.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_consumer_new(
    queue: *mut tw_queue,
    options: *const tw_queue_consumer_options,
    out: *mut *mut tw_queue_consumer,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        let out = Out::required(out);
        with_queue("tw_queue_consumer_new", queue, |queue| {
            let (out, given) = (out?, read_options(options)?);
            check_flags("options->flags", given.flags, 0)?;
            let mut options = ConsumerOptions::new();
            if given.lease != 0 {
                options = options.lease(given.lease);
            }
            if !given.backoff.is_null() {
                options = options.backoff(backoff::translate(given.backoff)?);
            }
            out.set(Box::into_raw(Box::new(tw_queue_consumer(Consumer::new(queue, options)?))));
            Ok(TW_OK)
        })
    }
}

/// Handles messages on this thread until the consumer or its queue stops, and then gives TW_OK. It
/// outlasts a store that is unavailable or full, and returns any other error. The handler may call anything but
/// tw_queue_consumer_free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_consumer_run(
    consumer: *mut tw_queue_consumer,
    handler: tw_queue_handler,
    user_data: *mut c_void,
) -> tw_status {
    // SAFETY: the header's conventions. The message outlives the handler's call.
    unsafe {
        with_consumer("tw_queue_consumer_run", consumer, |consumer| {
            let handler = handler.ok_or_else(|| Error::argument("handler is NULL"))?;
            consumer.run(|it| returned(handler(user_data, &view(it, &Texts::of(it)))))?;
            Ok(TW_OK)
        })
    }
}

/// For a loop of your own: claims a batch of one, whose lease is extended until it is reported.
/// TW_NOT_FOUND, with a NULL batch: `max_wait` ran out first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_consumer_next(
    consumer: *mut tw_queue_consumer,
    max_wait: tw_time,
    out: *mut *mut tw_queue_batch,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        let out = Out::required(out);
        with_consumer("tw_queue_consumer_next", consumer, |consumer| {
            let out = out?;
            Ok(hand_over(Vec::from_iter(consumer.next(max_wait)?), &out))
        })
    }
}

/// Takes TW_OUTCOME_SUCCESS, _AGAIN or _GIVE_UP for a message from next, on any thread. TW_NOT_FOUND: the
/// claim is void. If the store fails, the lease is left to lapse, unless the report is repeated first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_consumer_report(
    consumer: *mut tw_queue_consumer,
    message: *const tw_queue_message,
    outcome: i32,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        with_consumer("tw_queue_consumer_report", consumer, |consumer| {
            consumer
                .settle(receipt(message)?, start_of(message)?.attempt, Some(reported(outcome)?))
                .map(found)
        })
    }
}

/// Says why a message in hand is about to be reported as failed or given up; call it from the handler, or before
/// the report. The first 1024 bytes are kept as the message's `error`, and logged if it becomes a dead letter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_consumer_explain(
    consumer: *mut tw_queue_consumer,
    message: *const tw_queue_message,
    reason: *const c_char,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        with_consumer("tw_queue_consumer_explain", consumer, |consumer| {
            let reason = optional_text(reason).ok_or_else(|| Error::argument("reason is NULL"))?;
            consumer.note_reason(receipt(message)?.token, &reason.to_string_lossy());
            Ok(TW_OK)
        })
    }
}

/// As tw_queue_release, in place of a report, for a message from next that was cut short by a stop.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_consumer_release(
    consumer: *mut tw_queue_consumer,
    message: *const tw_queue_message,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        with_consumer("tw_queue_consumer_release", consumer, |consumer| {
            consumer.settle(receipt(message)?, 0, None).map(found)
        })
    }
}

/// Ends every run after its current message, and makes next give TW_ERR_STOPPED. That takes well under a
/// second even if the store is not answering. It does not wait, and reports are still taken.
/// Call it from any thread, but not from a signal handler.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_consumer_stop(consumer: *mut tw_queue_consumer) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        with_consumer("tw_queue_consumer_stop", consumer, |consumer| {
            consumer.stop().map(|()| TW_OK)
        })
    }
}

/// Frees the consumer, and leaves unreported claims to lapse. It must not overlap another call on it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_consumer_free(consumer: *mut tw_queue_consumer) {
    if !consumer.is_null() {
        guard("tw_queue_consumer_free", || {
            // SAFETY: it came from `tw_queue_consumer_new`, and the caller is done with it.
            drop(unsafe { Box::from_raw(consumer) });
            Ok(TW_OK)
        });
    }
}
