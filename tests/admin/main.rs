//! The admin verbs and the console's server, against real Redis and real `tenure run` candidates.

#[path = "../support/console.rs"]
mod caller;
mod candidates;
mod console;
mod fleet;
mod handover;
mod pause;
#[path = "../topologies/servers/mod.rs"]
mod servers;
mod status;
#[path = "../support/mod.rs"]
mod support;
mod topologies;
