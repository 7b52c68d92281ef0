//! Handovers that take milliseconds.

use super::{CLEAN_STOP, Run, millis, seconds};
use crate::field::{Fault, Field};
use crate::peer::{Kind, Peer};
use crate::report::{Times, number, row, table};
use crate::usage::Meter;

const ROUNDS_A_TURN: usize = 10;

/// Times each case's handovers. They take turns, since a machine's speed drifts within seconds.
fn in_turns<const N: usize>(turns: usize, cases: [(Peer, Fault); N]) -> [Times; N] {
    let mut handovers = [const { Vec::new() }; N];
    for _ in 0..turns {
        for ((peer, fault), handovers) in cases.into_iter().zip(&mut handovers) {
            handovers.extend(Field::new(peer).repeat(fault, ROUNDS_A_TURN, millis(1200)));
        }
    }
    handovers.map(Times::gaps)
}

/// From a library's release to the successor's guard.
pub fn library(run: &mut Run) {
    table(
        "Library: release to the successor's guard",
        "Three processes. The last column is what they and Redis use while nothing happens, as a share of one core; \
         it includes the work's own records.",
        &format!("Library | {} | Over Elector | CPU while waiting", Times::HEADINGS),
    );
    let kinds = [
        Kind::Elector,
        Kind::Lock,
        Kind::RSLOCK_SPINNING,
        Kind::RSLOCK_POLLING,
        Kind::RSLOCK,
        Kind::Python,
        Kind::Bare(0),
        Kind::Bare(Kind::TRIPS),
    ];
    let times = in_turns(10, kinds.map(|kind| (kind.usual(), Fault::Stop)));
    let [elector, _, spinning, polling, usual, python, ..] = &times;
    for (kind, times) in kinds.into_iter().zip(&times) {
        row!("{kind} | {} | {}x | {}%", times.cells(), number(times.over(elector)), number(waiting(kind)));
    }
    let sleeping = polling.over(elector).min(usual.over(elector)).min(python.over(elector));
    run.targets.within("Library: release to the successor's guard", elector.median(), millis(1));
    run.targets.ahead("The same, against the fastest peer that does not poll", python.over(elector), 2.0);
    run.targets.ahead("The same, against the fastest peer that sleeps between polls", sleeping, 2.0);
    run.targets.ahead("The same, against the fastest peer at any cost", sleeping.min(spinning.over(elector)), 2.0);
}

/// The CPU that waiting for a handover takes, in percent.
fn waiting(kind: Kind) -> f64 {
    let mut field = Field::new(kind.usual());
    field.settle();
    let meter = Meter::start(&[field.electors(), field.server.pid().into_iter().collect()].concat());
    std::thread::sleep(seconds(1));
    meter.percent()
}

/// From the end of a command, or of what runs it, to the successor's command.
pub fn supervised(run: &mut Run) {
    table(
        "Running a command: to the successor's first instruction",
        "Three candidates run the same static program.",
        &format!("What happens | Runner | {}", Times::HEADINGS),
    );
    let (tenure, etcdctl) = (Kind::Run.usual(), Kind::Etcdctl.usual());
    let runners = [tenure, etcdctl, Kind::BareRun(0).usual(), Kind::BareRun(Kind::TRIPS).usual()];
    // This ratio lies close to its target, so it takes more samples.
    let exits = in_turns(30, runners.map(|peer| (peer, Fault::Stop)));
    runners.iter().zip(&exits).for_each(|(peer, times)| row!("The work exits | {peer} | {}", times.cells()));
    let [ours, theirs, ..] = &exits;
    run.plot(CLEAN_STOP, tenure, ours);
    run.plot(CLEAN_STOP, etcdctl, theirs);
    run.targets.within("`run`: the work exits, to the successor's work", ours.median(), millis(5));
    run.targets.ahead("The same, against `etcdctl lock`", theirs.over(ours), 2.0);

    let kills = in_turns(10, [(tenure, Fault::Kill), (tenure, Fault::KillInner)]);
    for (which, times) in ["outer", "inner"].into_iter().zip(kills) {
        row!("The {which} supervisor is killed | {tenure} | {}", times.cells());
        run.targets.within(&format!("`run`: the {which} supervisor is killed"), times.median(), millis(10));
    }
    let etcdctl = Kind::Etcdctl.short();
    let times = Times::gaps(Field::new(etcdctl).repeat(Fault::Kill, 5, seconds(12)));
    row!("The runner is killed | {etcdctl} | {}", times.cells());
}
