//! Real Sentinels and Clusters, with or without TLS. The fault run uses them too.

#![allow(dead_code, unused_imports, reason = "each test target uses a part")]

mod certificates;
mod cluster;
mod sentinel;

use std::net::{Shutdown, TcpListener, TcpStream};
use std::time::Duration;

use redis::{FromRedisValue, RedisResult};

pub use self::certificates::Certificates;
pub use self::cluster::Cluster;
pub use self::sentinel::Sentinels;
use crate::support::{PATIENCE, Redis, free_port};

/// The ledger of the namespace that the tests use.
pub const LEDGER: &str = "tenure:{default}:ledger";

/// How to set up a group of servers.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    /// How long a server must be silent to be replaced. By default only the test causes a failover.
    pub down_after: Duration,
    /// Clients and servers use TLS. The test itself still has a plain port.
    pub tls: Option<&'a Certificates>,
}

impl Default for Setup<'_> {
    fn default() -> Self {
        Self { down_after: Duration::from_secs(60), tls: None }
    }
}

impl Setup<'_> {
    /// Servers that replace a failed primary soon.
    pub fn vigilant() -> Self {
        Self { down_after: Duration::from_secs(1), tls: None }
    }

    /// Starts a server, and returns it with the port for clients and for other servers.
    pub fn server(&self, arguments: &[&str]) -> (Redis, u16) {
        let (tls_port, tls) = self.tls_arguments();
        let mut all = vec!["--repl-diskless-sync-delay", "0"];
        all.extend(tls.iter().map(String::as_str).chain(arguments.iter().copied()));
        let redis = Redis::start_with(&all);
        let port = tls_port.unwrap_or(redis.port);
        (redis, port)
    }

    fn tls_arguments(&self) -> (Option<u16>, Vec<String>) {
        let port = self.tls.map(|_| free_port());
        (port, self.tls.zip(port).map(|(tls, port)| tls.server_arguments(port)).unwrap_or_default())
    }

    fn scheme(&self) -> &'static str {
        if self.tls.is_some() { "rediss" } else { "redis" }
    }
}

/// Sends a command that may fail.
pub fn ask<T: FromRedisValue>(port: u16, words: &[&str]) -> RedisResult<T> {
    let mut connection = redis::Client::open(("127.0.0.1", port))?.get_connection()?;
    connection.set_read_timeout(Some(PATIENCE))?;
    redis::cmd(words[0]).arg(&words[1..]).query(&mut connection)
}

/// Whether a server answers, and has this text in its `INFO`.
pub fn reports(redis: &Redis, text: &str) -> bool {
    ask::<String>(redis.port, &["INFO"]).is_ok_and(|info| info.contains(text))
}

/// The list of hosts in a URL.
pub fn hosts(ports: impl IntoIterator<Item = u16>) -> String {
    ports.into_iter().map(|port| format!("127.0.0.1:{port}")).collect::<Vec<_>>().join(",")
}

/// A port that sends each new connection to the next of these ports, as a Kubernetes Service may.
pub fn balance<const N: usize>(ports: [u16; N]) -> u16 {
    let port = free_port();
    let listener = TcpListener::bind(("127.0.0.1", port)).unwrap();
    std::thread::spawn(move || {
        for (client, port) in listener.incoming().flatten().zip(ports.iter().cycle()) {
            let server = TcpStream::connect(("127.0.0.1", *port)).unwrap();
            for (mut from, mut to) in [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)] {
                std::thread::spawn(move || (std::io::copy(&mut from, &mut to).ok(), to.shutdown(Shutdown::Both).ok()));
            }
        }
    });
    port
}
