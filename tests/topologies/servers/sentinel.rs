//! A primary and its replica, watched by three Sentinels under the name `main`.

use std::collections::HashMap;
use std::process::Command;

use tempfile::TempDir;

use super::{Setup, ask, hosts, reports};
use crate::support::{Process, Redis, eventually, free_port, until};

pub struct Sentinels {
    /// The first starts as the primary.
    pub servers: [Redis; 2],
    pub sentinels: [Sentinel; 3],
    server_ports: [u16; 2],
    scheme: &'static str,
}

pub struct Sentinel {
    /// The plain port.
    pub port: u16,
    pub process: Process,
    public_port: u16,
    command: Command,
    _folder: TempDir,
}

impl Sentinel {
    /// Kills it if it runs, and starts it with the configuration that it last wrote.
    pub fn restart(&mut self) {
        self.process.kill();
        self.process = Process::spawn(&mut self.command);
        self.process.await_log("+monitor");
    }

    /// The port that it names, unless it is in the middle of a failover.
    fn primary(&self) -> Option<u16> {
        let state: HashMap<String, String> = ask(self.port, &["SENTINEL", "MASTER", "main"]).ok()?;
        state["port"].parse().ok().filter(|_| state["flags"] == "master")
    }
}

impl Sentinels {
    pub fn start(setup: Setup) -> Self {
        let (primary, primary_port) = setup.server(&[]);
        let (replica, replica_port) = setup.server(&["--replicaof", "127.0.0.1", &primary_port.to_string()]);
        until("the replica has caught up", || reports(&replica, "master_link_status:up"));
        let places = [0, 1, 2].map(|index| {
            let (port, (tls_port, tls)) = (free_port(), setup.tls_arguments());
            (format!("{index:040}"), port, tls_port.unwrap_or(port), tls)
        });
        let sentinels = places.each_ref().map(|(id, port, public_port, tls)| {
            // They are told of each other, since finding out takes seconds.
            let others = places.iter().filter(|other| other.0 != *id);
            let others = others.map(|(id, _, port, _)| format!("sentinel known-sentinel main 127.0.0.1 {port} {id}\n"));
            let settings = format!(
                "port {port}\nbind 127.0.0.1\nsentinel myid {id}\nsentinel monitor main 127.0.0.1 {primary_port} 2\n\
                 sentinel down-after-milliseconds main {}\nsentinel failover-timeout main {}\n\
                 sentinel known-replica main 127.0.0.1 {replica_port}\n{}",
                setup.down_after.as_millis(),
                setup.down_after.as_millis() * 2,
                others.collect::<String>(),
            );
            let (folder, mut command) = (TempDir::new().unwrap(), Redis::program());
            std::fs::write(folder.path().join("sentinel.conf"), settings).unwrap();
            command.current_dir(&folder).args(["sentinel.conf", "--sentinel"]).args(tls);
            let process = Process::spawn(&mut command);
            Sentinel { port: *port, process, public_port: *public_port, command, _folder: folder }
        });
        let server_ports = [primary_port, replica_port];
        let group = Self { servers: [primary, replica], sentinels, server_ports, scheme: setup.scheme() };
        group.primary();
        group
    }

    pub fn url(&self) -> String {
        self.url_through(self.sentinels.iter().map(|sentinel| sentinel.public_port))
    }

    pub fn url_through(&self, ports: impl IntoIterator<Item = u16>) -> String {
        format!("{}+sentinel://{}/main", self.scheme, hosts(ports))
    }

    /// Waits until the Sentinels agree, and returns the index of their primary.
    pub fn primary(&self) -> usize {
        let named = |port: &u16| self.sentinels.iter().all(|sentinel| sentinel.primary() == Some(*port));
        eventually("the Sentinels agree", || self.server_ports.iter().position(named))
    }

    /// Has the replica promoted. The old primary stays writable for some seconds.
    pub fn fail_over(&self) {
        let old = self.primary();
        until("the replica is promoted", || {
            let idle = self.sentinels[0].primary() == Some(self.server_ports[old]);
            _ = idle.then(|| ask::<()>(self.sentinels[0].port, &["SENTINEL", "FAILOVER", "main"]));
            self.sentinels[0].primary() == Some(self.server_ports[1 - old])
        });
    }

    /// Gives both servers the roles that the Sentinels would take ten seconds to give them.
    pub fn settle(&self) {
        until("the replica follows the primary", || {
            let primary = self.primary();
            let (port, replica) = (self.server_ports[primary].to_string(), &self.servers[1 - primary]);
            _ = ask::<()>(self.servers[primary].port, &["REPLICAOF", "NO", "ONE"]);
            _ = ask::<()>(replica.port, &["REPLICAOF", "127.0.0.1", &port]);
            reports(replica, "master_link_status:up")
        });
    }
}
