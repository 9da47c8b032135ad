//! Saving and loading a wheel.

use std::ffi::c_void;

use super::{tw_wheel, tw_wheel_options};
use crate::Error;
use crate::abi::pointers::{Out, read_options, slice};
use crate::abi::status::guard;
use crate::error::OutOfMemory;
use crate::ffi::timer::{Call, Release};
use crate::ffi::{TW_OK, tw_callback, tw_id, tw_release, tw_status};
use crate::wheel::{Driver, Saved};

/// A timer's pointers. Its size is fixed.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct tw_pointers {
    /// As in tw_timer_spec.
    pub callback: tw_callback,
    /// The timer's own release function, or NULL.
    pub release: tw_release,
    /// As in tw_timer_spec.
    pub user_data: *mut c_void,
}

/// What stands for a timer's pointers in a saved wheel: any numbers that you like. Its size is fixed.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct tw_numbers {
    /// Such as an index into a table of functions.
    pub callback: u64,
    /// The same.
    pub release: u64,
    /// Such as an entity's number.
    pub user_data: u64,
}

/// Fills in `*out`, which starts zeroed, and returns 0; or returns anything else to fail the save.
pub type tw_encoder = Option<
    unsafe extern "C" fn(
        arg: *mut c_void,
        id: tw_id,
        pointers: *const tw_pointers,
        out: *mut tw_numbers,
    ) -> i32,
>;

/// The inverse of a tw_encoder. It must refuse numbers that it does not know.
pub type tw_decoder = Option<
    unsafe extern "C" fn(
        arg: *mut c_void,
        id: tw_id,
        numbers: *const tw_numbers,
        out: *mut tw_pointers,
    ) -> i32,
>;

/// Takes the bytes, which are valid until it returns, and returns 0; or anything else to fail the save.
pub type tw_writer =
    Option<unsafe extern "C" fn(arg: *mut c_void, bytes: *const c_void, length: usize) -> i32>;

const PAYLOAD: usize = size_of::<tw_numbers>();

impl tw_numbers {
    fn to_bytes(self) -> [u8; PAYLOAD] {
        let words = [self.callback, self.release, self.user_data].map(u64::to_le_bytes);
        words.as_flattened().try_into().expect("three words")
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let (&[callback, release, user_data], []) = bytes.as_chunks() else {
            return Err(Error::Format(
                "the wheel was saved from Rust, with payloads of another form",
            ));
        };
        let [callback, release, user_data] = [callback, release, user_data].map(u64::from_le_bytes);
        Ok(Self { callback, release, user_data })
    }
}

const NEEDS_HOOK: Error =
    Error::Argument("encode or decode is NULL, but a timer has a callback or a release function");

