//! Handovers that take milliseconds.

use super::{CLEAN_STOP, Run, millis, seconds};
use crate::field::{Fault, Field};
use crate::peer::{Kind, Peer};
use crate::report::{Times, number, row, table};
use crate::usage::Meter;

const ROUNDS: usize = 100;

/// From a library's release to the successor's guard.
pub fn library(run: &mut Run) {
    table(
        "Library: release to the successor's guard",
        "Three processes. The last column is what they and Redis use while nothing happens, as a share of one core; \
         it includes the work's own records.",
        &format!("Library | {} | Over Elector | CPU while waiting", Times::HEADINGS),
    );
    let (elector, waiting) = releases(Kind::Elector);
    let show = |kind: Kind, times: &Times, waiting| {
        row!("{kind} | {} | {}x | {}%", times.cells(), number(times.over(&elector)), number(waiting));
    };
    show(Kind::Elector, &elector, waiting);
    let [_, spinning, polling, usual, python] =
        [Kind::Lock, Kind::RSLOCK_SPINNING, Kind::RSLOCK_POLLING, Kind::RSLOCK, Kind::Python].map(|kind| {
            let (times, waiting) = releases(kind);
            show(kind, &times, waiting);
            times.over(&elector)
        });
    for floor in [Kind::Bare(0), Kind::Bare(Kind::TRIPS)] {
        let (times, waiting) = releases(floor);
        show(floor, &times, waiting);
    }
    let sleeping = polling.min(usual).min(python);
    run.targets.within("Library: release to the successor's guard", elector.median(), millis(1));
    run.targets.ahead("The same, against the fastest peer that sleeps while it waits", sleeping, 2.0);
    run.targets.ahead("The same, against the fastest peer at any cost", sleeping.min(spinning), 2.0);
}

/// The handovers, and the CPU that waiting for one takes, in percent.
fn releases(kind: Kind) -> (Times, f64) {
    let mut field = Field::new(kind.usual());
    let times = Times::gaps(field.repeat(Fault::Stop, ROUNDS, seconds(9)));
    field.settle();
    let meter = Meter::start(&[field.electors(), field.server.pid().into_iter().collect()].concat());
    std::thread::sleep(seconds(1));
    (times, meter.percent())
}

/// From the end of a command, or of what runs it, to the successor's command.
pub fn supervised(run: &mut Run) {
    table(
        "Running a command: to the successor's first instruction",
        "Three candidates run the same static program.",
        &format!("What happens | Runner | {}", Times::HEADINGS),
    );
    let measure = |event: &str, peer: Peer, fault| {
        let times = Times::gaps(Field::new(peer).repeat(fault, ROUNDS, seconds(11)));
        row!("{event} | {peer} | {}", times.cells());
        times
    };
    let (tenure, etcdctl) = (Kind::Run.usual(), Kind::Etcdctl.usual());
    let [ours, theirs] = [tenure, etcdctl].map(|peer| {
        let times = measure("The work exits", peer, Fault::Stop);
        run.plot(CLEAN_STOP, peer, &times);
        times
    });
    for floor in [Kind::BareRun(0), Kind::BareRun(Kind::TRIPS)] {
        measure("The work exits", floor.usual(), Fault::Stop);
    }
    run.targets.within("`run`: the work exits, to the successor's work", ours.median(), millis(5));
    run.targets.ahead("The same, against `etcdctl lock`", theirs.over(&ours), 2.0);
    for (which, fault) in [("outer", Fault::Kill), ("inner", Fault::KillInner)] {
        let times = measure(&format!("The {which} supervisor is killed"), tenure, fault);
        run.targets.within(&format!("`run`: the {which} supervisor is killed"), times.median(), millis(10));
    }
    measure("The runner is killed", Kind::Etcdctl.short(), Fault::Kill);
}
