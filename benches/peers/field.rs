//! The candidates of one election, and the faults that make them hand over.

use std::os::fd::OwnedFd;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::{Pid, PidfdFlags, pidfd_open, pidfd_send_signal};

use crate::peer::{Briefing, Kind, Peer};
use crate::record::Record;
use crate::scheduler;
use crate::server::Server;
use crate::support::replica::{self, Replica};
use crate::support::work::{Span, now};
use crate::support::{Proxy, Signal, eventually, until};

/// How long the harness keeps still after a fault, and lets a new candidate settle before the next.
const QUIET: Duration = Duration::from_millis(25);
/// How long a candidate that logs nothing gets to start.
const MUTE_START: Duration = Duration::from_millis(60);
/// How long old work is watched once a successor has started.
const WATCH: Duration = Duration::from_millis(300);

/// What happens to the leader.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// Its work is asked to end.
    Stop,
    /// The process that was started gets SIGKILL: with `run`, the outer supervisor.
    Kill,
    /// The inner supervisor of `run` gets SIGKILL.
    KillInner,
    /// Nothing passes between it and its server.
    Silence,
    /// Its elector gets SIGSTOP, and SIGCONT once a successor has started.
    Freeze,
}

/// One change of leader.
pub struct Handover {
    /// To the successor's first instruction, from the work's last after [`Fault::Stop`], and else from the fault.
    pub gap: Duration,
    /// The time between the two leaders' work; `None` if they overlapped.
    pub headroom: Option<Duration>,
}

/// What an election is made of.
pub struct Setup {
    /// Who competes.
    pub peer: Peer,
    /// How many of them.
    pub candidates: usize,
    /// Whether each reaches the server through a link of its own, as [`Fault::Silence`] needs.
    pub linked: bool,
    /// Further variables for each.
    pub variables: Vec<(&'static str, String)>,
    /// The options of `work.c`.
    pub work: &'static [&'static str],
}

impl From<Peer> for Setup {
    fn from(peer: Peer) -> Self {
        Self { peer, candidates: 3, linked: false, variables: Vec::new(), work: &[] }
    }
}

/// One of the competing processes.
pub struct Candidate {
    /// Its id.
    pub id: String,
    /// Its process.
    pub process: Replica,
    /// Its way to the server.
    pub link: Option<Proxy>,
}

/// A running election.
pub struct Field {
    /// Who competes, oldest first.
    pub candidates: Vec<Candidate>,
    /// Where.
    pub server: Server,
    setup: Setup,
    record: Record,
    started: usize,
}

impl Field {
    /// An election on a server of its own.
    pub fn new(setup: impl Into<Setup>) -> Self {
        let setup = setup.into();
        Self::on(setup.peer.kind.server(), setup)
    }

    /// An election on this server. Its candidates start when they are first needed.
    pub fn on(server: Server, setup: impl Into<Setup>) -> Self {
        Self { candidates: Vec::new(), server, setup: setup.into(), record: Record::new(), started: 0 }
    }

    /// Every leadership's work so far, oldest first.
    pub fn spans(&mut self) -> Vec<Span> {
        if self.setup.peer.kind != Kind::ClientGo {
            return self.record.spans();
        }
        let mut spans: Vec<_> = self.candidates.iter().filter_map(|it| scheduler::span(&it.process, &it.id)).collect();
        spans.sort_by_key(|span| span.first);
        spans
    }

    /// Replaces the candidates that have gone, and waits until all compete and one of them works.
    pub fn settle(&mut self) {
        self.candidates.retain_mut(|candidate| candidate.process.is_running());
        let present = self.candidates.len();
        while self.candidates.len() < self.setup.candidates {
            self.enter();
        }
        for Candidate { process, .. } in &self.candidates[present..] {
            match self.setup.peer.kind.greeting() {
                Some(words) => until("a candidate competes", || words.iter().any(|word| process.log().contains(word))),
                None => sleep(MUTE_START),
            }
        }
        self.leader();
        sleep(QUIET);
    }

    /// The processes that elect, without their work.
    pub fn electors(&self) -> Vec<i32> {
        let inner = |process: &Replica| (self.setup.peer.kind == Kind::Run).then(|| process.inner());
        self.candidates.iter().flat_map(|it| [Some(it.process.outer()), inner(&it.process)]).flatten().collect()
    }

