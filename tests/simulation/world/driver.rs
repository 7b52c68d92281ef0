//! What the elector does around the state machine: ordered connections, timeouts, witnesses and timers.

use std::time::Duration;

use tenure::protocol::{
    AttemptId, Authority, BootTime, Candidate, Event, Ledgers, NodeId, Now, Op, Output, Patience, Poll, Request,
    Timings, Turn,
};

use super::{Action, Input, MAX_LEASE, World};
use crate::node::{Answer, Call, Server};

const TIMEOUT: Duration = Duration::from_millis(200);
const RECONNECT: Duration = Duration::from_millis(150);
/// How often a process that only reads asks the witnesses.
const RECHECK: Duration = Duration::from_millis(500);
/// The rate of true time, in the units of `Process::rate`.
const TRUE_RATE: u128 = 1000;

/// One connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Route {
    id: u64,
    process: usize,
    node: NodeId,
    server: usize,
    /// The server's count of restarts when it was made.
    restarts: u64,
}

struct Link {
    route: Route,
    authority: Option<Authority<usize>>,
    /// When the witnesses were last asked.
    checked: Duration,
    sent: u64,
    answered: u64,
    /// When the last call arrives, or `None` once one is lost, and with it all that follow.
    outbound: Option<Duration>,
    /// The same for answers.
    inbound: Option<Duration>,
}

pub struct Process {
    pub life: u64,
    pub candidate: Candidate,
    /// The leadership that it has not resigned.
    pub led: Option<AttemptId>,
    pub paused_until: Duration,
    pub wall_offset: Duration,
    rate: u128,
    pub lease: Duration,
    /// Whether it is a `Lock` rather than an elector.
    pub lock: bool,
    ledgers: Ledgers,
    links: Vec<Option<Link>>,
    competing: bool,
    wake: Option<BootTime>,
}

impl Process {
    fn clock(&self, now: Duration) -> Now {
        let boot = BootTime(Duration::from_nanos_u128(now.as_nanos() * self.rate / TRUE_RATE));
        Now { boot, wall: (now + self.wall_offset).as_micros() as u64 }
    }

    fn true_time(&self, at: BootTime) -> Duration {
        Duration::from_nanos_u128((at.0.as_nanos() * TRUE_RATE).div_ceil(self.rate))
    }
}

impl World {
    /// Starts a process, in place of any that had this index.
    pub(super) fn spawn(&mut self, index: usize) {
        let (nodes, life) = (self.topology.primaries().len(), self.unique());
        let lease = MAX_LEASE / self.rng.choice([1, 1, 2, 4]).unwrap();
        let process = Process {
            life,
            candidate: Candidate::new(Timings { lease }, nodes, self.rng.u64(..)),
            led: None,
            paused_until: Duration::ZERO,
            wall_offset: self.up_to(self.plan.skew),
            rate: self.rng.choice([1000, 1005, 1010]).unwrap(),
            lease,
            lock: self.rng.u8(..4) == 0,
            ledgers: Ledgers::new(nodes, MAX_LEASE),
            links: (0..nodes).map(|_| None).collect(),
            competing: false,
            wake: None,
        };
        self.processes.splice(index..self.processes.len().min(index + 1), [process]);
        (0..nodes).for_each(|node| self.post(self.now, index, Input::Connect(node)));
        if self.rng.bool() {
            self.post(self.now, index, Input::Tell(Event::Observe));
        }
        self.post(self.now, index, Input::Decide);
    }

    pub(super) fn input(&mut self, index: usize, input: Input) {
        match input {
            Input::Connect(node) => self.connect(index, node),
            Input::Answer { route, request, answer, upheld } => self.receive(route, request, answer, upheld),
            Input::News(route, news) => {
                if self.link(route).is_some() && self.processes[index].candidate.is_watching() {
                    self.step(index, Event::News(route.node, news));
                }
            }
            Input::Timeout(route, answers) => {
                if self.link(route).is_some_and(|link| link.answered < answers) {
                    self.disconnect(route);
                }
            }
            Input::Wake => {
                let process = &self.processes[index];
                if process.wake.is_some_and(|at| at <= process.clock(self.now).boot) {
                    self.step(index, Event::Tick);
                }
            }
            Input::Decide => self.decide(index),
            // A pause has held this fault back.
            Input::Tell(Event::Turn(Turn::Never)) if !self.faulty() => {}
            Input::Tell(event) => self.step(index, event),
        }
    }

