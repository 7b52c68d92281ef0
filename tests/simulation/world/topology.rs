//! The servers of one run, and how a process finds them.

use fastrand::Rng;
use tenure::protocol::Poll;

use crate::witnesses::{Cluster, Sentinels, Witnesses};

#[derive(Debug)]
pub enum Topology {
    Independent(usize),
    Sentinel(Sentinels),
    Cluster(Cluster),
}

impl Topology {
    pub fn draw(rng: &mut Rng) -> Self {
        match rng.u8(..10) {
            0 | 1 => Self::Sentinel(Sentinels::default()),
            2 | 3 => Self::Cluster(Cluster::new(6)),
            _ => Self::Independent(rng.choice([1, 1, 2, 3, 3, 3, 4, 5]).unwrap()),
        }
    }

    pub fn has_witnesses(&self) -> bool {
        !matches!(self, Self::Independent(_))
    }

    pub fn servers(&self) -> usize {
        if let Self::Independent(count) = self { *count } else { 2 }
    }

    /// The server that each of a process's nodes should lead to.
    pub fn primaries(&self) -> Vec<usize> {
        match self {
            Self::Independent(count) => (0..*count).collect(),
            Self::Sentinel(sentinels) => vec![sentinels.primary()],
            Self::Cluster(cluster) => vec![cluster.primary()],
        }
    }

    /// The answers of the witnesses whose address is `reachable`.
    pub fn poll(&self, reachable: impl Fn(usize) -> bool) -> Poll<usize> {
        fn ask(witnesses: &impl Witnesses, reachable: impl Fn(usize) -> bool) -> Poll<usize> {
            witnesses.poll((0..witnesses.count()).filter(|&witness| reachable(witnesses.address(witness))))
        }
        match self {
            Self::Independent(_) => Poll::default(),
            Self::Sentinel(sentinels) => ask(sentinels, reachable),
            Self::Cluster(cluster) => ask(cluster, reachable),
        }
    }

    pub fn fail_over(&mut self, rng: &mut Rng) {
        match self {
            Self::Sentinel(sentinels) => sentinels.fail_over(1 - sentinels.primary()),
            Self::Cluster(cluster) if cluster.failovers < Cluster::TOLERATED_FAILOVERS => {
                let node = if rng.bool() { 1 - cluster.primary() } else { rng.usize(..cluster.count()) };
                cluster.promote(node);
            }
            _ => {}
        }
    }

    /// Spreads the news along each path with these odds.
    pub fn gossip(&mut self, rng: &mut Rng, odds: f64) {
        match self {
            Self::Independent(_) => {}
            Self::Sentinel(sentinels) => {
                (0..sentinels.count()).filter(|_| rng.f64() < odds).for_each(|sentinel| sentinels.tell(sentinel));
            }
            Self::Cluster(cluster) => {
                for (listener, speaker) in cluster.paths().chain(cluster.paths()).filter(|_| rng.f64() < odds) {
                    cluster.hear(listener, speaker);
                }
                if cluster.news().next().is_none() {
                    cluster.failovers = 0;
                }
            }
        }
    }
}