    /// Hands over again and again: `rounds` times, or fewer if the next would end after `budget`.
    pub fn repeat(&mut self, fault: Fault, rounds: usize, budget: Duration) -> Vec<Handover> {
        self.settle();
        let (start, mut handovers) = (Instant::now(), vec![self.hand_over(fault)]);
        while handovers.len() < rounds && start.elapsed() + start.elapsed() / handovers.len() as u32 <= budget {
            handovers.push(self.hand_over(fault));
        }
        handovers
    }

    /// Starts the only candidate, and returns the time until its work started.
    pub fn start_up(&mut self) -> Duration {
        let launched = self.enter();
        sleep(QUIET);
        let first = self.successor(launched).first;
        pidfd_send_signal(self.leader().1, Signal::TERM).unwrap();
        self.candidates.remove(0).process.wait();
        first - launched
    }

    fn hand_over(&mut self, fault: Fault) -> Handover {
        let peer = self.setup.peer;
        self.settle();
        if matches!(fault, Fault::Silence | Fault::Freeze) || peer.kind.needs_cluster() {
            sleep(peer.cycle().mul_f64(fastrand::f64()));
        }
        let (leader, work) = self.leader();
        let index = self.candidates.iter().position(|candidate| candidate.id == leader.id).unwrap();
        let struck = self.strike(index, &work, fault);
        sleep(QUIET);
        let successor = self.successor(struck);
        if matches!(fault, Fault::Silence | Fault::Freeze) {
            self.candidates[index].process.signal(Signal::CONT);
            sleep(WATCH);
        }
        let last = self.spans().into_iter().rfind(|span| span.pid == leader.pid).unwrap().last;
        self.retire(index, &work, fault);
        let from = if fault == Fault::Stop && peer.kind != Kind::ClientGo { last } else { struck };
        Handover { gap: successor.first - from, headroom: successor.first.checked_sub(last) }
    }

    /// Returns when it struck.
    fn strike(&mut self, index: usize, work: &OwnedFd, fault: Fault) -> Duration {
        let Candidate { process, link, .. } = &mut self.candidates[index];
        let inner = (self.setup.peer.kind == Kind::Run).then(|| process.inner());
        let struck = now();
        match (fault, inner) {
            (Fault::Stop, _) => pidfd_send_signal(work, Signal::TERM).unwrap(),
            (Fault::KillInner, Some(inner)) => replica::signal(inner, Signal::KILL),
            (Fault::Kill | Fault::KillInner, _) => process.signal(Signal::KILL),
            (Fault::Silence, _) => link.as_ref().expect("the setup is linked").silence(),
            (Fault::Freeze, Some(_)) => process.signal_both(Signal::STOP),
            (Fault::Freeze, None) => process.signal(Signal::STOP),
        }
        struck
    }

    /// Removes the old leader, so that the next round is like the first.
    fn retire(&mut self, index: usize, work: &OwnedFd, fault: Fault) {
        let mut old = self.candidates.remove(index);
        match fault {
            Fault::Stop | Fault::Kill => _ = old.process.wait(),
            _ if self.setup.peer.kind == Kind::Run => {
                old.link.iter().for_each(Proxy::restore);
                // The replacement of a killed inner supervisor may have won, and then it stays.
                if self.leader_is(&old.id) {
                    return self.candidates.push(old);
                }
                old.process.stop();
            }
            _ => {}
        }
        // Some peers leave their work running.
        _ = pidfd_send_signal(work, Signal::KILL);
    }

    fn leader_is(&mut self, id: &str) -> bool {
        self.spans().last().is_some_and(|span| span.id == id)
    }

    /// Starts one more candidate, and returns when it did.
    fn enter(&mut self) -> Duration {
        self.started += 1;
        let (id, link) = (format!("c{}", self.started), self.setup.linked.then(|| self.server.link()));
        let mut command = self.setup.peer.candidate(Briefing {
            endpoint: &self.server.endpoint(link.as_ref()),
            name: self.server.election(),
            id: &id,
            journal: &self.record.journal,
            work: self.setup.work,
        });
        let launched = now();
        let process = Replica::start(command.envs(self.setup.variables.iter().cloned()));
        self.candidates.push(Candidate { id, process, link });
        launched
    }

    /// The work that is running now, and a handle that can signal no other process.
    fn leader(&mut self) -> (Span, OwnedFd) {
        eventually("somebody works", || {
            let span = self.spans().pop().filter(|span| span.last + QUIET > now())?;
            let work = pidfd_open(Pid::from_raw(span.pid)?, PidfdFlags::empty()).ok()?;
            Some((span, work))
        })
    }

    fn successor(&mut self, after: Duration) -> Span {
        eventually("a successor starts", || self.spans().into_iter().find(|span| span.first > after))
    }
}
