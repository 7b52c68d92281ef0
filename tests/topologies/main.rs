//! `tenure run` and `tenure doctor` on the Redis that people really have: Sentinel, Cluster, TLS, ACLs and limits.

mod acl;
mod cluster;
mod doctor;
mod election;
mod lock_key;
mod managed;
mod sentinel;
mod servers;
#[path = "../support/mod.rs"]
mod support;
mod tls;
