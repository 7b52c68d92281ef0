//! Drives the throwaway cluster that `E2E_KUBECONFIG` names, from its one node, after `setup.sh`.

mod cluster;
mod namespace;
mod network;
mod record;

use std::time::Duration;

pub use cluster::{SYSTEM, alone, helm, kubeconfig, kubectl, operator_verb, tenure_image};
pub use namespace::{Namespace, condition, is_ready, name};
pub use network::{Partition, http_get};
pub use record::{Record, Stint};
pub use serde_json::{Value, json};

/// Only `/work`, from `work.rs`.
pub const WORK_IMAGE: &str = "localhost/e2e-work:1";
/// Busybox and `/work`.
pub const SHELL_IMAGE: &str = "localhost/e2e-shell:1";
/// Only `redis-server`, `redis-cli` and `sh`.
pub const REDIS_IMAGE: &str = "localhost/e2e-redis:1";
/// `/bin/prometheus`.
pub const PROMETHEUS_IMAGE: &str = "localhost/e2e-prometheus:1";

/// Selects the operator's pods.
pub const OPERATORS: &str = "app.kubernetes.io/component=operator";

/// Waits until `probe` has an answer. Pods take longer than processes, and each question costs the cluster something.
#[track_caller]
pub fn eventually<T>(what: &str, probe: impl FnMut() -> Option<T>) -> T {
    crate::support::poll(what, Duration::from_mins(2), Duration::from_millis(50)..Duration::from_millis(400), probe)
}

/// Waits until `probe` is true.
#[track_caller]
pub fn until(what: &str, mut probe: impl FnMut() -> bool) {
    eventually(what, || probe().then_some(()));
}
