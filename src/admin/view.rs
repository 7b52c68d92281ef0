//! Elections as operators see them. These types are the JSON of the verbs and of the console.

use std::fmt;
use std::time::{Duration, SystemTime};

use serde::{Serialize, Serializer};

use crate::elector::clock;
use crate::protocol::Ending;

/// Microseconds since 1970, on the clock of whoever wrote them down. It is shown as RFC 3339, in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub u64);

impl Time {
    /// The present.
    pub fn now() -> Self {
        Self(clock::wall())
    }

    /// How much later this is than `earlier`, or zero.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0))
    }

    /// The same instant. RFC 3339 ends with the year 9999, and so does this.
    pub fn system(self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_micros(self.0).min(Duration::from_secs(253_402_300_799))
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&humantime::format_rfc3339_micros(self.system()))
    }
}

/// What a name is used for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// An election, with candidates and a history.
    Election,
    /// A one-off `Lock`, which has only a holder.
    Lock,
}

/// Where an election stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// Somebody leads.
    Led,
    /// The leader has been asked to hand over, and its work is stopping.
    HandingOver,
    /// It is paused, and the leader's work is stopping.
    Pausing,
    /// It is paused, and nobody leads.
    Paused,
    /// The candidates wait for a Redis that is new or has lost its data.
    Quarantined,
    /// Nobody leads.
    Leaderless,
    /// The last work succeeded, and no candidate is left.
    Finished,
    /// It is a lock, and somebody has it.
    Held,
    /// Redis knows nothing of the name.
    Unknown,
}

/// Something that deserves an operator's attention, the worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Trouble {
    /// There is nobody to do the work.
    NoCandidates,
    /// There are candidates, but none leads.
    NoLeader,
    /// Under half of the lease is left, so renewals have been missed.
    RenewalsLate,
    /// The latest work to end did so with an error, within five minutes.
    WorkFailed,
    /// Five leaderships have expired or failed within ten minutes.
    Flapping,
    /// Nobody could take over.
    NoStandby,
}

/// Writes a variant as its JSON does, with spaces.
fn in_words(variant: &impl Serialize, out: &mut fmt::Formatter<'_>) -> fmt::Result {
    let json = serde_json::to_value(variant).map_err(|_| fmt::Error)?;
    out.pad(&json.as_str().ok_or(fmt::Error)?.replace('_', " "))
}

impl fmt::Display for State {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        in_words(self, out)
    }
}

impl fmt::Display for Trouble {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        in_words(self, out)
    }
}

/// A live candidate.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Candidate {
    /// Its display id.
    pub id: String,
    /// Its host name. This and the version are empty for a leader that has not announced itself.
    pub host: String,
    /// Its version of tenure.
    pub version: String,
    /// The higher is preferred at the next election.
    pub priority: i16,
    /// Whether it leads.
    pub leading: bool,
    /// The version of the latest order that it has acknowledged.
    #[serde(skip)]
    pub acknowledged: u64,
}

/// One leadership.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Leadership {
    /// Its fencing token.
    pub token: u64,
    /// The leader's id.
    pub id: String,
    /// When it began.
    pub start: Time,
    /// When it ended; for a leader that went silent, its last sign of life. `None` while it lasts.
    pub end: Option<Time>,
    /// Why it ended.
    pub reason: Option<Ending>,
    /// The work's exit status, if it exited by itself.
    pub exit_status: Option<u8>,
    /// Who asked for the transfer or the pause.
    pub by: Option<String>,
    /// Whether the holder has said nothing of the end, so that expiry is inferred.
    #[serde(skip)]
    pub silent: bool,
}

/// An order, by whom and when.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Signed {
    /// Who gave it.
    pub by: String,
    /// When.
    pub at: Time,
}

/// An election, or a held lock.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Election {
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// Whether it is an election or a lock.
    pub kind: Kind,
    /// Where it stands.
    pub state: State,
    /// What is wrong with it.
    pub troubles: Vec<Trouble>,
    /// The id of the leader, or of the lock's holder.
    pub leader: Option<String>,
    /// The leader's fencing token.
    pub token: Option<u64>,
    /// When the leader took over.
    pub since: Option<Time>,
    /// The leader's lease.
    pub lease_ms: Option<u64>,
    /// How much of it is left.
    pub remaining_ms: Option<u64>,
    /// Whether either hold is in force.
    pub paused: bool,
    /// The `pause` that is in force.
    pub manual_pause: Option<Signed>,
    /// The hold of `Election.spec.paused`, if it is in force.
    pub resource_pause: Option<Signed>,
    /// The `resume` that lifted the last `pause`.
    pub resumed: Option<Signed>,
    /// The candidate chosen by a transfer that is under way.
    pub successor: Option<String>,
    /// The leader, then the standbys by falling priority.
    pub candidates: Vec<Candidate>,
    /// Leaderships, newest first. The JSON of `history` has them.
    #[serde(skip)]
    pub history: Vec<Leadership>,
    /// Whether somebody leads, or is in the middle of a claim.
    #[serde(skip)]
    pub claimed: bool,
}

impl Election {
    /// The candidates that do not lead.
    pub fn standbys(&self) -> impl Iterator<Item = &Candidate> {
        self.candidates.iter().filter(|candidate| !candidate.leading)
    }

    /// Whether the two differ in nothing but the time left of the lease.
    pub fn is_like(&self, other: &Self) -> bool {
        *other == Self { remaining_ms: other.remaining_ms, ..self.clone() }
    }
}

impl fmt::Display for Election {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.namespace, self.name)
    }
}

/// How one Redis node is doing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct NodeHealth {
    /// Its addresses, without credentials.
    pub address: String,
    /// Whether it has answered.
    pub up: bool,
    /// Why it has not.
    pub problem: Option<String>,
    /// About how much longer it grants no new lease, in the namespace where that is longest.
    pub quarantine_ms: u64,
}
