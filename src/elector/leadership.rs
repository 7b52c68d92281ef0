//! The permission to work.

use std::fmt;
use std::time::Duration;

use tokio::sync::{oneshot, watch};

use super::seat::Farewell;
use super::ticket::Ticket;
use super::{Error, clock};
use crate::protocol::{Ending, Term};

/// Why the work must stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    /// No majority of Redis renewed the lease in time.
    Expired,
    /// Redis shows another holder.
    Taken,
    /// An operator has asked for a handover. The lease is renewed until the release, so the work may drain.
    Transferred,
    /// An operator has paused the election. The lease is renewed until the release, so the work may drain.
    Paused,
    /// The client's task has panicked, or its runtime has shut down.
    Stopped,
}

impl Loss {
    /// Whether the lease is gone, rather than being asked back.
    pub const fn is_lapse(self) -> bool {
        !matches!(self, Self::Transferred | Self::Paused)
    }

    /// How history records a leadership that ended this way.
    pub const fn ending(self) -> Ending {
        match self {
            Self::Transferred => Ending::Transferred,
            Self::Paused => Ending::Paused,
            Self::Expired | Self::Taken | Self::Stopped => Ending::Expired,
        }
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Expired => "no majority of Redis renewed the lease in time",
            Self::Taken => "Redis shows another holder",
            Self::Transferred => "an operator asked for a handover",
            Self::Paused => "an operator paused the election",
            Self::Stopped => "the task that renews the lease has stopped",
        })
    }
}

/// What the driver says of a campaign.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Grant {
    Awaited,
    Busy,
    Held { term: Term, loss: Option<Loss> },
}

impl Grant {
    /// Zero also once the driver has let go of the grant, by a release or by dying.
    pub fn remaining(grant: &watch::Receiver<Self>) -> Duration {
        match *grant.borrow() {
            Self::Held { term, loss } if !loss.is_some_and(Loss::is_lapse) && grant.has_changed().is_ok() => {
                term.deadline - clock::now()
            }
            _ => Duration::ZERO,
        }
    }
}

/// The right to work, until [`lost`](Self::lost). It is renewed in the background, and released when dropped.
///
/// Stop the work first and release afterwards: a successor starts at once.
#[must_use = "dropping it releases it"]
pub struct Leadership(Ticket);

impl Leadership {
    pub(super) fn new(ticket: Ticket) -> Self {
        Self(ticket)
    }

    fn held(grant: &Grant) -> (Term, Option<Loss>) {
        let Grant::Held { term, loss } = *grant else { unreachable!("a grant stays held") };
        (term, loss)
    }

    /// The fencing token, higher than that of every earlier holder. Have the resource refuse a lower one.
    pub fn token(&self) -> u64 {
        self.term().token
    }

    /// How much longer the work may go on without another renewal. It is read from the clock, so it is right even
    /// when the runtime is stalled.
    pub fn remaining(&self) -> Duration {
        Grant::remaining(&self.0.grant)
    }

    /// Whether the work may go on at this instant.
    pub fn is_valid(&self) -> bool {
        !self.remaining().is_zero()
    }

    /// The leadership as of the last renewal.
    #[doc(hidden)]
    pub fn term(&self) -> Term {
        Self::held(&self.0.grant.borrow()).0
    }

    /// Waits for a renewal that follows this call.
    #[doc(hidden)]
    pub fn renewed(&self) -> impl Future<Output = Term> + use<> {
        let (before, mut grant) = (self.term(), self.0.grant.clone());
        async move {
            let renewed = grant.wait_for(|grant| Self::held(grant).0 != before).await.map(|grant| Self::held(&grant).0);
            let Ok(term) = renewed else { return std::future::pending().await };
            term
        }
    }

    /// Waits until the work must stop, and says why.
    pub async fn lost(&self) -> Loss {
        self.loss(|_| true).await
    }

    /// Waits until the lease itself is gone. Await it while the work drains after a handover or a pause.
    pub async fn lapsed(&self) -> Loss {
        self.loss(Loss::is_lapse).await
    }

    async fn loss(&self, counts: fn(Loss) -> bool) -> Loss {
        let mut grant = self.0.grant.clone();
        loop {
            let (term, loss) = Self::held(&grant.borrow_and_update());
            match loss.filter(|&loss| counts(loss)) {
                Some(loss) => return loss,
                None if clock::now() >= term.deadline => return Loss::Expired,
                None => {}
            }
            if let Ok(Err(_)) = tokio::time::timeout(term.deadline - clock::now(), grant.changed()).await {
                return Loss::Stopped;
            }
        }
    }

    /// Gives it up, and says whether it was still held. After an error a successor waits out the lease at worst.
    pub async fn release(self) -> Result<bool, Error> {
        self.release_with(None, None).await
    }

    /// The same, with the reason and the work's exit status for the election's history.
    pub async fn release_as(self, ending: Ending, status: Option<u8>) -> Result<bool, Error> {
        self.release_with(Some(ending), status).await
    }

    async fn release_with(mut self, ending: Option<Ending>, status: Option<u8>) -> Result<bool, Error> {
        let (held, (done, answer)) = (self.is_valid(), oneshot::channel());
        self.0.resign(Farewell { ending, status, done: Some(done) });
        match self.0.seat.client().acknowledged(answer).await {
            Ok(()) => self.0.seat.flush().await,
            Err(error) if held => return Err(error),
            Err(_) => {}
        }
        Ok(held)
    }
}

impl fmt::Debug for Leadership {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Leadership").field("token", &self.token()).field("remaining", &self.remaining()).finish()
    }
}
