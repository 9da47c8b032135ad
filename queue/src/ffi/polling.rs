//! Consuming from a binding or an event loop, which runs the handlers itself.

use timewheel::abi::outcome::reported;
use timewheel::abi::pointers::Out;
use timewheel::abi::status::{TW_OK, tw_status};
use timewheel::abi::tw_time;

use super::batch::{hand_over_flagged, receipt, tw_queue_batch, tw_queue_message};
use super::consumer::{tw_queue_consumer, with_consumer};
use crate::clock::duration;
use crate::consumer::{Kind, Run};

/// Event: start a handler for this message, and call tw_queue_consumer_finish when it ends.
pub const TW_QUEUE_EVENT_START: u32 = 1;
/// Event: the claim has become void, so cancel its handler if you can. It must still be finished.
pub const TW_QUEUE_EVENT_VOID: u32 = 2;
/// Event: the attempt has timed out, so cancel its handler if you can. It must still be finished.
pub const TW_QUEUE_EVENT_TIMED_OUT: u32 = 3;
/// Event: this message has become a dead letter. It comes in place of `on_dead`.
pub const TW_QUEUE_EVENT_DEAD: u32 = 4;
/// Outcome, for tw_queue_consumer_finish only: it was cut short, so give it back without using an attempt.
pub const TW_QUEUE_OUTCOME_RELEASE: i32 = 100;

/// As tw_queue_consumer_run, for a program that starts the handlers itself. Each message of the batch is an
/// event, named by its `flags`. It never waits for the store. One thread polls at a time.
/// TW_NOT_FOUND, with a NULL batch: there is none yet, and `max_wait` may have run out.
/// TW_ERR_STOPPED or another error: the run has ended, and all that it started is finished and recorded.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_consumer_poll(
    consumer: *mut tw_queue_consumer,
    max_wait: tw_time,
    out: *mut *mut tw_queue_batch,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        let out = Out::required(out);
        with_consumer("tw_queue_consumer_poll", consumer, |it| {
            let (out, start) = (out?, || it.consumer.start(it.concurrency, it.until));
            let run = it.polled.get_or_init(start).as_ref().map_err(Clone::clone)?;
            let events = run.poll(duration(max_wait))?.into_iter().map(|event| {
                let flags = match event.kind {
                    Kind::Start => TW_QUEUE_EVENT_START,
                    Kind::Void => TW_QUEUE_EVENT_VOID,
                    Kind::TimedOut => TW_QUEUE_EVENT_TIMED_OUT,
                    Kind::Dead => TW_QUEUE_EVENT_DEAD,
                };
                (flags, event.message)
            });
            Ok(hand_over_flagged(events, &out))
        })
    }
}

/// Ends a handler that a poll has started, with a TW_OUTCOME_ or TW_QUEUE_OUTCOME_RELEASE. It does not wait:
/// the consumer's thread records the outcomes in batches. Call it from any thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_consumer_finish(
    consumer: *mut tw_queue_consumer,
    message: *const tw_queue_message,
    outcome: i32,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        with_consumer("tw_queue_consumer_finish", consumer, |it| {
            let outcome = (outcome != TW_QUEUE_OUTCOME_RELEASE).then(|| reported(outcome));
            it.consumer.finish(receipt(message)?, outcome.transpose()?).map(|()| TW_OK)
        })
    }
}

/// Ends the run that is polled, and finishes all its handlers with TW_QUEUE_OUTCOME_RELEASE. It is for a
/// program that was interrupted, and may have lost some events. Go on polling until an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_consumer_release_all(
    consumer: *mut tw_queue_consumer,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        with_consumer("tw_queue_consumer_release_all", consumer, |it| {
            it.polled.get().into_iter().flatten().try_for_each(Run::release_all).map(|()| TW_OK)
        })
    }
}
