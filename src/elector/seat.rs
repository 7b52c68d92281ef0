//! One contender inside the driver: it feeds the protocol's state machine, and carries out what that decides.

use std::sync::Arc;

use tokio::sync::{oneshot, watch};

use super::driver::{SeatId, World};
use super::leadership::Grant;
use super::member::Member;
use super::{Activity, Leader, Loss};
use crate::protocol::{
    AttemptId, BootTime, Candidate, Ending, Event, Lapse, NodeId, Now, Op, Output, Patience, Term, Timings, Turn,
};
use crate::store::Channel;
use crate::store::board::{self, Ask, Briefing};
use crate::store::ledger::{self, Subject};

/// What a handle asks of its seat.
pub(super) enum Instruction {
    Campaign(Patience, watch::Sender<Grant>),
    Resign(Farewell),
    Abandon(Term, oneshot::Sender<()>),
    Listen(Box<dyn Fn(Activity) + Send>),
    SeeToken(u64),
    Flush(oneshot::Sender<()>),
    Close,
}

/// How a leadership ended, and who waits to hear that it is released.
#[derive(Default)]
pub(super) struct Farewell {
    pub ending: Option<Ending>,
    pub status: Option<u8>,
    pub done: Option<oneshot::Sender<()>>,
}

pub(super) struct Seat {
    id: SeatId,
    subject: Arc<Subject>,
    candidate: Candidate,
    /// `None` for a lock.
    member: Option<Box<Member>>,
    grant: Option<watch::Sender<Grant>>,
    /// The latest attempt, whose entries are not another leader's.
    attempt: Option<AttemptId>,
    releases: Vec<(AttemptId, oneshot::Sender<()>)>,
    turn: Option<Turn>,
    hears_news: bool,
    closed: bool,
}

impl Seat {
    pub fn open(id: SeatId, subject: Arc<Subject>, member: Option<Box<Member>>, world: &mut World, now: Now) -> Self {
        let candidate = Candidate::new(Timings { lease: subject.lease }, world.ledgers.count(), world.seed());
        let (grant, attempt, releases, turn) = (None, None, Vec::new(), None);
        let mut seat =
            Self { id, subject, candidate, member, grant, attempt, releases, turn, hears_news: false, closed: false };
        if let Some(member) = &mut seat.member {
            member.channels().into_iter().for_each(|channel| world.subscribe(id, channel, true));
            // The visit is left to the next step, which may have a campaign to announce.
            member.visit_at(now.boot);
            seat.feed(Event::Observe, world, now);
        }
        seat
    }

    /// Whether nothing is left to do for a seat whose handles are gone.
    pub fn is_finished(&self, world: &World) -> bool {
        self.closed
            && self.candidate.is_settled()
            && self.member.as_ref().is_none_or(|member| member.is_flushed(&world.ledgers))
    }

    pub fn close(self, world: &mut World) {
        let news = self.hears_news.then(|| Channel::News(self.subject.name.clone()));
        for channel in self.member.iter().flat_map(|member| member.channels()).chain(news) {
            world.subscribe(self.id, channel, false);
        }
    }

    pub fn wake_at(&self, world: &World, now: BootTime) -> Option<BootTime> {
        let member = self.member.as_ref().and_then(|member| member.wake_at(&world.ledgers, now));
        member.into_iter().chain(self.candidate.wake_at(&world.ledgers)).min()
    }

    fn member(&mut self, change: impl FnOnce(&mut Member)) {
        self.member.as_deref_mut().map(change);
    }

    pub fn obey(&mut self, instruction: Instruction, world: &mut World, now: Now) {
        let mut event = Event::Tick;
        match instruction {
            Instruction::Campaign(patience, grant) => {
                self.grant = Some(grant);
                self.member(|member| member.on_campaign(patience, now));
                self.take_turn(world, now);
                event = Event::Campaign(patience);
            }
            Instruction::Resign(Farewell { ending, status, done }) => {
                let held = self.grant.take().map(|grant| *grant.borrow());
                let (term, loss) =
                    if let Some(Grant::Held { term, loss }) = held { (Some(term), loss) } else { (None, None) };
                self.releases.extend(term.map(|term| term.attempt).zip(done));
                let ending = ending.or(loss.map(Loss::ending)).unwrap_or(Ending::Released);
                self.member(|member| member.on_end(ending, status, now));
                event = Event::Resign;
            }
            Instruction::Abandon(term, done) => {
                self.attempt = Some(term.attempt);
                self.releases.push((term.attempt, done));
                self.member(|member| member.on_abandon(term, now));
                event = Event::Abandon(term.attempt);
            }
            Instruction::Listen(listener) => self.member(|member| member.listen(listener)),
            Instruction::SeeToken(token) => world.ledgers.see_token(token),
            Instruction::Flush(done) => self.member(|member| member.flush(done)),
            Instruction::Close => self.closed = true,
        }
        self.step(event, world, now);
    }

    pub fn hear(&mut self, node: NodeId, channel: &Channel, text: &str, world: &mut World, now: Now) {
        let mut event = Event::Tick;
        match channel {
            Channel::News(_) => event = ledger::parse_news(text).map_or(Event::Nudge, |news| Event::News(node, news)),
            Channel::Place(_) => self.member(|member| member.on_place(node, board::parse_place(text))),
            Channel::Asks(_) => match board::parse_ask(text) {
                Ask::Knock if self.candidate.term().is_some() => event = Event::Nudge,
                Ask::Knock => {}
                Ask::Orders(orders) => self.member(|member| member.on_orders(*orders, now.boot)),
            },
        }
        self.step(event, world, now);
    }

