//! What the line and the orders ask of a member: when to claim, and when to give way.

use std::time::Duration;

use super::{Member, Role};
use crate::elector::Loss;
use crate::protocol::{Handover, Patience, Place, Turn};
use crate::store::board::FRONT;

/// How long each standby leaves to the one before it.
const STAGGER: Duration = Duration::from_millis(10);
/// The least and the most that a standby adds for one of higher priority. In between it is a tenth of the lease.
const DEFERENCE: (Duration, Duration) = (Duration::from_millis(100), Duration::from_millis(500));
/// How long the others leave to an operator's choice.
const COURTESY: Duration = Duration::from_secs(1);

impl Member {
    /// A node that has just restarted knows only part of the line, so the worst place counts.
    pub(super) fn place(&self) -> Option<Place> {
        self.contacts.iter().filter_map(|contact| contact.place).max()
    }

    /// How long it leaves a free name to those before it.
    pub(super) fn wait_in_line(&self) -> Duration {
        let Place { rank, outranked } = self.place().unwrap_or(Place { rank: FRONT, outranked: false });
        let lease = self.subject.lease;
        let deference = if outranked { (lease / 10).clamp(DEFERENCE.0, DEFERENCE.1) } else { Duration::ZERO };
        (STAGGER * rank).min(lease / 5) + deference
    }

    fn firm_handover(&self, token: u64) -> Option<&Handover> {
        self.orders.handover_of(token).map(|order| &order.what).filter(|handover| handover.firm)
    }

    /// Whether it was told to hand over, and has seen no successor yet. So long it stays out of the line.
    pub(super) fn makes_way(&self) -> bool {
        self.closed.as_ref().is_some_and(|record| record.token == self.last_token)
            && self.firm_handover(self.last_token).is_some()
    }

    /// When to claim a free name. Nobody claims before having heard whether the election is paused.
    pub fn turn(&self) -> Turn {
        if self.orders.pause().is_some() || self.resumes_at.is_some() || !self.by_majority(|contact| contact.briefed) {
            return Turn::Never;
        }
        Turn::After(match self.firm_handover(self.last_token).and_then(|handover| handover.to.as_ref()) {
            _ if self.makes_way() => COURTESY * 2,
            Some(chosen) if **chosen == *self.card.id => Duration::ZERO,
            Some(_) => COURTESY + self.wait_in_line(),
            None => self.wait_in_line(),
        })
    }

    /// What the orders ask of the present leadership.
    pub fn demand(&self) -> Option<Loss> {
        let handover = self.firm_handover(self.open.as_ref()?.token);
        self.orders.pause().map(|_| Loss::Paused).or(handover.map(|_| Loss::Transferred))
    }

    /// Whether a campaign that does not wait has met a pause.
    pub fn gives_up(&self) -> bool {
        matches!(self.role, Role::Standby { patience, .. } if patience != Patience::Endless)
            && self.orders.pause().is_some()
    }

    /// Whether it is near enough to the front of the line to need news at once.
    pub fn is_in_front(&self) -> bool {
        let chosen = self.orders.handover_of(self.last_token).and_then(|order| order.what.to.as_deref());
        self.place().is_none_or(|place| place.rank < FRONT) || chosen == Some(&*self.card.id)
    }
}
