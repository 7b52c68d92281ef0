//! Why a reading or an action failed.

use super::NodeHealth;
use crate::store::ConfigError;

/// Why a reading or an action failed. No message holds a password.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// A setting or a name cannot work.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// No majority of these nodes answered.
    #[error("cannot reach a majority of Redis: {}", problems(.0))]
    Unreachable(Vec<NodeHealth>),
    /// An order could not be left on the board.
    #[error(transparent)]
    Undelivered(#[from] crate::Error),
    /// The action was not tried, and the leader stays.
    #[error("{0}")]
    Refused(String),
    /// The order was given, but what it asks for has not happened.
    #[error("{0}")]
    Unfinished(String),
}

fn problems(nodes: &[NodeHealth]) -> String {
    let problem = |node: &NodeHealth| Some(format!("{}: {}", node.address, node.problem.as_ref()?));
    nodes.iter().filter_map(problem).collect::<Vec<_>>().join("; ")
}
