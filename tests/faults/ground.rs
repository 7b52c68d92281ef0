//! The Redis under an election, and what can happen to it.

use std::time::Duration;

use fastrand::Rng;

use crate::servers::{Cluster, Sentinels, Setup, ask};
use crate::support::{Proxy, Redis, until};

/// The members of the Cluster that take turns as the ledger's primary.
const PAIR: [usize; 2] = [0, 3];
/// The member that the ledger's slot visits.
const HOST: usize = 1;

#[derive(Clone, Copy)]
pub enum Topology {
    Independent(usize),
    Sentinel,
    Cluster,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mishap {
    ScriptsFlushed,
    ConnectionsDropped,
    Flushed,
    RestartedEmpty,
    RestartedFromOldSnapshot,
    Killed,
    Frozen,
    FailedOver,
    WitnessKilled,
    SlotMigrated,
}

impl Mishap {
    /// Whether it takes away the ledger, or the server that has it.
    pub fn is_hard(self) -> bool {
        !matches!(self, Self::ScriptsFlushed | Self::ConnectionsDropped | Self::WitnessKilled)
    }
}

enum Servers {
    Independent(Vec<Redis>),
    Sentinel(Box<Sentinels>),
    Cluster(Box<Cluster>),
}

pub struct Ground {
    servers: Servers,
    /// The server that last had the ledger, under Sentinel and Cluster.
    primary: usize,
}

impl Ground {
    pub fn start(topology: Topology) -> Self {
        let servers = match topology {
            Topology::Independent(count) => Servers::Independent((0..count).map(|_| Redis::start()).collect()),
            Topology::Sentinel => Servers::Sentinel(Sentinels::start(Setup::vigilant()).into()),
            Topology::Cluster => Servers::Cluster(Cluster::start(Setup::vigilant()).into()),
        };
        Self { servers, primary: 0 }
    }

    /// One candidate's URLs, and its own links to the servers in them. A Cluster gives out its members' real addresses.
    pub fn access(&self) -> (Vec<String>, Vec<Proxy>) {
        match &self.servers {
            Servers::Independent(nodes) => {
                nodes.iter().map(|node| Proxy::to(node.port)).map(|link| (link.url(), link)).unzip()
            }
            Servers::Sentinel(group) => {
                let links: Vec<_> = group.sentinels.iter().map(|sentinel| Proxy::to(sentinel.port)).collect();
                (vec![group.url_through(links.iter().map(|link| link.port))], links)
            }
            Servers::Cluster(cluster) => (vec![cluster.url()], Vec::new()),
        }
    }

    pub fn mishaps(&self) -> Vec<Mishap> {
        use Mishap::*;
        let own: &[_] = match self.servers {
            Servers::Independent(_) => &[],
            Servers::Sentinel(_) => &[FailedOver, FailedOver, WitnessKilled],
            Servers::Cluster(_) => &[FailedOver, WitnessKilled, SlotMigrated],
        };
        [&[ScriptsFlushed, ConnectionsDropped, Flushed, RestartedEmpty, RestartedFromOldSnapshot, Killed, Frozen], own]
            .concat()
    }

    /// How long a mishap must be able to last, to cause a failover.
    pub fn outage(&self, mishap: Mishap) -> Duration {
        let replicated = !matches!(self.servers, Servers::Independent(_));
        if replicated && matches!(mishap, Mishap::Killed | Mishap::Frozen) {
            Setup::vigilant().down_after * 4
        } else {
            Duration::ZERO
        }
    }

    fn all(&mut self) -> &mut [Redis] {
        match &mut self.servers {
            Servers::Independent(nodes) => nodes,
            Servers::Sentinel(group) => &mut group.servers,
            Servers::Cluster(cluster) => &mut cluster.members,
        }
    }

