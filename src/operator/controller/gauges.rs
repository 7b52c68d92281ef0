//! Metrics that exist even when an election has no candidate left to report any.

use prometheus::{IntGaugeVec, Opts, Registry};

use super::traps::TRAPS;
use crate::operator::mirror::Key;

const GAUGES: [(&str, &str); 4] = [
    ("tenure_election_has_leader", "Whether somebody leads."),
    ("tenure_election_paused", "Whether either hold is in force."),
    ("tenure_election_leader_expected", "Whether the workload has, or should have, pods."),
    ("tenure_election_candidates", "How many candidates are alive."),
];

/// One election's values.
pub struct Reading {
    /// Whether somebody leads.
    pub has_leader: bool,
    /// Whether either hold is in force.
    pub paused: bool,
    /// Whether the workload has, or should have, pods.
    pub expected: bool,
    /// How many candidates are alive.
    pub candidates: i32,
    /// Whether each of [`TRAPS`] is set.
    pub traps: [bool; TRAPS.len()],
}

/// The gauges of all elections.
#[derive(Clone)]
pub struct Gauges {
    plain: Vec<IntGaugeVec>,
    traps: IntGaugeVec,
}

impl Gauges {
    /// Adds them to a registry.
    pub fn register(registry: &Registry) -> prometheus::Result<Self> {
        let gauge = |(name, help), labels: &[&str]| {
            let gauge = IntGaugeVec::new(Opts::new(name, help), &[&["election_namespace", "name"], labels].concat())?;
            registry.register(Box::new(gauge.clone())).map(|()| gauge)
        };
        Ok(Self {
            plain: GAUGES.into_iter().map(|named| gauge(named, &[])).collect::<Result<_, _>>()?,
            traps: gauge(
                ("tenure_election_trap", "Whether the Election's condition of this type is true."),
                &["trap"],
            )?,
        })
    }

    /// Shows one election's values.
    pub fn set(&self, (namespace, name): &Key, reading: &Reading) {
        let values = [reading.has_leader.into(), reading.paused.into(), reading.expected.into(), reading.candidates];
        for (gauge, value) in self.plain.iter().zip(values) {
            gauge.with_label_values(&[namespace, name]).set(value.into());
        }
        for (trap, set) in TRAPS.into_iter().zip(reading.traps) {
            self.traps.with_label_values(&[namespace, name, trap]).set(set.into());
        }
    }

    /// Drops one election's series, if it has any.
    pub fn remove(&self, (namespace, name): &Key) {
        for gauge in &self.plain {
            let _ = gauge.remove_label_values(&[namespace, name]);
        }
        for trap in TRAPS {
            let _ = self.traps.remove_label_values(&[namespace, name, trap]);
        }
    }

    /// Drops every series.
    pub fn clear(&self) {
        self.plain.iter().chain([&self.traps]).for_each(IntGaugeVec::reset);
    }
}
