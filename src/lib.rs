#![doc = include_str!("../docs/library.md")]

pub mod elector;
#[cfg(feature = "kube")]
pub mod kube;
#[cfg(feature = "metrics")]
pub mod metrics;
#[doc(hidden)]
pub mod protocol;
#[doc(hidden)]
pub mod store;

pub use elector::{
    Client, Elector, Error, Leader, Leadership, Lock, LockGuard, Loss, NodeStatus, Observer, State, Status,
};
pub use protocol::Ending;
pub use store::{ConfigError, RedisConfig, Secret};

// The binary's own modules. Its tests and benchmarks reach into them, but they are not a stable interface.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod admin;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod console;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod http;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod operator;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod pod;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod supervisor;
