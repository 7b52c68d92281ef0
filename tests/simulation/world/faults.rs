//! What goes wrong.

use std::time::Duration;

use tenure::protocol::{Event, Turn, majority};

use super::{Action, FAULTS_END, Input, MAX_LEASE, World};
use crate::node::Server;

/// Every address of a server or a witness is below this.
const ADDRESSES: usize = 13;

impl World {
    pub(super) fn fault(&mut self) {
        if !self.faulty() {
            return;
        }
        if self.now.is_zero() {
            self.servers.iter_mut().for_each(|server| server.deny_info(self.plan.blind));
        }
        let (index, server) = (self.rng.usize(..self.processes.len()), self.rng.usize(..self.servers.len()));
        let kind = match self.rng.u8(..18) {
            0 if self.plan.forgets => {
                self.servers[server].flush();
                "flush"
            }
            1 if self.plan.forgets => {
                self.restart(server);
                "restart from a snapshot"
            }
            2 | 3 => {
                self.servers[server].save();
                let (source, replicas) = (self.servers[server].clone(), self.topology.has_witnesses());
                self.servers.iter_mut().filter(|_| replicas).for_each(|replica| replica.replicate(&source));
                "snapshot"
            }
            4 => {
                let odds = self.rng.choice([0.1, 0.4]).unwrap();
                let pairs = (0..self.processes.len()).flat_map(|index| (0..ADDRESSES).map(move |to| (index, to)));
                self.cuts = pairs.filter(|_| self.rng.f64() < odds).collect();
                "partition"
            }
            5 => {
                self.cuts = (0..ADDRESSES).map(|to| (index, to)).collect();
                "isolation"
            }
            6 | 7 => {
                self.cuts.clear();
                "reunion"
            }
            8 => {
                self.processes[index].paused_until = self.processes[index].paused_until.max(self.soon(MAX_LEASE * 2));
                "pause"
            }
            9 => {
                self.crash(index);
                "crash"
            }
            10 => {
                self.processes[index].wall_offset = self.up_to(self.plan.skew);
                "wall-clock jump"
            }
            11 => {
                let turn = self.rng.choice([Turn::Never, Turn::After(Duration::ZERO), Turn::After(MAX_LEASE / 20)]);
                self.post(self.now, index, Input::Tell(Event::Turn(turn.unwrap())));
                "new turn"
            }
            12 | 13 if self.topology.has_witnesses() => {
                self.fail_over();
                "failover"
            }
            14.. if self.plan.foreign => {
                self.foreign_lock();
                "foreign client"
            }
            _ => {
                let odds = self.rng.choice([0.3, 0.7, 1.0]).unwrap();
                self.topology.gossip(&mut self.rng, odds);
                "gossip"
            }
        };
        self.log(format_args!("fault: {kind} (process {index}, server {server})"));
        let next = self.soon(self.plan.calm);
        self.schedule(next, Action::Fault);
    }

    pub(super) fn heal(&mut self) {
        self.now = FAULTS_END;
        self.log(format_args!("faults end"));
        self.cuts.clear();
        self.topology.gossip(&mut self.rng, 1.0);
        for index in 0..self.processes.len() {
            self.post(self.now, index, Input::Tell(Event::Turn(Turn::After(Duration::ZERO))));
        }
    }

    /// A proxy may keep connections open across a restart, which only `INFO` makes safe.
    fn restart(&mut self, server: usize) {
        self.servers[server].restore();
        self.restarts[server] += u64::from(self.plan.blind || self.rng.bool());
    }

    /// The new primary has a lagging copy or, after failing back, its own old ledger. The old one stays writable.
    fn fail_over(&mut self) {
        let before = self.topology.primaries();
        self.topology.fail_over(&mut self.rng);
        self.topology.gossip(&mut self.rng, 0.5);
        if self.topology.primaries() != before && self.rng.bool() {
            self.restart(self.topology.primaries()[0]);
        }
    }

    /// Its work runs on until its deadline, unless a supervisor survives to stop it and release.
    fn crash(&mut self, index: usize) {
        let abandoned = self.processes[index].led.filter(|_| self.rng.bool());
        self.spawn(index);
        if let Some(attempt) = abandoned {
            self.record.stop(attempt);
            self.post(self.now, index, Input::Tell(Event::Abandon(attempt)));
        }
    }

    /// A Redlock client, which works until just before its keys expire.
    fn foreign_lock(&mut self) {
        let (ttl, now) = (self.up_to(MAX_LEASE), self.server_time());
        let set = self.servers.iter_mut().map(|server| server.set_foreign(0, ttl, now)).filter(|&set| set).count();
        if set >= majority(self.servers.len()) {
            self.record.work(None, self.now, self.now + ttl.mul_f64(0.98));
        }
    }
}
