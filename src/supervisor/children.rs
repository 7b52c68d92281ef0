//! The inner process's children: one reaper for all of them, and the sweep.

use std::collections::HashMap;
use std::convert::Infallible;
use std::process::ExitStatus;
use std::sync::Mutex;
use std::time::Duration;

use tokio::sync::{Notify, oneshot};

use super::os::{Deaths, Family};
use super::sys::{self, Pid};
use super::work::Work;

/// How often a sweep looks again if no child has ended.
pub const SWEEP_INTERVAL: Duration = Duration::from_millis(10);

/// After this long, a sweep says what it is waiting for.
const SWEEP_PATIENCE: Duration = Duration::from_secs(1);

/// A subreaper must wait for any child, so everyone who starts one learns of its end here.
#[derive(Default)]
pub struct Children {
    expected: Mutex<HashMap<Pid, oneshot::Sender<ExitStatus>>>,
    reaped: Notify,
}

impl Children {
    /// Asks for the exit status of a child. Call it before the next `await` after the fork.
    pub fn expect(&self, pid: Pid) -> Exit {
        let (sender, receiver) = oneshot::channel();
        self.expected.lock().expect("a panic ends the process").insert(pid, sender);
        Exit { pid, receiver, status: None }
    }

    /// Reaps whenever a child ends.
    pub async fn tend(&self, mut deaths: Deaths) -> Infallible {
        loop {
            self.reap();
            self.reaped.notify_waiters();
            deaths.next().await;
        }
    }

    /// Kills every process of the work, and returns once none is left.
    pub async fn sweep(&self, family: Family, work: &mut Work) {
        let mut complain_at = Some(tokio::time::Instant::now() + SWEEP_PATIENCE);
        // Work that leaves nothing behind, which is the rule, costs one system call.
        while self.reap() || cfg!(not(target_os = "linux")) {
            work.kill();
            if !family.kill_work(Some(work.pid())) {
                return;
            }
            let _ = tokio::time::timeout(SWEEP_INTERVAL, self.reaped.notified()).await;
            if complain_at.take_if(|at| *at <= tokio::time::Instant::now()).is_some() {
                tracing::warn!(
                    "part of the work outlives SIGKILL, so the lock is kept until it ends; \
                     look for a process that is stuck in the kernel or runs as another user"
                );
            }
        }
    }

    fn reap(&self) -> bool {
        let mut expected = self.expected.lock().expect("a panic ends the process");
        sys::reap_all(|pid, status| _ = expected.remove(&pid).map(|waiter| waiter.send(status)))
    }
}

/// The coming end of one child.
pub struct Exit {
    pid: Pid,
    receiver: oneshot::Receiver<ExitStatus>,
    status: Option<ExitStatus>,
}

impl Exit {
    /// Waits for the child to end. Cancel-safe, and may be called again.
    pub async fn wait(&mut self) -> ExitStatus {
        let status = match self.status {
            Some(status) => status,
            None => (&mut self.receiver).await.expect("the sender is kept until the child is reaped"),
        };
        *self.status.insert(status)
    }

    /// The child's id, unless it has been reaped and the id may be another process's.
    pub fn pid(&self) -> Option<Pid> {
        (self.status.is_none() && self.receiver.is_empty()).then_some(self.pid)
    }
}
