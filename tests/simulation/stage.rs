//! Production candidates whose every message is delivered by hand, following a script.
//!
//! Servers are `1` to `5` and Sentinels `x`, `y` and `z`. Candidates `A`, `B` and `C` have a lease of 5 s, `S` has 2 s,
//! and `L` has 10 s and a wall clock that is 2 s behind. `K` is like `A`, but a `Lock`. All start connected, out of
//! quarantine, and unaware of any entry. A candidate learns only what the script delivers, and acts only when the script
//! touches it.
//!
//! | Step | Meaning |
//! |---|---|
//! | `A claim 12` | A campaigns afresh. Its claims reach 1 and 2, which answer; the others stay in flight |
//! | `A try 12`, `A probe 12` | The same, giving up at a lock key or at a sign of life |
//! | `A confirm 12`, `A lead 12` | Its confirms arrive; claim, then confirm |
//! | `A read 1`, `A renew 1`, `A release 1` | Likewise. `-` is nobody |
//! | `A late claim 3` | Its latest claim arrives at 3, again if it has before |
//! | `A renew 1xy` | Sentinels x and y are asked about the renewal |
//! | `A discover xy`, `A reconnect 1` | A follows the primary that x and y elect; A replaces its connection to 1 |
//! | `A pass -` | A is told not to claim |
//! | `F set 12` | A client other than tenure sets the lock key for 5 s, and works if it has a majority |
//! | `wait 4`, `flush 1`, `save 1`, `restore 1`, `deny-info 1` | Time passes, and servers fail |
//! | `sweep 1` | Someone who has seen every write sweeps the entry, if it is over |
//! | `failover 2 x`, `gossip yz` | 2 is promoted and only x knows; y and z hear of it. The old primary stays writable |

use std::time::Duration;

use tenure::protocol::{AttemptId, BootTime, Op, Report, Request, Stamp, majority};

use crate::actor::{Actor, MAX_LEASE};
use crate::flaw::Flaws;
use crate::node::{Answer, Call, Node, Server};
use crate::record::Record;
use crate::witnesses::Sentinels;

const FOREIGN_TTL: Duration = Duration::from_secs(5);

/// Everything but the candidates.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Scene<S> {
    pub flaws: Flaws,
    pub now: Duration,
    pub servers: Vec<S>,
    pub sentinels: Option<Sentinels>,
    pub record: Record,
    /// What has happened, if anyone wants to know.
    pub transcript: Option<Vec<String>>,
    /// Each server's latest entry: its stamp, and when it is over.
    written: Vec<Option<(Stamp, Duration)>>,
}

impl<S: Server> Scene<S> {
    pub fn call(&mut self, server: usize, call: &Call) -> Answer {
        let answer = self.servers[server].call(call, self.now);
        if let Some((request, reply)) = call.request.zip(answer.reply.as_ref()) {
            if reply.accepted && request.op != Op::Read {
                self.written[server] = reply.entry.as_ref().map(|held| (reply.stamp, self.now + held.lease));
            }
            self.note(|| format!("{:?} on {}: {}, key {:?}", request.op, server + 1, reply.accepted, reply.key));
        }
        answer
    }

    pub fn note(&mut self, line: impl FnOnce() -> String) {
        if let Some(transcript) = &mut self.transcript {
            transcript.push(line());
        }
    }

    /// How many nodes a candidate sees.
    pub fn nodes(&self) -> usize {
        if self.sentinels.is_some() { 1 } else { self.servers.len() }
    }

    fn sweep(&mut self, server: usize) {
        if let Some((stamp, _)) = self.written[server].filter(|&(_, over)| over <= self.now) {
            let sweep = Request::new(Op::Sweep, AttemptId::default(), BootTime::default());
            let request = Some(Request { expect: Some(stamp), ..sweep });
            let report = Report { epoch: Some(stamp.epoch), ..Report::default() };
            self.call(server, &Call { report, request, ..Call::default() });
        }
    }

