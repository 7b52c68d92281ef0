//! client-go's `leaderelection`, as `kube-scheduler` runs it. It runs no work of ours, so its log is the record.

use std::process::Command;
use std::time::{Duration, SystemTime};

use serde::Deserialize;

use crate::peer::bare;
use crate::support::Process;
use crate::support::work::{Span, now};

/// The lease of every Kubernetes component.
pub const DEFAULT_LEASE: Duration = Duration::from_secs(15);
/// What it logs when it begins to compete.
pub const COMPETING: &str = "to acquire leader lease";
const ACQUIRED: &str = "uccessfully acquired lease";
const LOST: &str = "Leaderelection lost";

/// client-go's other two settings.
pub struct Timings {
    /// How long a leader tries to renew before it gives up.
    pub deadline: Duration,
    /// How often it renews, and a standby asks.
    pub retry: Duration,
}

/// The defaults with the default lease. A shorter one gets an early deadline, since releasing may take as long again.
pub fn timings(lease: Duration) -> Timings {
    match lease {
        DEFAULT_LEASE => Timings { deadline: Duration::from_secs(10), retry: Duration::from_secs(2) },
        _ => Timings { deadline: lease / 4, retry: lease / 8 },
    }
}

/// A scheduler that competes for the Lease `name`.
pub fn command(kubeconfig: &str, name: &str, lease: Duration) -> Command {
    let (mut command, Timings { deadline, retry }) = (bare("kube-scheduler"), timings(lease));
    command.args(["--kubeconfig", kubeconfig, "--secure-port=0", "--logging-format=json"]);
    command.args(["--leader-elect-resource-namespace=default", "--leader-elect-resource-name", name]);
    for (flag, value) in [("lease-duration", lease), ("renew-deadline", deadline), ("retry-period", retry)] {
        command.arg(format!("--leader-elect-{flag}={value:?}"));
    }
    command
}

#[derive(Deserialize)]
struct Line {
    /// Milliseconds on the wall clock.
    ts: f64,
}

/// When it led: from logging that it had the Lease until it logged the loss, or until now.
pub fn span(scheduler: &Process, id: &str) -> Option<Span> {
    let log = scheduler.log();
    let boot = SystemTime::UNIX_EPOCH.elapsed().unwrap() - now();
    let logged = |text| {
        let Line { ts } = serde_json::from_str(log.lines().find(|line| line.contains(text))?).ok()?;
        Some(Duration::from_secs_f64(ts / 1000.0) - boot)
    };
    let (first, last) = (logged(ACQUIRED)?, logged(LOST).unwrap_or_else(now));
    Some(Span { token: 0, id: id.into(), pid: scheduler.pid() as i32, first, last })
}
