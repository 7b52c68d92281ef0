//! The fault run: real candidates on real Redis, under random faults, judged by what their work recorded.
//!
//! `FAULT_SECONDS` says for how long, and `FAULT_SEED` which faults come in which order. docs/redis.md has the method.

mod contender;
mod ground;
mod lane;
#[path = "../topologies/servers/mod.rs"]
mod servers;
#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeMap;
use std::time::Duration;

use contender::Program;
use ground::Topology;
use lane::Outcome;

const LEASE: Duration = Duration::from_secs(1);

const LANES: [(&str, Program, Topology); 5] = [
    ("tenure, one node", Program::Tenure, Topology::Independent(1)),
    ("tenure, three nodes", Program::Tenure, Topology::Independent(3)),
    ("tenure, Sentinel", Program::Tenure, Topology::Sentinel),
    ("tenure, Cluster", Program::Tenure, Topology::Cluster),
    ("SET NX, one node", Program::Recipe, Topology::Independent(1)),
];

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

#[test]
fn random_faults_make_the_plain_recipe_overlap_and_never_tenure() {
    let (seed, seconds) = (setting("FAULT_SEED", 1), setting("FAULT_SECONDS", 15));
    println!("FAULT_SEED={seed} FAULT_SECONDS={seconds}\n");
    let mut seeds = fastrand::Rng::with_seed(seed);
    let lanes = LANES.map(|(name, program, topology)| {
        let dice = seeds.fork();
        let run = move || lane::run(program, topology, dice, Duration::from_secs(seconds));
        std::thread::Builder::new().name(name.into()).spawn(run).unwrap()
    });
    // Every lane ends, and stops its processes, before a failure of one ends the test.
    let outcomes = lanes.map(|lane| lane.join()).map(|outcome| outcome.expect("a lane has failed"));
    print_tables(&outcomes);
    for ((name, program, _), outcome) in LANES.iter().zip(&outcomes) {
        match program {
            Program::Tenure => assert_eq!(outcome.breaches, [""; 0], "{name}, after:\n{}", outcome.story.join("\n")),
            Program::Recipe => assert_ne!(outcome.overlaps(), 0, "the checker has found nothing"),
        }
    }
}

fn print_tables(outcomes: &[Outcome]) {
    println!("| Lock and Redis | Faults | Leaderships | After a hard fault | Overlaps | Tokens out of order |");
    println!("|---|---:|---:|---:|---:|---:|");
    let mut kinds = BTreeMap::<&str, usize>::new();
    for ((name, program, _), outcome) in LANES.iter().zip(outcomes) {
        let Outcome { faults, leaderships, after_hard_faults, breaches, .. } = outcome;
        let (overlaps, disordered) = (outcome.overlaps(), breaches.len() - outcome.overlaps());
        println!("| {name} | {} | {leaderships} | {after_hard_faults} | {overlaps} | {disordered} |", faults.len());
        for fault in faults.iter().filter(|_| *program == Program::Tenure) {
            *kinds.entry(fault).or_default() += 1;
        }
    }
    println!("\n| Fault under tenure | Times |\n|---|---:|");
    kinds.iter().for_each(|(kind, times)| println!("| {kind} | {times} |"));
}