    /// The application: it resigns on a whim while faults last, and always once it has lost.
    fn decide(&mut self, index: usize) {
        let (whim, process) = (self.faulty() && self.rng.u8(..4) == 0, &self.processes[index]);
        if process.led.is_some() && process.candidate.term().is_none() || whim && process.competing {
            self.resign(index);
        } else if !process.competing {
            let impatient = self.rng.choice([Patience::UntilShown, Patience::UntilAlive]).unwrap();
            let patience = if self.faulty() && self.rng.bool() { impatient } else { Patience::Endless };
            self.processes[index].competing = true;
            self.step(index, Event::Campaign(patience));
        }
        let next = self.soon(MAX_LEASE / 3);
        self.post(next, index, Input::Decide);
    }

    pub(super) fn resign(&mut self, index: usize) {
        if let Some(attempt) = self.processes[index].led.take() {
            self.record.stop(attempt);
        }
        self.processes[index].competing = false;
        self.step(index, Event::Resign);
    }

    fn step(&mut self, index: usize, event: Event) {
        self.log(format_args!("{index} <- {event:?}"));
        let process = &mut self.processes[index];
        let (now, mut outputs) = (process.clock(self.now), Vec::new());
        if process.wake.is_none_or(|at| now.boot < at) && self.rng.u8(..8) == 0 {
            process.candidate.clone().step(&mut process.ledgers.clone(), now, Event::Tick, &mut outputs);
            let ledgers_changed = matches!(event, Event::Up(_) | Event::Down(_) | Event::Reply(..));
            assert!(ledgers_changed || outputs.is_empty(), "no wake-up was asked for {outputs:?}");
            outputs.clear();
        }
        process.candidate.step(&mut process.ledgers, now, event, &mut outputs);
        let wake = process.candidate.wake_at(&process.ledgers);
        if let Some(at) = wake.filter(|_| wake != process.wake) {
            assert!(at > now.boot, "a wake-up in the past");
            let at = process.true_time(at);
            self.post(at, index, Input::Wake);
        }
        self.processes[index].wake = wake;
        outputs.into_iter().for_each(|output| self.output(index, output));
    }

    fn output(&mut self, index: usize, output: Output) {
        self.log(format_args!("{index} -> {output:?}"));
        let process = &mut self.processes[index];
        match output {
            Output::Send(node, request) => self.send(index, node, Some(request)),
            Output::Elected(term) => {
                process.led = Some(term.attempt);
                self.record.elected(&term, self.now, process.true_time(term.deadline));
            }
            Output::Renewed(term) => self.record.work(Some(term.attempt), self.now, process.true_time(term.deadline)),
            Output::Busy => process.competing = false,
            Output::Lapsed(_) | Output::RenewalMissed | Output::Released(_) => {}
        }
    }

    fn link(&mut self, route: Route) -> Option<&mut Link> {
        self.processes[route.process].links[route.node].as_mut().filter(|link| link.route == route)
    }

    fn poll(&self, index: usize) -> Poll<usize> {
        self.topology.poll(|address| !self.cuts.contains(&(index, address)))
    }

    fn connect(&mut self, index: usize, node: NodeId) {
        let authority = self.poll(index).elects().cloned();
        if authority.is_none() && self.topology.has_witnesses() {
            return self.post(self.now + RECONNECT, index, Input::Connect(node));
        }
        let server = authority.as_ref().map_or(node, |authority| authority.primary);
        let route = Route { id: self.unique(), process: index, node, server, restarts: self.restarts[server] };
        let link = Link {
            route,
            authority,
            checked: self.now,
            sent: 0,
            answered: 0,
            outbound: Some(self.now),
            inbound: Some(self.now),
        };
        self.processes[index].links[node] = Some(link);
        self.send(index, node, None);
    }

    fn disconnect(&mut self, Route { process: index, node, .. }: Route) {
        self.processes[index].links[node] = None;
        self.processes[index].ledgers.disconnect(node);
        self.step(index, Event::Down(node));
        let again = self.soon(RECONNECT);
        self.post(again, index, Input::Connect(node));
    }

