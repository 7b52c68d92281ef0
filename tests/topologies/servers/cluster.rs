//! A Cluster of three primaries. The first starts with the ledger's slot, and the fourth member is its replica.

use super::{LEDGER, Setup, ask, hosts, reports};
use crate::support::{Redis, eventually, until};

const SLOTS: usize = 16384;

pub struct Cluster {
    pub members: [Redis; 4],
    ports: [u16; 4],
    ids: [String; 4],
    slot: usize,
    scheme: &'static str,
}

impl Cluster {
    pub fn start(setup: Setup) -> Self {
        let arguments = format!(
            "--cluster-enabled yes --cluster-node-timeout {} --cluster-replica-validity-factor 0 \
             --cluster-allow-replica-migration no",
            setup.down_after.as_millis()
        );
        let started = [(); 4].map(|()| setup.server(&arguments.split(' ').collect::<Vec<_>>()));
        let (ports, members) = (started.each_ref().map(|(_, port)| *port), started.map(|(member, _)| member));
        let ids = members.each_ref().map(|member| member.query(&["CLUSTER", "MYID"]));
        let slot: usize = members[0].query(&["CLUSTER", "KEYSLOT", LEDGER]);
        for (index, member) in members.iter().enumerate() {
            let share: Vec<_> =
                (0..SLOTS).filter(|other| (other + SLOTS - slot) % SLOTS * 3 / SLOTS == index).collect();
            if !share.is_empty() {
                redis::cmd("CLUSTER").arg("ADDSLOTS").arg(share).exec(&mut member.connection()).unwrap();
            }
            member.query::<()>(&["CLUSTER", "SET-CONFIG-EPOCH", &(index + 1).to_string()]);
            for port in &ports[..index] {
                member.query::<()>(&["CLUSTER", "MEET", "127.0.0.1", &port.to_string()]);
            }
        }
        let cluster = Self { members, ports, ids, slot, scheme: setup.scheme() };
        let follow = ["CLUSTER", "REPLICATE", &cluster.ids[0]];
        until("the replica knows its primary", || ask::<()>(cluster.members[3].port, &follow).is_ok());
        cluster.settle();
        cluster
    }

    /// It names only the first two members.
    pub fn url(&self) -> String {
        format!("{}+cluster://{}", self.scheme, hosts(self.ports[..2].iter().copied()))
    }

    /// Waits until the Cluster is whole and all its members agree. Returns the one that has the ledger's slot.
    pub fn settle(&self) -> usize {
        eventually("the Cluster is whole", || {
            let owner = self.owner_for(&self.members[0])?;
            let agreed = self.members[1..].iter().all(|member| self.owner_for(member) == Some(owner));
            (agreed && self.members.iter().any(|member| reports(member, "master_link_status:up"))).then_some(owner)
        })
    }

    fn owner_for(&self, member: &Redis) -> Option<usize> {
        let [state, table] = ["INFO", "NODES"].map(|what| ask::<String>(member.port, &["CLUSTER", what]).ok());
        let table = table.filter(|table| table.contains("slave") && !table.contains(",fail"))?;
        let has_slot = |range: &str| {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            first.parse().is_ok_and(|first| (first..=last.parse().unwrap()).contains(&self.slot))
        };
        let line = table.lines().find(|line| line.split(' ').skip(8).any(has_slot))?;
        self.ids.iter().position(|id| line.starts_with(id)).filter(|_| state.is_some_and(|it| it.contains("state:ok")))
    }

    /// Opens the migration of the ledger's slot.
    pub fn begin_migration(&self, from: usize, to: usize) {
        self.set_slot(to, "IMPORTING", from);
        self.set_slot(from, "MIGRATING", to);
    }

    /// Moves those of the slot's keys that `wanted` picks.
    pub fn move_keys(&self, from: usize, to: usize, mut wanted: impl FnMut(&str) -> bool) {
        let (source, port) = (&self.members[from], self.ports[to].to_string());
        let keys: Vec<String> = source.query(&["CLUSTER", "GETKEYSINSLOT", &self.slot.to_string(), "1000"]);
        for key in keys.iter().filter(|key| wanted(key)) {
            let migrate = ["MIGRATE", "127.0.0.1", &port, key, "0", "10000", "REPLACE"];
            until("the key has moved", || ask::<()>(source.port, &migrate).is_ok());
        }
    }

    /// Moves the remaining keys, and tells every primary of the new owner, as `redis-cli` does.
    pub fn finish_migration(&self, from: usize, to: usize) {
        until("the slot is empty", || {
            self.move_keys(from, to, |_| true);
            self.members[from].query::<usize>(&["CLUSTER", "COUNTKEYSINSLOT", &self.slot.to_string()]) == 0
        });
        let others =
            (0..4).filter(|&other| other != from && other != to && reports(&self.members[other], "role:master"));
        [to, from].into_iter().chain(others).for_each(|member| self.set_slot(member, "NODE", to));
    }

    fn set_slot(&self, member: usize, state: &str, other: usize) {
        self.members[member].query(&["CLUSTER", "SETSLOT", &self.slot.to_string(), state, &self.ids[other]])
    }
}
