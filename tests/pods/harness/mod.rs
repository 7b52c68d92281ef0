//! Drives the throwaway cluster that `E2E_KUBECONFIG` names, from its one node, after `setup.sh`.

#![allow(dead_code, unused_imports, reason = "not every scenario needs every tool")]

mod cluster;
mod namespace;
mod network;
mod record;

use std::time::{Duration, Instant};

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

const PATIENCE: Duration = Duration::from_mins(2);

/// Waits until `probe` has an answer.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(answer) = probe() {
            return answer;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep((started.elapsed() / 4).clamp(Duration::from_millis(50), Duration::from_millis(500)));
    }
}

/// Waits until `probe` is true.
#[track_caller]
pub fn until(what: &str, mut probe: impl FnMut() -> bool) {
    eventually(what, || probe().then_some(()));
}
