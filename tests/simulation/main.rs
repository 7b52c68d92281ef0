//! The production state machines on a virtual clock. `docs/verification.md` says what each part checks.

mod actor;
mod behaviour;
mod cluster;
mod conformance;
mod flaw;
mod interleavings;
mod node;
mod random;
mod record;
mod search;
mod stage;
#[path = "../support/mod.rs"]
mod support;
mod twin;
mod witnesses;
mod world;

use std::panic::{AssertUnwindSafe, catch_unwind};

/// A number from the environment.
fn setting<T: std::str::FromStr>(name: &str) -> Option<T> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number, not {text:?}")))
}

/// Checks `runs` seeds, or `SIM_RUNS`, or only `SIM_SEED`, which it asks to trace. Returns how many.
fn seeded(runs: u64, mut check: impl FnMut(u64, bool)) -> usize {
    let replay = setting::<u64>("SIM_SEED");
    let seeds = replay.map_or(0..setting("SIM_RUNS").unwrap_or(runs), |seed| seed..seed + 1);
    for seed in seeds.clone() {
        let outcome = catch_unwind(AssertUnwindSafe(|| check(seed, replay.is_some())));
        assert!(outcome.is_ok(), "replay this failure with SIM_SEED={seed}");
    }
    seeds.count()
}
