//! Decides an Election's status. It holds nothing that changes by itself, so at rest it is never written.

use std::time::{SystemTime, UNIX_EPOCH};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};
use k8s_openapi::jiff::Timestamp;

use super::facts::Facts;
use super::gauges::Reading;
use super::traps::{self, TRAPS};
use crate::operator::election::{Election, ElectionStatus};
use crate::store::board::Board;
use crate::{State, Status};

const READY: &str = "Ready";

/// All that is known of an election.
pub struct Knowledge<'a> {
    /// From the API server.
    pub facts: &'a Facts,
    /// Who leads.
    pub status: &'a Status,
    /// Its board, if Redis answered.
    pub board: Option<&'a Board>,
    /// Why its namespace has no credentials, if it has none.
    pub problem: Option<&'a str>,
    /// The time.
    pub now: SystemTime,
}

impl Knowledge<'_> {
    /// The status that `election` should have.
    pub fn status(&self, election: &Election) -> ElectionStatus {
        let old = election.status.clone().unwrap_or_default();
        let leader = self.status.leader.as_ref();
        let mut candidates = match self.board {
            Some(board) => board.candidates.iter().map(|card| card.id.to_string()).collect(),
            None => old.candidates,
        };
        candidates.extend(leader.map(|leader| leader.id.to_string()));
        candidates.sort();
        candidates.dedup();

        let found = traps::find(self.facts, self.board.map_or(&[], |board| &board.history), self.now);
        let warnings: Vec<_> =
            TRAPS.into_iter().zip(&found).filter(|(_, set)| set.is_some()).map(|(trap, _)| trap).collect();
        let traps = TRAPS.into_iter().zip(found).map(|(trap, message)| match message {
            Some(message) => (trap, ("True", trap, message)),
            None => (trap, ("False", "NotSeen", String::new())),
        });
        let condition = |(kind, (status, reason, message)): (&str, (&str, &str, String))| {
            let unchanged = old.conditions.iter().find(|old| old.type_ == kind && old.status == status);
            Condition {
                type_: kind.into(),
                status: status.into(),
                reason: reason.into(),
                message,
                last_transition_time: unchanged
                    .map_or_else(|| seconds(self.now), |old| old.last_transition_time.clone()),
                observed_generation: election.metadata.generation,
            }
        };
        ElectionStatus {
            leader: leader.map(|leader| leader.id.to_string()),
            token: leader.and_then(|leader| leader.token.try_into().ok()),
            since: leader.map(|leader| seconds(leader.since)),
            candidate_count: candidates.len().try_into().unwrap_or(i32::MAX),
            warnings: Some(warnings.join(",")).filter(|warnings| !warnings.is_empty()),
            observed_generation: election.metadata.generation,
            conditions: [(READY, self.ready(!candidates.is_empty()))].into_iter().chain(traps).map(condition).collect(),
            candidates,
        }
    }

    /// The values of the gauges that go with a status.
    pub fn reading(&self, status: &ElectionStatus, expected: bool) -> Reading {
        Reading {
            has_leader: status.leader.is_some(),
            paused: self.status.paused,
            expected,
            candidates: status.candidate_count,
            traps: TRAPS.map(|trap| is_true(status, trap)),
        }
    }

    fn ready(&self, any_candidate: bool) -> (&'static str, &'static str, String) {
        let (status, reason, message) = match (self.status.state, &self.status.leader, self.problem) {
            (State::Unreachable, ..) => (
                "Unknown",
                "RedisUnreachable",
                "The operator cannot reach a majority of the Redis nodes; its log says why.",
            ),
            (_, Some(leader), _) => return ("True", "Elected", format!("{} leads.", leader.id)),
            _ if self.status.paused => {
                ("False", "Paused", "No work runs until spec.paused is false and any `tenure pause` is resumed.")
            }
            (_, _, Some(problem)) => {
                return ("False", "NoCredentials", format!("Pods cannot log in to Redis: {problem}."));
            }
            _ if !any_candidate => {
                ("False", "NoCandidates", "No pod has reached Redis. If one should have, read its Events and its log.")
            }
            (State::Quarantined, ..) => (
                "False",
                "Quarantined",
                "Redis is new to this namespace or has lost its data, and waits out one max-lease.",
            ),
            _ => ("False", "Electing", "The candidates are electing a leader."),
        };
        (status, reason, message.into())
    }
}

/// Whether the condition of this type is true.
pub fn is_true(status: &ElectionStatus, kind: &str) -> bool {
    status.conditions.iter().any(|condition| condition.type_ == kind && condition.status == "True")
}

/// The API keeps whole seconds, and anything finer would look like a change.
fn seconds(time: SystemTime) -> Time {
    let seconds = time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    Time(seconds.try_into().ok().and_then(|seconds| Timestamp::from_second(seconds).ok()).unwrap_or_default())
}
