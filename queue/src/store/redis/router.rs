//! Gets each call to the server that owns its shard, through restarts, failovers and moved slots.
//!
//! The client's own cluster connection repeats writes whose outcome it does not know, which would make
//! the answer of a put or an ack untrue. Hence plain connections, and this.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use redis::{FromRedisValue, RedisError, Value};

use super::address::Address;
use super::node::{Link, Node, Terms};
use super::script::Call;
use super::signals::HeldSignals;
use crate::bell::Bell;
use crate::clock::{duration, time_left};
use crate::{Error, ErrorKind, QueueOptions, lock};

const LONGEST_PAUSE: Duration = Duration::from_millis(100);

pub(super) struct Router {
    routes: Mutex<Routes>,
    timeout: Duration,
}

struct Routes {
    /// Never empty, and only ever added to.
    nodes: Vec<Arc<Node>>,
    /// For each shard, the node to ask first. A wrong one answers with the right one.
    owners: Vec<usize>,
}

/// Whose answers are worth waiting for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Need {
    AllShards,
    /// So that one shard's outage does not hold up the others.
    AnyShard,
}

/// A call, and the last thing that became of it.
struct Errand<T> {
    call: Call,
    /// The server said what to do instead.
    is_redirected: bool,
    outcome: Option<Result<T, Error>>,
}

impl<T> Errand<T> {
    fn is_open(&self) -> bool {
        self.outcome.as_ref().is_none_or(|outcome| {
            outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Unavailable)
        })
    }
}

impl Router {
    /// Fails at once if no seed answers.
    pub fn connect(address: Address, shards: usize, options: &QueueOptions) -> Result<Self, Error> {
        let terms =
            Terms { is_cluster: address.is_cluster, allow_eviction: options.allow_eviction };
        let seeds = address.seeds.into_iter().map(|seed| Node::new(seed, terms).map(Arc::new));
        let seeds = seeds.collect::<Result<Vec<_>, _>>()?;
        let routes = Mutex::new(Routes { nodes: seeds.clone(), owners: vec![0; shards] });
        let router = Self { routes, timeout: duration(options.timeout) };

        let _held = HeldSignals::new();
        let greet = |index: usize| {
            let (seed, deadline) = (&seeds[index], Instant::now() + router.timeout);
            let mut link = seed.connect(deadline)?;
            if terms.is_cluster {
                router.learn_peers(seed, &mut link, deadline)?;
            }
            seed.give_back(link);
            lock(&router.routes).owners.fill(index);
            Ok(())
        };
        (1..seeds.len())
            .fold(greet(0), |so_far: Result<(), Error>, next| so_far.or_else(|_| greet(next)))?;
        Ok(router)
    }

    /// So that there is someone to ask when every seed has gone.
    fn learn_peers(&self, seed: &Node, link: &mut Link, deadline: Instant) -> Result<(), Error> {
        let slots = link.ask(redis::cmd("CLUSTER").arg("SLOTS"), deadline);
        let slots = slots.and_then(Value::extract_error).map_err(|error| seed.explain(&error))?;
        for range in seed.decode::<Vec<Vec<Value>>>(slots)? {
            for server in range.into_iter().skip(2) {
                if let [host, port, ..] = &seed.decode::<Vec<Value>>(server)?[..] {
                    let host: Option<String> = seed.decode(host.clone())?;
                    self.learn(seed.peer(&host.unwrap_or_default(), seed.decode(port.clone())?)?);
                }
            }
        }
        Ok(())
    }

    fn learn(&self, node: Node) -> usize {
        let nodes = &mut lock(&self.routes).nodes;
        nodes.iter().position(|known| known.address() == node.address()).unwrap_or_else(|| {
            nodes.push(Arc::new(node));
            nodes.len() - 1
        })
    }

    /// Each node in turn, as `turn` grows.
    pub fn any_node(&self, turn: usize) -> Arc<Node> {
        let nodes = &lock(&self.routes).nodes;
        nodes[turn % nodes.len()].clone()
    }

    /// Runs the calls side by side, at most one for each shard, and repeats those that may be repeated
    /// until the timeout.
    pub fn run<T: FromRedisValue>(
        &self,
        calls: Vec<Call>,
        need: Need,
        bell: &Bell,
    ) -> Vec<Result<T, Error>> {
        let deadline = Instant::now() + self.timeout;
        let mut errands: Vec<_> = calls
            .into_iter()
            .map(|call| Errand { call, is_redirected: false, outcome: None })
            .collect();
        for round in 0_u32.. {
            self.try_once(&mut errands, deadline);
            // A redirection and a missing script each take a round, and need no pause.
            let pause = Duration::from_millis(if round < 2 { 0 } else { 1 << round.min(8) });
            let pause = pause.min(LONGEST_PAUSE);
            // A last try with no time left would put a write in doubt for nothing.
            let has_enough = need == Need::AnyShard
                && errands.iter().any(|errand| matches!(errand.outcome, Some(Ok(_))))
                && !errands.iter().any(|errand| errand.is_redirected);
            if has_enough
                || !errands.iter().any(Errand::is_open)
                || time_left(deadline) <= 2 * pause
                || (round >= 2 && bell.is_stopped())
            {
                break;
            }
            std::thread::sleep(pause);
        }
        errands.into_iter().filter_map(|errand| errand.outcome).collect()
    }

