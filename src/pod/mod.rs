//! What tenure does inside a pod, beside running the work.

pub mod install;
mod net;
mod performer;
pub mod plan;
pub mod pre_stop;
mod probes;
pub mod sidecar;
pub mod wrapper;

/// Where the kubelet learns whether to restart a wrapped container.
pub const LIVENESS_PATH: &str = "/probes/liveness";
/// Where the kubelet learns whether a wrapped container is Ready.
pub const READINESS_PATH: &str = "/probes/readiness";

/// Awaits `task`, and runs `helper` for as long as that takes.
pub async fn beside<T>(helper: impl Future, task: impl Future<Output = T>) -> T {
    tokio::pin!(task);
    tokio::select! {
        biased;
        _ = helper => task.await,
        outcome = &mut task => outcome,
    }
}
