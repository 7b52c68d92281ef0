//! One election of three candidates, under one round of faults after another.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::time::Duration;

use fastrand::Rng;

use crate::LEASE;
use crate::contender::{Blow, Contender, Program};
use crate::ground::{Ground, Mishap, Topology};
use crate::support::work::{self, Journal, Stamp, now};
use crate::support::{PATIENCE, eventually};

#[derive(Default)]
pub struct Outcome {
    /// The kind of each fault.
    pub faults: Vec<String>,
    /// When each round began, on the journal's clock, and with what.
    pub story: Vec<String>,
    pub leaderships: usize,
    /// How many began in a round in which the leader could not release, or Redis lost its data or its primary.
    pub after_hard_faults: usize,
    pub breaches: Vec<String>,
}

impl Outcome {
    pub fn overlaps(&self) -> usize {
        self.breaches.iter().filter(|breach| breach.contains("overlap")).count()
    }
}

/// A lane in which no leader has come back says how it got there.
impl Drop for Outcome {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- the last rounds\n{}", self.story[self.story.len().saturating_sub(5)..].join("\n"));
        }
    }
}

/// Deals each fault once, among as many blanks as it is given, before it deals any again.
fn deck<T: Copy>(faults: Vec<T>, blanks: usize, mut dice: Rng) -> impl Iterator<Item = Option<T>> {
    let mut cards: Vec<_> = faults.into_iter().map(Some).chain(std::iter::repeat_n(None, blanks)).collect();
    let shuffled = move || {
        dice.shuffle(&mut cards);
        cards.clone()
    };
    std::iter::repeat_with(shuffled).flatten()
}

pub fn run(program: Program, topology: Topology, mut dice: Rng, duration: Duration) -> Outcome {
    let (end, journal, mut ground) = (now() + duration, Journal::new(), Ground::start(topology));
    let mut contenders = [0, 1, 2].map(|id| Contender::start(program, id, &ground, &journal));
    let (blows, mishaps) = (contenders[0].blows(), ground.mishaps());
    let blanks = mishaps.len() * 3 / 2;
    let rounds = deck(blows, 3, dice.fork()).zip(deck(mishaps, blanks, dice.fork()));
    let (mut outcome, mut hard_rounds) = (Outcome::default(), Vec::new());
    let mut leader = await_leader(&journal, &mut contenders);
    for (blow, mishap) in rounds.filter(|round| *round != (None, None)) {
        let began = now();
        let overlap_is_due = || program == Program::Recipe && work::breaches(&journal.spans()).is_empty();
        if began >= end + PATIENCE || began >= end && !outcome.story.is_empty() && !overlap_is_due() {
            break;
        }
        outcome.story.push(format!("{began:?}: {blow:?} to {}, {mishap:?}", leader.id));
        outcome.faults.extend(blow.map(|blow| format!("Leader: {blow:?}")));
        outcome.faults.extend(mishap.map(|mishap| format!("Redis: {mishap:?}")));

        // Two faults at once are the dangerous case, as when Redis forgets a leader that cannot renew.
        let victim = &mut contenders[leader.id.parse::<usize>().unwrap()];
        let (redis_first, share) = (dice.bool(), dice.f32());
        mishap.filter(|_| redis_first).inspect(|&mishap| ground.strike(mishap, &mut dice));
        blow.inspect(|&blow| victim.strike(blow, leader.pid));
        mishap.filter(|_| !redis_first).inspect(|&mishap| ground.strike(mishap, &mut dice));
        let hard = blow.is_some_and(Blow::is_hard) || mishap.is_some_and(Mishap::is_hard);
        let longest = mishap.map_or(Duration::ZERO, |mishap| ground.outage(mishap));
        let longest = longest.max(if hard { LEASE * 8 / 5 } else { LEASE / 10 });
        std::thread::sleep(longest.mul_f32(0.5 + share / 2.0));
        victim.heal();
        mishap.inspect(|&mishap| ground.heal(mishap));

        leader = await_leader(&journal, &mut contenders);
        hard_rounds.extend(hard.then(|| began..now()));
    }
    drop(contenders);
    let spans = journal.spans();
    (outcome.leaderships, outcome.breaches) = (spans.len(), work::breaches(&spans));
    outcome.after_hard_faults =
        spans.iter().filter(|span| hard_rounds.iter().any(|round| round.contains(&span.first))).count();
    outcome
}

/// Waits for a sign of life from some work. Candidates that have exited are started again, as a kubelet would.
fn await_leader(journal: &Journal, contenders: &mut [Contender]) -> Stamp {
    let since = now();
    eventually("a leader comes back by itself", || {
        contenders.iter_mut().for_each(Contender::revive);
        latest(journal).filter(|stamp| stamp.at > since)
    })
}

/// Reads only the journal's end, since a long run makes it large.
fn latest(journal: &Journal) -> Option<Stamp> {
    let (mut file, mut tail) = (File::open(journal.path()).unwrap(), String::new());
    file.seek(SeekFrom::Start(file.metadata().unwrap().len().saturating_sub(256))).unwrap();
    file.read_to_string(&mut tail).unwrap();
    work::stamps(tail.split_once('\n')?.1).pop()
}
