//! The calls that name a message by its id.

use std::ffi::{c_char, c_void};

use timewheel::abi::flags::TW_ABSOLUTE;
use timewheel::abi::pointers::{Out, read, slice, versioned};
use timewheel::abi::status::{TW_OK, found, tw_status};
use timewheel::abi::tw_time;

use super::arguments::{self, check_flags};
use super::handle::{tw_queue, with_queue};
use super::recurring::{self, tw_queue_rule};
use super::status::TW_QUEUE_EXISTS;
use crate::message::{Recurs, check_length};
use crate::{Error, MAX_ID, MAX_PAYLOAD, QueueItem, Rule};

/// The longest id, in bytes.
pub const TW_QUEUE_MAX_ID: usize = 512;
/// The longest payload, in bytes: 16 MiB.
pub const TW_QUEUE_MAX_PAYLOAD: usize = 16777216;
const _: () = assert!(TW_QUEUE_MAX_ID == MAX_ID && TW_QUEUE_MAX_PAYLOAD == MAX_PAYLOAD);

/// Flag of a put: the message takes the place of any with its id, whose claim becomes void.
pub const TW_QUEUE_REPLACE: u32 = 0x40000;
/// Flag of a put, for bindings: it comes from the handler of a message with that id, though not on the thread
/// that took the message.
pub const TW_QUEUE_FROM_HANDLER: u32 = 0x80000;

/// A message to be stored by tw_queue_put_many. The fields are the arguments of tw_queue_put.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct tw_queue_item {
    /// sizeof(tw_queue_item), in every item.
    pub size: u32,
    pub flags: u32,
    pub when: tw_time,
    pub id: *const c_char,
    pub id_length: usize,
    pub payload: *const c_void,
    pub payload_length: usize,
}

// SAFETY: only numbers and raw pointers, in an order that needs no padding.
versioned!(tw_queue_item, "item");

impl tw_queue_item {
    /// # Safety
    ///
    /// The header's conventions hold for its pointers while the result is used.
    unsafe fn translate<'a>(&self, rule: Option<&'a Rule>) -> Result<QueueItem<'a>, Error> {
        if rule.is_some() && self.when != 0 {
            return Err(Error::argument("a recurring message has no when; give its rule a start"));
        }
        check_flags("flags", self.flags, TW_ABSOLUTE | TW_QUEUE_REPLACE | TW_QUEUE_FROM_HANDLER)?;
        check_length("payload", self.payload_length, MAX_PAYLOAD)?;
        Ok(QueueItem {
            // SAFETY: promised by the caller.
            id: unsafe { arguments::id(self.id, self.id_length) }?,
            // SAFETY: the same.
            payload: unsafe { slice(self.payload.cast(), self.payload_length, "payload is NULL") }?,
            when: arguments::when(self.when, self.flags),
            replaces: self.flags & TW_QUEUE_REPLACE != 0,
            is_from_handler: self.flags & TW_QUEUE_FROM_HANDLER != 0,
            history: None,
            recurs: rule.map(Recurs::By),
            series: &[],
        })
    }
}

/// Stores a message. `when` is a delay, or with TW_ABSOLUTE a time. The other flag is TW_QUEUE_REPLACE.
/// TW_QUEUE_EXISTS: the id is there already, perhaps as a dead letter, and nothing changed.
/// TW_ERR_ARGUMENT: a handler put its own message's id without TW_QUEUE_REPLACE.
/// TW_ERR_STATE: a Redis server could lose the message; the error names the settings to change.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_put(
    queue: *mut tw_queue,
    id: *const c_char,
    id_length: usize,
    payload: *const c_void,
    payload_length: usize,
    when: tw_time,
    flags: u32,
) -> tw_status {
    let item = tw_queue_item { size: 0, flags, when, id, id_length, payload, payload_length };
    // SAFETY: the header's conventions.
    unsafe {
        with_queue("tw_queue_put", queue, |queue| {
            Ok(if queue.put_item(item.translate(None)?)? { TW_OK } else { TW_QUEUE_EXISTS })
        })
    }
}

/// Stores many messages at the cost of one wait for the disk. Duplicates are skipped, and if any item is
/// invalid nothing is stored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_put_many(
    queue: *mut tw_queue,
    items: *const tw_queue_item,
    count: usize,
    stored: *mut usize,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe { put_many("tw_queue_put_many", queue, items, std::ptr::null(), count, stored) }
}

/// As tw_queue_put_many, with a rule for each item as tw_queue_put_recurring takes it, or NULL for one that does
/// not recur. An item with a rule has a `when` of 0. `rules` itself may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_put_many_recurring(
    queue: *mut tw_queue,
    items: *const tw_queue_item,
    rules: *const *const tw_queue_rule,
    count: usize,
    stored: *mut usize,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe { put_many("tw_queue_put_many_recurring", queue, items, rules, count, stored) }
}

/// # Safety
///
/// The header's conventions hold.
unsafe fn put_many(
    call: &str,
    queue: *mut tw_queue,
    items: *const tw_queue_item,
    rules: *const *const tw_queue_rule,
    count: usize,
    stored: *mut usize,
) -> tw_status {
    // SAFETY: promised by the caller. The array's stride is the size that the caller compiled with.
    unsafe {
        let stored = Out::new(stored, 0);
        with_queue(call, queue, |queue| {
            let stride = if count == 0 { 0 } else { read(items)?.size };
            let rules = slice(rules, if rules.is_null() { 0 } else { count }, "rules is NULL")?;
            let rules = numbered(rules.len(), |index| {
                (!rules[index].is_null()).then(|| recurring::translate(rules[index])).transpose()
            })?;
            let items =
                numbered(count, |index| match read(items.byte_add(index * stride as usize))? {
                    item if item.size == stride => {
                        item.translate(rules.get(index).and_then(Option::as_ref))
                    }
                    _ => Err(Error::argument("size differs from that of the first item")),
                })?;
            stored.set(queue.put_many(&items)?);
            Ok(TW_OK)
        })
    }
}

fn numbered<T>(count: usize, make: impl Fn(usize) -> Result<T, Error>) -> Result<Vec<T>, Error> {
    (0..count).map(|index| make(index).map_err(|error| error.in_item(index))).collect()
}

/// Removes a message in any state, dead letters too. TW_NOT_FOUND: there is none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_cancel(
    queue: *mut tw_queue,
    id: *const c_char,
    id_length: usize,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        with_queue("tw_queue_cancel", queue, |queue| {
            queue.cancel(arguments::id(id, id_length)?).map(found)
        })
    }
}

/// Moves a message, and voids its claim. `when` is a delay, or with TW_ABSOLUTE a time.
/// TW_NOT_FOUND: there is none, or it is a dead letter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_reschedule(
    queue: *mut tw_queue,
    id: *const c_char,
    id_length: usize,
    when: tw_time,
    flags: u32,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        with_queue("tw_queue_reschedule", queue, |queue| {
            check_flags("flags", flags, TW_ABSOLUTE)?;
            queue.reschedule(arguments::id(id, id_length)?, arguments::when(when, flags)).map(found)
        })
    }
}

/// Revives a dead letter, due after `delay`. Its attempts start again. TW_NOT_FOUND: there is none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_requeue(
    queue: *mut tw_queue,
    id: *const c_char,
    id_length: usize,
    delay: tw_time,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        with_queue("tw_queue_requeue", queue, |queue| {
            queue.requeue(arguments::id(id, id_length)?, crate::When::After(delay)).map(found)
        })
    }
}
