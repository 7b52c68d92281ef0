//! What a [`Candidate`](super::Candidate) and its driver say to each other.

use std::time::Duration;

use super::{AttemptId, News, NodeId, Reply, Request, Term};

/// When a campaign gives up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Patience {
    /// Never.
    Endless,
    /// When a lock key shows a holder, though that one may have died within its lease.
    UntilShown,
    /// When a holder proves to be alive, by writing.
    UntilAlive,
}

/// What politeness asks of a candidate. Safety never rests on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Turn {
    /// Claim this long after the name has become free.
    After(Duration),
    /// Do not claim.
    Never,
}

/// Why a leadership ended without its holder's consent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lapse {
    /// No majority renewed it in time.
    Expired,
    /// So many nodes show another holder that no majority is left.
    Taken,
}

/// What happens to a candidate. Update the [`Ledgers`](super::Ledgers) first.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    /// Start competing. It is ignored from [`Output::Elected`] until [`Event::Resign`].
    Campaign(Patience),
    /// Stop competing and release. The work must have stopped.
    Resign,
    /// Release an attempt of another process, whose work is known to have stopped.
    Abandon(AttemptId),
    /// Keep reading the ledger when not competing, to know who leads.
    Observe,
    /// The candidate's turn has changed.
    Turn(Turn),
    /// Renew or read now, as when a subscription has begun and earlier news was missed.
    Nudge,
    /// Time has passed, or the ledgers have changed.
    Tick,
    /// The node has a new connection.
    Up(NodeId),
    /// The node's connection is gone, with every request on it.
    Down(NodeId),
    /// The node answered. Under rule 8, only deliver what the witnesses have vouched for.
    Reply(NodeId, Request, Reply),
    /// The node published something, on a subscription no older than its present connection.
    News(NodeId, News),
}

/// What a candidate does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Output {
    /// Send this on the node's present connection, and on no later one.
    Send(NodeId, Request),
    /// Work may start.
    Elected(Term),
    /// The deadline has moved on.
    Renewed(Term),
    /// A renewal has found no majority by the time of the next.
    RenewalMissed,
    /// Work must stop. Send [`Event::Resign`] when it has.
    Lapsed(Lapse),
    /// The campaign has run out of patience.
    Busy,
    /// A majority has acknowledged the release of a leadership.
    Released(AttemptId),
}
