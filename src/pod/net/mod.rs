//! The network checks of probes and hooks, made as the kubelet makes them. The caller bounds their time.

pub mod grpc;
pub mod http;
mod tls;

use std::error::Error;

use tokio::net::TcpStream;

/// Why a check failed.
pub type Failure = Box<dyn Error + Send + Sync>;

/// Applications recognise this prefix, and keep probes out of their logs by it.
const USER_AGENT: &str = "kube-probe/tenure";

/// Opens a connection, which is all that a TCP probe does.
pub async fn connect(host: &str, port: u16) -> Result<TcpStream, Failure> {
    let stream = TcpStream::connect((host.trim_matches(['[', ']']), port)).await;
    stream.map_err(|error| format!("cannot connect to {}: {error}", authority(host, port)).into())
}

fn authority(host: &str, port: u16) -> String {
    if host.parse::<std::net::Ipv6Addr>().is_ok() { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}