    /// Whether the witnesses uphold the link's primary now.
    fn upheld(&self, index: usize, node: NodeId) -> bool {
        let authority = self.processes[index].links[node].as_ref().and_then(|link| link.authority.as_ref());
        authority.is_none_or(|authority| self.poll(index).upholds(authority))
    }

    fn send(&mut self, index: usize, node: NodeId, request: Option<Request>) {
        let link = self.processes[index].links[node].as_mut().expect("a request for a node that is down");
        let extends = request.is_some_and(|request| matches!(request.op, Op::Confirm | Op::Renew));
        let check = extends || self.now >= link.checked + RECHECK;
        if check {
            link.checked = self.now;
        }
        // The witnesses answer at the earliest moment that rule 8 allows.
        let upheld = !check || self.upheld(index, node);
        let (nonce, arrives, process) = (self.unique(), self.transit(), &mut self.processes[index]);
        let report = process.ledgers.report(node, process.clock(self.now).boot);
        let link = process.links[node].as_mut().unwrap();
        let term = link.authority.as_ref().map(|authority| authority.term);
        let call = Call { nonce, term, report, name: 0, lease: process.lease, lock: process.lock, request };
        let lost = self.cuts.contains(&(index, link.route.server));
        link.outbound = link.outbound.filter(|_| !lost).map(|last| last.max(arrives));
        link.sent += 1;
        let (route, sent) = (link.route, link.sent);
        if let Some(at) = link.outbound {
            self.schedule(at, Action::Arrive { route, call, duplicate: false, upheld });
            if self.faulty() && self.rng.f64() < self.plan.slow / 4.0 {
                let again = at + self.up_to(MAX_LEASE);
                self.schedule(again, Action::Arrive { route, call, duplicate: true, upheld });
            }
        }
        self.post(self.now + TIMEOUT, index, Input::Timeout(route, sent));
    }

    /// Servers' clocks are as fast as any.
    pub(super) fn server_time(&self) -> Duration {
        self.now * 101 / 100
    }

    pub(super) fn arrive(&mut self, route: Route, call: &Call, duplicate: bool, upheld: bool) {
        if route.restarts != self.restarts[route.server] {
            return;
        }
        let now = self.server_time();
        let mut answer = self.servers[route.server].call(call, now);
        if let Some(news) = answer.news.take() {
            let links = self.processes.iter().flat_map(|process| process.links.iter().flatten());
            let same = |other: &Route| (other.server, other.restarts) == (route.server, route.restarts);
            for listener in links.map(|link| link.route).filter(same).collect::<Vec<_>>() {
                let (at, lost) = (self.transit(), self.faulty() && self.rng.f64() < self.plan.slow);
                if !lost && !self.cuts.contains(&(listener.process, route.server)) {
                    self.post(at, listener.process, Input::News(listener, news.clone()));
                }
            }
        }
        let (arrives, lost) = (self.transit(), self.cuts.contains(&(route.process, route.server)));
        let Some(link) = self.link(route).filter(|_| !duplicate) else { return };
        link.inbound = link.inbound.filter(|_| !lost).map(|last| last.max(arrives));
        if let Some(at) = link.inbound {
            self.post(at, route.process, Input::Answer { route, request: call.request, answer, upheld });
        }
    }

    fn receive(&mut self, route: Route, request: Option<Request>, answer: Answer, upheld: bool) {
        let Route { process: index, node, .. } = route;
        let Some(link) = self.link(route) else { return };
        link.answered += 1;
        // A new epoch may mean a new term, which a process that only reads would not otherwise learn.
        let new_epoch = self.processes[index].ledgers.epoch(node) != Some(answer.summary.epoch);
        if !upheld || new_epoch && !self.upheld(index, node) {
            return self.disconnect(route);
        }
        let process = &mut self.processes[index];
        process.ledgers.observe(node, answer.summary, process.clock(self.now).boot);
        match request.zip(answer.reply) {
            Some((request, reply)) => self.step(index, Event::Reply(node, request, reply)),
            None => self.step(index, Event::Up(node)),
        }
    }
}
