//! Where the candidates of one election meet.

use tempfile::TempDir;

use crate::api;
use crate::peer::bare;
use crate::support::{Process, Proxy, Redis, free_port};

/// A server that only one election uses.
pub enum Server {
    /// One Redis.
    Redis(Redis),
    /// Any Redis that the caller keeps running, as URLs separated by spaces.
    Urls(String),
    /// One etcd.
    Etcd(Etcd),
    /// One Lease of the cluster.
    Api(api::Name),
}

impl Server {
    /// The election's name.
    pub fn election(&self) -> &str {
        if let Self::Api(lease) = self { &lease.name } else { "billing" }
    }

    /// A link to it that can be broken.
    pub fn link(&self) -> Proxy {
        match self {
            Self::Redis(Redis { port, .. }) | Self::Etcd(Etcd { port, .. }) => Proxy::to(*port),
            Self::Api(_) => Proxy::to_address(api::address()),
            Self::Urls(_) => panic!("a link leads to one server"),
        }
    }

    /// What tells a candidate to go there, directly or by `link`.
    pub fn endpoint(&self, link: Option<&Proxy>) -> String {
        match self {
            Self::Redis(redis) => link.map_or_else(|| redis.url(), Proxy::url),
            Self::Urls(urls) => urls.clone(),
            Self::Etcd(etcd) => http(link.map_or(etcd.port, |link| link.port)),
            Self::Api(lease) => match link {
                Some(link) => lease.kubeconfig_through(link.port),
                None => api::kubeconfig().to_str().unwrap().into(),
            },
        }
    }

    /// Its process, unless others share it.
    pub fn pid(&self) -> Option<i32> {
        match self {
            Self::Redis(Redis { process, .. }) | Self::Etcd(Etcd { process, .. }) => Some(process.pid() as i32),
            Self::Urls(_) | Self::Api(_) => None,
        }
    }

    /// The Redis that it must be.
    pub fn redis(&mut self) -> &mut Redis {
        if let Self::Redis(redis) = self { redis } else { panic!("this server is no Redis") }
    }
}

/// A single etcd with its data in memory, so that it waits for a disk no more than Redis does.
pub struct Etcd {
    port: u16,
    process: Process,
    _data: TempDir,
}

impl Etcd {
    /// Starts it, and waits until it serves.
    pub fn start() -> Self {
        let (port, peers, data) = (free_port(), http(free_port()), TempDir::new_in("/dev/shm").unwrap());
        let mut command = bare("etcd");
        command.arg("--data-dir").arg(data.path()).args(["--initial-cluster", &format!("default={peers}")]);
        command.args(["--listen-client-urls", &http(port), "--advertise-client-urls", &http(port)]);
        let process =
            Process::spawn(command.args(["--listen-peer-urls", &peers, "--initial-advertise-peer-urls", &peers]));
        process.await_log("ready to serve client requests");
        Self { port, process, _data: data }
    }
}

fn http(port: u16) -> String {
    format!("http://127.0.0.1:{port}")
}

/// Independent Redis nodes, and their URLs separated by spaces.
pub fn nodes(count: usize) -> (Vec<Redis>, String) {
    let nodes: Vec<_> = (0..count).map(|_| Redis::ready()).collect();
    let urls = nodes.iter().map(Redis::url).collect::<Vec<_>>().join(" ");
    (nodes, urls)
}

/// How many scripts a Redis has been asked to run.
pub fn script_calls(redis: &Redis) -> u64 {
    redis.calls("eval") + redis.calls("evalsha")
}
