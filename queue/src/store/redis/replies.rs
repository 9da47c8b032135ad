//! What the scripts answer.

use redis::{FromRedisValue, ParsingError, Value};

use crate::clock::{Micros, to_time};
use crate::message::{Found, checksum};
use crate::{Error, Message, MessageState};

pub(super) struct Survey {
    pub waiting: u64,
    pub due: u64,
    pub claimed: u64,
    pub dead: u64,
    pub time_to_next: Micros,
}

impl FromRedisValue for Survey {
    fn from_redis_value(reply: Value) -> Result<Self, ParsingError> {
        let (waiting, due, claimed, dead, time_to_next) = redis::from_redis_value(reply)?;
        Ok(Self { waiting, due, claimed, dead, time_to_next })
    }
}

/// A message as its keys hold it.
pub(super) struct Stored {
    pub id: Vec<u8>,
    pub record: Vec<u8>,
    /// `None`: it did not fit in memory.
    pub payload: Option<Vec<u8>>,
}

pub(super) struct Batch(pub Vec<Stored>);

impl FromRedisValue for Batch {
    fn from_redis_value(reply: Value) -> Result<Self, ParsingError> {
        type Strings = Vec<Vec<u8>>;
        let (ids, records, payloads): (Strings, Strings, Vec<_>) = redis::from_redis_value(reply)?;
        let parts = ids.into_iter().zip(records).zip(payloads);
        Ok(Self(parts.map(|((id, record), payload)| Stored { id, record, payload }).collect()))
    }
}

impl Stored {
    pub fn size(&self) -> usize {
        self.payload.as_ref().map_or(0, Vec::len)
    }

    pub fn state(&self) -> MessageState {
        match self.record.first() {
            Some(b'c') => MessageState::Claimed,
            Some(b'd') => MessageState::Dead,
            _ => MessageState::Unclaimed,
        }
    }

    pub fn token(&self) -> u64 {
        self.record.get(25..).and_then(<[u8]>::first_chunk).map_or(0, |it| u64::from_be_bytes(*it))
    }

    pub fn series<'a>(&'a self) -> &'a [u8] {
        let error_and_series = self.record.get(49..).and_then(<[u8]>::split_first_chunk);
        let series =
            |(length, rest): (&[u8; 2], &'a [u8])| rest.get(u16::from_be_bytes(*length).into()..);
        error_and_series.and_then(series).unwrap_or_default()
    }

    /// The message as its record describes it, listed at `at`.
    pub fn take(&mut self, at: Micros) -> Result<Found, Error> {
        let payload = self.payload.take().ok_or_else(Error::memory)?;
        // What a record cut short lacks reads as zero, and then fails the checksum.
        let bytes = |start, length| self.record.get(start..start + length).unwrap_or_default();
        let number = |start, length| {
            bytes(start, length).iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
        };
        let error = bytes(51, number(49, 2) as usize);
        let is_intact = number(37, 4) == u64::from(checksum(&self.id, &payload));
        let message = Message {
            id: String::from_utf8_lossy(&self.id).into_owned(),
            payload,
            state: self.state(),
            due: to_time(number(9, 8) as Micros),
            attempt: number(17, 8),
            error: (!error.is_empty()).then(|| String::from_utf8_lossy(error).into_owned()),
            failed_at: (!error.is_empty()).then(|| to_time(number(41, 8) as Micros)),
            at: to_time(at),
            number: number(1, 8),
            token: 0,
            occurrence: None,
        };
        Ok(Found { message, is_intact, has_lapsed: self.token() != 0 }.with_series(self.series()))
    }
}
