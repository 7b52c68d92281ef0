//! A client's one task. It routes commands, answers, messages and timers to the seats, and then flushes what they ask.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, Sleep, sleep};

use super::clock;
use super::member::Member;
use super::seat::{Instruction, Seat};
use super::station::{Health, Returned, Station};
use crate::protocol::{BootTime, Event, Ledgers, NodeId, Now, Output};
use crate::store::board::Visit;
use crate::store::ledger::{Answer, Subject};
use crate::store::{Channel, Fault, Happening, Node};

/// How many commands one round takes in, so that answers and timers are not kept waiting.
const ROUND: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct SeatId(pub u64);

pub(super) enum Command {
    Open(SeatId, Arc<Subject>, Option<Box<Member>>),
    Tell(SeatId, Instruction),
}

/// Randomness from the kernel, which a forked process does not share with its parent.
pub(super) fn entropy() -> u64 {
    getrandom::u64().expect("the kernel has randomness")
}

/// What the seats share.
pub(super) struct World {
    pub ledgers: Ledgers,
    pub stations: Vec<Station>,
    /// An empty buffer, kept for its capacity.
    pub outputs: Vec<Output>,
    subscribers: HashMap<Channel, Vec<SeatId>>,
    seeds: fastrand::Rng,
}

impl World {
    pub fn seed(&mut self) -> u64 {
        self.seeds.u64(..)
    }

    pub fn subscribe(&mut self, seat: SeatId, channel: Channel, wanted: bool) {
        let mut seats = self.subscribers.remove(&channel).unwrap_or_default();
        let before = seats.is_empty();
        if wanted {
            seats.push(seat)
        } else {
            seats.retain(|&other| other != seat)
        }
        if before != seats.is_empty() {
            self.ledgers.up().for_each(|node| self.stations[node].subscribe([&channel], wanted));
        }
        if !seats.is_empty() {
            self.subscribers.insert(channel, seats);
        }
    }

    pub fn visit(&mut self, seat: SeatId, visit: Visit) {
        let visit = Arc::new(visit);
        self.ledgers.up().for_each(|node| self.stations[node].visit(seat, visit.clone()));
    }
}

pub(super) struct Driver {
    world: World,
    max_lease: Duration,
    /// How long a call may go unanswered: short enough for the shortest lease to try again in time.
    timeout: Duration,
    /// `None` once every handle is gone.
    commands: Option<mpsc::UnboundedReceiver<Command>>,
    /// Each seat, with its entry in `wakes`. Seats mostly act in the order of their ids, which a hash would scatter.
    seats: BTreeMap<SeatId, (Box<Seat>, Option<BootTime>)>,
    wakes: BTreeSet<(BootTime, SeatId)>,
    timer: Pin<Box<Sleep>>,
    timer_at: Option<BootTime>,
    health: watch::Sender<Vec<Health>>,
}

impl Driver {
    pub fn new(nodes: &[Arc<Node>], max_lease: Duration, commands: mpsc::UnboundedReceiver<Command>) -> Self {
        let stations: Vec<_> = nodes.iter().map(Station::new).collect();
        let health = watch::Sender::new(stations.iter().map(|station| station.health(None)).collect());
        let (ledgers, seeds) = (Ledgers::new(nodes.len(), max_lease), fastrand::Rng::with_seed(entropy()));
        Self {
            world: World { ledgers, stations, outputs: Vec::new(), subscribers: HashMap::new(), seeds },
            max_lease,
            timeout: nodes[0].config().timeout,
            commands: Some(commands),
            seats: BTreeMap::new(),
            wakes: BTreeSet::new(),
            timer: Box::pin(sleep(Duration::ZERO)),
            timer_at: None,
            health,
        }
    }

    pub fn health(&self) -> watch::Receiver<Vec<Health>> {
        self.health.subscribe()
    }

    /// Lets a seat act, with the time as of this instant, and then sees to its timer or its end.
    fn with_seat(&mut self, id: SeatId, act: impl FnOnce(&mut Seat, &mut World, Now)) {
        let Some((seat, wake)) = self.seats.get_mut(&id) else { return };
        let now = clock::both();
        act(seat, &mut self.world, now);
        let finished = seat.is_finished(&self.world);
        let next = seat.wake_at(&self.world, now.boot).filter(|_| !finished);
        if next != *wake {
            wake.map(|at| self.wakes.remove(&(at, id)));
            self.wakes.extend(next.map(|at| (at, id)));
            *wake = next;
        }
        if finished && let Some((seat, _)) = self.seats.remove(&id) {
            seat.close(&mut self.world);
        }
    }

    fn with_all_seats(&mut self, act: impl Fn(&mut Seat, &mut World, Now)) {
        for id in self.seats.keys().copied().collect::<Vec<_>>() {
            self.with_seat(id, &act);
        }
    }

    fn obey(&mut self, command: Command) {
        match command {
            Command::Open(id, subject, member) => {
                self.timeout = self.timeout.min(subject.lease / 4);
                let seat = Seat::open(id, subject, member, &mut self.world, clock::both());
                self.seats.insert(id, (Box::new(seat), None));
                self.with_seat(id, |_, _, _| {});
            }
            Command::Tell(id, instruction) => self.with_seat(id, |seat, world, now| seat.obey(instruction, world, now)),
        }
    }

    fn handle(&mut self, node: NodeId, happening: Happening<Returned>) {
        match happening {
            Happening::Up(answer) => self.connect(node, &answer),
            Happening::Down(fault) => {
                self.world.stations[node].on_down(fault);
                if self.world.ledgers.epoch(node).is_some() {
                    self.world.ledgers.disconnect(node);
                    self.with_all_seats(|seat, world, now| seat.step(Event::Down(node), world, now));
                }
                self.publish_health(node);
            }
            Happening::Message(channel, text) => {
                for id in self.world.subscribers.get(&channel).cloned().unwrap_or_default() {
                    self.with_seat(id, |seat, world, now| seat.hear(node, &channel, &text, world, now));
                }
            }
            Happening::Returned(returned) => self.receive(node, returned),
        }
    }

