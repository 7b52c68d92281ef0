//! What the rest of the inner process may know about the work, and do around it.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::sync::{Arc, OnceLock};

use tokio::sync::watch;

use super::children::{Children, Exit};
use super::signals;
use super::sys::{self, Pid};
use crate::protocol::BootTime;

/// Steps around each run of the work. Each is dropped unfinished if the work ends first.
pub trait Hooks: Send + Sync + 'static {
    /// Runs beside the work once that has started. On an error the work is killed, and counts as failed.
    fn after_start(&self) -> impl Future<Output = Result<(), String>> + Send;

    /// Runs before tenure sends SIGTERM to work that still leads. It counts toward the grace period.
    fn before_stop(&self) -> impl Future<Output = ()> + Send;
}

/// No hooks.
impl Hooks for () {
    async fn after_start(&self) -> Result<(), String> {
        Ok(())
    }

    async fn before_stop(&self) {}
}

/// A way into the inner process's supervision, for probes and hooks.
#[derive(Clone, Default)]
pub struct Handle(pub(super) Arc<Shared>);

#[derive(Default)]
pub(super) struct Shared {
    pub children: Children,
    pub started: watch::Sender<Option<BootTime>>,
    pub retired: watch::Sender<bool>,
    pub environment: OnceLock<Vec<(OsString, OsString)>>,
}

impl Handle {
    /// When the present work started, or `None` while none runs.
    pub fn started(&self) -> watch::Receiver<Option<BootTime>> {
        self.0.started.subscribe()
    }

    /// Stops campaigning for good. Work that is running goes on, and `run` still waits for its stop signal.
    pub fn retire(&self) {
        self.0.retired.send_replace(true);
    }

    /// Runs a command that is not the work: nothing that it starts is swept, or delays a release. It gets the work's
    /// environment without the token. Dropping the future kills its process group.
    ///
    /// This is the only way to wait for a process in the inner supervisor, which reaps every child.
    pub async fn run(&self, mut command: Command) -> io::Result<ExitStatus> {
        command.env_clear().envs(self.0.environment.get().into_iter().flatten().cloned()).process_group(0);
        // SAFETY: changing the mask is allowed between `fork` and `exec`.
        unsafe {
            command.pre_exec(|| {
                signals::mask(libc::SIG_SETMASK, &signals::set_of(&[]));
                Ok(())
            });
        }
        let mut side = SideCommand(self.0.children.expect(command.spawn()?.id() as Pid));
        Ok(side.0.wait().await)
    }
}

struct SideCommand(Exit);

impl Drop for SideCommand {
    fn drop(&mut self) {
        if let Some(group) = self.0.pid() {
            sys::kill(-group, libc::SIGKILL);
        }
    }
}
