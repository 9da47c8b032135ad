//! One server: its connections, and what its errors mean.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use redis::{FromRedisValue, ServerError, Value};

use super::address::Access;
use super::link::{Link, Patience};
use crate::clock::time_left;
use crate::{Error, ErrorKind, lock};

/// A connection idle for longer is tested first, so that a restart does not leave a write in doubt.
const TRUSTED_IDLE: Duration = Duration::from_millis(20);

/// The ends of two errors that the store acts on.
pub(super) const IS_MOVING: &str = "a shard of the queue is being moved to another node";
pub(super) const NEEDS_UPGRADE: &str = "the queue has format 1";

pub(super) struct Node {
    pub place: (String, u16),
    pub access: Arc<Access>,
    idle: Mutex<Vec<(Link, Instant)>>,
}

impl Node {
    pub fn new(place: (String, u16), access: Arc<Access>) -> Self {
        Self { place, access, idle: Mutex::default() }
    }

    /// Another node of the cluster. An empty host means this one's.
    pub fn peer(&self, host: &str, port: u16) -> Self {
        let host = if host.is_empty() { &self.place.0 } else { host };
        Self::new((host.into(), port), self.access.clone())
    }

    pub fn take_idle(&self, patience: Patience) -> Option<Link> {
        let (mut link, since) = lock(&self.idle).pop()?;
        // Half the time, so that a connection which a firewall has forgotten can be replaced.
        let halfway = patience.at_most(time_left(patience.deadline) / 2);
        if since.elapsed() < TRUSTED_IDLE || link.ask(&["PING"], halfway).is_ok() {
            return Some(link);
        }
        self.forget_links();
        None
    }

    pub fn give_back(&self, link: Link) {
        lock(&self.idle).push((link, Instant::now()));
    }

    pub fn forget_links(&self) {
        lock(&self.idle).clear();
    }

    pub fn connect(&self, patience: Patience) -> Result<Link, Error> {
        let link = Link::connect(&self.place.0, self.place.1, self.access.tls.clone(), patience);
        let mut link = link.map_err(|error| self.cut_off(&error))?;
        self.log_in(&mut link, patience)?;
        self.check_kind(&mut link, patience)?;
        self.check_eviction(&mut link, patience)?;
        Ok(link)
    }

    fn log_in(&self, link: &mut Link, patience: Patience) -> Result<(), Error> {
        let login = &self.access.login;
        if let Some(password) = login.password() {
            let words = ["AUTH", login.username().unwrap_or("default"), password];
            self.ask::<()>(link, &words, patience).map_err(|error| match error.kind() {
                ErrorKind::Unavailable => error,
                // The server's text can quote the password.
                _ => self.error(ErrorKind::Denied, "the user name or password was refused"),
            })?;
        }
        if login.db() != 0 {
            self.ask::<()>(link, &["SELECT", &login.db().to_string()], patience)?;
        }
        Ok(())
    }

    pub fn ask<T: FromRedisValue>(
        &self,
        link: &mut Link,
        words: &[&str],
        patience: Patience,
    ) -> Result<T, Error> {
        self.decode(link.ask(words, patience).map_err(|error| self.cut_off(&error))?)
    }

    pub fn decode<T: FromRedisValue>(&self, reply: Value) -> Result<T, Error> {
        if let Value::ServerError(refusal) = reply {
            return Err(self.explain(&refusal));
        }
        // The parser's own text would quote the reply, payloads and all.
        T::from_redis_value(reply)
            .map_err(|_| self.error(ErrorKind::Format, "a reply is damaged, or not from Redis"))
    }

    pub fn error(&self, kind: ErrorKind, cause: impl std::fmt::Display) -> Error {
        Error::new(kind, format!("Redis at {}:{}: {cause}", self.place.0, self.place.1))
    }

    pub fn cut_off(&self, error: &io::Error) -> Error {
        let text = error.to_string();
        let is_distrusted = text.contains("certificate");
        self.error(if is_distrusted { ErrorKind::Denied } else { ErrorKind::Unavailable }, text)
    }

    /// `Unavailable` is what may pass by itself.
    fn explain(&self, refusal: &ServerError) -> Error {
        let (code, detail) = (refusal.code(), refusal.details().unwrap_or_default());
        let detail = detail.rsplit_once(" script: ").map_or(detail, |(cause, _)| cause);
        let as_it_is = format!("{code} {detail}");
        let (kind, cause) = match code {
            "OOM" => (ErrorKind::Full, "the server is out of memory (maxmemory)"),
            "MISCONF" => (ErrorKind::Full, "the server cannot write to its disk (MISCONF)"),
            "NOAUTH" => (ErrorKind::Denied, "it needs a password"),
            "TWFORMAT" => (ErrorKind::Format, detail),
            "TWUPGRADE" => (ErrorKind::Format, NEEDS_UPGRADE),
            "WRONGTYPE" => (ErrorKind::Format, "a key of the queue holds something else"),
            "READONLY" => (ErrorKind::Unavailable, "it is a replica, not the primary (READONLY)"),
            // A script needs all of a shard's keys, so it runs once the slot has moved.
            "ASK" | "TRYAGAIN" => (ErrorKind::Unavailable, IS_MOVING),
            "NOPERM" | "DENIED" => (ErrorKind::Denied, &*as_it_is),
            "BUSY" | "CLUSTERDOWN" | "LOADING" | "MASTERDOWN" | "MOVED" | "NOREPLICAS"
            | "NOSCRIPT" => (ErrorKind::Unavailable, &*as_it_is),
            _ if detail.starts_with("max number of clients") => (ErrorKind::Unavailable, detail),
            _ if detail.contains("executing the script") || detail.starts_with("ACL failure") => {
                (ErrorKind::Denied, &*as_it_is)
            }
            _ => (ErrorKind::System, &*as_it_is),
        };
        self.error(kind, cause)
    }
}