    pub fn brief(&mut self, node: NodeId, briefing: Option<Briefing>, world: &mut World, now: Now) {
        self.member(|member| member.on_briefing(node, briefing, now.boot));
        self.take_turn(world, now);
        self.step(Event::Tick, world, now);
    }

    /// A node has lost its data: heal the entry, read again, and restore the board.
    pub fn remind(&mut self, world: &mut World, now: Now) {
        self.member(|member| member.visit_soon(now.boot));
        self.step(Event::Nudge, world, now);
    }

    pub fn step(&mut self, event: Event, world: &mut World, now: Now) {
        match event {
            Event::Up(_) => self.member(|member| member.visit_at(now.boot)),
            Event::Down(node) => self.member(|member| member.on_down(node)),
            Event::Reply(node, ..) => self.member(|member| member.on_read(node)),
            _ => {}
        }
        let timed = event == Event::Tick;
        let mut read = self.feed(event, world, now);
        // A standby that hears no messages thus learns of a pause before it learns that the name is free.
        if read && timed {
            self.member(|member| member.visit_at(now.boot));
        }
        if self.member.is_some() {
            self.attend(world, now);
        }
        // Like the visit, a change of subscription waits, so as to stay out of a handover's way.
        if self.member.as_ref().is_some_and(|member| member.has_visit_due()) {
            return;
        }
        let wants_news = self.candidate.is_watching() && self.member.as_ref().is_none_or(|member| member.is_in_front());
        if std::mem::replace(&mut self.hears_news, wants_news) != wants_news {
            world.subscribe(self.id, Channel::News(self.subject.name.clone()), wants_news);
            // What was published before the subscription has to be read.
            read |= !wants_news;
            if !read {
                self.feed(Event::Nudge, world, now);
            }
        }
    }

    /// Does an election's part: orders, status, turn and visits.
    fn attend(&mut self, world: &mut World, now: Now) {
        if self.member.as_ref().is_some_and(|member| member.gives_up()) {
            self.refuse(now);
            self.feed(Event::Resign, world, now);
        }
        let own = self.candidate.term().map(|term| Leader::new(&self.subject.id, term.token, term.since));
        let other = self.candidate.leader().filter(|entry| Some(entry.attempt) != self.attempt);
        let leader = own.or_else(|| other.map(|entry| Leader::new(&entry.id, entry.token, entry.since)));
        let Some(member) = &mut self.member else { return };
        member.publish(leader, self.candidate.foreign_holder(), &world.ledgers, now.boot);
        if let Some(visit) = member.visit(&world.ledgers, now) {
            world.visit(self.id, visit);
        }
        if let Some(demand) = member.demand() {
            self.regrant(|_, loss| _ = loss.get_or_insert(demand));
        }
        self.take_turn(world, now);
    }

    fn take_turn(&mut self, world: &mut World, now: Now) {
        let turn = self.member.as_ref().map(|member| member.turn());
        if let Some(turn) = turn.filter(|_| std::mem::replace(&mut self.turn, turn) != turn) {
            self.feed(Event::Turn(turn), world, now);
        }
    }

    /// Steps the state machine. Returns whether it has read the ledger.
    fn feed(&mut self, event: Event, world: &mut World, now: Now) -> bool {
        let (mut outputs, mut read) = (std::mem::take(&mut world.outputs), false);
        self.candidate.step(&mut world.ledgers, now, event, &mut outputs);
        for output in outputs.drain(..) {
            match output {
                Output::Send(node, request) => {
                    read |= request.op == Op::Read;
                    if request.op == Op::Claim {
                        self.attempt = Some(request.attempt);
                    }
                    world.stations[node].request(self.id, &self.subject, request);
                }
                Output::Elected(term) => {
                    self.grant.iter().for_each(|grant| _ = grant.send_replace(Grant::Held { term, loss: None }));
                    self.member(|member| member.on_elected(term, now.boot));
                }
                Output::Renewed(renewed) => {
                    self.regrant(|term, _| *term = renewed);
                    self.member(|member| member.on_renewed(renewed, now.boot));
                }
                Output::RenewalMissed => self.member(|member| member.announce(Activity::RenewalMissed)),
                Output::Lapsed(lapse) => {
                    self.regrant(|_, loss| {
                        *loss = Some(if lapse == Lapse::Taken { Loss::Taken } else { Loss::Expired })
                    });
                    self.member(|member| member.on_end(Ending::Expired, None, now));
                }
                Output::Busy => self.refuse(now),
                Output::Released(attempt) => {
                    self.releases
                        .extract_if(.., |release| release.0 == attempt)
                        .for_each(|(_, done)| _ = done.send(()));
                }
            }
        }
        self.releases.retain(|(_, done)| !done.is_closed());
        world.outputs = outputs;
        read
    }

    fn refuse(&mut self, now: Now) {
        self.grant.iter().for_each(|grant| _ = grant.send_replace(Grant::Busy));
        self.member(|member| member.on_end(Ending::Released, None, now));
    }

    /// Changes a grant that is held, and wakes its holder if that made a difference.
    fn regrant(&self, change: impl FnOnce(&mut Term, &mut Option<Loss>)) {
        let Some(grant) = &self.grant else { return };
        grant.send_if_modified(|grant| {
            let before = *grant;
            if let Grant::Held { term, loss } = grant {
                change(term, loss);
            }
            *grant != before
        });
    }
}
