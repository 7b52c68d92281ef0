//! What a candidate has seen of its name on each node: when an entry is over (rule 3), and who seems to lead.

use super::{AttemptId, BootTime, Entry, Ledgers, LockKey, NodeId, Stamp, majority};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Sighting {
    stamp: Stamp,
    entry: Option<Entry>,
    key: LockKey,
    /// When the news of this state first arrived.
    since: BootTime,
    /// When it last arrived.
    latest: BootTime,
}

impl Sighting {
    /// When the entry is over, or since when there has been none.
    fn free_at(&self) -> BootTime {
        self.entry.as_ref().map_or(self.since, |entry| self.since + entry.lease)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Leader {
    entry: Entry,
    heard: BootTime,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Sightings {
    nodes: Vec<Option<Sighting>>,
    /// For people and for giving up early; safety never rests on it.
    leader: Option<Leader>,
    /// The last leader known to have released, of which a slow node may still tell.
    gone: Option<AttemptId>,
    /// The latest look at a node that a holder is known to have written after, which a dead one cannot.
    sign_of_life: Option<BootTime>,
}

impl Sightings {
    pub fn new(nodes: usize) -> Self {
        Self { nodes: vec![None; nodes], leader: None, gone: None, sign_of_life: None }
    }

    /// Takes in a node's state. Returns false, and ignores it, if a later state has overtaken it.
    pub fn observe(&mut self, node: NodeId, stamp: Stamp, entry: Option<Entry>, key: LockKey, now: BootTime) -> bool {
        let before = self.nodes[node].as_ref();
        if before.is_some_and(|seen| seen.stamp.epoch == stamp.epoch && seen.stamp.count > stamp.count) {
            return false;
        }
        let unchanged = before.filter(|seen| match entry {
            Some(_) => seen.stamp == stamp,
            None => seen.entry.is_none() && (seen.key == LockKey::Foreign) == (key == LockKey::Foreign),
        });
        let since = unchanged.map_or(now, |seen| seen.since);
        if let Some(entry) = entry.as_ref().filter(|entry| unchanged.is_none() && entry.token > 0) {
            self.sign_of_life = self.sign_of_life.max(before.map(|seen| seen.latest));
            self.hear_from(entry, now);
        }
        self.nodes[node] = Some(Sighting { stamp, entry, key, since, latest: now });
        true
    }

    fn hear_from(&mut self, entry: &Entry, now: BootTime) {
        let outdated = self.leader.as_ref().is_some_and(|leader| leader.entry.token > entry.token);
        if !outdated && self.gone != Some(entry.attempt) {
            self.leader = Some(Leader { entry: entry.clone(), heard: now });
        }
    }

    /// Notes that the attempt has ended.
    pub fn depart(&mut self, attempt: AttemptId) {
        if self.leader.take_if(|leader| leader.entry.attempt == attempt).is_some() {
            self.gone = Some(attempt);
        }
    }

    /// A lock key expires by itself, so nothing is known of it on a node that cannot be read.
    pub fn on_down(&mut self, node: NodeId) {
        self.nodes[node].iter_mut().for_each(|seen| seen.key = LockKey::Absent);
    }

    pub fn forget(&mut self, node: NodeId) {
        self.nodes[node] = None;
    }

    /// Drops a leader that has been silent for its lease, or that a majority has since denied. A node in quarantine
    /// denies nothing: it may only have forgotten.
    pub fn review_leader(&mut self, ledgers: &Ledgers, now: BootTime) {
        self.leader.take_if(|leader| {
            let denies = |&node: &NodeId| {
                ledgers.quarantine_end(node).is_some_and(|end| end <= now)
                    && self.nodes[node].as_ref().is_some_and(|seen| {
                        seen.latest > leader.heard
                            && seen.entry.as_ref().is_none_or(|entry| entry.attempt != leader.entry.attempt)
                    })
            };
            now >= leader.heard + leader.entry.lease || ledgers.up().filter(denies).count() >= majority(ledgers.count())
        });
    }

    pub fn leader(&self) -> Option<&Entry> {
        self.leader.as_ref().map(|leader| &leader.entry)
    }

    /// When the leader is dropped, unless it is heard again.
    pub fn leader_lapses(&self) -> Option<BootTime> {
        self.leader.as_ref().map(|leader| leader.heard + leader.entry.lease)
    }

    /// Rule 3: the stamp on the node, if it has stood for its own entry's lease.
    pub fn over(&self, node: NodeId, now: BootTime) -> Option<Stamp> {
        self.nodes[node].as_ref().filter(|seen| seen.entry.is_some() && seen.free_at() <= now).map(|seen| seen.stamp)
    }

    /// From when the node should accept a claim. One that was never read is worth a try.
    pub fn free_at(&self, node: NodeId, ledgers: &Ledgers) -> Option<BootTime> {
        let open = ledgers.quarantine_end(node)?;
        match &self.nodes[node] {
            None => Some(open),
            Some(seen) if seen.key == LockKey::Foreign => None,
            Some(seen) => Some(open.max(seen.free_at())),
        }
    }

    /// Whether some other client has the lock key on any node.
    pub fn foreign(&self) -> bool {
        self.foreign_since(BootTime::default())
    }

    fn since(&self, since: BootTime) -> impl Iterator<Item = &Sighting> {
        self.nodes.iter().flatten().filter(move |seen| seen.latest >= since)
    }

    /// Whether a majority has been heard from since then.
    pub fn informed_since(&self, since: BootTime) -> bool {
        self.since(since).count() >= majority(self.nodes.len())
    }

    /// Whether some other client has been seen with the lock key since then.
    pub fn foreign_since(&self, since: BootTime) -> bool {
        self.since(since).any(|seen| seen.key == LockKey::Foreign)
    }

    /// Whether a lock key has since shown a holder, and not merely a claimant or one that has released.
    pub fn holder_shown_since(&self, since: BootTime) -> bool {
        let holds = |entry: &Entry| entry.token > 0 && self.gone != Some(entry.attempt);
        self.since(since).any(|seen| seen.key == LockKey::Tenure && seen.entry.as_ref().is_none_or(holds))
    }

    /// Whether a holder has written since then.
    pub fn sign_of_life_since(&self, since: BootTime) -> bool {
        self.leader.is_some() && self.sign_of_life.is_some_and(|at| at >= since)
    }
}
