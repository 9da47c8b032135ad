//! Gets each call to the server that owns its shard, through restarts, failovers and moved slots.
//!
//! The `redis` crate's cluster connection repeats writes whose outcome it does not know, which would make
//! the answer of a put or an ack untrue. Hence plain connections, and this.

use std::sync::Arc;
use std::time::{Duration, Instant};

use redis::{FromRedisValue, ServerError, Value};

use super::address::Access;
use super::link::{Link, Patience};
use super::node::Node;
use super::routes::Routes;
use super::script::{Call, Durability, Script, Scripts};
use super::terms::Promise;
use crate::bell::Bell;
use crate::clock::time_left;
use crate::store::Abandon;
use crate::{Error, ErrorKind};

pub(super) const LONGEST_PAUSE: Duration = Duration::from_millis(100);
/// A write that is abandoned after it was sent has this long to be answered, and is then left in doubt.
const GRACE_FOR_A_WRITE: Duration = Duration::from_millis(500);
/// Enough to go from a node that has left the cluster to another, on to the owner, and to send it a script.
const ROUNDS_OF_REDIRECTION: u32 = 3;

pub(super) struct Router {
    pub routes: Routes,
    pub timeout: Duration,
    scripts: Scripts,
}

/// Whose answers are worth waiting for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Need {
    AllShards,
    /// So that one shard's outage does not hold up the others.
    AnyShard,
}

/// A call, and the last thing that became of it.
struct Errand<'a, T> {
    call: &'a Call<'a>,
    /// The server lacks the script.
    sends_source: bool,
    /// The server answered, and there is something else to try.
    is_redirected: bool,
    outcome: Option<Result<T, Error>>,
}

impl<T> Errand<'_, T> {
    fn is_open(&self) -> bool {
        self.outcome.as_ref().is_none_or(|outcome| {
            outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Unavailable)
        })
    }
}

/// The calls that go to one node in one round.
struct Visit<'a, 'b, T> {
    node: Arc<Node>,
    errands: Vec<&'b mut Errand<'a, T>>,
    awaits_replica: bool,
    /// Why a put is not safe there. It is only asked whether it owns the shards, which makes this final.
    refusal: Option<Error>,
}

impl<T> Visit<'_, '_, T> {
    fn only_reads(&self) -> bool {
        self.refusal.is_some() || self.errands.iter().all(|errand| errand.call.script.only_reads())
    }

    fn fail_from(&mut self, first: usize, error: &Error) {
        self.errands[first..]
            .iter_mut()
            .for_each(|errand| errand.outcome = Some(Err(error.clone())));
    }
}

impl Router {
    /// Fails at once if no seed answers.
    pub fn connect(access: Access, shards: usize, timeout: Duration) -> Result<Self, Error> {
        let seeds = access.seeds.len();
        let routes = Routes::new(access, shards);
        let greet = || {
            let seed = routes.owner(0);
            let link = routes.borrow(&seed, Patience::new(timeout, &|| false));
            link.map(|link| seed.give_back(link)).inspect_err(|_| routes.pass_over(&seed))
        };
        (1..seeds).fold(greet(), |so_far, _| so_far.or_else(|_| greet()))?;
        Ok(Self { routes, timeout, scripts: Scripts::new() })
    }

    /// Runs the calls side by side, at most one for each shard, and repeats those that may be repeated
    /// until the timeout.
    pub fn run<T: FromRedisValue>(
        &self,
        calls: &[Call],
        need: Need,
        bell: &Bell,
        is_abandoned: Abandon,
    ) -> Vec<Result<T, Error>> {
        let patience = Patience::new(self.timeout, is_abandoned);
        let errand =
            |call| Errand { call, sends_source: false, is_redirected: false, outcome: None };
        let mut errands: Vec<_> = calls.iter().map(errand).collect();
        for round in 0_u32.. {
            self.try_once(&mut errands, patience);
            let may_redirect = round < ROUNDS_OF_REDIRECTION;
            let pause = Duration::from_millis(if may_redirect { 0 } else { 1 << round.min(8) });
            let pause = pause.min(LONGEST_PAUSE);
            let has_enough = need == Need::AnyShard
                && errands.iter().any(|errand| matches!(errand.outcome, Some(Ok(_))))
                && !(may_redirect && errands.iter().any(|errand| errand.is_redirected));
            if has_enough
                || !errands.iter().any(Errand::is_open)
                || time_left(patience.deadline) <= pause
                || is_abandoned()
                || (!may_redirect && bell.is_stopped())
            {
                break;
            }
            std::thread::sleep(pause);
        }
        errands.into_iter().filter_map(|errand| errand.outcome).collect()
    }

    /// A node that is silent must leave time to ask the others who has taken its place.
    pub fn time_for_one_node(&self) -> Duration {
        self.timeout / if self.routes.node_count() > 1 { 4 } else { 1 }
    }

