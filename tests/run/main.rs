//! `tenure run` and `tenure demo`, as real processes on real Redis. Overlap is judged from the work's own record.

#[path = "../support/mod.rs"]
mod support;

mod command;
mod demo;
mod election;
mod endpoints;
mod identity;
mod inside;
mod jobs;
mod redis_faults;
mod sandbox;
mod signals;
mod stopping;
mod strangers;
mod terminal;
