//! The admin verbs and the console's server, against real Redis and real `tenure run` candidates.

mod candidates;
mod fleet;
mod handover;
mod pause;
mod status;
#[path = "../support/mod.rs"]
mod support;
