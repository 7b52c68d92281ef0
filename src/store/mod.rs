//! Redis: the Lua scripts, the connections, and the topologies behind an address.
//!
//! A [`Node`] is one voter of the quorum, whatever serves it. A [`Session`] is one connection to its primary, and a
//! [`Link`] keeps a session open.

pub mod board;
mod config;
mod dial;
mod fault;
mod init;
mod keys;
pub mod ledger;
mod link;
mod node;
mod session;
mod target;
pub mod testimony;
mod witnesses;

pub use config::{
    ConfigError, MAX_LEASE, MIN_LEASE, PRIORITIES, RedisConfig, Secret, check_lease, check_max_lease, check_text,
};
pub use fault::Fault;
pub use init::initialise;
pub use keys::{COMMANDS, Channel, Keys, acl_rules};
pub use link::{Happening, Link};
pub use node::{DIALS, Node};
pub use session::{Script, Session};
pub use target::{Address, Kind, Target};
