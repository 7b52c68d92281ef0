//! What the end of one run of the work means: for the exit status, for the history and for the log.

use super::program::{Program, Unrunnable};
use super::work::Work;
use super::{Mode, status};
use crate::elector::Loss;
use crate::protocol::Ending;

/// Why tenure stopped the work.
#[derive(Clone, Debug)]
pub enum Cause {
    /// The leadership has ended, or is about to.
    Lost(Loss),
    /// The hook after the start failed.
    HookFailed(String),
    /// The outer process has died.
    Orphaned,
}

/// What the guard saw.
pub struct Report {
    /// Why tenure stopped it, if tenure did.
    pub cause: Option<Cause>,
    /// This replica has been told to stop.
    pub leaving: bool,
    /// The replica has retired, or within the last grace period passed on a signal that may have meant stop.
    pub signalled: bool,
}

/// A run of the work, of which nothing is left.
pub struct Run {
    /// What the guard saw.
    pub report: Report,
    /// The command's exit status.
    pub status: u8,
    /// Kept until after the release, which need not wait for its files to close.
    pub work: Work,
}

impl Run {
    /// The exit status of `run`, or `None` to campaign again.
    pub fn verdict(&self, mode: Mode) -> Option<u8> {
        match self.report.cause {
            None => Some(self.status),
            Some(Cause::HookFailed(_)) => Some(self.status.max(1)),
            Some(Cause::Orphaned | Cause::Lost(Loss::Stopped)) => Some(status::CRASHED),
            Some(Cause::Lost(_)) => mode.after_loss(self.report.leaving.then_some(self.status)),
        }
    }

    /// The reason and the status for the election's history.
    pub fn ending(&self) -> (Ending, Option<u8>) {
        match self.report.cause {
            None if self.report.leaving || self.report.signalled => (Ending::Released, None),
            None | Some(Cause::HookFailed(_)) => (Ending::WorkExited, self.verdict(Mode::Standing)),
            Some(Cause::Orphaned) => (Ending::Released, None),
            Some(Cause::Lost(loss)) => (loss.ending(), None),
        }
    }

    /// Logs what happened. Call it after the release, which must not wait for standard error.
    pub fn narrate(self, program: &Program) {
        let status = self.status;
        match (self.work.failure(), self.report.cause) {
            (Some(cause), _) => tracing::error!("{}", Unrunnable { command: program.path.clone(), cause }),
            (_, None) => tracing::info!(status, "the work exited"),
            (_, Some(Cause::HookFailed(fault))) => tracing::error!("killed the work: {fault}"),
            (_, Some(Cause::Orphaned)) => tracing::error!("killed the work: the outer supervisor has died"),
            (_, Some(Cause::Lost(loss))) if loss.is_lapse() => tracing::warn!(status, "stopped the work: {loss}"),
            (_, Some(Cause::Lost(loss))) => tracing::info!(status, "stopped the work: {loss}"),
        }
    }
}
