//! Rules, on their way from C and back.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::null;

use timewheel::abi::pointers::{Out, read, slice, versioned};
use timewheel::abi::status::{TW_OK, found, tw_status};
use timewheel::abi::tw_time;

use super::arguments::{self, check_flags, optional_text};
use super::handle::{tw_queue, with_queue};
use super::producing::TW_QUEUE_REPLACE;
use super::status::{TW_QUEUE_EXISTS, guard};
use crate::{Cron, Error, Missed, NEVER, Pace, QueueItem, Rule};

/// Flag of a rule: after downtime only the newest occurrence is delivered. Otherwise each is, in order.
pub const TW_QUEUE_MISSED_LATEST: u32 = 0x200000;

/// When a recurring message is due. Set `cron` or `every`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct tw_queue_rule {
    /// sizeof(tw_queue_rule).
    pub size: u32,
    /// Zero, or TW_QUEUE_MISSED_LATEST.
    pub flags: u32,
    /// Such as "0 3 L * *" or "@daily".
    pub cron: *const c_char,
    /// The IANA name of the zone that `cron` is in. NULL: "UTC".
    pub timezone: *const c_char,
    /// A fixed period, from `start` or else from one period after the put.
    pub every: tw_time,
    /// No occurrence comes before it. Those that have passed by the time of the put are skipped. 0: none.
    pub start: tw_time,
    /// No occurrence comes after it. 0: none.
    pub end: tw_time,
    /// The most occurrences, counted from the start. 0: no limit.
    pub count: u64,
}

// SAFETY: only numbers and raw pointers, in an order that needs no padding.
versioned!(tw_queue_rule, "rule");

/// # Safety
///
/// `text` is NULL, or a C string that lasts while the result is used.
unsafe fn utf8<'a>(what: &str, text: *const c_char) -> Result<Option<&'a str>, Error> {
    // SAFETY: promised by the caller.
    let text = unsafe { optional_text(text) }.map(CStr::to_str).transpose();
    text.map_err(|_| Error::argument(format!("{what} is not UTF-8")))
}

/// # Safety
///
/// The header's conventions hold for the struct and its strings.
pub(super) unsafe fn translate(rule: *const tw_queue_rule) -> Result<Rule, Error> {
    // SAFETY: promised by the caller.
    let (given, cron, timezone) = unsafe {
        let given = read(rule)?;
        (given, utf8("cron", given.cron)?, utf8("timezone", given.timezone)?)
    };
    check_flags("rule->flags", given.flags, TW_QUEUE_MISSED_LATEST)?;
    let mut rule = match (cron, timezone, given.every) {
        (Some(cron), _, 0) => Rule::cron(cron, timezone.unwrap_or("UTC")),
        (None, None, period) if period != 0 => Rule::every(period),
        (None, Some(_), _) => Err(Error::argument("timezone is given, but no cron"))?,
        _ => Err(Error::argument("a rule needs either cron or every"))?,
    };
    [rule.start, rule.end] = [given.start, given.end].map(|time| (time != 0).then_some(time));
    rule.count = (given.count != 0).then_some(given.count);
    Ok(rule.missed(if given.flags == 0 { Missed::All } else { Missed::Latest }))
}

/// A rule as C sees it, with the strings that it points at.
pub(super) struct RuleView {
    pub rule: tw_queue_rule,
    _texts: Option<[CString; 2]>,
}

impl RuleView {
    pub fn of(rule: &Rule) -> Box<Self> {
        let (every, texts) = match &rule.pace {
            Pace::Cron { rule, timezone } => {
                (0, Some([rule, timezone].map(|it| CString::new(&**it).unwrap_or_default())))
            }
            Pace::Every(period) => (*period, None),
        };
        let [cron, timezone] = [0, 1].map(|i| texts.as_ref().map_or(null(), |it| it[i].as_ptr()));
        let [start, end] = [rule.start, rule.end].map(Option::unwrap_or_default);
        let flags = if rule.missed == Missed::Latest { TW_QUEUE_MISSED_LATEST } else { 0 };
        let (size, count) = (size_of::<tw_queue_rule>() as u32, rule.count.unwrap_or(0));
        let rule = tw_queue_rule { size, flags, cron, timezone, every, start, end, count };
        Box::new(Self { rule, _texts: texts })
    }
}

/// Starts a series: one stored message, whose acknowledgement sets its next occurrence. Its id holds at most 480
/// bytes. `flags` is zero, or TW_QUEUE_REPLACE to change the rule or the payload.
/// TW_QUEUE_EXISTS: it is there already, or has no occurrence left.
/// TW_ERR_ARGUMENT: the rule is invalid, or the id is there with a different one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_put_recurring(
    queue: *mut tw_queue,
    id: *const c_char,
    id_length: usize,
    payload: *const c_void,
    payload_length: usize,
    rule: *const tw_queue_rule,
    flags: u32,
) -> tw_status {
    // SAFETY: the header's conventions.
    unsafe {
        with_queue("tw_queue_put_recurring", queue, |queue| {
            check_flags("flags", flags, TW_QUEUE_REPLACE)?;
            let payload = slice(payload.cast::<u8>(), payload_length, "payload is NULL")?;
            let rule = translate(rule)?;
            let item = QueueItem::recurring(arguments::id(id, id_length)?, payload, &rule);
            let is_stored = queue.put_item(QueueItem { replaces: flags != 0, ..item })?;
            Ok(if is_stored { TW_OK } else { TW_QUEUE_EXISTS })
        })
    }
}

/// The first time later than `after` that a cron rule names. `timezone` may be NULL for "UTC". It needs no queue.
/// TW_NOT_FOUND, with TW_NEVER: there is none before the year 2255.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_queue_cron_next(
    cron: *const c_char,
    timezone: *const c_char,
    after: tw_time,
    out: *mut tw_time,
) -> tw_status {
    // SAFETY: the header's conventions.
    guard("tw_queue_cron_next", || unsafe {
        let out = Out::new(out, NEVER);
        let rule = utf8("cron", cron)?.ok_or_else(|| Error::argument("cron is NULL"))?;
        let next = Cron::new(rule, utf8("timezone", timezone)?.unwrap_or("UTC"))?.next_after(after);
        out.set(next.unwrap_or(NEVER));
        Ok(found(next.is_some()))
    })
}
