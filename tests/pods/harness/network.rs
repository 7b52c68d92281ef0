//! The node's network.

use std::io::{Read, Write};
use std::net::{IpAddr, TcpListener, TcpStream};
use std::sync::LazyLock;
use std::time::Duration;

use super::cluster::{call, run};
use crate::support::http;

/// The node's address. That it can be bound proves that this process shares the node's network.
pub(super) static NODE: LazyLock<IpAddr> = LazyLock::new(|| {
    let nodes = call("GET", "/api/v1/nodes", None).unwrap();
    let addresses = nodes["items"][0]["status"]["addresses"].as_array().expect("the cluster has no node");
    let internal = addresses.iter().find(|address| address["type"] == "InternalIP").unwrap();
    let address: IpAddr = internal["address"].as_str().unwrap().parse().unwrap();
    TcpListener::bind((address, 0)).expect("these tests must run on the cluster's node");
    address
});

/// The status and body of a GET, if there is an answer.
pub fn http_get(ip: &str, port: u16, path: &str) -> Option<(u16, String)> {
    LazyLock::force(&NODE);
    http::answer(http::ask((ip.parse::<IpAddr>().unwrap(), port), path, Duration::from_secs(3))?)
}

/// Drops some packets between pods, until dropped. The node, and so the kubelet and the record, still reach every pod.
pub struct Partition(String);

impl Partition {
    /// Cuts a pod off from all others, Redis among them.
    pub fn of(pod_ip: &str) -> Self {
        Self::dropping(&[format!("ip saddr {pod_ip}"), format!("ip daddr {pod_ip}")])
    }

    /// Cuts off from Redis every pod but these, present or future. It disturbs every test.
    pub fn from_redis_except(pod_ips: &[String]) -> Self {
        Self::dropping(&[format!("ip saddr != {{ {} }} tcp dport 6379", pod_ips.join(", "))])
    }

    fn dropping(matches: &[String]) -> Self {
        LazyLock::force(&NODE);
        let table = format!("e2e_{:x}", fastrand::u64(..));
        let rules: String = matches.iter().map(|packets| format!("{packets} drop; ")).collect();
        let script = format!("table ip {table} {{ chain cut {{ type filter hook forward priority -10; {rules}}}; }}");
        run("nft", &[&script]).unwrap();
        Self(table)
    }
}

impl Drop for Partition {
    fn drop(&mut self) {
        let deleted = run("nft", &["delete", "table", "ip", &self.0]);
        assert!(deleted.is_ok() || std::thread::panicking(), "{deleted:?}");
    }
}
