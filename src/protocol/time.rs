//! Instants and the durations that derive from a lease.

use std::ops::{Add, Sub};
use std::time::Duration;

/// An instant on the monotonic clock that keeps counting while the machine is suspended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BootTime(pub Duration);

impl Add<Duration> for BootTime {
    type Output = Self;

    fn add(self, later: Duration) -> Self {
        Self(self.0.saturating_add(later))
    }
}

/// The time from `earlier` to `self`, or zero if `earlier` is later.
impl Sub for BootTime {
    type Output = Duration;

    fn sub(self, earlier: Self) -> Duration {
        self.0.saturating_sub(earlier.0)
    }
}

/// Both clocks, read together. `boot` decides every deadline; `wall` only feeds tokens and what people read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Now {
    /// The monotonic clock.
    pub boot: BootTime,
    /// Microseconds since 1970.
    pub wall: u64,
}

/// A lease, and the schedule that follows from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Timings {
    /// How long others wait for a holder that has gone silent.
    pub lease: Duration,
}

impl Timings {
    /// Rule 6: how long a request that a majority accepted lets its sender work. The margin covers clock drift.
    pub fn validity(self) -> Duration {
        self.lease.saturating_sub((self.lease / 50).max(Duration::from_millis(50)))
    }

    /// When to renew after a request sent at `sent`: a fifth of the lease later, rounded down to a hundredth of it so
    /// that the renewals of many locks share a call.
    pub fn next_renewal(self, sent: BootTime) -> BootTime {
        let due = (sent + self.lease / 5).0;
        BootTime(due - Duration::from_nanos_u128(due.as_nanos() % (self.lease / 100).as_nanos()))
    }

    /// How often a standby reads the ledger, in case a published message was lost.
    pub fn poll(self) -> Duration {
        self.lease / 2
    }

    /// How often it reads while a client other than tenure, which publishes nothing, has the lock key.
    pub fn foreign_poll(self) -> Duration {
        (self.lease / 20).min(Duration::from_millis(250))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn timings(lease_ms: u64) -> Timings {
        Timings { lease: Duration::from_millis(lease_ms) }
    }

    #[test]
    fn the_margin_is_a_fiftieth_of_the_lease_and_at_least_50_ms() {
        assert_eq!(timings(10_000).validity(), Duration::from_millis(9800));
        assert_eq!(timings(1500).validity(), Duration::from_millis(1450));
    }

    #[test]
    fn renewals_sent_close_together_fall_due_together() {
        let due = |sent_ms| timings(5000).next_renewal(BootTime(Duration::from_millis(sent_ms))).0.as_millis();
        assert_eq!([due(100), due(149), due(150)], [1100, 1100, 1150]);
    }
}
