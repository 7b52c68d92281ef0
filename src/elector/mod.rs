//! [`Elector`] and [`Lock`]: the protocol, driven on tokio.
//!
//! A [`Client`] owns one task, the driver. Each contender for a name has a seat there, and each node a station. The
//! public types are handles that send the driver commands and watch what it publishes.

mod board;
mod client;
pub mod clock;
mod driver;
mod election;
mod error;
mod janitor;
mod leadership;
mod lock;
mod member;
mod queues;
mod seat;
mod station;
mod status;
mod terms;
mod ticket;

pub use client::{Client, NodeStatus};
pub use election::{Elector, ElectorBuilder, Observer};
pub use error::Error;
pub use leadership::{Leadership, Loss};
pub use lock::{Lock, LockBuilder, LockGuard};
pub use status::{Activity, Leader, State, Status};
pub use terms::{Builder, DEFAULT_LEASE, DEFAULT_MAX_LEASE, default_namespace, host_name};
