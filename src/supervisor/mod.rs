//! Runs a command only while leading, and makes sure that it has stopped before anyone else may start.
//!
//! Two processes share the job, so that either can finish it for the other. The *outer* one is the process that the
//! user started: it forwards signals and outlives the inner one. The *inner* one is the elector and the work's parent.
//! It holds a kernel timer that kills it before its lease can run out, and the kernel kills the work when it dies.
//! Whichever survives sweeps up every descendant, and only then is the lock released.

#![allow(unsafe_code, reason = "processes, signals and timers have no safe interface")]

mod children;
mod guard;
mod handle;
mod inner;
mod link;
#[cfg(target_os = "linux")]
#[path = "linux/mod.rs"]
mod os;
#[cfg(not(target_os = "linux"))]
#[path = "portable.rs"]
mod os;
mod outer;
mod program;
mod run;
mod signals;
mod slate;
mod spawn;
mod sys;
mod terminal;
mod waiter;
mod work;

use std::time::Duration;

pub use handle::{Handle, Hooks};
pub use inner::Inner;
pub use outer::{Side, split};
pub use program::{Program, Unrunnable};

/// The exit statuses that are tenure's own. The numbers are those of `sysexits.h`.
pub mod status {
    /// `--no-wait` could not reach a majority of Redis.
    pub const UNREACHABLE: u8 = 69;
    /// tenure itself failed, and stopped the work.
    pub const CRASHED: u8 = 70;
    /// `--no-wait` found a live holder or a pause.
    pub const BUSY: u8 = 75;
    /// `--no-wait` or `--once` lost the lease while the work ran.
    pub const LOST: u8 = 76;
}

/// What to run, and how.
pub struct Plan {
    /// The work.
    pub program: Program,
    /// How often it may run.
    pub mode: Mode,
    /// How long it may drain when tenure asks it to stop while still leading.
    pub grace: Duration,
}

/// Whether to wait for a turn, and whether to want another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Campaign again whenever tenure has stopped the work.
    Standing,
    /// Wait for a turn, and start the work at most once.
    Once,
    /// The same, but give up if someone else leads.
    NoWait,
}

impl Mode {
    /// The exit status when tenure has stopped the work, or `None` to campaign again. `leaving` is the work's own
    /// status, if this replica had been told to stop anyway.
    fn after_loss(self, leaving: Option<u8>) -> Option<u8> {
        if self == Self::Standing { leaving } else { Some(status::LOST) }
    }

    /// The exit status of a standby that `signal` stops. A job that never ran must not look like one that succeeded.
    fn dismissed(self, signal: libc::c_int) -> u8 {
        if self == Self::Standing { 0 } else { sys::killed_by(signal) }
    }
}
