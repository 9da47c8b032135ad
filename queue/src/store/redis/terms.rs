//! What a server must be for a queue to be safe on it.

use std::collections::HashMap;
use std::time::Duration;

use redis::{InfoDict, Value};

use super::link::{Link, Patience};
use super::node::Node;
use crate::{Error, ErrorKind};

/// With these, a write is on disk before it is answered.
const SYNCING: [(&str, &str); 3] =
    [("appendonly", "yes"), ("appendfsync", "always"), ("no-appendfsync-on-rewrite", "no")];

/// What a server can promise of the next write.
pub(super) enum Promise {
    OnDisk {
        /// Those that are attached.
        replicas: usize,
        has_heir: bool,
    },
    /// Why it can promise nothing.
    None(Error),
}

impl Node {
    pub fn check_kind(&self, link: &mut Link, patience: Patience) -> Result<(), Error> {
        let too_old = || self.error(ErrorKind::State, "the queue needs version 7.0 or later");
        let mut hello: HashMap<String, Value> = self
            .ask(link, &["HELLO", "2"], patience)
            .map_err(|error| if error.kind() == ErrorKind::System { too_old() } else { error })?;
        let mut fact = |name| self.decode::<String>(hello.remove(name).unwrap_or(Value::Nil));
        // Before 7.0 a script's errors lose their codes, and it cannot be refused before it starts.
        if let Some(Ok(..7u32)) = fact("version")?.split('.').next().map(str::parse) {
            return Err(too_old());
        }
        let cause = match (&*fact("mode")?, self.access.is_cluster) {
            ("sentinel", _) => "it is a sentinel, so the address must start with redis+sentinel://",
            ("cluster", false) => {
                "it is part of a cluster, so the address must start with redis+cluster://"
            }
            ("standalone", true) => {
                "it is not part of a cluster, so the address must not say +cluster"
            }
            _ => return Ok(()),
        };
        Err(self.error(ErrorKind::Argument, cause))
    }

    pub fn check_eviction(&self, link: &mut Link, patience: Patience) -> Result<(), Error> {
        if self.access.allow_eviction {
            return Ok(());
        }
        let info = self.ask::<InfoDict>(link, &["INFO", "memory"], patience);
        let (kind, cause) = match info.map(|info| info.get::<String>("maxmemory_policy")) {
            // The volatile policies take only keys that expire, and ours do not.
            Ok(Some(policy)) if policy.starts_with("allkeys") => (
                ErrorKind::State,
                format!(
                    "its maxmemory-policy is {policy}, which could drop messages; set noeviction"
                ),
            ),
            Ok(_) => return Ok(()),
            Err(error) if error.kind() == ErrorKind::Unavailable => return Err(error),
            Err(error) => (
                if error.kind() == ErrorKind::Denied { error.kind() } else { ErrorKind::State },
                "it refuses INFO, so its maxmemory-policy is unknown; allow INFO".into(),
            ),
        };
        Err(self.error(kind, format_args!("{cause}, or open the queue with allow_eviction")))
    }

    /// Asked before each write that must last, since settings and replicas change under a connection.
    pub fn promise(&self, link: &mut Link, patience: Patience) -> Result<Promise, Error> {
        match self.inquire(link, patience) {
            Err(error) if matches!(error.kind(), ErrorKind::Denied | ErrorKind::System) => Ok(self
                .refusal(
                    "it does not show whether a put would last; \
                     allow CONFIG GET, ROLE, WAIT and, in a cluster, CLUSTER NODES",
                )),
            answer => answer,
        }
    }

    fn inquire(&self, link: &mut Link, patience: Patience) -> Result<Promise, Error> {
        let settings = [&["CONFIG", "GET"][..], &SYNCING.map(|(name, _)| name)].concat();
        // The WAIT returns at once, and shows that one after the write would be allowed.
        let questions = [&settings[..], &["ROLE"], &["WAIT", "0", "1"], &["INFO", "persistence"]];
        let replies = link.send(&questions, patience).and_then(|()| {
            let mut next = || link.receive(patience);
            Ok([next()?, next()?, next()?, next()?])
        });
        let [settings, role, wait, persistence] = replies.map_err(|error| self.cut_off(&error))?;

        let role: Vec<Value> = self.decode(role)?;
        let [_master, _offset, Value::Array(replicas)] = &role[..] else {
            let cause = "it is a replica, not the primary";
            return Ok(Promise::None(self.error(ErrorKind::Unavailable, cause)));
        };
        self.decode::<()>(wait)?;
        let settings: HashMap<String, String> = self.decode(settings)?;
        let wrong =
            SYNCING.iter().filter(|(name, value)| settings.get(*name).is_none_or(|it| it != value));
        let changes: Vec<_> = wrong.map(|(name, value)| format!("`{name} {value}`")).collect();
        if !changes.is_empty() {
            let changes = changes.join(" and ");
            return Ok(self.refusal(&format!(
                "a crash could lose a put; put {changes} in its configuration file"
            )));
        }
        if self.decode(persistence).is_ok_and(is_starting_its_log) {
            let cause = "it is still writing its first append-only file";
            return Ok(Promise::None(self.error(ErrorKind::Unavailable, cause)));
        }
        let has_heir = !replicas.is_empty() || self.has_heir(link, patience)?;
        Ok(Promise::OnDisk { replicas: replicas.len(), has_heir })
    }

    /// In a cluster, a replica that has lost its link for a moment can still be promoted.
    fn has_heir(&self, link: &mut Link, patience: Patience) -> Result<bool, Error> {
        if !self.access.is_cluster {
            return Ok(false);
        }
        let nodes: String = self.ask(link, &["CLUSTER", "NODES"], patience)?;
        let nodes = nodes.lines().filter_map(|line| {
            let [id, _, flags, primary] = *line.split(' ').collect::<Vec<_>>().first_chunk()?;
            Some((id, flags.split(',').collect::<Vec<_>>(), primary))
        });
        let me = nodes.clone().find(|(_, flags, _)| flags.contains(&"myself")).map(|(id, ..)| id);
        Ok(nodes
            .into_iter()
            .any(|(_, flags, primary)| Some(primary) == me && !flags.contains(&"fail")))
    }

    fn refusal(&self, cause: &str) -> Promise {
        let cause = format_args!("{cause}, or open the queue with relaxed_sync");
        Promise::None(self.error(ErrorKind::State, cause))
    }

    /// Waits until that many replicas have all that was written through the link.
    pub fn await_replicas(
        &self,
        link: &mut Link,
        count: usize,
        timeout: Duration,
    ) -> Result<(), Error> {
        let milliseconds = timeout.as_millis().max(1).to_string();
        let patience = Patience::new(timeout, &|| false);
        let cause = match self.ask(link, &["WAIT", &count.to_string(), &milliseconds], patience) {
            Ok(confirmed) if count <= confirmed => return Ok(()),
            Ok(1..) => "not every replica confirmed the write in time",
            _ => "no replica confirmed the write in time",
        };
        Err(self.error(ErrorKind::Unavailable, cause))
    }
}

/// After `CONFIG SET appendonly yes`, nothing would survive a crash until the first rewrite has ended.
fn is_starting_its_log(info: InfoDict) -> bool {
    let is_set = |name| info.get::<u64>(name).is_some_and(|value| value != 0);
    (is_set("aof_rewrite_in_progress") || is_set("aof_rewrite_scheduled"))
        && !is_set("aof_base_size")
}
