//! The caller's ends of a seat and of a campaign. Dropping one undoes it, which makes every future safe to cancel.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{OwnedMutexGuard, oneshot, watch};
use tokio::task::coop::unconstrained;
use tokio::time::{Instant, timeout};

use super::driver::{Command, SeatId};
use super::leadership::Grant;
use super::member::Member;
use super::seat::{Farewell, Instruction};
use super::{Client, Error, Leadership};
use crate::protocol::Patience;
use crate::store::ledger::Subject;

pub(super) struct SeatHandle {
    client: Client,
    id: SeatId,
    subject: Arc<Subject>,
    /// The grant of the latest campaign.
    grant: Mutex<Option<watch::Receiver<Grant>>>,
}

impl SeatHandle {
    pub fn open(client: &Client, subject: &Arc<Subject>, member: Option<Box<Member>>) -> Arc<Self> {
        let id = client.next_seat();
        client.send(Command::Open(id, subject.clone(), member));
        Arc::new(Self { client: client.clone(), id, subject: subject.clone(), grant: Mutex::default() })
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    pub fn subject(&self) -> &Subject {
        &self.subject
    }

    pub fn tell(&self, instruction: Instruction) {
        self.client.send(Command::Tell(self.id, instruction));
    }

    pub fn remaining(&self) -> Duration {
        self.grant.lock().expect("no panic under the lock").as_ref().map_or(Duration::ZERO, Grant::remaining)
    }

    /// Waits for the notice board to be up to date. It decides nothing, so failing is no error.
    pub async fn flush(&self) {
        if self.subject.elected {
            let (done, answer) = oneshot::channel();
            self.tell(Instruction::Flush(done));
            let _ = self.client.acknowledged(answer).await;
        }
    }
}

impl Drop for SeatHandle {
    fn drop(&mut self) {
        self.tell(Instruction::Close);
    }
}

/// One campaign, and the leadership that comes of it.
pub(super) struct Ticket {
    pub seat: Arc<SeatHandle>,
    pub grant: watch::Receiver<Grant>,
    resigned: bool,
    _turn: Option<OwnedMutexGuard<()>>,
}

impl Ticket {
    pub fn new(seat: Arc<SeatHandle>, patience: Patience, turn: Option<OwnedMutexGuard<()>>) -> Self {
        let (granter, grant) = watch::channel(Grant::Awaited);
        *seat.grant.lock().expect("no panic under the lock") = Some(grant.clone());
        seat.tell(Instruction::Campaign(patience, granter));
        Self { seat, grant, resigned: false, _turn: turn }
    }

    /// Waits for the outcome: a leadership, or `None` if patience has run out.
    pub async fn redeem(mut self) -> Result<Option<Leadership>, Error> {
        let grant = self.outcome().await?;
        Ok(self.into_leadership(grant))
    }

    /// The same, but gives up on a Redis that cannot be reached.
    pub async fn redeem_soon(mut self) -> Result<Option<Leadership>, Error> {
        let client = self.seat.client.clone();
        // A quarantine and then a dead holder take two max-leases.
        let (patience, give_up) = (client.redis().connect_timeout, Instant::now() + client.max_lease() * 3);
        let mut connected = client.is_connected();
        loop {
            if let Ok(grant) = timeout(patience, self.outcome()).await {
                return Ok(self.into_leadership(grant?));
            }
            let was_connected = std::mem::replace(&mut connected, client.is_connected());
            if !was_connected && !connected || Instant::now() > give_up {
                return Err(client.unreachable());
            }
        }
    }

    /// It ignores tokio's budget, under which a task that joins many campaigns polls them all again for every 128.
    async fn outcome(&mut self) -> Result<Grant, Error> {
        let decided = self.grant.wait_for(|grant| *grant != Grant::Awaited);
        Ok(*unconstrained(decided).await.map_err(|_| Error::Stopped)?)
    }

    fn into_leadership(self, grant: Grant) -> Option<Leadership> {
        matches!(grant, Grant::Held { .. }).then(|| Leadership::new(self))
    }

    pub fn resign(&mut self, farewell: Farewell) {
        if !std::mem::replace(&mut self.resigned, true) {
            self.seat.tell(Instruction::Resign(farewell));
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.resign(Farewell::default());
    }
}
