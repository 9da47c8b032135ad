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
        let messages = reply.into_sequence().map_err(|_| "not a list")?;
        messages.into_iter().map(message).collect::<Result<_, _>>().map(Self)
    }
}

fn message(reply: Value) -> Result<Message, ParsingError> {
    let (id, record, payload): (String, Vec<u8>, Vec<u8>) = redis::from_redis_value(reply)?;
    let (_state, &[number, due, attempts, _token]) = record.as_rchunks::<8>() else {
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