    fn connect(&mut self, node: NodeId, answer: &Answer) {
        let World { ledgers, stations, subscribers, .. } = &mut self.world;
        // Epochs never repeat, so two nodes that show the same one are one server.
        if let Some(twin) = (0..stations.len()).find(|&other| ledgers.epoch(other) == Some(answer.summary.epoch)) {
            let fault = format!("it is the same server as {}; list each server once", stations[twin].node().target());
            let down = stations[node].hang_up(Fault::new(fault));
            return self.handle(node, down);
        }
        stations[node].on_up(self.max_lease, clock::now());
        stations[node].on_answer(answer);
        stations[node].subscribe(subscribers.keys(), true);
        ledgers.observe(node, answer.summary, clock::now());
        self.publish_health(node);
        self.with_all_seats(|seat, world, now| seat.step(Event::Up(node), world, now));
    }

    fn receive(&mut self, node: NodeId, returned: Returned) {
        let station = &mut self.world.stations[node];
        match returned {
            Returned::Ledger(seats, call, answer) => {
                let (forgot, now) = (station.on_answer(&answer), clock::now());
                let quarantine = self.world.ledgers.quarantine_end(node).filter(|&end| end > now);
                self.world.ledgers.observe(node, answer.summary, now);
                let moved = self.world.ledgers.quarantine_end(node).filter(|&end| end > now) != quarantine;
                if forgot || moved {
                    self.publish_health(node);
                }
                for ((seat, (_, request)), reply) in seats.into_iter().zip(call.requests).zip(answer.replies) {
                    match (seat, self.world.stations[node].janitor()) {
                        (Some(id), _) => {
                            self.with_seat(id, |seat, world, now| {
                                seat.step(Event::Reply(node, request, reply), world, now)
                            });
                        }
                        (None, Some(janitor)) if reply.accepted => janitor.on_swept(now),
                        (None, _) => {}
                    }
                }
                if forgot {
                    self.with_all_seats(Seat::remind);
                } else if moved {
                    self.with_all_seats(|seat, world, now| seat.step(Event::Tick, world, now));
                }
            }
            Returned::Visits(seats, briefings) => {
                for (id, briefing) in seats.into_iter().zip(briefings) {
                    let station = &mut self.world.stations[node];
                    let failed = |fault| station.warn_once("cannot read or write an election's board", Some(fault));
                    let briefing = briefing.map_err(failed).ok();
                    self.with_seat(id, |seat, world, now| seat.brief(node, briefing, world, now));
                }
            }
            Returned::Scan(page) => {
                let failed = |fault| station.warn_once("cannot look for abandoned entries", Some(fault));
                let page = page.map_err(failed).unwrap_or_default();
                station
                    .janitor()
                    .into_iter()
                    .zip([page])
                    .for_each(|(janitor, page)| janitor.on_page(page, clock::now()));
            }
            Returned::Subscription(Ok(())) => {}
            Returned::Subscription(Err(fault)) => {
                station.warn_once("cannot subscribe, so a handover may take half a lease", Some(fault));
            }
        }
    }

    fn publish_health(&self, node: NodeId) {
        let health = self.world.stations[node].health(self.world.ledgers.quarantine_end(node));
        self.health.send_modify(|nodes| nodes[node] = health);
    }

    /// Returns whether more commands may be waiting.
    fn take_commands(&mut self, context: &mut Context<'_>) -> bool {
        let mut commands = Vec::new();
        match self.commands.as_mut().map(|inbox| inbox.poll_recv_many(context, &mut commands, ROUND)) {
            Some(Poll::Ready(0)) => self.commands = None,
            Some(Poll::Ready(_)) => {
                commands.into_iter().for_each(|command| self.obey(command));
                return true;
            }
            Some(Poll::Pending) | None => {}
        }
        false
    }

    /// Sets the timer. Returns whether it is due already. One that is set too early costs only an idle round.
    fn arm(&mut self, context: &mut Context<'_>) -> bool {
        let now = clock::now();
        let stations = self.world.stations.iter().filter_map(|station| station.wake_at(self.timeout, now));
        let Some(next) = stations.chain(self.wakes.first().map(|&(at, _)| at)).min() else { return false };
        if self.timer.is_elapsed() || self.timer_at.is_none_or(|at| next < at) {
            self.timer.as_mut().reset(Instant::now() + (next - now));
            self.timer_at = Some(next);
        }
        next <= now || self.timer.as_mut().poll(context).is_ready()
    }
}

impl Future for Driver {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        let driver = &mut *self;
        let mut again = driver.take_commands(context);
        for node in 0..driver.world.stations.len() {
            while let Poll::Ready(happening) = driver.world.stations[node].poll(context, driver.timeout) {
                driver.handle(node, happening);
            }
        }
        let now = clock::now();
        let due: Vec<_> = driver.wakes.iter().take_while(|&&(at, _)| at <= now).map(|&(_, id)| id).collect();
        for id in due {
            driver.with_seat(id, |seat, world, now| seat.step(Event::Tick, world, now));
        }
        if driver.commands.is_none() && driver.seats.is_empty() {
            return Poll::Ready(());
        }
        let (World { ledgers, stations, .. }, now) = (&mut driver.world, clock::now());
        for (node, station) in stations.iter_mut().enumerate() {
            again |= station.flush(ledgers.report(node, now), now);
        }
        if driver.arm(context) || again {
            context.waker().wake_by_ref();
        }
        Poll::Pending
    }
}
