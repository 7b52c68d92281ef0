//! Watches over one run of the work, and decides when it is asked to stop and when it is killed.

use std::future::pending;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use super::children::Exit;
use super::handle::Hooks;
use super::link::{Link, Message};
use super::run::{Cause, Report};
use super::signals::Signal;
use super::sys::{self, Pid};
use crate::elector::{Leadership, Loss, clock};
use crate::protocol::{BootTime, Term};

/// The steps by which work is stopped when renewals fail, in hundredths of the lease since the last one. The rest of
/// the lease is for dying, which needs CPU.
#[derive(Clone, Copy)]
pub enum Stage {
    /// The work gets SIGTERM.
    Terminate = 70,
    /// Every process of the work gets SIGKILL.
    Kill = 80,
    /// The kernel kills the inner process, and with it the work's group.
    Fuse = 85,
}

impl Stage {
    /// When this step is due, unless `term` is renewed.
    pub fn due(self, term: Term, lease: Duration) -> BootTime {
        (term.renewed + lease / 100 * self as u32).min(term.deadline)
    }
}

/// The watch over one run of the work.
pub struct Guard<'a> {
    leadership: &'a Leadership,
    lease: Duration,
    grace: Duration,
    work: Pid,
    cause: OnceLock<Cause>,
    terminated: AtomicBool,
    leaving: AtomicBool,
    signalled: Mutex<Option<BootTime>>,
}

impl<'a> Guard<'a> {
    /// Guards the process `work`, which has just started.
    pub fn new(leadership: &'a Leadership, lease: Duration, grace: Duration, work: Pid) -> Self {
        let (cause, terminated, leaving, signalled) = Default::default();
        Self { leadership, lease, grace, work, cause, terminated, leaving, signalled }
    }

    /// Returns when the command has exited or must be killed. Either way the caller sweeps.
    pub async fn watch(self, exit: &mut Exit, link: &Link, hooks: &impl Hooks) -> Report {
        tokio::select! {
            // The exit comes first, since the id of a reaped process must not be signalled.
            biased;
            _ = exit.wait() => {}
            () = self.reach(Stage::Kill) => self.blame(Cause::Lost(Loss::Expired)),
            loss = self.leadership.lapsed() => self.blame(Cause::Lost(loss)),
            () = self.forward_signals(link) => {}
            () = self.heed_orders(hooks) => {}
            () = self.heed_silence() => {}
            Err(fault) = hooks.after_start() => self.blame(Cause::HookFailed(fault)),
        }
        let signalled = self.signalled.into_inner().expect("a panic ends the process");
        Report {
            cause: self.cause.into_inner(),
            leaving: self.leaving.into_inner(),
            signalled: signalled.is_some_and(|at| clock::now() - at <= self.grace),
        }
    }

    /// Passes signals to the command alone, so that it can drain its own children. Returns if the outer process dies.
    async fn forward_signals(&self, link: &Link) {
        while let Message::Signal(signal) = link.next().await {
            sys::kill(self.work, signal.number);
            self.note(signal);
        }
        self.blame(Cause::Orphaned);
    }

    fn note(&self, signal: Signal) {
        self.terminated.fetch_or(signal.number == libc::SIGTERM, Relaxed);
        self.leaving.fetch_or(signal.is_final(), Relaxed);
        if signal.stops {
            *self.signalled.lock().expect("a panic ends the process") = Some(clock::now());
        }
    }

    /// Lets the work drain after a transfer or a pause, and returns when the grace period is over.
    async fn heed_orders(&self, hooks: &impl Hooks) {
        self.blame(Cause::Lost(self.leadership.lost().await));
        let drain = async {
            if !self.terminated.load(Relaxed) {
                hooks.before_stop().await;
            }
            self.terminate();
            pending::<()>().await;
        };
        let _ = tokio::time::timeout(self.grace, drain).await;
    }

    /// Asks the work to stop when renewals have failed for too long. Should they resume, it gets the grace period.
    async fn heed_silence(&self) {
        self.reach(Stage::Terminate).await;
        self.blame(Cause::Lost(Loss::Expired));
        self.terminate();
        let kill = Stage::Kill.due(self.leadership.term(), self.lease);
        clock::sleep_until(kill.max(clock::now() + self.grace)).await;
    }

    /// Waits until `stage` is due. While renewals succeed, no timer fires.
    async fn reach(&self, stage: Stage) {
        loop {
            let due = stage.due(self.leadership.term(), self.lease);
            if clock::now() >= due {
                return;
            }
            tokio::select! {
                _ = self.leadership.renewed() => {}
                () = clock::sleep_until(due) => {}
            }
        }
    }

    /// Sends SIGTERM once: many programs take a second one as an order to quit without cleaning up.
    fn terminate(&self) {
        if !self.terminated.swap(true, Relaxed) {
            sys::kill(self.work, libc::SIGTERM);
        }
    }

    /// The first cause is the one that counts.
    fn blame(&self, cause: Cause) {
        let _ = self.cause.set(cause);
    }
}
