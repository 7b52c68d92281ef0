//! Production candidates that run by themselves on a virtual clock, among faults drawn from a seed.

mod driver;
mod faults;
mod topology;

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use fastrand::Rng;
use tenure::protocol::{Event, NodeId, Request};

use self::driver::{Process, Route};
use self::topology::Topology;
use crate::flaw::Flaws;
use crate::node::{Answer, Call, Node};
use crate::record::Record;

const MAX_LEASE: Duration = Duration::from_secs(2);
const FAULTS_END: Duration = Duration::from_secs(30);
/// Time enough for a pause, a quarantine on a deposed primary, one on its successor, and a late entry's lease.
const SETTLED: Duration = FAULTS_END.saturating_add(MAX_LEASE.saturating_mul(6));
const END: Duration = SETTLED.saturating_add(MAX_LEASE.saturating_mul(2));
/// Time enough for a few split votes, and less than any standby's poll.
const HANDOVER: Duration = Duration::from_millis(150);

/// What one run is made of.
#[derive(Debug)]
struct Plan {
    processes: usize,
    /// The odds that a message is slow.
    slow: f64,
    /// The longest time between two faults.
    calm: Duration,
    forgets: bool,
    blind: bool,
    /// How far apart wall clocks may be.
    skew: Duration,
    /// A client other than tenure uses the lock key.
    foreign: bool,
}

#[derive(Debug)]
enum Action {
    Fault,
    /// A call reaches its server. A duplicate's answer goes nowhere.
    Arrive {
        route: Route,
        call: Call,
        duplicate: bool,
        upheld: bool,
    },
    /// Something for the process that has this life, when it is not paused.
    Process {
        index: usize,
        life: u64,
        input: Input,
    },
}

#[derive(Debug)]
enum Input {
    Connect(NodeId),
    Answer {
        route: Route,
        request: Option<Request>,
        answer: Answer,
        upheld: bool,
    },
    News(Route, tenure::protocol::News),
    /// The connection is dropped unless it has had this many answers.
    Timeout(Route, u64),
    Wake,
    /// The application does whatever it does next.
    Decide,
    Tell(Event),
}

pub struct World {
    rng: Rng,
    plan: Plan,
    trace: bool,
    now: Duration,
    /// By time, then in the order of scheduling.
    agenda: BTreeMap<(Duration, u64), Action>,
    counter: u64,
    topology: Topology,
    servers: Vec<Node>,
    /// How often each server has dropped all its connections.
    restarts: Vec<u64>,
    processes: Vec<Process>,
    /// The pairs of a process and a server or witness that cannot talk.
    cuts: Vec<(usize, usize)>,
    pub record: Record,
}

impl World {
    pub fn new(seed: u64, flaws: Flaws, trace: bool) -> Self {
        let mut rng = Rng::with_seed(seed);
        let topology = Topology::draw(&mut rng);
        let forgets = rng.bool() || topology.has_witnesses();
        let plan = Plan {
            processes: rng.usize(2..=4),
            slow: rng.choice([0.005, 0.03, 0.15]).unwrap(),
            calm: Duration::from_millis(rng.choice([300, 1500, 4000]).unwrap()),
            forgets,
            blind: rng.u8(..4) == 0,
            // Rule 7: tokens rise if a node remembers, or else if the clocks agree within the quarantine.
            skew: if forgets { MAX_LEASE.mul_f64(0.98) } else { Duration::from_secs(3600) },
            foreign: !forgets && rng.bool(),
        };
        let servers: Vec<_> = (0..topology.servers()).map(|index| Node::new(index, flaws)).collect();
        let mut world = Self {
            rng,
            plan,
            trace,
            now: Duration::ZERO,
            agenda: BTreeMap::new(),
            counter: 0,
            topology,
            restarts: vec![0; servers.len()],
            servers,
            processes: Vec::new(),
            cuts: Vec::new(),
            record: Record::default(),
        };
        world.log(format_args!("{:?} on {:?}", world.plan, world.topology));
        (0..world.plan.processes).for_each(|index| world.spawn(index));
        world.schedule(Duration::ZERO, Action::Fault);
        world
    }

    /// Runs until the faults end, or the guarantee breaks.
    pub fn suffer(&mut self) {
        self.run_until(FAULTS_END);
    }

    /// Checks that one leader comes back and stays, holds every node, and is known to all.
    pub fn recover(&mut self) {
        self.heal();
        self.run_until(SETTLED);
        let leaderships = self.record.leaderships;
        self.run_until(END);
        assert_eq!(self.record.breach(), None);
        assert_eq!(self.record.leaderships, leaderships, "leadership changed hands without a fault");
        let term = self.processes.iter().find_map(|process| process.candidate.term()).expect("nobody leads");
        for server in self.topology.primaries() {
            assert_eq!(self.servers[server].holder(), Some(term.attempt), "the leader does not hold server {server}");
        }
        for (index, process) in self.processes.iter().enumerate() {
            let named = process.candidate.leader().map(|entry| entry.token);
            assert_eq!(named, Some(term.token), "process {index} does not name the leader");
        }
    }

    /// Checks that a standby follows a release at once, and a crash one lease after the last renewal.
    pub fn hand_over(&mut self) {
        let leaderships = self.record.leaderships;
        let leader = self.processes.iter().position(|process| process.led.is_some()).expect("nobody leads");
        self.now = END;
        let due = if self.rng.bool() {
            self.resign(leader);
            END
        } else {
            let lease = self.processes[leader].lease;
            self.spawn(leader);
            END + lease
        };
        self.run_until(due + HANDOVER);
        assert_eq!(self.record.breach(), None);
        assert!(self.record.leaderships > leaderships, "the handover is slow");
    }

    fn run_until(&mut self, end: Duration) {
        while self.record.breach().is_none()
            && let Some(next) = self.agenda.first_entry().filter(|next| next.key().0 < end)
        {
            let ((at, _), action) = next.remove_entry();
            self.now = at;
            match action {
                Action::Fault => self.fault(),
                Action::Arrive { route, call, duplicate, upheld } => self.arrive(route, &call, duplicate, upheld),
                Action::Process { index, life, input } if self.processes[index].life == life => {
                    match self.processes[index].paused_until {
                        until if until > at => self.schedule(until, Action::Process { index, life, input }),
                        _ => self.input(index, input),
                    }
                }
                Action::Process { .. } => {}
            }
        }
    }

    fn faulty(&self) -> bool {
        self.now < FAULTS_END
    }

    fn unique(&mut self) -> u64 {
        self.counter += 1;
        self.counter
    }

    fn schedule(&mut self, at: Duration, action: Action) {
        let order = self.unique();
        self.agenda.insert((at, order), action);
    }

    fn post(&mut self, at: Duration, index: usize, input: Input) {
        self.schedule(at, Action::Process { index, life: self.processes[index].life, input });
    }

    /// A random time of up to `longest`.
    fn up_to(&mut self, longest: Duration) -> Duration {
        longest.mul_f64(self.rng.f64())
    }

    fn soon(&mut self, longest: Duration) -> Duration {
        self.now + self.up_to(longest)
    }

    /// When a message sent now arrives.
    fn transit(&mut self) -> Duration {
        let slow = self.faulty() && self.rng.f64() < self.plan.slow;
        let longest = if slow { self.rng.choice([50, 200, 200, 3000]).unwrap() } else { 2 };
        self.soon(Duration::from_millis(longest))
    }

    fn log(&self, line: fmt::Arguments) {
        if self.trace {
            println!("{:10.6} {line}", self.now.as_secs_f64());
        }
    }
}
