//! Other Unix systems, with a weaker guarantee: only the work's process group is stopped, and only by a supervisor
//! that is running.

use std::io;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use libc::{c_int, sigset_t};
use tokio::signal::unix::{Signal, SignalKind, signal};

use super::signals;
use super::sys::{self, Pid};
use crate::elector::clock;
use crate::protocol::BootTime;

/// The directory that lists this process's file descriptors.
pub const OPEN_FILES: &str = "/dev/fd";

/// A supervisor's view of its descendants: the work is its process group.
#[derive(Clone, Copy)]
pub struct Family;

impl Family {
    /// Makes this process the outer supervisor.
    pub fn found() -> io::Result<Self> {
        tracing::warn!("only on Linux does the kernel stop the work; here a frozen tenure leaves it running");
        Ok(Self)
    }

    /// Makes this newly forked process the inner supervisor.
    pub fn descend(self) -> io::Result<Self> {
        Ok(self)
    }

    /// Nothing marks the work but its group.
    pub fn mark_as_work(self) -> bool {
        true
    }

    /// Kills the work's group. Returns whether it had a member, in which case the caller reaps and repeats.
    pub fn kill_work(self, group: Option<Pid>) -> bool {
        group.is_some_and(|group| sys::kill(-group, libc::SIGKILL))
    }
}

/// Word of children that end.
pub struct Deaths(Signal);

impl Deaths {
    /// Registers with the runtime.
    pub fn new() -> io::Result<Self> {
        signals::mask(libc::SIG_UNBLOCK, &signals::set_of(&[libc::SIGCHLD]));
        signal(SignalKind::child()).map(Self)
    }

    /// Waits until a child may have ended since the last call.
    pub async fn next(&mut self) {
        self.0.recv().await;
    }
}

/// Kills a process group when dropped.
pub struct Tripwire(Pid);

impl Tripwire {
    /// Aims at `group`.
    pub fn arm(group: Pid) -> io::Result<Self> {
        Ok(Self(group))
    }
}

impl Drop for Tripwire {
    fn drop(&mut self) {
        sys::kill(-self.0, libc::SIGKILL);
    }
}

/// A thread that kills this process, so that the outer one sweeps. It ends when this is dropped.
pub struct Fuse(mpsc::Sender<Option<BootTime>>);

impl Fuse {
    /// A fuse that is not lit.
    pub fn new() -> io::Result<Self> {
        let (sender, settings) = mpsc::channel();
        std::thread::Builder::new().spawn(move || {
            let mut at = None;
            loop {
                match settings.recv_timeout(at.map_or(Duration::MAX, |at: BootTime| at - clock::now())) {
                    Ok(next) => at = next,
                    Err(RecvTimeoutError::Timeout) => _ = sys::kill(std::process::id() as Pid, libc::SIGKILL),
                    Err(RecvTimeoutError::Disconnected) => return,
                }
            }
        })?;
        Ok(Self(sender))
    }

    /// Sets the instant of the kill, or puts the fuse out.
    pub fn set(&self, at: Option<BootTime>) {
        self.0.send(at).expect("the thread lives as long as the fuse");
    }
}

/// Waits for one of these blocked signals. The sender is unknown, so every WINCH counts as a terminal's.
pub fn next_signal(set: &sigset_t) -> (c_int, bool) {
    extern "C" fn keep_pending(_: c_int) {}
    let mut number = 0;
    // SAFETY: the handler does nothing, and `number` outlives the call.
    unsafe {
        // The BSDs discard a signal whose default is to be ignored, even while it is blocked.
        libc::signal(libc::SIGCHLD, keep_pending as *const () as libc::sighandler_t);
        while libc::sigwait(set, &raw mut number) != 0 {}
    }
    (number, true)
}

/// Gives killed processes time to end.
pub fn await_child(limit: Duration) {
    std::thread::sleep(limit);
}

/// There is no portable way to do this.
pub fn trim_heap() {}
