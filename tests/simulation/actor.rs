//! One production candidate on the [stage](crate::stage), with its messages in flight.

use std::time::Duration;

use tenure::protocol::{
    AttemptId, Authority, BootTime, Candidate, Event, Lapse, Ledgers, LockKey, NodeId, Now, Op, Output, Patience, Poll,
    Reply, Request, Stamp, Summary, Timings, Turn,
};

use crate::flaw::Flaw;
use crate::node::{Answer, Call, Server};
use crate::stage::{Scene, sentinels, servers};
use crate::witnesses::Witnesses;

pub const MAX_LEASE: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Message {
    call: Call,
    authority: Option<Authority<usize>>,
    /// Its connection is still there to carry an answer.
    connected: bool,
    /// An answer that waits for the witnesses.
    answer: Option<Answer>,
    poll: Poll<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Actor {
    pub name: char,
    pub candidate: Candidate,
    lease: Duration,
    ledgers: Ledgers,
    authority: Option<Authority<usize>>,
    led: Option<AttemptId>,
    /// The latest message of each kind to each server, in that order.
    wire: Vec<((usize, usize), Message)>,
    /// For [`Flaw::EagerSwap`], the stamp that last refused a renewal on each node.
    obstacles: [Option<Stamp>; 5],
}

impl Actor {
    pub fn enter(name: char, scene: &mut Scene<impl Server>) -> Self {
        let lease = match name {
            'S' => Duration::from_secs(2),
            'L' => MAX_LEASE,
            _ => Duration::from_secs(5),
        };
        let max_lease = if scene.flaws.contains(&Flaw::OwnLeaseQuarantine) { lease } else { MAX_LEASE };
        let mut actor = Self {
            name,
            candidate: Candidate::new(Timings { lease }, scene.nodes(), name.into()),
            lease,
            ledgers: Ledgers::new(scene.nodes(), max_lease),
            authority: scene.sentinels.as_ref().map(|sentinels| sentinels.testify(0).names),
            led: None,
            wire: Vec::new(),
            obstacles: [None; 5],
        };
        (0..scene.nodes()).for_each(|server| actor.reconnect(server, scene));
        actor
    }

    pub fn act(&mut self, words: &[&str], scene: &mut Scene<impl Server>) {
        let now = self.clock(scene.now);
        match *words {
            ["lead", targets] => ["claim", "confirm"].iter().for_each(|verb| self.act(&[verb, targets], scene)),
            [verb @ ("claim" | "try" | "probe"), targets] => {
                let patience = match verb {
                    "claim" => Patience::Endless,
                    "try" => Patience::UntilShown,
                    _ => Patience::UntilAlive,
                };
                self.step(Event::Resign, now, scene);
                self.cause(Event::Campaign(patience), Op::Claim, targets, scene);
            }
            ["renew", targets] => self.cause(Event::Nudge, Op::Renew, targets, scene),
            ["release", targets] => self.cause(Event::Resign, Op::Release, targets, scene),
            ["pass", _] => self.step(Event::Turn(Turn::Never), now, scene),
            ["read", targets] => {
                let read = Request::new(Op::Read, AttemptId::default(), now.boot);
                (0..scene.nodes()).for_each(|node| self.send(node, read));
                self.deliver(Op::Read, targets, scene);
            }
            ["confirm", targets] => self.deliver(Op::Confirm, targets, scene),
            ["late", kind, targets] => {
                let ops = [Op::Read, Op::Claim, Op::Confirm, Op::Renew, Op::Release];
                let position = ["read", "claim", "confirm", "renew", "release"].iter().position(|&name| name == kind);
                self.deliver(ops[position.unwrap()], targets, scene);
            }
            ["reconnect", targets] => servers(targets).for_each(|server| self.reconnect(server, scene)),
            ["discover", targets] => {
                let witnesses = scene.sentinels.as_ref().unwrap();
                let first = sentinels(targets).next().filter(|_| scene.flaws.contains(&Flaw::MinorityTerm));
                let elected = witnesses.poll(sentinels(targets)).elects().cloned();
                if let Some(authority) = elected.or(first.map(|sentinel| witnesses.testify(sentinel).names)) {
                    let primary = self.authority.insert(authority).primary;
                    self.reconnect(primary, scene);
                }
            }
            _ => panic!("no such step: {} {words:?}", self.name),
        }
    }

    pub fn reconnect(&mut self, server: usize, scene: &mut Scene<impl Server>) {
        let Some(node) = (0..scene.nodes()).find(|&node| self.server(node) == server) else { return };
        let (now, follows_witnesses) = (self.clock(scene.now), self.authority.is_some());
        for ((_, to), message) in &mut self.wire {
            message.connected &= *to != server && !follows_witnesses;
        }
        self.ledgers.disconnect(node);
        self.step(Event::Down(node), now, scene);
        let summary = scene.call(server, &self.call(node, None, now.boot)).summary;
        let blind = summary.blind && !scene.flaws.contains(&Flaw::KeepStampsWhenBlind);
        self.ledgers.observe(node, Summary { blind, ..summary }, now.boot);
        self.step(Event::Up(node), now, scene);
        self.observe(node, summary, now.boot, scene);
    }

    fn clock(&self, now: Duration) -> Now {
        let wall = now + Duration::from_secs(if self.name == 'L' { 998 } else { 1000 });
        Now { boot: BootTime(now), wall: wall.as_micros() as u64 }
    }

    fn server(&self, node: NodeId) -> usize {
        self.authority.as_ref().map_or(node, |authority| authority.primary)
    }

    fn call(&self, node: NodeId, request: Option<Request>, now: BootTime) -> Call {
        let term = self.authority.as_ref().map(|authority| authority.term);
        let nonce = u64::from(self.name) << 32 | now.0.as_millis() as u64;
        Call {
            nonce,
            term,
            report: self.ledgers.report(node, now),
            name: 0,
            lease: self.lease,
            lock: self.name == 'K',
            request,
        }
    }

    fn observe(&mut self, node: NodeId, summary: Summary, now: BootTime, scene: &Scene<impl Server>) {
        let blind = summary.blind && !scene.flaws.contains(&Flaw::NoWaitWhenBlind);
        self.ledgers.observe(node, Summary { blind, ..summary }, now);
    }

    /// Delivers the requests of one kind that `event` leads to, if it leads to any.
    fn cause(&mut self, event: Event, op: Op, targets: &str, scene: &mut Scene<impl Server>) {
        self.wire.retain(|((kind, _), _)| *kind != op as usize);
        self.step(event, self.clock(scene.now), scene);
        self.deliver(op, targets, scene);
    }

    fn step(&mut self, event: Event, now: Now, scene: &mut Scene<impl Server>) {
        if let Some(attempt) = self.led.take_if(|_| event == Event::Resign) {
            scene.record.stop(attempt);
        }
        let mut outputs = Vec::new();
        self.candidate.step(&mut self.ledgers, now, event, &mut outputs);
        assert!(self.candidate.wake_at(&self.ledgers).is_none_or(|at| at > now.boot), "a wake-up in the past");
        for output in outputs {
            let word = match output {
                Output::Send(node, request) => {
                    self.send_weakened(node, request, now, scene);
                    continue;
                }
                Output::Elected(term) => {
                    self.led = Some(term.attempt);
                    scene.record.elected(&term, scene.now, term.deadline.0);
                    "elected"
                }
                Output::Renewed(term) => {
                    scene.record.work(Some(term.attempt), scene.now, term.deadline.0);
                    "renewed"
                }
                Output::RenewalMissed => "missed",
                Output::Lapsed(Lapse::Expired) => "expired",
                Output::Lapsed(Lapse::Taken) => "ousted",
                Output::Busy => "busy",
                Output::Released(_) => "released",
            };
            scene.note(|| format!("{} {word}", self.name));
        }
    }

    fn send_weakened(&mut self, node: NodeId, request: Request, now: Now, scene: &mut Scene<impl Server>) {
        let flaws = scene.flaws;
        match request.op {
            Op::Confirm if flaws.contains(&Flaw::NoConfirm) || flaws.contains(&Flaw::OneCall) => {
                let reply = Reply { accepted: true, stamp: request.expect.unwrap(), entry: None, key: LockKey::Absent };
                self.step(Event::Reply(node, request, reply), now, scene);
            }
            Op::Confirm if flaws.contains(&Flaw::LooseConfirm) => {
                (0..scene.nodes()).for_each(|node| self.send(node, Request { expect: None, ..request }));
            }
            Op::Renew => self.send(node, Request { expect: self.obstacles[node].or(request.expect), ..request }),
            _ => self.send(node, request),
        }
    }

    fn send(&mut self, node: NodeId, request: Request) {
        let (call, authority) = (self.call(node, Some(request), request.sent), self.authority.clone());
        let message = Message { call, authority, connected: true, answer: None, poll: Poll::default() };
        let key = (request.op as usize, self.server(node));
        match self.wire.binary_search_by_key(&key, |(key, _)| *key) {
            Ok(at) => self.wire[at].1 = message,
            Err(at) => self.wire.insert(at, (key, message)),
        }
    }

    fn deliver(&mut self, op: Op, targets: &str, scene: &mut Scene<impl Server>) {
        let gated = matches!(op, Op::Confirm | Op::Renew) && !scene.flaws.contains(&Flaw::NoAuthority);
        let mut answered = Vec::new();
        for ((_, server), message) in self.wire.iter_mut().filter(|((kind, _), _)| *kind == op as usize) {
            if servers(targets).any(|target| target == *server) {
                message.answer = Some(scene.call(*server, &message.call));
            }
            if let Some(witnesses) = scene.sentinels.as_ref().filter(|_| gated) {
                sentinels(targets).for_each(|sentinel| message.poll.add(witnesses.testify(sentinel)));
            }
            let upheld = !gated || message.authority.as_ref().is_none_or(|authority| message.poll.upholds(authority));
            if let Some(answer) = message.answer.take_if(|_| upheld).filter(|_| message.connected) {
                let node = if message.authority.is_some() { 0 } else { *server };
                answered.push((node, message.call.request.unwrap(), answer));
            }
        }
        for (node, request, answer) in answered {
            self.receive(node, request, answer, scene);
        }
    }

    fn receive(&mut self, node: NodeId, request: Request, answer: Answer, scene: &mut Scene<impl Server>) {
        let (mut now, then) = (self.clock(scene.now), self.clock(request.sent.0));
        let mut reply = answer.reply.unwrap();
        for flaw in scene.flaws {
            match flaw {
                Flaw::Revive => now = then,
                Flaw::OneCall => now.wall = then.wall,
                Flaw::OwnLeaseWatch => reply.entry.iter_mut().for_each(|entry| entry.lease = self.lease),
                Flaw::EagerSwap if request.op == Op::Renew => self.obstacles[node] = Some(reply.stamp),
                _ => {}
            }
        }
        self.observe(node, answer.summary, now.boot, scene);
        self.step(Event::Reply(node, request, reply), now, scene);
    }
}
