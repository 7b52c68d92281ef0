//! What tenure does inside a pod, beside running the work.

pub mod install;
pub mod net;
pub mod plan;
pub mod pre_stop;
pub mod probes;

/// Where the kubelet learns whether to restart a wrapped container.
pub const LIVENESS_PATH: &str = "/probes/liveness";
/// Where the kubelet learns whether a wrapped container is Ready.
pub const READINESS_PATH: &str = "/probes/readiness";
