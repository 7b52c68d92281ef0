//! What can go wrong for a user of the library.

use std::time::Duration;

use crate::store::ConfigError;

/// Why a call failed. No message holds a password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting cannot work.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// No majority of the nodes answered.
    #[error("cannot reach a majority of Redis: {problems}")]
    Unreachable {
        /// What is wrong with each node.
        problems: String,
    },
    /// The wait for a lock is over.
    #[error("the lock was not free within {0:?}; wait longer, or try again later")]
    Timeout(Duration),
    /// There is nothing to run the client's task.
    #[error("there is no tokio runtime; build this inside one")]
    NoRuntime,
    /// The client's task has panicked, or its runtime has shut down.
    #[error("the task that renews leases has stopped; stop the work, and restart the process")]
    Stopped,
}
