//! The nodes that are known, and which of them to ask about each shard.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use redis::Value;

use super::address::Access;
use super::link::{Link, Patience};
use super::node::Node;
use crate::{Error, ErrorKind, lock};

pub(super) struct Routes(Mutex<Table>);

struct Table {
    /// With when each last failed. Never empty, and only ever added to.
    nodes: Vec<(Arc<Node>, Option<Instant>)>,
    /// For each shard, the node to ask first. A wrong one answers with the right one.
    owners: Vec<Arc<Node>>,
}

impl Routes {
    pub fn new(access: Access, shards: usize) -> Self {
        let access = Arc::new(access);
        let seeds = access.seeds.iter().map(|seed| Node::new(seed.clone(), access.clone()));
        let nodes: Vec<_> = seeds.map(|seed| (Arc::new(seed), None)).collect();
        Self(Mutex::new(Table { owners: vec![nodes[0].0.clone(); shards], nodes }))
    }

    pub fn owner(&self, shard: usize) -> Arc<Node> {
        lock(&self.0).owners[shard].clone()
    }

    pub fn node_count(&self) -> usize {
        lock(&self.0).nodes.len()
    }

    pub fn set_owner(&self, shard: usize, owner: Node) {
        let owner = self.learn(owner);
        lock(&self.0).owners[shard] = owner;
    }

    /// Asks about its shards elsewhere from now on: at the node that has gone longest without failing.
    pub fn pass_over(&self, failed: &Arc<Node>) {
        failed.forget_links();
        let Table { nodes, owners } = &mut *lock(&self.0);
        for (_, failed_at) in nodes.iter_mut().filter(|(node, _)| Arc::ptr_eq(node, failed)) {
            *failed_at = Some(Instant::now());
        }
        let (next, _) = nodes.iter().min_by_key(|(_, failed_at)| *failed_at).expect("never empty");
        for owner in owners.iter_mut().filter(|owner| Arc::ptr_eq(owner, failed)) {
            *owner = next.clone();
        }
    }

    pub fn borrow(&self, node: &Node, patience: Patience) -> Result<Link, Error> {
        if let Some(link) = node.take_idle(patience) {
            return Ok(link);
        }
        let mut link = node.connect(patience)?;
        if node.access.is_cluster {
            self.learn_peers(node, &mut link, patience)?;
        }
        Ok(link)
    }

    /// Every primary, whether or not it has a shard of this queue.
    pub fn primaries(&self, patience: Patience) -> Result<Vec<Arc<Node>>, Error> {
        let node = self.owner(0);
        if !node.access.is_cluster {
            return Ok(vec![node]);
        }
        let primaries = self.borrow(&node, patience).and_then(|mut link| {
            self.learn_peers(&node, &mut link, patience).inspect(|_| node.give_back(link))
        });
        primaries.inspect_err(|_| self.pass_over(&node))
    }

    /// So that there is someone to ask when every seed has gone. Returns the primaries.
    fn learn_peers(
        &self,
        node: &Node,
        link: &mut Link,
        patience: Patience,
    ) -> Result<Vec<Arc<Node>>, Error> {
        let ranges: Vec<Vec<Value>> = node.ask(link, &["CLUSTER", "SLOTS"], patience)?;
        if ranges.is_empty() {
            let cause = "it knows of no slots, so it has left its cluster or has yet to join one";
            return Err(node.error(ErrorKind::Unavailable, cause));
        }
        let mut primaries = Vec::new();
        let servers = ranges.into_iter().flat_map(|range| range.into_iter().skip(2).enumerate());
        for (rank, server) in servers {
            if let [host, port, ..] = &node.decode::<Vec<Value>>(server)?[..] {
                let host = node.decode::<Option<String>>(host.clone())?.unwrap_or_default();
                let peer = self.learn(node.peer(&host, node.decode(port.clone())?));
                if rank == 0 && !primaries.iter().any(|known| Arc::ptr_eq(known, &peer)) {
                    primaries.push(peer);
                }
            }
        }
        Ok(primaries)
    }

    fn learn(&self, node: Node) -> Arc<Node> {
        let nodes = &mut lock(&self.0).nodes;
        let index = nodes.iter().position(|(known, _)| known.place == node.place);
        let index = index.unwrap_or_else(|| {
            nodes.push((Arc::new(node), None));
            nodes.len() - 1
        });
        nodes[index].0.clone()
    }
}
