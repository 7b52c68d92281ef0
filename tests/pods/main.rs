//! Scenarios on real pods, run by `make e2e`. Each has a namespace of its own, so they run side by side.

#[path = "../support/console.rs"]
mod caller;
mod chart;
mod configmap;
mod console;
mod examples;
mod handover;
mod harness;
mod injection;
mod resource;
#[path = "../support/mod.rs"]
mod support;
mod tenancy;
// Last, because each of these waits to have the installation to itself.
mod upheaval;
