//! What the scripts answer.

use redis::{FromRedisValue, ParsingError, Value};

use crate::Message;
use crate::clock::{Micros, to_time};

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

/// Messages, of which `at` and `token` are still to be filled in.
pub(super) struct Stored(pub Vec<Message>);

impl FromRedisValue for Stored {
    fn from_redis_value(reply: Value) -> Result<Self, ParsingError> {
        let (ids, records, payloads): (Vec<String>, Vec<Vec<u8>>, Vec<Vec<u8>>) =
            redis::from_redis_value(reply)?;
        let parts = ids.into_iter().zip(records).zip(payloads);
        let messages = parts.map(|((id, record), payload)| message(id, &record, payload));
        messages.collect::<Result<_, _>>().map(Self)
    }
}

fn message(id: String, record: &[u8], payload: Vec<u8>) -> Result<Message, ParsingError> {
    let after_state = record.get(1..).unwrap_or_default();
    let (&[number, due, attempts, _token], _size) = after_state.as_chunks::<8>() else {
        return Err("not a record".into());
    };
    Ok(Message {
        id,
        payload,
        due: to_time(Micros::from_be_bytes(due)),
        attempt: u64::from_be_bytes(attempts),
        at: 0,
        number: u64::from_be_bytes(number),
        token: 0,
    })
}
