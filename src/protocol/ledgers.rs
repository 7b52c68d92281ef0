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

    /// Whether a claim, and so a confirm, may be sent to the node. A blind one may have loaded an old snapshot just before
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

#[cfg(test)]
mod tests {
    use super::*;

    const MAX_LEASE: Duration = Duration::from_secs(10);

    fn at(seconds: u64) -> BootTime {
        BootTime(Duration::from_secs(seconds))
    }

    fn summary(epoch: u128, age: u64) -> Summary {
        Summary { epoch: Epoch(epoch), age: Duration::from_secs(age), floor: 0, blind: false }
    }

    #[test]
    fn an_age_builds_on_what_others_reported_until_the_epoch_changes() {
        let mut ledgers = Ledgers::new(1, MAX_LEASE);
        ledgers.observe(0, summary(1, 4), at(100));
        ledgers.observe(0, summary(1, 4), at(101));
        assert_eq!(ledgers.report(0, at(102)).age, Duration::from_secs(6));
        assert_eq!(ledgers.quarantine_end(0), Some(at(106)));
        ledgers.observe(0, summary(2, 0), at(103));
        assert_eq!(ledgers.quarantine_end(0), Some(at(113)));
    }

    #[test]
    fn quarantine_ends_when_it_has_on_a_majority_that_is_up() {
        let mut ledgers = Ledgers::new(3, MAX_LEASE);
        [9, 5, 1].into_iter().enumerate().for_each(|(node, age)| ledgers.observe(node, summary(1, age), at(100)));
        assert_eq!(ledgers.majority_quarantine_end(), Some(at(105)));
        ledgers.disconnect(0);
        assert_eq!(ledgers.majority_quarantine_end(), Some(at(109)));
        ledgers.disconnect(1);
        assert_eq!(ledgers.majority_quarantine_end(), None);
    }

    #[test]
    fn a_blind_node_is_waited_for_on_each_connection() {
        let (mut ledgers, blind) = (Ledgers::new(1, MAX_LEASE), Summary { blind: true, ..summary(1, 60) });
        ledgers.observe(0, blind, at(100));
        ledgers.observe(0, blind, at(105));
        assert_eq!(ledgers.quarantine_end(0), Some(at(110)));
        ledgers.disconnect(0);
        ledgers.observe(0, blind, at(120));
        assert_eq!(ledgers.quarantine_end(0), Some(at(130)));
    }

    #[test]
    fn a_token_exceeds_all_that_were_seen_but_absurd_ones() {
        let (mut ledgers, now) = (Ledgers::new(1, MAX_LEASE), Now { boot: at(0), wall: 500 });
        assert_eq!([ledgers.next_token(now), ledgers.next_token(now)], [500, 501]);
        ledgers.observe(0, Summary { floor: 900, ..summary(1, 0) }, at(0));
        ledgers.see_token(u64::MAX);
        assert_eq!(ledgers.next_token(now), 901);
        assert_eq!(ledgers.report(0, at(0)).seen, 901);
    }
}
