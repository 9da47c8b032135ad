//! Saving and loading a [`Wheel`].

use super::driver::Driver;
use super::engine::Saved;
use super::{Wheel, WheelOptions};
use crate::{Error, TimerId};

impl<T> Wheel<T> {
    /// All that decides the wheel's future, as bytes that every machine and every later version can load.
    /// `encode` writes a payload into an empty buffer. Requests that wait in an inbox are not saved.
    ///
    /// ```
    /// # use timewheel::{Wheel, WheelOptions};
    /// let mut wheel = Wheel::new();
    /// let id = wheel.schedule(100, 7u8)?;
    /// let bytes = wheel.save(|_, &payload, out| out.push(payload))?;
    /// let loaded = Wheel::load(&bytes, WheelOptions::new(), |_, bytes| bytes.first().copied())?;
    /// assert_eq!(loaded[id], 7);
    /// # Ok::<(), timewheel::Error>(())
    /// ```
    pub fn save(
        &self,
        mut encode: impl FnMut(TimerId, &T, &mut Vec<u8>),
    ) -> Result<Vec<u8>, Error> {
        self.engine.save(size_of::<T>(), |id, payload, _, out| encode(id, payload, out))?.seal()
    }

    /// A wheel that behaves as the saved one would have: ids, stale ids, order, run counts and an unfinished
    /// pass. A run that was in progress is finished. A budget may run out on refiling at other points.
    ///
    /// The options' start must be 0, and a `max_pending` of 0 keeps the saved one. Fails with [`Error::Format`] if
    /// the bytes are truncated, corrupt, foreign or newer, and with [`Error::Argument`] if `decode` gives `None`.
    pub fn load(
        bytes: &[u8],
        options: WheelOptions,
        mut decode: impl FnMut(TimerId, &[u8]) -> Option<T>,
    ) -> Result<Self, Error> {
        let engine = Saved::open(bytes)?.load(options, |id, bytes| {
            Ok((decode(id, bytes).ok_or(Error::Argument("decode refused a timer"))?, None))
        })?;
        let mut wheel = Self::around(engine);
        wheel.finish_open_runs();
        Ok(wheel)
    }
}
