//! Locks, taken and released as fast as can be.

use std::time::Duration;

use super::{Run, millis};
use crate::peer::Kind;
use crate::report::{number, row, table};
use crate::server::nodes;
use crate::support::{Process, Proxy, Redis};
use crate::usage::Meter;

const WINDOW: Duration = millis(1500);
const KINDS: [Kind; 2] = [Kind::Lock, Kind::RSLOCK];

/// Measures pairs per second, and what bounds them.
pub fn measure(run: &mut Run) {
    table(
        "Lock and unlock pairs per second",
        "Each task has a lock of its own, and all share one thread and one connection to each node. Redis's time is \
         that of one node. The floor sends the commands of tenure's three steps from a script that checks nothing.",
        "Nodes | Tasks | tenure | rslock | Ratio | Floor | Redis's CPU a pair: tenure | rslock | Floor",
    );
    for (count, tasks) in [(1, 1), (1, 256), (3, 1), (3, 256)] {
        let [(ours, our_cost), (theirs, their_cost)] = KINDS.map(|kind| throughput(kind, count, tasks));
        let floor = (count == 1).then(|| throughput(Kind::Bare(0), count, tasks));
        let (floor, floor_cost) = floor.map_or(("-".into(), "-".into()), |(pairs, cost)| (number(pairs), cost));
        let [tenure, rslock, ratio] = [ours, theirs, ours / theirs].map(number);
        row!("{count} | {tasks} | {tenure} | {rslock} | {ratio}x | {floor} | {our_cost} | {their_cost} | {floor_cost}");
        if tasks > 1 {
            run.targets.ahead(&format!("Pairs a second against rslock, 256 tasks, nodes: {count}"), ours / theirs, 2.0);
        }
    }

    table(
        "One lock, many tasks",
        "Pairs a second when all tasks wait for the same lock. tenure serves them in order. With rslock whoever has just \
         released takes it again, while the rest sleep.",
        "Tasks | tenure | rslock | rslock, polling within 1 ms",
    );
    for tasks in [2, 16, 256] {
        let redis = Redis::ready();
        let rate = |kind| number(pairs(kind, "turns", &redis.url(), tasks, WINDOW) / WINDOW.as_secs_f64());
        row!("{tasks} | {}", [Kind::Lock, Kind::RSLOCK, Kind::RSLOCK_POLLING].map(rate).join(" | "));
    }

    table(
        "Round trips of one pair",
        "Counted on the link to one node. They bound a single task: tenure claims, confirms and releases, where rslock \
         sets and deletes.",
        "Nodes | tenure | rslock",
    );
    for count in [1, 3] {
        let [ours, theirs] = KINDS.map(|kind| round_trips(kind, count));
        row!("{count} | {ours:.1} | {theirs:.1}");
        run.targets.at_most(&format!("Round trips of an uncontended pair, nodes: {count}"), ours.round(), 3.0, "");
    }
}

/// Pairs a second, and what each costs one node.
fn throughput(kind: Kind, count: usize, tasks: usize) -> (f64, String) {
    let (nodes, urls) = nodes(count);
    let meter = Meter::start(&[nodes[0].process.pid() as i32]);
    let pairs = pairs(kind, "pairs", &urls, tasks, WINDOW);
    (pairs / WINDOW.as_secs_f64(), number(meter.used().as_secs_f64() * 1e6 / pairs) + " µs")
}

fn pairs(kind: Kind, role: &str, urls: &str, tasks: usize, window: Duration) -> f64 {
    let mut command = kind.usual().playing(role, urls);
    command.env("BENCH_COUNT", tasks.to_string()).env("BENCH_MS", window.as_millis().to_string());
    let mut process = Process::spawn(&mut command);
    std::thread::sleep(window);
    assert!(process.wait().success(), "{kind} failed");
    process.log().trim().parse().unwrap()
}

fn round_trips(kind: Kind, count: usize) -> f64 {
    let (nodes, _) = nodes(count);
    let links: Vec<_> = nodes.iter().map(|node| Proxy::to(node.port)).collect();
    let pairs = pairs(kind, "pairs", &links.iter().map(Proxy::url).collect::<Vec<_>>().join(" "), 1, millis(500));
    links.iter().map(Proxy::requests).max().unwrap() as f64 / pairs
}
