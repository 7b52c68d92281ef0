//! `tenure sidecar`, as real processes on a real Redis.

mod answers;
mod faults;
mod replica;
mod steering;
mod stopping;
#[path = "../support/mod.rs"]
mod support;