    fn try_once<T: FromRedisValue>(&self, errands: &mut [Errand<T>], deadline: Instant) {
        let mut by_node: Vec<(usize, Vec<&mut Errand<T>>)> = Vec::new();
        let routes = lock(&self.routes);
        for errand in errands.iter_mut().filter(|errand| errand.is_open()) {
            errand.is_redirected = false;
            let owner = routes.owners[errand.call.shard];
            match by_node.iter_mut().find(|(node, _)| *node == owner) {
                Some((_, others)) => others.push(errand),
                None => by_node.push((owner, vec![errand])),
            }
        }
        // A node that is silent must leave time to ask the others who has taken its place.
        let tries = if routes.nodes.len() > 1 { 4 } else { 1 };
        drop(routes);
        let this_try = || deadline.min(Instant::now() + self.timeout / tries);

        let _held = HeldSignals::new();
        let mut sent = Vec::new();
        for (index, mut errands) in by_node {
            let node = self.any_node(index);
            match node.borrow(this_try()) {
                Ok(mut link) => {
                    let mut commands = Vec::new();
                    errands.iter().for_each(|e| e.call.command.write_packed_command(&mut commands));
                    match link.send(&commands, deadline) {
                        Ok(()) => sent.push((index, link, errands)),
                        Err(error) => self.cut_off(index, &mut errands, &error),
                    }
                }
                Err(error) => {
                    self.pass_over(index);
                    errands.iter_mut().for_each(|errand| errand.outcome = Some(Err(error.clone())));
                }
            }
        }
        for (index, link, mut errands) in sent {
            let only_reads = errands.iter().all(|errand| errand.call.script.only_reads());
            self.collect(index, link, &mut errands, if only_reads { this_try() } else { deadline });
        }
    }

    fn collect<T: FromRedisValue>(
        &self,
        index: usize,
        mut link: Link,
        errands: &mut [&mut Errand<T>],
        deadline: Instant,
    ) {
        let node = self.any_node(index);
        let mut is_demoted = false;
        for answered in 0..errands.len() {
            let reply = match link.receive(deadline) {
                Ok(reply) => reply,
                Err(error) => return self.cut_off(index, &mut errands[answered..], &error),
            };
            let errand = &mut errands[answered];
            errand.outcome = Some(match reply {
                Value::ServerError(refusal) => {
                    is_demoted |= refusal.code() == "READONLY";
                    errand.is_redirected = matches!(refusal.code(), "MOVED" | "NOSCRIPT");
                    Err(self.heed(&node, &refusal.into(), &mut errand.call))
                }
                reply => node.decode(reply),
            });
        }
        // After a failover, the same name may lead to the new primary.
        if is_demoted { node.forget_links() } else { node.give_back(link) }
    }

    fn heed(&self, node: &Node, refusal: &RedisError, call: &mut Call) -> Error {
        // ASK is waited out: a script needs all of a shard's keys, so it runs once the slot has moved.
        if refusal.code() == Some("NOSCRIPT") {
            call.send_source();
        } else if refusal.code() == Some("MOVED")
            && let Some((host, port)) = refusal.redirect_node().and_then(|to| to.0.rsplit_once(':'))
            && let Ok(port) = port.parse()
            && let Ok(owner) = node.peer(host, port)
        {
            let owner = self.learn(owner);
            lock(&self.routes).owners[call.shard] = owner;
        }
        node.explain(refusal)
    }

    /// The calls were sent, and no answer came.
    fn cut_off<T>(&self, index: usize, errands: &mut [&mut Errand<T>], error: &RedisError) {
        let node = self.any_node(index);
        node.forget_links();
        self.pass_over(index);
        for errand in errands {
            let error = node.explain(error);
            let only_reads = errand.call.script.only_reads();
            errand.outcome = Some(Err(if only_reads { error } else { error.into_unknown() }));
        }
    }

    fn pass_over(&self, failed: usize) {
        let Routes { nodes, owners } = &mut *lock(&self.routes);
        // At random, because two dead neighbours in a fixed order would hide the nodes after them.
        let step = 1 + getrandom::u32().unwrap_or(0) as usize % (nodes.len() - 1).max(1);
        let next = (failed + step) % nodes.len();
        owners.iter_mut().filter(|owner| **owner == failed).for_each(|owner| *owner = next);
    }
}
