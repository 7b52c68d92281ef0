//! The application's probes and hooks, as injection hands them to `tenure run`.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// What the kubelet would have done for the container, and tenure now does for each start of the work.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Plan {
    /// Must pass once before the other probes begin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub startup: Option<Probe>,
    /// Has the container restarted when it fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub liveness: Option<Probe>,
    /// Decides whether the leader is Ready.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub readiness: Option<Probe>,
    /// Runs after each start of the work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub post_start: Option<Action>,
    /// Runs before the work is asked to stop.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pre_stop: Option<Action>,
}

impl FromStr for Plan {
    type Err = serde_json::Error;

    fn from_str(json: &str) -> Result<Self, Self::Err> {
        serde_json::from_str(json)
    }
}

/// An action and its schedule, with Kubernetes' defaults filled in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Probe {
    /// The check itself.
    pub action: Action,
    /// From the start of the work to the first check.
    pub initial_delay_seconds: u32,
    /// Between checks.
    pub period_seconds: u32,
    /// How long one check may take.
    pub timeout_seconds: u32,
    /// Passes in a row that turn the verdict to good.
    pub success_threshold: u32,
    /// Failures in a row that turn the verdict to bad.
    pub failure_threshold: u32,
}

/// One thing that a probe or a hook does. Ports are numbers by now, and no `host` means the pod's own address.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[allow(missing_docs, reason = "the fields are those of the Kubernetes actions")]
pub enum Action {
    Exec(Vec<String>),
    HttpGet(HttpGet),
    TcpSocket { host: Option<String>, port: u16 },
    Grpc { port: u16, service: String },
    Sleep { seconds: u64 },
}

/// An HTTP or HTTPS request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[allow(missing_docs, reason = "the fields are those of the Kubernetes action")]
pub struct HttpGet {
    pub tls: bool,
    pub host: Option<String>,
    pub port: u16,
    pub path: String,
    pub headers: Vec<(String, String)>,
}
