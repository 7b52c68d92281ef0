//! How costs grow with the number of candidates, and of names.

use std::thread::sleep;
use std::time::Duration;

use super::{Run, millis, seconds};
use crate::field::{Fault, Field, Setup};
use crate::peer::Kind;
use crate::report::{Times, number, row, table, time};
use crate::server::script_calls;
use crate::support::{Process, Redis};
use crate::usage::{Meter, pss};

/// A whole number of renewals, and of a standby's polls.
const WINDOW: Duration = seconds(5);

/// A whole number of renewals, and of a leader's visits to its board.
const HOLDING: Duration = seconds(4);

/// Many candidates for one name.
pub fn crowd(run: &mut Run) {
    table(
        "Many candidates for one name",
        "Each is a process with an `Elector`, and all share this machine's cores with Redis. The calls of a handover \
         include those of the old leader's leaving and of its replacement's joining.",
        &format!("Candidates | {} | Scripts a handover | Scripts a second at rest", Times::HEADINGS),
    );
    let [(few, few_calls), _, (many, many_calls)] = [3, 30, 300].map(|candidates| {
        let mut field = Field::new(Setup { candidates, ..Kind::Elector.usual().into() });
        field.settle();
        let before = script_calls(field.server.redis());
        sleep(WINDOW);
        let (rested, start) = (script_calls(field.server.redis()), std::time::Instant::now());
        let at_rest = (rested - before) as f64 / WINDOW.as_secs_f64();

        let handovers = field.repeat(Fault::Stop, 50, seconds(5));
        let calls = (script_calls(field.server.redis()) - rested) as f64 - at_rest * start.elapsed().as_secs_f64();
        let (calls, times) = (calls / handovers.len() as f64, Times::gaps(handovers));
        row!("{candidates} | {} | {} | {}", times.cells(), number(calls), number(at_rest));
        (times, calls)
    });
    run.targets.at_most("Handover among 300 candidates, over that among 3", many.over(&few), 3.0, "x");
    run.targets.at_most("Scripts a handover among 300, over those among 3", many_calls / few_calls, 3.0, "x");
}

/// Many elections, and many locks, in one process.
pub fn names(run: &mut Run) {
    table(
        "Many names in one process",
        "One `Client` wins them all at once and keeps them, at the default lease. CPU is a share of one core. Each figure is \
         the median of five runs, which take turns. The floor has the same data and the same Redis, and no process with \
         more than 1,000 elections; its figures are sums, and its time is that of the slowest process.",
        "Names | Time to win all | Memory (PSS) | CPU | Redis's CPU | Scripts a second",
    );
    let cases = [("locks", 10_000, 1), ("elections", 100, 1), ("elections", 1000, 1), ("elections", 10_000, 1), FLOOR];
    let runs = [(); 5].map(|()| cases.map(hold));
    let [locks, _, fewer, more, _] = std::array::from_fn(|case| summarise(cases[case], runs.map(|run| run[case])));
    run.targets.at_most("CPU that holds 10,000 locks, as a share of one core", locks[2], 25.0, "%");
    for (what, (fewer, more)) in ["time", "memory", "CPU", "Redis's CPU"].iter().zip(fewer.into_iter().zip(more)) {
        run.targets.at_most(&format!("10,000 elections over 1,000: {what}"), more / fewer, 10.0, "x");
    }
}

/// A role, the names that each process holds, and the number of processes.
type Case = (&'static str, u32, u32);

const FLOOR: Case = ("elections", 1000, 10);

/// Time, memory, CPU, Redis's CPU and scripts a second.
type Figures = [f64; 5];

/// Prints a row of medians, and returns them.
fn summarise((role, count, processes): Case, mut runs: [Figures; 5]) -> Figures {
    let medians = std::array::from_fn(|figure| {
        runs.sort_by(|a, b| a[figure].total_cmp(&b[figure]));
        runs[runs.len() / 2][figure]
    });
    let (took, [_, memory, ours, theirs, calls]) = (time(Duration::from_secs_f64(medians[0])), medians.map(number));
    let floor = if processes > 1 { format!("Floor: {processes} processes, each with ") } else { String::new() };
    row!("{floor}{} {role} | {took} | {memory} MiB | {ours}% | {theirs}% | {calls}", number(count.into()));
    medians
}

fn hold((role, count, processes): Case) -> Figures {
    let redis = Redis::ready();
    let start = |index| {
        let mut command = Kind::Elector.usual().playing(role, &redis.url());
        Process::spawn(command.env("BENCH_ID", format!("name{index}")).env("BENCH_COUNT", count.to_string()))
    };
    let mut holders: Vec<_> = (0..processes).map(start).collect();
    let took = |holder: &mut Process| {
        holder.await_log("holding");
        Duration::from_micros(holder.log().split(' ').next().unwrap().parse().unwrap())
    };
    let won = holders.iter_mut().map(took).max().unwrap();
    sleep(millis(500));

    let (pids, before) = (Vec::from_iter(holders.iter().map(|holder| holder.pid() as i32)), script_calls(&redis));
    let meters = [Meter::start(&pids), Meter::start(&[redis.process.pid() as i32])];
    sleep(HOLDING);
    assert!(holders.iter_mut().all(Process::is_running), "one of {count} {role} was lost");
    let [ours, theirs] = meters.map(|meter| meter.percent());
    let (calls, memory) = ((script_calls(&redis) - before) as f64 / HOLDING.as_secs_f64(), pss(&pids));
    [won.as_secs_f64(), memory, ours, theirs, calls]
}
