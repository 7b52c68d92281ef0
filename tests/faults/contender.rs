//! One candidate, and what can happen to it while it leads.

use std::process::Command;
use std::time::Duration;

use rustix::process::{Pid, kill_process};

use crate::LEASE;
use crate::ground::Ground;
use crate::support::replica::{self, Replica, children};
use crate::support::work::Journal;
use crate::support::{Proxy, Signal};

#[derive(Clone, Copy, PartialEq)]
pub enum Program {
    /// `tenure run`.
    Tenure,
    /// `recipe.sh`.
    Recipe,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Blow {
    Terminated,
    WorkKilled,
    InnerSupervisorKilled,
    OuterSupervisorKilled,
    Killed,
    Frozen,
    LinkSilent,
    RepliesLost,
    LinkSlow,
}

impl Blow {
    /// Whether it keeps the leader from releasing, or from knowing whether it still leads.
    pub fn is_hard(self) -> bool {
        matches!(self, Self::Killed | Self::Frozen | Self::LinkSilent | Self::RepliesLost | Self::LinkSlow)
    }
}

pub struct Contender {
    program: Program,
    command: Command,
    replica: Replica,
    links: Vec<Proxy>,
    frozen: bool,
    leaving: bool,
}

impl Contender {
    pub fn start(program: Program, id: usize, ground: &Ground, journal: &Journal) -> Self {
        let ((urls, links), id, lease) = (ground.access(), id.to_string(), LEASE.as_millis());
        let mut command = match program {
            Program::Tenure => {
                replica::command(&urls, &id, &[&format!("--lease={lease}ms"), &format!("--max-lease={lease}ms")])
            }
            Program::Recipe => {
                let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/faults/recipe.sh"));
                command.args(urls).arg(lease.to_string()).env("TENURE_ID", id);
                command
            }
        };
        // After the SIGTERM that warns of a lapse, this work would go on past the lease's end.
        command.args(journal.work(&[&format!("drain={}", lease / 2)]));
        Self { program, replica: Replica::start(&mut command), command, links, frozen: false, leaving: false }
    }

    /// What can happen to it. The everyday blows come twice.
    pub fn blows(&self) -> Vec<Blow> {
        let mut blows = vec![Blow::Terminated, Blow::Terminated, Blow::WorkKilled, Blow::WorkKilled];
        blows.extend([Blow::Killed, Blow::Frozen]);
        if self.program == Program::Tenure {
            blows.extend([Blow::InnerSupervisorKilled, Blow::OuterSupervisorKilled]);
        }
        if !self.links.is_empty() {
            blows.extend([Blow::LinkSilent, Blow::RepliesLost, Blow::LinkSlow]);
        }
        blows
    }

    /// `work` is the pid that its work last recorded.
    pub fn strike(&mut self, blow: Blow, work: i32) {
        self.leaving = matches!(blow, Blow::Terminated | Blow::OuterSupervisorKilled | Blow::Killed);
        match blow {
            Blow::Terminated => self.replica.signal(Signal::TERM),
            Blow::WorkKilled => {
                let descendants = self.supervisors().into_iter().flat_map(children);
                send(descendants.filter(|&pid| pid == work), Signal::KILL);
            }
            Blow::InnerSupervisorKilled => send(self.supervisors().into_iter().skip(1), Signal::KILL),
            Blow::OuterSupervisorKilled => self.replica.signal(Signal::KILL),
            Blow::Killed => {
                self.replica.signal(Signal::STOP);
                send(self.supervisors().into_iter().rev(), Signal::KILL);
            }
            Blow::Frozen => {
                self.frozen = true;
                send(self.supervisors(), Signal::STOP);
            }
            Blow::LinkSilent => self.links.iter().for_each(Proxy::silence),
            Blow::RepliesLost => self.links.iter().for_each(Proxy::drop_replies),
            Blow::LinkSlow => self.links.iter().for_each(|link| link.delay(LEASE / 8)),
        }
    }

    /// Requests that were held up now arrive, late.
    pub fn heal(&mut self) {
        for link in &self.links {
            link.delay(Duration::ZERO);
            link.restore();
        }
        if std::mem::take(&mut self.frozen) {
            send(self.supervisors().into_iter().rev(), Signal::CONT);
        }
        if std::mem::take(&mut self.leaving) {
            self.replica.wait();
        }
    }

    pub fn revive(&mut self) {
        if !self.replica.is_running() {
            assert!(!self.replica.log().contains("panicked"));
            self.replica = Replica::start(&mut self.command);
        }
    }

    /// Those that exist now, the outer one first.
    fn supervisors(&mut self) -> Vec<i32> {
        let Some(outer) = self.replica.is_running().then(|| self.replica.outer()) else { return Vec::new() };
        let program = |pid| std::fs::read_link(format!("/proc/{pid}/exe")).ok();
        let is_inner = |pid: &i32| self.program == Program::Tenure && program(*pid) == program(outer);
        [outer].into_iter().chain(children(outer).into_iter().find(is_inner)).collect()
    }
}

/// Signals descendants that were listed a moment ago. One of them may just have ended.
fn send(pids: impl IntoIterator<Item = i32>, signal: Signal) {
    pids.into_iter().filter_map(Pid::from_raw).for_each(|pid| _ = kill_process(pid, signal));
}
