//! Finding the queues at an address, by scanning the keys of each primary.

use std::collections::{BTreeSet, HashMap};

use redis::Value;

use super::link::Patience;
use super::node::Node;
use super::router::LONGEST_PAUSE;
use super::{Redis, STEP};
use crate::{Error, ErrorKind};

impl Redis {
    /// After an outage it starts again, since a cursor means nothing to another server.
    pub(super) fn scan_for_names(&self) -> Result<Vec<String>, Error> {
        let is_stopped = || self.surroundings.bell.is_stopped();
        let patience = Patience::new(self.router.timeout, &is_stopped);
        loop {
            match self.scan_primaries() {
                Err(error) if error.kind() == ErrorKind::Unavailable && !patience.has_run_out() => {
                    std::thread::sleep(LONGEST_PAUSE)
                }
                outcome => return outcome,
            }
        }
    }

    fn scan_primaries(&self) -> Result<Vec<String>, Error> {
        let (routes, mut names) = (&self.router.routes, BTreeSet::new());
        for node in routes.primaries(self.for_one_step())? {
            self.scan(&node, &mut names).inspect_err(|_| routes.pass_over(&node))?;
        }
        Ok(names.into_iter().collect())
    }

    fn scan(&self, node: &Node, names: &mut BTreeSet<String>) -> Result<(), Error> {
        let mut link = self.router.routes.borrow(node, self.for_one_step())?;
        let (pattern, count, mut cursor) = (self.keys.pattern(), STEP.to_string(), "0".to_owned());
        let explain = |error: Error| match error.kind() {
            ErrorKind::Denied | ErrorKind::System => {
                node.error(ErrorKind::Denied, "it refuses SCAN, which lists the queues; allow SCAN")
            }
            _ => error,
        };
        loop {
            let words = ["SCAN", &cursor, "MATCH", &pattern, "COUNT", &count];
            let keys: Vec<Vec<u8>>;
            (cursor, keys) = node.ask(&mut link, &words, self.for_one_step()).map_err(explain)?;
            names.extend(keys.iter().filter_map(|key| self.keys.name_in(key)));
            if cursor == "0" {
                break;
            }
        }
        let hello: HashMap<String, Value> =
            node.ask(&mut link, &["HELLO", "2"], self.for_one_step())?;
        if hello.get("role") != Some(&Value::BulkString("master".into())) {
            return Err(node.error(ErrorKind::Unavailable, "it is a replica, not the primary"));
        }
        node.give_back(link);
        Ok(())
    }

    fn for_one_step(&self) -> Patience<'static> {
        Patience::new(self.router.time_for_one_node(), &|| false)
    }
}