    /// It strikes the primary, or from one to all of the independent nodes.
    pub fn strike(&mut self, mishap: Mishap, dice: &mut Rng) {
        let primary = self.primary;
        match (mishap, &mut self.servers) {
            (Mishap::FailedOver, Servers::Sentinel(group)) => group.fail_over(),
            (Mishap::WitnessKilled, Servers::Sentinel(group)) => group.sentinels[dice.usize(..3)].process.kill(),
            (Mishap::WitnessKilled, Servers::Cluster(cluster)) => cluster.members[dice.usize(1..3)].kill(),
            (Mishap::FailedOver, Servers::Cluster(cluster)) => {
                _ = ask::<()>(cluster.members[PAIR[0] + PAIR[1] - primary].port, &["CLUSTER", "FAILOVER", "FORCE"]);
            }
            (Mishap::SlotMigrated, Servers::Cluster(cluster)) => {
                allow_failover(cluster, false);
                self.primary = cluster.settle();
                cluster.begin_migration(self.primary, HOST);
                let mut dice = dice.fork();
                cluster.move_keys(self.primary, HOST, |_| dice.bool());
            }
            (_, Servers::Independent(nodes)) => {
                let (first, count) = (dice.usize(..nodes.len()), nodes.len());
                (0..=dice.usize(..count)).for_each(|next| strike_server(mishap, &mut nodes[(first + next) % count]));
            }
            _ => strike_server(mishap, &mut self.all()[primary]),
        }
    }

    /// Brings every server back. It does nothing for the candidates.
    pub fn heal(&mut self, mishap: Mishap) {
        for server in self.all() {
            if server.process.is_running() { server.thaw() } else { server.restart() }
        }
        match &mut self.servers {
            Servers::Independent(_) => {}
            Servers::Sentinel(group) => {
                for sentinel in &mut group.sentinels {
                    if !sentinel.process.is_running() {
                        sentinel.restart();
                    }
                }
                group.settle();
                self.primary = group.primary();
            }
            Servers::Cluster(cluster) => {
                if mishap == Mishap::SlotMigrated {
                    cluster.finish_migration(self.primary, HOST);
                    until("the slot has moved", || cluster.settle() == HOST);
                    cluster.begin_migration(HOST, self.primary);
                    cluster.finish_migration(HOST, self.primary);
                    until("the slot is back", || cluster.settle() == self.primary);
                    allow_failover(cluster, true);
                }
                self.primary = cluster.settle();
            }
        }
        // What a later restart goes back to.
        if mishap != Mishap::RestartedFromOldSnapshot {
            for server in self.all().iter().filter(|server| !server.folder().join("dump.rdb").exists()) {
                _ = ask::<()>(server.port, &["SAVE"]);
            }
        }
    }
}

/// A failover would cancel a migration, and leave the slot for an operator to mend.
fn allow_failover(cluster: &Cluster, allowed: bool) {
    for member in PAIR {
        let forbidden = if allowed { "no" } else { "yes" };
        cluster.members[member].query::<()>(&["CONFIG", "SET", "cluster-replica-no-failover", forbidden]);
    }
}

fn strike_server(mishap: Mishap, server: &mut Redis) {
    match mishap {
        Mishap::ScriptsFlushed => server.query(&["SCRIPT", "FLUSH"]),
        Mishap::ConnectionsDropped => {
            ["normal", "pubsub"].iter().for_each(|kind| server.query(&["CLIENT", "KILL", "TYPE", kind]));
        }
        // A primary that has meanwhile become a replica refuses.
        Mishap::Flushed => _ = ask::<()>(server.port, &["FLUSHALL"]),
        Mishap::RestartedEmpty => {
            server.kill();
            _ = std::fs::remove_file(server.folder().join("dump.rdb"));
            server.restart();
        }
        Mishap::RestartedFromOldSnapshot => server.restart(),
        Mishap::Killed => server.kill(),
        Mishap::Frozen => server.freeze(),
        Mishap::FailedOver | Mishap::WitnessKilled | Mishap::SlotMigrated => unreachable!("not one server's"),
    }
}
