//! The hidden verbs and flags that injection puts into a pod.

use std::path::PathBuf;
use std::process::ExitCode;

use super::Outcome;
use crate::Elector;
use crate::pod::plan::Plan;
use crate::pod::wrapper::Wrapper;
use crate::pod::{install, pre_stop};
use crate::supervisor::Handle;

/// What injection tells `tenure run`.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Injected {
    /// The container's own probes and hooks, as JSON
    #[arg(long, hide = true)]
    pod_plan: Option<Plan>,
    /// Where network probes and hooks connect
    #[arg(long, hide = true, default_value = "127.0.0.1")]
    pod_ip: String,
    #[command(flatten)]
    pub notice: Notice,
}

impl Injected {
    /// What runs the container's probes and hooks, if this is an injected container.
    pub fn wrapper(&self, handle: Handle, elector: &Elector) -> Option<Wrapper> {
        Some(Wrapper::new(self.pod_plan.clone()?, self.pod_ip.clone(), handle, elector.watch()))
    }
}

/// How a candidate hears that its pod is terminating.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Notice {
    /// Listen here for `tenure pre-stop`
    #[arg(long, hide = true)]
    pre_stop_socket: Option<PathBuf>,
}

impl Notice {
    /// Awaits `candidate`, and meanwhile answers each notice with the outcome of `prepare`.
    pub async fn during<T>(
        &self,
        candidate: impl Future<Output = T>,
        prepare: impl AsyncFn() -> Outcome<()>,
    ) -> Outcome<T> {
        let Some(socket) = &self.pre_stop_socket else { return Ok(candidate.await) };
        let listener = pre_stop::Listener::bind(socket)?;
        // The candidate is never dropped half way: that would release a lease whose work goes on.
        Ok(crate::pod::beside(listener.serve(prepare), candidate).await)
    }
}

/// The verbs.
#[derive(clap::Subcommand)]
pub enum Verb {
    /// Copy this binary into a volume
    #[command(hide = true)]
    Install {
        /// The path of the copy
        destination: PathBuf,
    },
    /// Tell the candidate in this container that it is about to be stopped
    #[command(hide = true)]
    PreStop {
        /// Where the candidate listens
        #[arg(long, value_name = "PATH")]
        pre_stop_socket: PathBuf,
    },
}

/// Runs one of them.
pub fn main(verb: Verb) -> Outcome {
    match verb {
        Verb::Install { destination } => install::install(&destination)
            .map_err(|error| format!("cannot copy tenure to {}: {error}", destination.display()))?,
        Verb::PreStop { pre_stop_socket } => pre_stop::notify(&pre_stop_socket)?,
    }
    Ok(ExitCode::SUCCESS)
}
