//! One server: its connections, and what its errors mean.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use redis::{FromRedisValue, ServerError, Value};
use rustls::AlertDescription as Alert;

use super::address::{Access, Login, Place};
use super::link::{Link, Patience};
use crate::clock::time_left;
use crate::{Error, ErrorKind, lock};

/// A connection idle for longer is tested first, so that a restart does not leave a write in doubt.
const TRUSTED_IDLE: Duration = Duration::from_millis(20);

/// The ends of two errors that the store acts on.
pub(super) const IS_MOVING: &str = "a shard of the queue is being moved to another node";
pub(super) const NEEDS_UPGRADE: &str = "the queue has format 1";

pub(super) struct Node {
    pub place: Place,
    pub access: Arc<Access>,
    idle: Mutex<Vec<(Link, Instant)>>,
}

impl Node {
    pub fn new(place: Place, access: Arc<Access>) -> Self {
        Self { place, access, idle: Mutex::default() }
    }

    /// Another node of the cluster. An empty host means this one's.
    pub fn peer(&self, host: &str, port: u16) -> Self {
        let host = if host.is_empty() { self.place.host().unwrap_or(host) } else { host };
        Self::new(Place::Tcp(host.into(), port), self.access.clone())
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
        let mut link = self.log_in(&self.access.login, patience)?;
        self.check_kind(&mut link, patience)?;
        if self.access.database != 0 {
            self.ask::<()>(&mut link, &["SELECT", &self.access.database.to_string()], patience)?;
        }
        if let Some(name) = &self.access.client_name {
            self.ask::<()>(&mut link, &["CLIENT", "SETNAME", name], patience)?;
        }
        self.check_eviction(&mut link, patience)?;
        Ok(link)
    }

    pub fn connect_to_sentinel(&self, login: &Login, patience: Patience) -> Result<Link, Error> {
        let greet = |mut link| {
            let mut hello: HashMap<String, Value> =
                self.ask(&mut link, &["HELLO", "2"], patience)?;
            Ok((link, self.decode::<String>(hello.remove("mode").unwrap_or(Value::Nil))?))
        };
        match self.log_in(login, patience).and_then(greet) {
            Ok((link, mode)) if mode == "sentinel" => Ok(link),
            Ok(_) => Err(self.error(
                ErrorKind::Argument,
                "it is not a sentinel, so the address must not say +sentinel",
            )),
            Err(error) if error.to_string().contains("password") => Err(Error::new(
                error.kind(),
                format!("{error}; a sentinel takes sentinel_username and sentinel_password"),
            )),
            Err(error) => Err(error),
        }
    }

    fn log_in(&self, login: &Login, patience: Patience) -> Result<Link, Error> {
        let link = Link::connect(&self.place, &self.access, patience);
        let mut link = link.map_err(|error| self.cut_off(&error))?;
        if let Some(password) = &login.password {
            let words = ["AUTH", login.user.as_deref().unwrap_or("default"), password];
            let reply = link.ask(&words, patience).map_err(|error| self.cut_off(&error))?;
            self.decode::<()>(reply).map_err(|error| match error.kind() {
                ErrorKind::Unavailable => error,
                // The server's text can quote the password.
                _ => self.error(ErrorKind::Denied, "the user name or password was refused"),
            })?;
        }
        Ok(link)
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
        Error::new(kind, format!("Redis at {}: {cause}", self.place))
    }

    pub fn cut_off(&self, error: &io::Error) -> Error {
        match error.get_ref().and_then(|cause| cause.downcast_ref()) {
            Some(rustls::Error::AlertReceived(
                alert @ (Alert::BadCertificate
                | Alert::CertificateExpired
                | Alert::CertificateRequired
                | Alert::CertificateRevoked
                | Alert::CertificateUnknown
                | Alert::DecryptError
                | Alert::HandshakeFailure
                | Alert::UnknownCA
                | Alert::UnsupportedCertificate),
            )) => self.error(
                ErrorKind::Denied,
                format_args!(
                    "it refused TLS ({alert:?}); check the client certificate, ssl_certfile"
                ),
            ),
            Some(rustls::Error::InvalidCertificate(_)) => self.error(ErrorKind::Denied, error),
            _ if error.kind() == io::ErrorKind::PermissionDenied && self.place.host().is_none() => {
                self.error(ErrorKind::Denied, error)
            }
            _ => self.error(ErrorKind::Unavailable, error),
        }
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
