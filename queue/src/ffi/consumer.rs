//! `tw_queue_consumer`.

use std::ffi::{c_char, c_void};
use std::sync::OnceLock;

use timewheel::abi::backoff::{self, tw_backoff};
use timewheel::abi::outcome::{reported, returned};
use timewheel::abi::pointers::{Out, read_options, versioned};
use timewheel::abi::status::{TW_OK, found, tw_status};
use timewheel::abi::tw_time;

use super::arguments::{check_flags, optional_text};
use super::batch::{Texts, hand_over, receipt, start_of, tw_queue_batch, tw_queue_message, view};
use super::handle::{tw_queue, with_queue};
use super::status::guard;
use crate::consumer::{Gap, Run, Until, check_concurrency};
use crate::{Consumer, ConsumerOptions, Error, Message};

/// Consumer option: a run ends once nothing is due, or at any error. With TW_MANUAL_CLOCK, a test can then
/// go through a whole ladder of retries without sleeping.
pub const TW_QUEUE_UNTIL_IDLE: u32 = 0x100000;

/// Claims messages, keeps their leases alive on a thread of its own, and acknowledges, retries or
/// dead-letters each. Several threads may share one, and its runs never handle one id twice at once.
pub struct tw_queue_consumer {
    /// The run that is polled. First, so that it ends before its consumer.
    pub(super) polled: OnceLock<Result<Run, Error>>,
    pub(super) consumer: Consumer,
    pub(super) concurrency: usize,
    pub(super) until: Until,
}

/// How to consume.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct tw_queue_consumer_options {
    /// sizeof(tw_queue_consumer_options).
    pub size: u32,
    /// Zero, or TW_QUEUE_UNTIL_IDLE.
    pub flags: u32,
    /// How soon a message is delivered again if this process dies. It is extended at each third. 0: 30 s.
    pub lease: tw_time,
    /// The gaps after failed attempts, which are copied. A failure with no gap left makes a dead letter,
    /// and so does a last attempt that is never reported, as when it kills its process.
    /// NULL: 16 retries, whose gaps double from 1 s up to an hour.
    pub backoff: *const tw_backoff,
    /// How many handlers a run has at once, up to 10,000. It claims no more than it can start. 0: one.
    pub concurrency: usize,
    /// An attempt that takes longer, in real time, has failed. Its claim becomes void, and what its handler
    /// returns is ignored. 0: never.
    pub timeout: tw_time,
    /// Gets each message that this consumer makes a dead letter, once that is stored. It runs on the thread
    /// of the run, next or report that found it. The message is valid until it returns. May be NULL.
    pub on_dead:
        Option<unsafe extern "C" fn(context: *mut c_void, message: *const tw_queue_message)>,
    /// Handed to `on_dead`.
    pub context: *mut c_void,
}

// SAFETY: only numbers, raw pointers and an optional function, in an order that needs no padding.
versioned!(tw_queue_consumer_options, "options");

/// Handles a message, which is valid until it returns. TW_OUTCOME_SUCCESS acknowledges it,
/// TW_OUTCOME_GIVE_UP makes it a dead letter, and TW_OUTCOME_AGAIN or anything else is a failed attempt.
pub type tw_queue_handler =
    Option<unsafe extern "C" fn(user_data: *mut c_void, message: *const tw_queue_message) -> i32>;

/// # Safety
///
/// `consumer` is NULL, or not freed until the call returns.
pub(super) unsafe fn with_consumer(
    call: &str,
    consumer: *const tw_queue_consumer,
    body: impl FnOnce(&tw_queue_consumer) -> Result<tw_status, Error>,
) -> tw_status {
    // SAFETY: promised by the caller.
    let consumer = unsafe { consumer.as_ref() };
    guard(call, || body(consumer.ok_or_else(|| Error::argument("consumer is NULL"))?))
}

