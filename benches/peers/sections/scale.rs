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
         the median of three runs.",
        "Names | Time to win all | Memory (PSS) | CPU | Redis's CPU | Scripts a second",
    );
    let [_, _, percent, _] = hold("locks", 10_000);
    run.targets.at_most("CPU that holds 10,000 locks, as a share of one core", percent, 25.0, "%");
    let [_, fewer, more] = [100, 1000, 10_000].map(|count| hold("elections", count));
    for (what, (fewer, more)) in ["time", "memory", "CPU", "Redis's CPU"].iter().zip(fewer.into_iter().zip(more)) {
        run.targets.at_most(&format!("10,000 elections over 1,000: {what}"), more / fewer, 10.0, "x");
    }
}

/// Prints a row, and returns its time, memory, CPU and Redis's CPU.
fn hold(role: &str, count: u32) -> [f64; 4] {
    let mut runs = [(); 3].map(|()| hold_once(role, count));
    let [won, memory, ours, theirs, calls] = std::array::from_fn(|figure| {
        runs.sort_by(|a, b| a[figure].total_cmp(&b[figure]));
        runs[1][figure]
    });
    let (cells, took) = ([count.into(), memory, ours, theirs, calls].map(number), time(Duration::from_secs_f64(won)));
    row!("{} {role} | {took} | {} MiB | {}% | {}% | {}", cells[0], cells[1], cells[2], cells[3], cells[4]);
    [won, memory, ours, theirs]
}

/// The same four figures of one run, and its scripts a second.
fn hold_once(role: &str, count: u32) -> [f64; 5] {
    let redis = Redis::ready();
    let mut command = Kind::Elector.usual().playing(role, &redis.url());
    let mut holder = Process::spawn(command.env("BENCH_ID", "holder").env("BENCH_COUNT", count.to_string()));
    holder.await_log("holding");
    let won = Duration::from_micros(holder.log().split(' ').next().unwrap().parse().unwrap());
    sleep(millis(500));

    let (pid, before) = ([holder.pid() as i32], script_calls(&redis));
    let meters = [Meter::start(&pid), Meter::start(&[redis.process.pid() as i32])];
    sleep(WINDOW);
    assert!(holder.is_running(), "one of {count} {role} was lost");
    let [ours, theirs] = meters.map(|meter| meter.percent());
    let (calls, memory) = ((script_calls(&redis) - before) as f64 / WINDOW.as_secs_f64(), pss(&pid));
    [won.as_secs_f64(), memory, ours, theirs, calls]
}
