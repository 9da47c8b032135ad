//! Messages on their way to C, and back.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use timewheel::abi::pointers::{Out, read, versioned};
use timewheel::abi::status::{found, tw_status};
use timewheel::abi::tw_time;

use super::arguments;
use super::inspecting::{TW_QUEUE_CLAIMED, TW_QUEUE_DEAD, TW_QUEUE_UNCLAIMED};
use super::recurring::{RuleView, tw_queue_rule};
use crate::message::Receipt;
use crate::{Error, Message, MessageState};

/// A message that was claimed or listed. Its id, payload and error belong to its batch. A copy of the struct
/// serves as well as the original, so long as `id` points at the same bytes.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct tw_queue_message {
    /// sizeof(tw_queue_message).
    pub size: u32,
    /// Zero, unless it comes from tw_queue_consumer_poll.
    pub flags: u32,
    /// When it is or was due.
    pub due: tw_time,
    /// How often it has been delivered, so 1 in its first claim.
    pub attempt: u64,
    /// What listings sort by: when it is due, when its claim lapses, or when it became a dead letter.
    pub at: tw_time,
    /// Orders messages with the same `at`.
    pub number: u64,
    /// Proves the claim. 0 in a listing.
    pub token: u64,
    /// Followed by a NUL, which the length does not count.
    pub id: *const c_char,
    pub id_length: usize,
    /// Never NULL.
    pub payload: *const c_void,
    pub payload_length: usize,
    /// Why its last attempt failed, or why it is a dead letter. "" if nothing is known; never NULL.
    pub error: *const c_char,
    /// When that was, or 0.
    pub failed_at: tw_time,
    /// TW_QUEUE_UNCLAIMED, TW_QUEUE_CLAIMED or TW_QUEUE_DEAD.
    pub state: u64,
    /// NULL unless it recurs. Then `due` is the occurrence's own time, also in a retry.
    pub rule: *const tw_queue_rule,
    /// The occurrence's place in its series, from 1, or else 0.
    pub occurrence: u64,
    /// 1, or with TW_QUEUE_MISSED_LATEST the missed ones too.
    pub stands_for: u64,
    /// How much of `id` is the id of its series. In a dead letter, "@" and the occurrence's time follow that.
    pub series_id_length: usize,
}

// SAFETY: only numbers and raw pointers, in an order that needs no padding.
versioned!(tw_queue_message, "message");

/// The messages of one claim or one page.
pub struct tw_queue_batch {
    pointers: Vec<*const tw_queue_message>,
    _views: Vec<tw_queue_message>,
    _messages: Vec<Arc<Message>>,
    _texts: Vec<Texts>,
}

/// A message's id and its error, each with a NUL at the end, and its rule.
pub(super) struct Texts(String, String, Option<Box<RuleView>>);

impl Texts {
    pub fn of(message: &Message) -> Self {
        Self(
            format!("{}\0", message.id),
            format!("{}\0", message.error.as_deref().unwrap_or("")),
            message.occurrence.as_ref().map(|it| RuleView::of(&it.rule)),
        )
    }
}

/// Points into both.
pub(super) fn view(message: &Message, Texts(id, error, rule): &Texts) -> tw_queue_message {
    let Message { payload, due, attempt, at, number, token, .. } = message;
    tw_queue_message {
        size: size_of::<tw_queue_message>() as u32,
        flags: 0,
        due: *due,
        attempt: *attempt,
        at: *at,
        number: *number,
        token: *token,
        id: id.as_ptr().cast(),
        id_length: id.len() - 1,
        payload: if payload.is_empty() { c"".as_ptr().cast() } else { payload.as_ptr().cast() },
        payload_length: payload.len(),
        error: error.as_ptr().cast(),
        failed_at: message.failed_at.unwrap_or(0),
        state: u64::from(match message.state {
            MessageState::Unclaimed => TW_QUEUE_UNCLAIMED,
            MessageState::Claimed => TW_QUEUE_CLAIMED,
            MessageState::Dead => TW_QUEUE_DEAD,
        }),
        rule: rule.as_ref().map_or(std::ptr::null(), |view| &raw const view.rule),
        occurrence: message.occurrence.as_ref().map_or(0, |it| it.number),
        stands_for: message.occurrence.as_ref().map_or(1, |it| it.stands_for),
        series_id_length: message.series_id().len(),
    }
}

/// Gives the messages to the caller, or says that there are none.
pub(super) fn hand_over(messages: Vec<Message>, out: &Out<*mut tw_queue_batch>) -> tw_status {
    hand_over_flagged(messages.into_iter().map(|message| (0, Arc::new(message))), out)
}

pub(super) fn hand_over_flagged(
    messages: impl Iterator<Item = (u32, Arc<Message>)>,
    out: &Out<*mut tw_queue_batch>,
) -> tw_status {
    let (flags, messages): (Vec<_>, Vec<_>) = messages.unzip();
    let is_any = !messages.is_empty();
    if is_any {
        let texts: Vec<_> = messages.iter().map(|it| Texts::of(it)).collect();
        let views = messages.iter().zip(&texts).zip(flags);
        let views: Vec<_> = views
            .map(|((it, texts), flags)| tw_queue_message { flags, ..view(it, texts) })
            .collect();
        let pointers = views.iter().map(std::ptr::from_ref).collect();
        let batch = tw_queue_batch { pointers, _views: views, _messages: messages, _texts: texts };
        out.set(Box::into_raw(Box::new(batch)));
    }
    found(is_any)
}

/// The fields up to the id, which are all that a call needs.
///
/// A program built with a shorter struct copies our `size` along with less than that, so no more is read.
///
/// # Safety
///
/// The header's conventions hold for those fields.
pub(super) unsafe fn start_of(message: *const tw_queue_message) -> Result<tw_queue_message, Error> {
    const NEEDED: usize = std::mem::offset_of!(tw_queue_message, payload);
    // SAFETY: promised by the caller; zeros are a valid message.
    unsafe {
        if message.is_null() || ((*message).size as usize) < NEEDED {
            return Ok(read(message)?);
        }
        let mut start: tw_queue_message = std::mem::zeroed();
        (&raw mut start).cast::<u8>().copy_from_nonoverlapping(message.cast(), NEEDED);
        Ok(start)
    }
}

/// # Safety
///
/// The header's conventions hold for the message and its id while the result is used.
pub(super) unsafe fn receipt<'a>(message: *const tw_queue_message) -> Result<Receipt<'a>, Error> {
    // SAFETY: promised by the caller.
    unsafe {
        let message = start_of(message)?;
        Ok(Receipt { id: arguments::id(message.id, message.id_length)?, token: message.token })
    }
}

/// How many messages the batch has. NULL has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_batch_length(batch: *const tw_queue_batch) -> usize {
    // SAFETY: the header's conventions.
    unsafe { batch.as_ref() }.map_or(0, |batch| batch.pointers.len())
}

/// The batch's messages, in order, valid until it is freed. NULL for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_batch_messages(
    batch: *const tw_queue_batch,
) -> *const *const tw_queue_message {
    // SAFETY: the header's conventions.
    unsafe { batch.as_ref() }.map_or(std::ptr::null(), |batch| batch.pointers.as_ptr())
}

/// Frees the memory. Claims stay as they are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_batch_free(batch: *mut tw_queue_batch) {
    if !batch.is_null() {
        // SAFETY: it came from `hand_over`, and the caller is done with it.
        drop(unsafe { Box::from_raw(batch) });
    }
}
