//! What an elector shows of itself and of its election.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crate::protocol::Ending;

/// What a candidate is doing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    /// It leads.
    Leading,
    /// It could lead, once the name is free.
    Standby,
    /// Redis is new or has lost its data, and grants nothing until every forgotten lease has run out.
    Quarantined,
    /// An operator has paused the election.
    Paused,
    /// It cannot compete: it has no connection to a majority of the nodes.
    #[default]
    Unreachable,
}

impl State {
    /// Every state.
    pub const ALL: [Self; 5] = [Self::Leading, Self::Standby, Self::Quarantined, Self::Paused, Self::Unreachable];

    /// The state as it appears in JSON and in metrics.
    pub const fn label(self) -> &'static str {
        match self {
            Self::Leading => "leading",
            Self::Standby => "standby",
            Self::Quarantined => "quarantined",
            Self::Paused => "paused",
            Self::Unreachable => "unreachable",
        }
    }
}

/// Whoever was last seen to lead.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Leader {
    /// Its display id.
    pub id: Arc<str>,
    /// Its fencing token.
    pub token: u64,
    /// When it took over, by its own clock.
    pub since: SystemTime,
}

impl Leader {
    pub(super) fn new(id: &Arc<str>, token: u64, since: u64) -> Self {
        Self { id: id.clone(), token, since: SystemTime::UNIX_EPOCH + Duration::from_micros(since) }
    }
}

/// An election as one process sees it. It informs; only a [`Leadership`](super::Leadership) permits work.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Status {
    /// What this process is doing.
    pub state: State,
    /// Who leads, which may be this process.
    pub leader: Option<Leader>,
    /// Whether a majority of the nodes has ever answered. Until then no `leader` means "not known".
    pub informed: bool,
    /// Whether an operator has paused the election.
    pub paused: bool,
    /// Whether a client other than tenure has the lock key.
    pub foreign_holder: bool,
}

/// Something that a candidate did, for counting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// It became the leader.
    Elected,
    /// A majority accepted a renewal, this long after it was sent.
    Renewed(Duration),
    /// A renewal had found no majority by the time of the next.
    RenewalMissed,
    /// Its leadership ended.
    Ended(Ending),
}
