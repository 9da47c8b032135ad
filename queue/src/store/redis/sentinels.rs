//! Asking the sentinels which server is the primary, and which could take its place.
//!
//! The `redis` crate's Sentinel client cannot keep two promises. It has no timeout, so one silent sentinel
//! hangs it (`test_a_silent_sentinel_is_passed_over`). And it asks only when it connects, while a deposed
//! primary goes on taking writes that are then lost (`test_a_planned_failover_loses_no_put`).

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use redis::Value;

use super::address::{Access, Place, Service};
use super::link::Patience;
use super::node::Node;
use crate::clock::time_left;
use crate::{Error, ErrorKind, lock};

const TRUSTED_AGE: Duration = Duration::from_secs(1);
/// A sentinel pings once a second, so by then it has also noticed if it is the one that is cut off.
const SURELY_DOWN_MILLISECONDS: u64 = 1500;

pub(super) struct Sentinels {
    service: Service,
    nodes: Vec<Node>,
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    /// The index of the sentinel to ask first.
    first: usize,
    view: Option<View>,
    trusted_until: Option<Instant>,
}

#[derive(Clone)]
struct View {
    primary: Place,
    /// How many replicas must have a write, so that whichever is promoted has it.
    heirs: usize,
}

impl Sentinels {
    pub fn new(access: &Arc<Access>) -> Option<Self> {
        let nodes = access.seeds.iter().map(|it| Node::new(it.clone(), access.clone())).collect();
        Some(Self { service: access.service.clone()?, nodes, memory: Mutex::default() })
    }

    fn count(&self) -> u32 {
        self.nodes.len() as u32
    }

    pub fn primary(&self, patience: Patience) -> Result<Place, Error> {
        self.recent_view(patience).map(|view| view.primary)
    }

    /// The primary has failed a call, so the next call asks again, and asks another.
    pub fn doubt(&self) {
        let mut memory = lock(&self.memory);
        (memory.first, memory.trusted_until) = ((memory.first + 1) % self.nodes.len(), None);
    }

    /// How many replicas a write must wait for, given how many are attached to the node.
    /// A deposed primary does not know that it is, but it has lost the replica that was promoted.
    pub fn replicas_needed(
        &self,
        node: &Node,
        attached: usize,
        patience: Patience,
    ) -> Result<usize, Error> {
        let view = if attached == 0 { self.ask(patience)? } else { self.recent_view(patience)? };
        let cause = if view.primary != node.place {
            "the sentinels have chosen another primary"
        } else if attached < view.heirs {
            "a replica that the sentinels could promote is not following it"
        } else {
            return Ok(view.heirs.max(attached.min(1)));
        };
        Err(node.error(ErrorKind::Unavailable, cause))
    }

    /// While no sentinel answers, the last answer stands.
    fn recent_view(&self, patience: Patience) -> Result<View, Error> {
        if let Memory { view: Some(view), trusted_until: Some(until), .. } = &*lock(&self.memory)
            && Instant::now() < *until
        {
            return Ok(view.clone());
        }
        self.ask(patience).or_else(|error| {
            let mut memory = lock(&self.memory);
            memory.trusted_until = Some(Instant::now() + TRUSTED_AGE);
            memory.view.clone().ok_or(error)
        })
    }

    fn ask(&self, patience: Patience) -> Result<View, Error> {
        let (first, share) =
            (lock(&self.memory).first, time_left(patience.deadline) / self.count());
        let mut errors = Vec::new();
        for index in (first..self.nodes.len()).chain(0..first) {
            match self.ask_one(&self.nodes[index], patience.at_most(share)) {
                Ok(view) => {
                    let trusted_until = Some(Instant::now() + TRUSTED_AGE);
                    *lock(&self.memory) =
                        Memory { first: index, view: Some(view.clone()), trusted_until };
                    return Ok(view);
                }
                Err(error) => errors.push(error),
            }
        }
        // A refusal says more than an outage.
        let error = errors.into_iter().min_by_key(|it| it.kind() == ErrorKind::Unavailable);
        Err(error.expect("an address has a seed"))
    }

    fn ask_one(&self, sentinel: &Node, patience: Patience) -> Result<View, Error> {
        let mut link = match sentinel.take_idle(patience) {
            Some(link) => link,
            None => sentinel.connect_to_sentinel(&self.service.sentinel_login, patience)?,
        };
        let questions = ["GET-MASTER-ADDR-BY-NAME", "REPLICAS", "CKQUORUM"]
            .map(|question| ["SENTINEL", question, &self.service.name]);
        let replies = link.send(&questions, patience).and_then(|()| {
            let mut next = || link.receive(patience);
            Ok([next()?, next()?, next()?])
        });
        let [primary, replicas, quorum] = replies.map_err(|error| sentinel.cut_off(&error))?;
        sentinel.give_back(link);

        let Some((host, port)) = sentinel.decode(primary)? else {
            let cause = format!("this sentinel knows no primary named {:?}", self.service.name);
            return Err(sentinel.error(ErrorKind::Argument, cause));
        };
        let has_quorum = match quorum {
            Value::ServerError(refusal) if refusal.code() == "NOQUORUM" => false,
            reply => sentinel.decode::<()>(reply).map(|()| true)?,
        };
        let primary = Place::Tcp(host, port);
        let replicas: Vec<HashMap<String, String>> = sentinel.decode(replicas)?;
        Ok(View { heirs: count_heirs(&replicas, &primary, has_quorum), primary })
    }
}

/// All that are in step, since a failover can begin while the primary still feeds the others.
/// One that has lost its link is behind those, so it counts only if there are none.
fn count_heirs(replicas: &[HashMap<String, String>], primary: &Place, has_quorum: bool) -> usize {
    let (mut in_step, mut behind) = (0, 0);
    for replica in replicas {
        let field = |name: &str| replica.get(name).map_or("", String::as_str);
        let down_for = field("s-down-time").parse().unwrap_or(0);
        // Without a quorum, the others may be promoting the very replica that this one cannot reach.
        let is_down = has_quorum && SURELY_DOWN_MILLISECONDS <= down_for;
        let is_promoted = format!("{}:{}", field("ip"), field("port")) == primary.to_string();
        // As with a former primary that has yet to be told.
        let has_never_followed = field("master-host") == "?";
        match field("master-link-status") {
            _ if is_down || is_promoted || has_never_followed => {}
            "ok" => in_step += 1,
            _ => behind += 1,
        }
    }
    in_step.max(behind.min(1))
}
