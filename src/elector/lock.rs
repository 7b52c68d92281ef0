//! Mutual exclusion for application code.

use std::sync::Arc;
use std::time::Duration;

use super::ticket::{SeatHandle, Ticket};
use super::{Builder, Client, Error, Leadership};
use crate::protocol::Patience;
use crate::store::RedisConfig;
use crate::store::ledger::Subject;

/// A held [`Lock`]. It is renewed until it is released or dropped.
pub type LockGuard = Leadership;

/// Builds a [`Lock`].
pub type LockBuilder = Builder<()>;

/// A named lock with a fencing token. Unlike an election it leaves nothing in Redis once it is released.
///
/// An acquisition also excludes others in this process. Dropping any of the futures leaks nothing.
#[derive(Clone)]
pub struct Lock {
    client: Client,
    subject: Arc<Subject>,
}

impl Client {
    /// A lock on this client's connections.
    pub fn lock(&self, name: impl Into<String>) -> LockBuilder {
        Builder::on_client(self, name.into())
    }
}

impl LockBuilder {
    /// Checks the settings. It needs a tokio runtime.
    pub fn build(self) -> Result<Lock, Error> {
        let (client, subject, ()) = self.connect(false)?;
        Ok(Lock { client, subject })
    }
}

impl Lock {
    /// A lock with connections of its own. For many locks, share a [`Client`].
    pub fn builder(redis: impl Into<RedisConfig>, name: impl Into<String>) -> LockBuilder {
        Builder::on_redis(redis.into(), name.into())
    }

    /// Takes the lock, or says at once with `None` that somebody has it.
    ///
    /// It waits out a quarantine, or a holder whose lease has run out unreleased: about the max-lease at most.
    pub async fn try_acquire(&self) -> Result<Option<LockGuard>, Error> {
        Ticket::new(self.seat(), Patience::UntilShown, None).redeem_soon().await
    }

    /// Takes the lock, waiting for `timeout` at most. The waiters of one [`Client`] are served in order.
    pub async fn acquire(&self, timeout: Duration) -> Result<LockGuard, Error> {
        match tokio::time::timeout(timeout, self.wait()).await {
            Ok(guard) => guard?.ok_or(Error::Stopped),
            Err(_) if self.client.is_connected() => Err(Error::Timeout(timeout)),
            Err(_) => Err(self.client.unreachable()),
        }
    }

    /// A waiter that gives up leaves its seat to the next, which so need not watch a dead holder's lease afresh.
    async fn wait(&self) -> Result<Option<LockGuard>, Error> {
        let mut turn = self.client.queues().turn(&self.subject).await;
        let seat = turn.left.get_or_insert_with(|| self.seat()).clone();
        let guard = Ticket::new(seat, Patience::Endless, None).redeem().await;
        *turn.left = None;
        guard
    }

    fn seat(&self) -> Arc<SeatHandle> {
        SeatHandle::open(&self.client, &self.subject, None)
    }
}