/// Makes a consumer. It takes nothing until run, next or poll is called.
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
            check_flags("options->flags", given.flags, TW_QUEUE_UNTIL_IDLE)?;
            let concurrency = check_concurrency(given.concurrency.max(1))?;
            let mut options = ConsumerOptions::new();
            if given.lease != 0 {
                options = options.lease(given.lease);
            }
            if !given.backoff.is_null() {
                options = options.backoff(backoff::translate(given.backoff)?);
            }
            if given.timeout != 0 {
                options = options.timeout(given.timeout);
            }
            if let Some(hook) = given.on_dead {
                let context = given.context.expose_provenance();
                options = options.on_dead(move |it| {
                    hook(std::ptr::with_exposed_provenance_mut(context), &view(it, &Texts::of(it)))
                });
            }
            let until = if given.flags == 0 { Until::Stopped } else { Until::Idle };
            let (polled, consumer) = (OnceLock::new(), Consumer::new(queue, options)?);
            let made = tw_queue_consumer { polled, consumer, concurrency, until };
            out.set(Box::into_raw(Box::new(made)));
            Ok(TW_OK)
        })
    }
}

/// Handles messages until the consumer or its queue stops, and then gives TW_OK. With a concurrency of one the
/// handler runs on this thread, and otherwise on threads of its own. It outlasts a store that is unavailable
/// or full, and returns any other error. The handler may call anything but tw_queue_consumer_free.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_consumer_run(
    consumer: *mut tw_queue_consumer,
    handler: tw_queue_handler,
    user_data: *mut c_void,
) -> tw_status {
    // SAFETY: the header's conventions. The message outlives the handler's call.
    unsafe {
        with_consumer("tw_queue_consumer_run", consumer, |it| {
            let handler = handler.ok_or_else(|| Error::argument("handler is NULL"))?;
            let user_data = user_data.expose_provenance();
            let handle = |message: &Message| {
                let user_data = std::ptr::with_exposed_provenance_mut(user_data);
                returned(handler(user_data, &view(message, &Texts::of(message))))
            };
            it.consumer.run_on_threads(it.concurrency, it.until, handle)?;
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
        with_consumer("tw_queue_consumer_next", consumer, |it| {
            let out = out?;
            Ok(hand_over(Vec::from_iter(it.consumer.next(max_wait)?), &out))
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
        with_consumer("tw_queue_consumer_report", consumer, |it| {
            it.consumer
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
        with_consumer("tw_queue_consumer_explain", consumer, |it| {
            let reason = optional_text(reason).ok_or_else(|| Error::argument("reason is NULL"))?;
            it.consumer.note_reason(receipt(message)?, &reason.to_string_lossy())?;
            Ok(TW_OK)
        })
    }
}

/// Names the delay before the retry, in place of the backoff's gap, for an attempt that then ends with
/// TW_OUTCOME_AGAIN. The backoff still says whether there is a retry.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_consumer_retry_after(
    consumer: *mut tw_queue_consumer,
    message: *const tw_queue_message,
    delay: tw_time,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        with_consumer("tw_queue_consumer_retry_after", consumer, |it| {
            it.consumer.note_gap(receipt(message)?, Gap::Retry(delay)).map(|()| TW_OK)
        })
    }
}

/// Makes the TW_OUTCOME_AGAIN that follows put the message off by `delay` without using an attempt, as after
/// an HTTP 429.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_consumer_snooze(
    consumer: *mut tw_queue_consumer,
    message: *const tw_queue_message,
    delay: tw_time,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        with_consumer("tw_queue_consumer_snooze", consumer, |it| {
            it.consumer.note_gap(receipt(message)?, Gap::Snooze(delay)).map(|()| TW_OK)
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
        with_consumer("tw_queue_consumer_release", consumer, |it| {
            it.consumer.settle(receipt(message)?, 0, None).map(found)
        })
    }
}

/// Ends every run once its running handlers have returned, gives back what it has not started, and makes next
/// give TW_ERR_STOPPED. An idle run ends in well under a second, even if the store is not answering.
/// It does not wait, and reports are still taken.
/// Call it from any thread, but not from a signal handler.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_consumer_stop(consumer: *mut tw_queue_consumer) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        with_consumer("tw_queue_consumer_stop", consumer, |it| it.consumer.stop().map(|()| TW_OK))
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
