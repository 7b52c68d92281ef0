//! What a client and a node say to each other.

use std::sync::Arc;
use std::time::Duration;

use super::BootTime;

/// A node's position in the client's list.
pub type NodeId = usize;

/// One life of a node's ledger (rule 1). It never repeats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Epoch(pub u128);

/// One accepted write on one node (rule 3). It never repeats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp {
    /// The epoch in which the write happened.
    pub epoch: Epoch,
    /// How many writes the epoch had seen, this one included.
    pub count: u64,
}

/// One try at leading, from claim to release. It is random, so equal display ids are harmless.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AttemptId(pub u64);

/// What a ledger holds for a name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    /// The attempt that wrote it.
    pub attempt: AttemptId,
    /// How long its stamp must stand before it is over.
    pub lease: Duration,
    /// The fencing token, or 0 while the claim is unconfirmed.
    pub token: u64,
    /// When the token was picked, in microseconds on the holder's wall clock.
    pub since: u64,
    /// Whether the holder is an elector rather than a one-off lock.
    pub elected: bool,
    /// The holder's display id.
    pub id: Arc<str>,
}

/// What a request asks of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Change nothing.
    Read,
    /// Write the entry if quarantine is over and it is absent or has the expected stamp (rules 2 and 4).
    Claim,
    /// Write the entry if it has the expected stamp (rule 4).
    Confirm,
    /// Write the entry if it is the attempt's own, absent, or has the expected stamp (rule 5).
    Renew,
    /// Delete the entry if it is the attempt's own.
    Release,
    /// Delete the entry if it has the expected stamp.
    Sweep,
}

/// One request about one name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Request {
    /// What to do.
    pub op: Op,
    /// On whose behalf.
    pub attempt: AttemptId,
    /// The token to write; 0 in a claim.
    pub token: u64,
    /// When the token was picked.
    pub since: u64,
    /// The stamp to swap on.
    pub expect: Option<Stamp>,
    /// When the request was made. It stays with the client, which counts its deadline from it.
    pub sent: BootTime,
}

impl Request {
    /// A request that names no token and no stamp.
    pub fn new(op: Op, attempt: AttemptId, sent: BootTime) -> Self {
        Self { op, attempt, token: 0, since: 0, expect: None, sent }
    }
}

/// What every call tells a node, beside its requests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Report {
    /// The epoch that the client last saw there.
    pub epoch: Option<Epoch>,
    /// How old the client knows that epoch to be (rule 2).
    pub age: Duration,
    /// The highest token that the client has seen (rule 7).
    pub seen: u64,
    /// The age that the client's claims require.
    pub max_lease: Duration,
}

/// What every call learns of a node, beside its replies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Summary {
    /// The ledger's epoch.
    pub epoch: Epoch,
    /// The longest age reported for it.
    pub age: Duration,
    /// The highest token that the node has heard of.
    pub floor: u64,
    /// `INFO` was denied, so the node cannot tell that it has restarted.
    pub blind: bool,
}

/// The state of a name's plain lock key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LockKey {
    /// Not set, or expired.
    Absent,
    /// Set by tenure, for this name.
    Tenure,
    /// Set by some other client. It refuses every write.
    Foreign,
}

/// A node's answer to one request.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reply {
    /// Whether the node did what was asked.
    pub accepted: bool,
    /// The entry's stamp or, without an entry, that of the ledger's latest write.
    pub stamp: Stamp,
    /// The entry after the request.
    pub entry: Option<Entry>,
    /// The lock key after the request.
    pub key: LockKey,
}

/// What a node publishes about a name. Losing it costs time, never safety.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum News {
    /// A confirm or a renewal was accepted.
    Written(Stamp, Entry),
    /// The attempt's entry was deleted.
    Deleted(Stamp, AttemptId),
}
