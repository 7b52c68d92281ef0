//! The election protocol as state machines: no I/O, no clock, no randomness of their own.
//!
//! The rules that the code cites by number are in `docs/architecture.md`. The module is public so that simulations can
//! drive it; it is not a stable interface.

mod attempt;
mod authority;
mod board;
mod candidate;
mod event;
mod ledgers;
mod message;
mod releases;
mod sightings;
mod time;

pub use attempt::Term;
pub use authority::{Authority, Poll, Testimony};
pub use board::{Card, Ending, Handover, Hold, Order, Orders, Pause, Place, Record};
pub use candidate::Candidate;
pub use event::{Event, Lapse, Output, Patience, Turn};
pub use ledgers::Ledgers;
pub use message::{AttemptId, Entry, Epoch, LockKey, News, NodeId, Op, Reply, Report, Request, Stamp, Summary};
pub use time::{BootTime, Now, Timings};

/// The highest token that Lua, whose numbers are doubles, can still compare. The wall clock reaches it in 2255.
pub const MAX_TOKEN: u64 = 1 << 53;

/// How many of `count` nodes or witnesses decide.
pub const fn majority(count: usize) -> usize {
    count / 2 + 1
}
