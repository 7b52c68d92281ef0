//! An election's notice board: who stands, who has led, and what operators ask. None of it decides safety.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// How a candidate announces itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Card {
    /// Its display id.
    pub id: Arc<str>,
    /// Its host name.
    pub host: Arc<str>,
    /// Its version of tenure.
    pub version: Arc<str>,
    /// The higher is preferred at the next election.
    pub priority: i16,
    /// The [version](Orders::version) of the orders that it knows, which proves that it was alive to hear them. It is 0
    /// during a quarantine, so that no leader is asked to make way for one who cannot win.
    pub orders: u64,
}

/// A standby's place in the line of succession. The greater is the worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// Whether the first in line has a higher priority.
    pub outranked: bool,
    /// How many live standbys come before it.
    pub rank: u32,
}

/// Why a leadership ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// The leader gave it up.
    Released,
    /// The guarded work ended by itself.
    WorkExited,
    /// An operator asked for a transfer or a step-down.
    Transferred,
    /// The lease ran out, or was about to.
    Expired,
    /// An operator paused the election.
    Paused,
}

impl Ending {
    /// Every reason.
    pub const ALL: [Self; 5] = [Self::Released, Self::WorkExited, Self::Transferred, Self::Expired, Self::Paused];

    /// The reason as it appears in JSON and in metrics.
    pub const fn label(self) -> &'static str {
        match self {
            Self::Released => "released",
            Self::WorkExited => "work_exited",
            Self::Transferred => "transferred",
            Self::Expired => "expired",
            Self::Paused => "paused",
        }
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&self.label().replace('_', " "))
    }
}

/// One leadership, as its holder wrote it down. Times are microseconds on the holder's wall clock.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// Its fencing token.
    pub token: u64,
    /// The holder's display id.
    pub id: Arc<str>,
    /// When it began.
    pub start: u64,
    /// When it ended or, without a `reason`, when the holder last said that it was still leading.
    pub until: u64,
    /// Why it ended; `None` if the holder has not said that it has.
    pub reason: Option<Ending>,
    /// The work's exit status, if it exited by itself.
    pub status: Option<u8>,
    /// Who asked for the transfer or the pause.
    pub by: Option<String>,
}

/// The two independent ways to pause an election.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    /// `tenure pause`.
    Manual,
    /// `Election.spec.paused`.
    Resource,
}

/// A pause, or the lifting of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pause {
    /// Whether the hold is in force.
    pub paused: bool,
}

/// A request that one leadership end.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Handover {
    /// The leadership in question.
    pub token: u64,
    /// The id of its successor, or `None` for any other candidate.
    pub to: Option<String>,
    /// False while the order only tests whether the successor is alive to acknowledge it.
    pub firm: bool,
}

/// Something that an operator asked for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Order<T> {
    /// The higher version wins. It is the time of asking in microseconds, unless that would not be higher.
    pub version: u64,
    /// Who asked.
    pub by: String,
    /// What for.
    pub what: T,
}

/// The latest order of each kind. Candidates remember them, a resume as much as a pause, and restore them to a node
/// that has forgotten.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Orders {
    /// The last `pause` or `resume`.
    pub manual: Option<Order<Pause>>,
    /// The last change of `Election.spec.paused`.
    pub resource: Option<Order<Pause>>,
    /// The last `transfer` or `step-down`.
    pub handover: Option<Order<Handover>>,
}

impl Orders {
    /// Keeps the later order of each kind. Returns whether any came from `other`.
    pub fn merge(&mut self, other: Self) -> bool {
        fn later<T>(ours: &mut Option<Order<T>>, theirs: Option<Order<T>>) -> bool {
            let newer = version(&theirs) > version(ours);
            if newer {
                *ours = theirs;
            }
            newer
        }
        later(&mut self.manual, other.manual)
            | later(&mut self.resource, other.resource)
            | later(&mut self.handover, other.handover)
    }

    /// The version of the latest order.
    pub fn version(&self) -> u64 {
        version(&self.manual).max(version(&self.resource)).max(version(&self.handover))
    }

    /// The order that keeps this hold in force, if one does.
    pub fn hold(&self, hold: Hold) -> Option<&Order<Pause>> {
        let order = match hold {
            Hold::Manual => &self.manual,
            Hold::Resource => &self.resource,
        };
        order.as_ref().filter(|order| order.what.paused)
    }

    /// An order that keeps the election paused, if any does.
    pub fn pause(&self) -> Option<&Order<Pause>> {
        self.hold(Hold::Manual).or(self.hold(Hold::Resource))
    }

    /// The handover order, firm or not, that concerns the leadership with this token.
    pub fn handover_of(&self, token: u64) -> Option<&Order<Handover>> {
        self.handover.as_ref().filter(|order| order.what.token == token)
    }
}

fn version<T>(order: &Option<Order<T>>) -> u64 {
    order.as_ref().map_or(0, |order| order.version)
}