    fn try_once<T: FromRedisValue>(&self, errands: &mut [Errand<T>], patience: Patience) {
        let mut visits: Vec<Visit<T>> = Vec::new();
        for errand in errands.iter_mut().filter(|errand| errand.is_open()) {
            errand.is_redirected = false;
            let node = self.routes.owner(errand.call.shard);
            match visits.iter_mut().find(|visit| Arc::ptr_eq(&visit.node, &node)) {
                Some(visit) => visit.errands.push(errand),
                None => {
                    let errands = vec![errand];
                    visits.push(Visit { node, errands, awaits_replica: false, refusal: None });
                }
            }
        }
        let share = self.time_for_one_node();
        let started = Instant::now();
        let gives_up_write = || started.elapsed() > GRACE_FOR_A_WRITE && (patience.is_abandoned)();
        let patience_for = |visit: &Visit<T>| match visit.only_reads() {
            true => patience.at_most(share),
            false => Patience::new(self.timeout, &gives_up_write),
        };
        let mut sent = Vec::new();
        for mut visit in visits {
            match self.prepare(&mut visit, patience.at_most(share)) {
                Ok(mut link) => {
                    let patience = patience_for(&visit);
                    match self.send(&visit, &mut link, patience) {
                        Ok(()) => sent.push((visit, link)),
                        Err(error) => self.cut_off(&mut visit, 0, &error),
                    }
                }
                Err(error) => {
                    self.routes.pass_over(&visit.node);
                    visit.fail_from(0, &error);
                }
            }
        }
        for (visit, link) in sent {
            let patience = patience_for(&visit);
            self.collect(visit, link, patience);
        }
    }

    fn prepare<T>(&self, visit: &mut Visit<T>, patience: Patience) -> Result<Link, Error> {
        let (node, durability) = (&visit.node, visit.errands[0].call.durability);
        let mut link = self.routes.borrow(node, patience)?;
        if durability != Durability::Unneeded && !node.access.relaxed_sync {
            match node.promise(&mut link, patience)? {
                Promise::OnDisk { has_replicas } => visit.awaits_replica = has_replicas,
                Promise::None(why) if durability == Durability::Required => {
                    visit.refusal = Some(why)
                }
                Promise::None(_) => {}
            }
        }
        Ok(link)
    }

    fn send<T>(
        &self,
        visit: &Visit<T>,
        link: &mut Link,
        patience: Patience,
    ) -> std::io::Result<()> {
        let commands = visit.errands.iter().map(|errand| {
            let script = if visit.refusal.is_some() { Script::Survey } else { errand.call.script };
            self.scripts.command(script, errand.sends_source, errand.call)
        });
        link.send(&commands.collect::<Vec<_>>(), patience)
    }

    fn collect<T: FromRedisValue>(&self, mut visit: Visit<T>, mut link: Link, patience: Patience) {
        let (node, mut is_wrong_node) = (visit.node.clone(), false);
        for answered in 0..visit.errands.len() {
            let reply = match link.receive(patience) {
                Ok(reply) => reply,
                Err(error) => {
                    // What it has answered may have reached no replica.
                    let first_in_doubt = if visit.awaits_replica { 0 } else { answered };
                    return self.cut_off(&mut visit, first_in_doubt, &error);
                }
            };
            let errand = &mut visit.errands[answered];
            errand.outcome = Some(match (&reply, &visit.refusal) {
                (Value::ServerError(refusal), _) => {
                    is_wrong_node |= self.heed(&node, refusal, errand);
                    node.decode(reply)
                }
                (_, Some(refusal)) => Err(refusal.clone()),
                (_, None) => node.decode(reply),
            });
        }
        let outcomes = visit.errands.iter_mut().filter_map(|errand| errand.outcome.as_mut());
        let mut written = outcomes.filter(|outcome| outcome.is_ok()).peekable();
        if visit.awaits_replica
            && written.peek().is_some()
            && let Err(error) = node.await_replica(&mut link, self.timeout)
        {
            return written.for_each(|outcome| *outcome = Err(error.clone().into_unknown()));
        }
        // New connections, too: after a failover, the same name may lead to the new primary.
        if is_wrong_node { self.routes.pass_over(&node) } else { node.give_back(link) }
    }

    /// True if the node does not know where the shard is.
    fn heed<T>(&self, node: &Node, refusal: &ServerError, errand: &mut Errand<T>) -> bool {
        let code = refusal.code();
        let is_wrong_node = matches!(code, "CLUSTERDOWN" | "LOADING" | "MASTERDOWN" | "READONLY");
        errand.is_redirected = is_wrong_node || matches!(code, "MOVED" | "NOSCRIPT");
        errand.sends_source |= code == "NOSCRIPT";
        if code == "MOVED"
            && let Some((_slot, place)) = refusal.details().and_then(|it| it.split_once(' '))
            && let Some((host, port)) = place.rsplit_once(':')
            && let Ok(port) = port.parse()
        {
            self.routes.set_owner(errand.call.shard, node.peer(host, port));
        }
        is_wrong_node
    }

    /// The calls were sent, and no answer came.
    fn cut_off<T>(&self, visit: &mut Visit<T>, first: usize, error: &std::io::Error) {
        self.routes.pass_over(&visit.node);
        let error = visit.node.cut_off(error);
        visit.fail_from(first, &if visit.only_reads() { error } else { error.into_unknown() });
    }
}
