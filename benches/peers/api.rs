//! The API server of the throwaway cluster.

use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use hyper::Uri;
use kube::config::{Cluster, Kubeconfig};
use tempfile::TempDir;

#[allow(dead_code, reason = "the tests on pods use the rest")]
#[path = "../../tests/pods/harness/cluster.rs"]
mod cluster;

pub use self::cluster::kubeconfig;

const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/default/leases";
const CONFIGMAPS: &str = "/api/v1/namespaces/default/configmaps";

/// A name for a Lease or a ConfigMap in the namespace `default`. Either is deleted on drop.
pub struct Name {
    /// The name.
    pub name: String,
    kubeconfigs: TempDir,
}

impl Name {
    /// A name that nobody has.
    pub fn reserve() -> Self {
        Self { name: format!("tenure-bench-{:x}", fastrand::u32(..)), kubeconfigs: TempDir::new().unwrap() }
    }

    /// The path of a kubeconfig that reaches the API server through this local port.
    pub fn kubeconfig_through(&self, port: u16) -> String {
        let (mut file, path) = (read(), self.kubeconfigs.path().join(port.to_string()));
        let cluster = current(&mut file);
        let host = uri(cluster).host().map(String::from);
        cluster.tls_server_name = cluster.tls_server_name.take().or(host);
        cluster.server = Some(format!("https://127.0.0.1:{port}"));
        std::fs::write(&path, serde_json::to_vec(&file).unwrap()).unwrap();
        path.to_str().unwrap().into()
    }

    /// Whether the ConfigMap exists.
    pub fn is_published(&self) -> bool {
        cluster::call("GET", &format!("{CONFIGMAPS}/{}", self.name), None).is_ok()
    }

    /// Watches the ConfigMap, or else the Lease, and counts the writes to it.
    pub fn writes_during(&self, window: Duration) -> usize {
        let collection = if self.is_published() { CONFIGMAPS } else { LEASES };
        let query = format!("watch=1&timeoutSeconds={}&fieldSelector=metadata.name={}", window.as_secs(), self.name);
        let events = cluster::kubectl(&["get", "--raw", &format!("{collection}?{query}")]).unwrap();
        assert!(events.contains(r#""type":"ADDED""#), "there is no {} to watch", self.name);
        events.matches(r#""type":"MODIFIED""#).count()
    }
}

impl Drop for Name {
    fn drop(&mut self) {
        for collection in [LEASES, CONFIGMAPS] {
            _ = cluster::call("DELETE", &format!("{collection}/{}", self.name), None);
        }
    }
}

/// Where the API server listens.
pub fn address() -> SocketAddr {
    let uri = uri(current(&mut read()));
    (uri.host().unwrap(), uri.port_u16().unwrap_or(443)).to_socket_addrs().unwrap().next().unwrap()
}

fn read() -> Kubeconfig {
    Kubeconfig::read_from(kubeconfig()).unwrap()
}

fn current(file: &mut Kubeconfig) -> &mut Cluster {
    let context = file.contexts.iter().find(|context| Some(&context.name) == file.current_context.as_ref());
    let name = &context.and_then(|named| named.context.as_ref()).expect("the kubeconfig has a current context").cluster;
    file.clusters.iter_mut().find(|named| named.name == *name).and_then(|named| named.cluster.as_mut()).unwrap()
}

fn uri(cluster: &Cluster) -> Uri {
    cluster.server.as_ref().unwrap().parse().unwrap()
}
