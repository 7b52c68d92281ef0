//! What a client knows of each node's ledger as a whole: its epoch and age (rule 2), and the tokens so far (rule 7).

use std::time::Duration;

use super::{BootTime, Epoch, MAX_TOKEN, NodeId, Now, Report, Summary, majority};

/// The state that all of a client's candidates share.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Ledgers {
    max_lease: Duration,
    /// `None` until the node has first answered.
    nodes: Vec<Option<Ledger>>,
    seen: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Ledger {
    epoch: Epoch,
    /// The epoch was at least `age` old at `at`.
    age: Duration,
    at: BootTime,
    blind: bool,
    /// When the present connection first answered. An epoch goes on ageing without one.
    connected: Option<BootTime>,
}

impl Ledger {
    fn age(&self, now: BootTime) -> Duration {
        self.age + (now - self.at)
    }
}

impl Ledgers {
    /// Starts with no connection to any of `nodes` nodes.
    pub fn new(nodes: usize, max_lease: Duration) -> Self {
        Self { max_lease, nodes: vec![None; nodes], seen: 0 }
    }

    /// Takes in the summary of a reply. The first one on a connection marks the node as up.
    pub fn observe(&mut self, node: NodeId, summary: Summary, now: BootTime) {
        let Summary { epoch, age, floor, blind } = summary;
        self.see_token(floor);
        let ledger = self.nodes[node].get_or_insert(Ledger { epoch, age, at: now, blind, connected: None });
        ledger.blind = blind;
        ledger.connected.get_or_insert(now);
        if ledger.epoch != epoch || age > ledger.age(now) {
            (ledger.epoch, ledger.age, ledger.at) = (epoch, age, now);
        }
    }

    /// Marks the node as down. Nothing sent on its old connection may be answered afterwards.
    pub fn disconnect(&mut self, node: NodeId) {
        self.nodes[node].iter_mut().for_each(|ledger| ledger.connected = None);
    }

    fn connected(&self, node: NodeId) -> Option<&Ledger> {
        self.nodes[node].as_ref().filter(|ledger| ledger.connected.is_some())
    }

    /// What to tell the node with a call made now.
    pub fn report(&self, node: NodeId, now: BootTime) -> Report {
        let ledger = self.nodes[node].as_ref();
        Report {
            epoch: ledger.map(|ledger| ledger.epoch),
            age: ledger.map_or(Duration::ZERO, |ledger| ledger.age(now)),
            seen: self.seen,
            max_lease: self.max_lease,
        }
    }

    /// Makes every later token exceed `token`. One that no clock could have produced is ignored.
    pub fn see_token(&mut self, token: u64) {
        if token < MAX_TOKEN {
            self.seen = self.seen.max(token);
        }
    }

    /// Rule 7: the wall clock, unless that would not exceed every token seen.
    pub(super) fn next_token(&mut self, now: Now) -> u64 {
        self.seen = now.wall.max(self.seen + 1);
        self.seen
    }

    /// How many nodes there are.
    pub fn count(&self) -> usize {
        self.nodes.len()
    }

    /// The nodes with a connection.
    pub fn up(&self) -> impl Iterator<Item = NodeId> {
        (0..self.count()).filter(|&node| self.connected(node).is_some())
    }

    /// Whether a majority has a connection.
    pub fn reachable(&self) -> bool {
        self.up().count() >= majority(self.count())
    }

    /// The node's epoch, if it is up.
    pub fn epoch(&self, node: NodeId) -> Option<Epoch> {
        self.connected(node).map(|ledger| ledger.epoch)
    }

    pub(super) fn is_blind(&self, node: NodeId) -> bool {
        self.connected(node).is_some_and(|ledger| ledger.blind)
    }

    /// Whether a claim or a confirm may be sent to the node. A blind one may have loaded an old snapshot just before
    /// this connection was made, and would accept a claim without knowing better, so the client does the waiting.
    pub(super) fn trusts(&self, node: NodeId, now: BootTime) -> bool {
        self.trusted_from(node).is_some_and(|from| from <= now)
    }

    fn trusted_from(&self, node: NodeId) -> Option<BootTime> {
        let connected = self.nodes[node].as_ref()?.connected?;
        Some(if self.is_blind(node) { connected + self.max_lease } else { BootTime::default() })
    }

    /// When the node's quarantine ends, or ended; `None` if it is down.
    pub fn quarantine_end(&self, node: NodeId) -> Option<BootTime> {
        let ledger = self.nodes[node].as_ref()?;
        let old_enough = BootTime((ledger.at + self.max_lease).0.saturating_sub(ledger.age));
        Some(old_enough.max(self.trusted_from(node)?))
    }

    /// When a majority is out of quarantine; `None` if no majority is up.
    pub fn majority_quarantine_end(&self) -> Option<BootTime> {
        self.majority_by(|node| self.quarantine_end(node))
    }

    /// The instant by which a majority of the nodes has reached its own instant.
    pub(super) fn majority_by(&self, instant: impl Fn(NodeId) -> Option<BootTime>) -> Option<BootTime> {
        let instants = || (0..self.count()).filter_map(&instant);
        instants().filter(|&at| instants().filter(|&other| other <= at).count() >= majority(self.count())).min()
    }
}
