//! Taking part in an election, and watching one.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, oneshot, watch};
use tokio::task::coop::unconstrained;

use super::member::Member;
use super::seat::Instruction;
use super::ticket::{SeatHandle, Ticket};
use super::{Activity, Builder, Client, Error, Leadership, Status, host_name};
use crate::protocol::{Card, Patience, Term};
use crate::store::{ConfigError, PRIORITIES, RedisConfig};

/// What only an elector has to say about itself.
#[derive(Default)]
pub struct Standing {
    priority: i16,
    instance: Option<u64>,
}

/// Builds an [`Elector`].
pub type ElectorBuilder = Builder<Standing>;

/// One candidate in an election. Clones are the same candidate.
#[derive(Clone)]
pub struct Elector {
    seat: Arc<SeatHandle>,
    status: watch::Receiver<Status>,
    /// Held from the start of a campaign to the release, so that a candidate has one leadership at a time.
    turn: Arc<Mutex<()>>,
}

/// Follows an election without competing.
pub struct Observer(Elector);

impl Client {
    /// An elector on this client's connections.
    pub fn elector(&self, name: impl Into<String>) -> ElectorBuilder {
        Builder::on_client(self, name.into())
    }

    /// Follows an election, for as long as the observer lives.
    pub fn observe(&self, name: impl Into<String>) -> Result<Observer, Error> {
        self.elector(name).lease(self.max_lease()).build().map(Observer)
    }
}

impl ElectorBuilder {
    /// The highest priority among the live candidates is preferred at the next election: -1000 to 1000, by default 0.
    /// It never unseats a leader.
    pub fn priority(mut self, priority: i16) -> Self {
        self.kind.priority = priority;
        self
    }

    /// Lets a process that replaces another take over its announcement, by giving the same random number.
    #[doc(hidden)]
    pub fn instance(mut self, instance: u64) -> Self {
        self.kind.instance = Some(instance);
        self
    }

    /// Checks the settings, without a runtime and without connecting.
    pub fn check(&self) -> Result<(), ConfigError> {
        if !PRIORITIES.contains(&self.kind.priority) {
            return Err(ConfigError::Priority(self.kind.priority));
        }
        self.check_terms()
    }

    /// Checks the settings and starts to follow the election. It needs a tokio runtime.
    pub fn build(self) -> Result<Elector, Error> {
        self.check()?;
        let (client, subject, Standing { priority, instance }) = self.connect(true)?;
        let (id, version) = (subject.id.clone(), env!("CARGO_PKG_VERSION").into());
        let card = Card { id, host: host_name().into(), version, priority, orders: 0 };
        let (publisher, status) = watch::channel(Status::default());
        let member = Member::new(subject.clone(), card, instance, client.voters().len(), publisher);
        Ok(Elector { seat: SeatHandle::open(&client, &subject, Some(Box::new(member))), status, turn: Arc::default() })
    }
}

impl Elector {
    /// An elector with connections of its own. For many elections, share a [`Client`].
    pub fn builder(redis: impl Into<RedisConfig>, name: impl Into<String>) -> ElectorBuilder {
        Builder::on_redis(redis.into(), name.into())
    }

    /// Waits until this candidate leads, through any outage of Redis. Dropping the future withdraws it.
    ///
    /// An earlier leadership must be released or dropped first, which says that its work has stopped.
    pub async fn campaign(&self) -> Result<Leadership, Error> {
        // Yielding here would part the campaign from the elector's first visit, and so cost Redis a second one.
        let turn = unconstrained(self.turn.clone().lock_owned()).await;
        Ticket::new(self.seat.clone(), Patience::Endless, Some(turn)).redeem().await?.ok_or(Error::Stopped)
    }

    /// Leads, unless a leader proves to be alive or the election is paused. It waits out a dead leader and a quarantine.
    pub async fn try_campaign(&self) -> Result<Option<Leadership>, Error> {
        let Ok(turn) = self.turn.clone().try_lock_owned() else { return Ok(None) };
        Ticket::new(self.seat.clone(), Patience::UntilAlive, Some(turn)).redeem_soon().await
    }

    /// Who leads, and what this candidate is doing.
    pub fn watch(&self) -> watch::Receiver<Status> {
        self.status.clone()
    }

    /// How much longer this candidate may work, by the clock; zero if it does not lead.
    pub fn remaining(&self) -> Duration {
        self.seat.remaining()
    }

    /// Calls `listener` with all that this candidate does from now on. It runs in the client's task: keep it short.
    pub fn listen(&self, listener: impl Fn(Activity) + Send + 'static) {
        self.seat.tell(Instruction::Listen(Box::new(listener)));
    }

    /// Makes this candidate's later tokens exceed `token`, such as one that a fenced resource remembers.
    pub fn see_token(&self, token: u64) {
        self.seat.tell(Instruction::SeeToken(token));
    }

    /// Releases the leadership of a dead process. The caller vouches that its work has stopped.
    #[doc(hidden)]
    pub async fn abandon(&self, term: Term) {
        let (done, answer) = oneshot::channel();
        self.seat.tell(Instruction::Abandon(term, done));
        // If this fails, the entry runs out like that of any other dead leader.
        let _ = self.client().acknowledged(answer).await;
    }

    /// Waits, for one call's timeout at most, until Redis knows that this candidate has stopped campaigning.
    pub async fn flush(&self) {
        self.seat.flush().await;
    }

    /// The client whose connections it uses.
    pub fn client(&self) -> &Client {
        self.seat.client()
    }

    /// The election's namespace.
    pub fn namespace(&self) -> &str {
        self.client().namespace()
    }

    /// The election's name.
    pub fn name(&self) -> &str {
        &self.seat.subject().name
    }

    /// This candidate's display id.
    pub fn id(&self) -> &str {
        &self.seat.subject().id
    }

    /// Its lease.
    pub fn lease(&self) -> Duration {
        self.seat.subject().lease
    }
}

impl Observer {
    /// Who leads.
    pub fn watch(&self) -> watch::Receiver<Status> {
        self.0.watch()
    }
}
