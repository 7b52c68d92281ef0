//! The connections that electors and locks share.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, timeout, timeout_at};

use super::driver::{Command, Driver, SeatId};
use super::queues::Queues;
use super::station::Health;
use super::ticket::SeatHandle;
use super::{Error, clock};
use crate::protocol::majority;
use crate::store::{Fault, Keys, Node, RedisConfig, Session, check_max_lease};

/// How much longer than the majority the other nodes may take over a question to all of them.
const STRAGGLING: Duration = Duration::from_millis(20);

/// One namespace of one Redis: a connection to each node, and a task that batches all calls. Clones share them.
///
/// The task ends once the client, and all that was built from it, is dropped and has released.
#[derive(Clone)]
pub struct Client(Arc<Shared>);

struct Shared {
    nodes: Vec<Arc<Node>>,
    max_lease: Duration,
    commands: mpsc::UnboundedSender<Command>,
    health: watch::Receiver<Vec<Health>>,
    seats: AtomicU64,
    queues: Queues<Arc<SeatHandle>>,
}

/// How one node is doing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeStatus {
    /// Its addresses, without credentials.
    pub address: String,
    /// Why it cannot be used, if it cannot.
    pub problem: Option<String>,
    /// How much longer it grants nothing.
    pub quarantine: Duration,
}

impl Client {
    /// Checks the settings and starts to connect in the background. It needs a tokio runtime.
    ///
    /// No candidate in the namespace may have a lease above `max_lease`. It is also how long a Redis that is new, or
    /// has lost its data, grants nothing.
    pub fn new(redis: &RedisConfig, namespace: &str, max_lease: Duration) -> Result<Self, Error> {
        check_max_lease(max_lease)?;
        let nodes = Node::all(redis, namespace)?;
        let runtime = tokio::runtime::Handle::try_current().map_err(|_| Error::NoRuntime)?;
        let (commands, inbox) = mpsc::unbounded_channel();
        let driver = Driver::new(&nodes, max_lease, inbox);
        let health = driver.health();
        runtime.spawn(driver);
        let (seats, queues) = (AtomicU64::new(0), Queues::new());
        Ok(Self(Arc::new(Shared { nodes, max_lease, commands, health, seats, queues })))
    }

    /// The namespace.
    pub fn namespace(&self) -> &str {
        self.keys().namespace()
    }

    /// The longest lease that anybody in the namespace may have.
    pub fn max_lease(&self) -> Duration {
        self.0.max_lease
    }

    /// How each node is doing, in the order of the URLs.
    pub fn nodes(&self) -> Vec<NodeStatus> {
        let status = |(node, health): (&Arc<Node>, &Health)| NodeStatus {
            address: node.target().to_string(),
            problem: health.session.as_ref().err().map(|fault| match fault {
                Some(fault) => fault.to_string(),
                None => "still connecting".into(),
            }),
            quarantine: health.quarantine_end - clock::now(),
        };
        self.0.nodes.iter().zip(self.0.health.borrow().iter()).map(status).collect()
    }

    /// How much longer a majority of the nodes grants nothing; zero if no majority is connected.
    pub fn quarantine(&self) -> Duration {
        let health = self.0.health.borrow();
        let mut ends: Vec<_> =
            health.iter().filter(|node| node.session.is_ok()).map(|node| node.quarantine_end).collect();
        ends.sort();
        ends.get(majority(health.len()) - 1).map_or(Duration::ZERO, |&end| end - clock::now())
    }

    /// Waits for a connection to a majority of the nodes. It fails as soon as too many have refused one.
    pub async fn connected(&self) -> Result<(), Error> {
        let needed = majority(self.0.nodes.len());
        let decided = |nodes: &Vec<Health>| {
            let hopeful = nodes.iter().filter(|node| !matches!(node.session, Err(Some(_))));
            hopeful.count() < needed || nodes.iter().filter(|node| node.session.is_ok()).count() >= needed
        };
        self.0.health.clone().wait_for(decided).await.map_err(|_| Error::Stopped)?;
        if self.is_connected() { Ok(()) } else { Err(self.unreachable()) }
    }

    /// Puts a question to every connected node, and returns the answers if they are a majority.
    #[doc(hidden)]
    pub async fn ask_all<T, F>(&self, question: impl Fn(Session) -> F) -> Result<Vec<T>, Error>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        self.connected().await?;
        let sessions: Vec<_> = self.0.health.borrow().iter().filter_map(|node| node.session.clone().ok()).collect();
        let mut questions: FuturesUnordered<_> = sessions.into_iter().map(question).collect();
        let (mut answers, mut fault) = (Vec::new(), Fault::timeout());
        let (needed, mut deadline) = (majority(self.0.nodes.len()), Instant::now() + self.redis().timeout);
        while let Ok(Some(answer)) = timeout_at(deadline, questions.next()).await {
            answers.extend(answer.map_err(|failed| fault = failed));
            if answers.len() == needed {
                deadline = deadline.min(Instant::now() + STRAGGLING);
            }
        }
        if answers.len() >= needed { Ok(answers) } else { Err(Error::Unreachable { problems: fault.to_string() }) }
    }

    pub(super) fn is_connected(&self) -> bool {
        self.0.health.borrow().iter().filter(|node| node.session.is_ok()).count() >= majority(self.0.nodes.len())
    }

    pub(super) fn unreachable(&self) -> Error {
        let problems = self.nodes().into_iter().filter_map(|node| Some(format!("{}: {}", node.address, node.problem?)));
        let problems = problems.reduce(|all, next| all + "; " + &next);
        Error::Unreachable { problems: problems.unwrap_or_else(|| Fault::timeout().to_string()) }
    }

    /// Waits for the driver to acknowledge something, for as long as a call may take.
    pub(super) async fn acknowledged<E>(&self, answer: impl Future<Output = Result<(), E>>) -> Result<(), Error> {
        match timeout(self.redis().timeout, answer).await {
            Ok(Ok(())) => Ok(()),
            _ if self.0.commands.is_closed() => Err(Error::Stopped),
            _ => Err(self.unreachable()),
        }
    }

    pub(super) fn keys(&self) -> &Keys {
        self.0.nodes[0].keys()
    }

    pub(super) fn redis(&self) -> &RedisConfig {
        self.0.nodes[0].config()
    }

    pub(super) fn voters(&self) -> &[Arc<Node>] {
        &self.0.nodes
    }

    pub(super) fn queues(&self) -> &Queues<Arc<SeatHandle>> {
        &self.0.queues
    }

    pub(super) fn next_seat(&self) -> SeatId {
        SeatId(self.0.seats.fetch_add(1, Ordering::Relaxed))
    }

    /// A driver that has stopped drops the command, and with it whatever was to carry the answer.
    pub(super) fn send(&self, command: Command) {
        let _ = self.0.commands.send(command);
    }
}