/// Saves all that decides the wheel's future, and calls `write` once with the bytes. The wheel is unchanged.
/// Requests that wait in an inbox are not saved. The format is the same on every machine, and every later
/// version of the library reads it.
///
/// `encode` is called for each timer. If it is NULL, user_data is saved as an integer, and no timer may have a
/// callback or a release function of its own. TW_ERR_ARGUMENT: a hook failed. TW_ERR_STATE: called from a
/// release function inside tw_wheel_cancel_group, or `encode` had a timer released before its turn.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_wheel_save(
    wheel: *mut tw_wheel,
    encode: tw_encoder,
    write: tw_writer,
    arg: *mut c_void,
) -> tw_status {
    let body = |wheel: &tw_wheel| {
        let write = write.ok_or(Error::Argument("write is NULL"))?;
        // The hook may call the wheel, so it must wait until the engine is free.
        let (mut timers, mut has_room) = (Vec::new(), true);
        let mut draft = wheel.accepting()?.engine(|engine| {
            timers.try_reserve(engine.pending()).map_err(OutOfMemory::from)?;
            engine.save(PAYLOAD, |id, &Call { callback, user_data }, release, bytes| {
                has_room &= timers.try_reserve(1).is_ok();
                if has_room {
                    timers
                        .push((id, tw_pointers { callback, release: release.copied(), user_data }));
                }
                bytes.extend([0; PAYLOAD]);
            })
        })?;
        if !has_room {
            return Err(Error::Memory);
        }
        for ((id, pointers), bytes) in timers.into_iter().zip(draft.payloads()) {
            if (pointers.release.is_some() || wheel.releases_all()) && wheel.info(id).is_none() {
                return Err(Error::State("encode ended a timer, whose user data is now released"));
            }
            let mut numbers = tw_numbers::default();
            match (encode, pointers) {
                (Some(encode), _) => {
                    // SAFETY: the user gave this function for this argument, and the engine is not borrowed.
                    if wheel.calling_out(|| unsafe {
                        encode(arg, id.to_bits(), &pointers, &mut numbers)
                    }) != 0
                    {
                        return Err(Error::Argument("encode refused a timer"));
                    }
                }
                (None, tw_pointers { callback: None, release: None, user_data }) => {
                    numbers.user_data = user_data as u64;
                }
                (None, _) => return Err(NEEDS_HOOK),
            }
            *bytes = numbers.to_bytes();
        }
        let bytes = draft.seal()?;
        // SAFETY: as for `encode`.
        match wheel.calling_out(|| unsafe { write(arg, bytes.as_ptr().cast(), bytes.len()) }) {
            0 => Ok(TW_OK),
            _ => Err(Error::Argument("write failed")),
        }
    };
    // SAFETY: the header's conventions.
    unsafe { tw_wheel::enter_calling(wheel, "tw_wheel_save", body) }
}

/// Makes a wheel that behaves as the saved one would have: ids, stale ids, order, run counts, counters and an
/// unfinished pass. Only `bytes` in the counters, next_wakeup's early stops, and where a budget runs out on
/// refiling may differ. A run that was in progress is finished, which may call a release function.
///
/// `options` may be NULL. Their `start` must be 0, and a max_pending of 0 keeps the saved one. `decode` is called
/// for each timer, once the checksum holds. If the load then fails, each timer decoded is released with
/// TW_END_REFUSED and id 0.
///
/// TW_ERR_FORMAT: the bytes are truncated, corrupt, foreign or newer. TW_ERR_ARGUMENT: `decode` failed. No bytes
/// can make it take memory out of proportion to their length.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_wheel_load(
    bytes: *const c_void,
    length: usize,
    options: *const tw_wheel_options,
    decode: tw_decoder,
    arg: *mut c_void,
    out: *mut *mut tw_wheel,
) -> tw_status {
    // SAFETY: the header's conventions; the user gave the functions for this data.
    guard("tw_wheel_load", || unsafe {
        let (out, (options, defaults)) = (Out::required(out)?, read_options(options)?.translate()?);
        let saved = Saved::open(slice(bytes.cast(), length, "bytes is NULL, or too long")?)?;
        let mut timers: Vec<(Call, Option<Release>)> = Vec::new();
        let engine = saved.load(options, |id, payload| {
            timers.try_reserve(1).map_err(OutOfMemory::from)?;
            let (numbers, mut pointers) =
                (tw_numbers::from_bytes(payload)?, tw_pointers::default());
            match (decode, numbers) {
                (Some(decode), _) if decode(arg, id.to_bits(), &numbers, &mut pointers) == 0 => {}
                (Some(_), _) => return Err(Error::Argument("decode refused a timer")),
                (None, tw_numbers { callback: 0, release: 0, user_data }) => {
                    pointers.user_data = user_data as _
                }
                (None, _) => return Err(NEEDS_HOOK),
            }
            let call = Call { callback: pointers.callback, user_data: pointers.user_data };
            timers.push((call, pointers.release));
            Ok((call, pointers.release))
        });
        let wheel =
            engine.and_then(|engine| tw_wheel::create(engine, defaults)).inspect_err(|_| {
                timers.iter().for_each(|&(call, release)| defaults.refuse(call, release));
            })?;
        out.set(wheel);
        Ok(tw_wheel::enter_calling(wheel, "tw_wheel_load", tw_wheel::finish_open_runs))
    })
}
