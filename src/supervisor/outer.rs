//! The outer process: forwards signals, reaps, and finishes the job of an inner process that has died.

use std::io::{self, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use super::children::SWEEP_INTERVAL;
use super::inner::{Inheritance, Inner};
use super::os::{self, Family};
use super::signals::{self, JOB_CONTROL, Signal};
use super::slate::Slate;
use super::sys::{self, Pid, check};
use super::terminal::Terminal;
use super::{Plan, status};

/// Inner processes that keep being killed, say for lack of memory, are replaced no faster than this.
const RESTART_INTERVAL: Duration = Duration::from_millis(200);

/// Which process [`split`] has returned in.
pub enum Side {
    /// The original one. Everything is over, and this is its exit status.
    Outer(u8),
    /// A new inner process, which must call [`Inner::run`] and exit with the result.
    Inner(Box<Inner>),
}

/// Splits this process, which must have one thread, into the two supervisors. It returns in each inner process as
/// soon as that starts, and in the outer one at the very end.
pub fn split(plan: Plan) -> io::Result<Side> {
    signals::mask(libc::SIG_BLOCK, &signals::taken());
    // If it were inherited as ignored, the kernel would reap children and their statuses would be lost.
    signals::ignore(libc::SIGCHLD, false);
    let nohup = signals::ignore(libc::SIGHUP, true);
    signals::ignore(libc::SIGHUP, nohup);
    // Both ends stay open here, so that a signal which one inner process never read reaches the next.
    let (link, far_end) = UnixStream::pair()?;
    link.set_nonblocking(true)?;
    let mut outer = Outer {
        link,
        family: Family::found()?,
        slate: Slate::map()?,
        terminal: Terminal::find(),
        can_hang_up: !nohup && std::fs::File::open("/dev/tty").is_ok(),
        leaving: None,
    };
    os::trim_heap();
    let mut replaced = None;
    loop {
        let born = Instant::now();
        // SAFETY: this process has one thread.
        let inner = check(unsafe { libc::fork() })?;
        if inner == 0 {
            let Outer { link, family, slate, terminal, .. } = outer;
            drop(link);
            let inheritance = Inheritance { plan, link: far_end, family, slate, terminal, replaced };
            return Ok(Side::Inner(Box::new(Inner::new(inheritance)?)));
        }
        let was_last = outer.slate.verdict().is_some();
        let end = outer.attend(inner);
        let was_working = outer.sweep();
        if end.signal() != Some(libc::SIGKILL) && outer.slate.verdict().is_none() && outer.slate.term().is_none() {
            // It could not start, and has said why; or it crashed while standing by.
            return Ok(Side::Outer(end.code().map_or_else(|| crashed(end), |code| code as u8)));
        }
        outer.judge(&plan, end, was_working);
        match outer.slate.verdict() {
            Some(verdict) if was_last || outer.slate.term().is_none() => return Ok(Side::Outer(verdict)),
            _ if !was_working && replaced.is_some() => {
                std::thread::sleep(RESTART_INTERVAL.saturating_sub(born.elapsed()));
            }
            _ => {}
        }
        replaced = Some(end);
    }
}

fn crashed(end: ExitStatus) -> u8 {
    tracing::error!("the elector crashed ({end}); no work is running");
    status::CRASHED
}

struct Outer {
    link: UnixStream,
    family: Family,
    slate: &'static Slate,
    terminal: Option<Terminal>,
    can_hang_up: bool,
    /// The signal that told this replica to stop.
    leaving: Option<Signal>,
}

impl Outer {
    /// Forwards signals and reaps orphans until the inner process ends.
    fn attend(&mut self, inner: Pid) -> ExitStatus {
        let taken = signals::taken();
        loop {
            let mut end = None;
            sys::reap_all(|pid, status| end = end.or((pid == inner).then_some(status)));
            if let Some(end) = end {
                return end;
            }
            let (number, from_terminal) = os::next_signal(&taken);
            if number != libc::SIGCHLD && !JOB_CONTROL.contains(&number) {
                let signal = Signal::classify(number, from_terminal, self.can_hang_up);
                self.leaving = self.leaving.or(signal.is_final().then_some(signal));
                // The socket fills up only if the inner process is frozen under hundreds of signals.
                let _ = self.link.write(&[signal.encode()]);
            }
        }
    }

    /// Returns once nothing is left of the work, and says whether any had started. Nothing is logged before then,
    /// because a write can block.
    fn sweep(&self) -> bool {
        let group = self.slate.group();
        loop {
            sys::reap_all(|_, _| {});
            if !self.family.kill_work(group) {
                break;
            }
            os::await_child(SWEEP_INTERVAL);
        }
        if let Some((terminal, group)) = self.terminal.zip(group) {
            terminal.reclaim(group);
        }
        self.slate.set_group(None);
        group.is_some()
    }

    /// Settles the exit status, unless the inner process has done so or the next one is to campaign.
    fn judge(&self, plan: &Plan, end: ExitStatus, was_working: bool) {
        let verdict = if self.slate.verdict().is_some() {
            None
        } else if end.signal() != Some(libc::SIGKILL) {
            Some(status::CRASHED)
        } else if was_working {
            plan.mode.after_loss(self.leaving.map(|_| sys::killed_by(libc::SIGKILL)))
        } else {
            self.leaving.map(|signal| plan.mode.dismissed(signal.number))
        };
        if let Some(verdict) = verdict {
            self.slate.decide(verdict);
        }
    }
}