    fn set_foreign(&mut self, targets: &str) {
        let set = servers(targets).filter(|&server| self.servers[server].set_foreign(0, FOREIGN_TTL, self.now)).count();
        if set >= majority(self.nodes()) {
            self.record.work(None, self.now, self.now + FOREIGN_TTL);
            self.note(|| "F elected".into());
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Stage<S> {
    pub scene: Scene<S>,
    actors: Vec<Actor>,
}

impl Stage<Node> {
    /// Models of the servers among `members`, such as `123` or `12xyz`, and the candidates in `cast`.
    pub fn modelled(members: &str, cast: &str, flaws: Flaws) -> Self {
        Self::new(members, cast, flaws, |index| Node::new(index, flaws))
    }
}

impl<S: Server> Stage<S> {
    pub fn new(members: &str, cast: &str, flaws: Flaws, server: impl FnMut(usize) -> S) -> Self {
        let servers: Vec<S> = servers(members).map(server).collect();
        let mut scene = Scene {
            flaws,
            now: Duration::ZERO,
            written: vec![None; servers.len()],
            servers,
            sentinels: sentinels(members).next().map(|_| Sentinels::default()),
            record: Record::default(),
            transcript: None,
        };
        let mut actors: Vec<_> = cast.chars().map(|name| Actor::enter(name, &mut scene)).collect();
        scene.now += MAX_LEASE;
        actors.iter_mut().for_each(|actor| actor.act(&["read", members], &mut scene));
        Self { scene, actors }
    }

    /// Plays a script, and returns what happened.
    pub fn transcribe(&mut self, script: &str) -> Vec<String> {
        self.scene.transcript = Some(Vec::new());
        self.play(script);
        self.scene.transcript.take().unwrap()
    }

    pub fn play(&mut self, script: &str) {
        for step in script.split(';') {
            self.step(&step.split_ascii_whitespace().collect::<Vec<_>>());
        }
    }

    pub fn actor(&self, name: char) -> &Actor {
        self.actors.iter().find(|actor| actor.name == name).expect("not in the cast")
    }

    fn step(&mut self, words: &[&str]) {
        let scene = &mut self.scene;
        match *words {
            ["wait", seconds] => scene.now += Duration::from_millis((seconds.parse::<f64>().unwrap() * 1e3) as u64),
            ["flush", targets] => servers(targets).for_each(|server| scene.servers[server].flush()),
            ["save", targets] => servers(targets).for_each(|server| scene.servers[server].save()),
            ["sweep", targets] => servers(targets).for_each(|server| scene.sweep(server)),
            [fault @ ("restore" | "deny-info"), targets] => {
                for server in servers(targets) {
                    match fault {
                        "restore" => scene.servers[server].restore(),
                        _ => scene.servers[server].deny_info(true),
                    }
                    scene.written[server] = None;
                    self.actors.iter_mut().for_each(|actor| actor.reconnect(server, scene));
                }
            }
            ["failover", primary, aware] => {
                scene.sentinels.as_mut().unwrap().fail_over(servers(primary).next().unwrap());
                self.step(&["gossip", aware]);
            }
            ["gossip", aware] => sentinels(aware).for_each(|sentinel| scene.sentinels.as_mut().unwrap().tell(sentinel)),
            ["F", "set", targets] => scene.set_foreign(targets),
            _ => {
                let actor = self.actors.iter_mut().find(|actor| words[0].chars().eq([actor.name]));
                actor.unwrap_or_else(|| panic!("no such step: {words:?}")).act(&words[1..], scene);
            }
        }
    }
}

pub fn servers(targets: &str) -> impl Iterator<Item = usize> {
    targets.bytes().filter(u8::is_ascii_digit).map(|digit| usize::from(digit - b'1'))
}

pub fn sentinels(targets: &str) -> impl Iterator<Item = usize> {
    targets.bytes().filter(u8::is_ascii_lowercase).map(|letter| usize::from(letter - b'x'))
}
