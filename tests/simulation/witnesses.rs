//! Models of those who say which server is the primary. Addresses are numbers, and servers 0 and 1 can hold the ledger.

use tenure::protocol::{Authority, Poll, Testimony};

pub trait Witnesses {
    /// How many can be asked.
    fn count(&self) -> usize;

    fn address(&self, witness: usize) -> usize {
        witness
    }

    fn testify(&self, witness: usize) -> Testimony<usize>;

    fn poll(&self, answering: impl IntoIterator<Item = usize>) -> Poll<usize>
    where
        Self: Sized,
    {
        let mut poll = Poll::default();
        answering.into_iter().for_each(|witness| poll.add(self.testify(witness)));
        poll
    }
}

/// A primary and its term.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Reign {
    primary: usize,
    term: u64,
}

/// Three Sentinels, each of which hears of a failover in its own time.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sentinels {
    latest: Reign,
    views: [Reign; 3],
}

impl Sentinels {
    pub fn primary(&self) -> usize {
        self.latest.primary
    }

    pub fn fail_over(&mut self, primary: usize) {
        self.latest = Reign { primary, term: self.latest.term + 1 };
    }

    pub fn tell(&mut self, sentinel: usize) {
        self.views[sentinel] = self.latest;
    }
}

impl Witnesses for Sentinels {
    fn count(&self) -> usize {
        self.views.len()
    }

    fn address(&self, sentinel: usize) -> usize {
        10 + sentinel
    }

    fn testify(&self, sentinel: usize) -> Testimony<usize> {
        let Reign { primary, term } = self.views[sentinel];
        let witnesses = (0..self.count()).map(|sentinel| self.address(sentinel)).collect();
        Testimony {
            witness: self.address(sentinel),
            names: Authority { primary, term, witnesses, retired: Vec::new() },
        }
    }
}

/// What one node of a Cluster believes of one shard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct ShardView {
    reign: Reign,
    /// The shard's other node was last heard of as a primary.
    retired: bool,
}

/// A Cluster in which nodes `2s` and `2s + 1` make shard `s`, and the ledger is in shard 0.
/// A failover needs no votes here, and a node hears from any other at any time or never.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cluster {
    /// For each node, its view of each shard.
    views: Vec<Vec<ShardView>>,
    pub failovers: u64,
}

impl Cluster {
    /// Rule 8 assumes that no node stays unaware of a failover throughout two more.
    pub const TOLERATED_FAILOVERS: u64 = 2;

    pub fn new(nodes: usize) -> Self {
        let shards = nodes.div_ceil(2);
        let view = (0..shards).map(|shard| ShardView { reign: Reign { primary: 2 * shard, term: 0 }, retired: false });
        Self { views: vec![view.collect(); nodes], failovers: 0 }
    }

    fn own_reign(&self, node: usize) -> Reign {
        self.views[node][node / 2].reign
    }

    /// The latest primary of the ledger's shard.
    pub fn primary(&self) -> usize {
        self.own_reign(usize::from(self.own_reign(1).term > self.own_reign(0).term)).primary
    }

    /// Promotes `node`, if it knows itself to be a replica. Nobody else has heard yet.
    pub fn promote(&mut self, node: usize) -> bool {
        let replica = self.own_reign(node).primary != node;
        if replica {
            self.failovers += 1;
            let reign = Reign { primary: node, term: self.views[node][node / 2].reign.term + 1 };
            self.views[node][node / 2] = ShardView { reign, retired: true };
        }
        replica
    }

    /// A heartbeat, in which `speaker` says whether it is a primary, and in which term.
    pub fn hear(&mut self, listener: usize, speaker: usize) {
        self.views[listener][speaker / 2] = self.after_hearing(listener, speaker);
    }

    /// Every pair of a listener and a speaker.
    pub fn paths(&self) -> impl Iterator<Item = (usize, usize)> + use<> {
        let nodes = self.count();
        (0..nodes).flat_map(move |listener| (0..nodes).map(move |speaker| (listener, speaker)))
    }

    /// The paths on which a heartbeat would be news.
    pub fn news(&self) -> impl Iterator<Item = (usize, usize)> {
        self.paths().filter(|&(to, from)| self.views[to][from / 2] != self.after_hearing(to, from))
    }

    fn after_hearing(&self, listener: usize, speaker: usize) -> ShardView {
        let (said, view) = (self.own_reign(speaker), self.views[listener][speaker / 2]);
        let (claims, known) = (said.primary == speaker, view.reign.primary);
        if claims && said.term > view.reign.term {
            ShardView { reign: said, retired: if known == speaker { view.retired } else { known != listener } }
        } else if known != speaker && listener != speaker {
            ShardView { retired: claims, ..view }
        } else {
            view
        }
    }
}

impl Witnesses for Cluster {
    fn count(&self) -> usize {
        self.views.len()
    }

    fn testify(&self, node: usize) -> Testimony<usize> {
        let shards = &self.views[node];
        let Reign { primary, term } = shards[0].reign;
        let witnesses = shards.iter().map(|shard| shard.reign.primary).collect();
        let retired = shards.iter().filter(|shard| shard.retired).map(|shard| shard.reign.primary ^ 1).collect();
        Testimony { witness: node, names: Authority { primary, term, witnesses, retired } }
    }
}
