//! A picture of a scope that keeps itself up to date, for `status --watch` and the console.
//!
//! All of it is read once a second. In between, a board that announces a change is read at once.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, interval, sleep, sleep_until};

use super::{Admin, Election, Error, NodeHealth, Overview, RECENT, Scope, State};
use crate::store::board::survey::Changes;
use crate::store::{Fault, Node};

/// The least time between two readings of everything, and between two searches for namespaces.
const REST: Duration = Duration::from_secs(1);
/// How long changes are gathered before they are read. A handover is several, and is best shown as one.
const GATHER: Duration = Duration::from_millis(25);
/// How often a subscription is put to the test.
const RESUBSCRIBE: Duration = Duration::from_secs(10);
/// How many announcements may wait. The next reading of everything makes up for any more.
const BACKLOG: usize = 4096;

/// A namespace and a name.
type Key = (String, String);
/// The outcome of the latest search for namespaces, if there has been one.
type Found = Option<Result<BTreeSet<String>, Error>>;

/// The latest that is known.
#[derive(Clone, Debug, Default)]
pub struct Picture {
    /// Each node; none before the first reading.
    pub nodes: Vec<NodeHealth>,
    /// By namespace and name.
    pub elections: BTreeMap<Key, Arc<Election>>,
    /// Why the latest reading failed. The elections are then those of the last that did not.
    pub problem: Option<Error>,
}

/// Follows a scope until it is dropped.
pub struct Feed {
    pictures: watch::Receiver<Picture>,
    _tasks: JoinSet<()>,
}

impl Feed {
    /// The picture. It changes at least with each reading of everything.
    pub fn watch(&self) -> watch::Receiver<Picture> {
        self.pictures.clone()
    }
}

impl Admin {
    /// Starts to follow a scope.
    pub fn follow(&self, scope: Scope) -> Feed {
        let (picture, pictures) = watch::channel(Picture::default());
        let (finder, found) = watch::channel(None);
        let (announcer, changes) = mpsc::channel(BACKLOG);
        let mut tasks = JoinSet::new();
        for voter in self.voters.iter() {
            tasks.spawn(listen(voter.node().clone(), found.clone(), announcer.clone()));
        }
        tasks.spawn(self.clone().search(scope.clone(), finder));
        tasks.spawn(self.clone().paint(scope, found, changes, picture));
        Feed { pictures, _tasks: tasks }
    }

    /// A search walks every key of a Redis that may be shared, so it takes a twentieth of the time at most.
    async fn search(self, scope: Scope, finder: watch::Sender<Found>) {
        loop {
            let (start, outcome) = (Instant::now(), self.namespaces(&scope).await);
            let rest = if outcome.is_ok() { REST.max(start.elapsed() * 20) } else { REST };
            // A list that was once found is better than none.
            let stands =
                matches!(&*finder.borrow(), Some(Ok(old)) if outcome.as_ref().ok().is_none_or(|new| new == old));
            if !stands {
                finder.send_replace(Some(outcome));
            }
            sleep(rest).await;
        }
    }

    async fn paint(
        self,
        scope: Scope,
        mut found: watch::Receiver<Found>,
        mut changes: mpsc::Receiver<Key>,
        picture: watch::Sender<Picture>,
    ) {
        while let Ok(Some(namespaces)) = found.wait_for(Option::is_some).await.map(|found| found.clone()) {
            let start = Instant::now();
            let reading = async { self.read_scope(&scope, &namespaces?).await }.await;
            picture.send_modify(|picture| picture.replace(reading));
            let due = Instant::now() + (start.elapsed() * 4).clamp(REST, REST * 2);
            loop {
                let first = tokio::select! {
                    biased;
                    () = sleep_until(due) => break,
                    Some(first) = changes.recv() => first,
                };
                sleep(GATHER).await;
                let mut changed = BTreeMap::<String, Option<BTreeSet<String>>>::new();
                let waiting = std::iter::from_fn(|| changes.try_recv().ok()).take(BACKLOG);
                for (namespace, name) in waiting.chain([first]) {
                    if !matches!(&scope, Scope::Name(_, only) if *only != name) {
                        changed.entry(namespace).or_default().get_or_insert_default().insert(name);
                    }
                }
                let Ok(overview) = self.read(&Vec::from_iter(changed), RECENT).await else { break };
                picture.send_modify(|picture| picture.amend(overview.elections, &scope));
            }
        }
    }
}

impl Picture {
    /// Whether the two differ in nothing but the times left of leases and quarantines.
    pub fn is_like(&self, other: &Self) -> bool {
        let health = |node: &NodeHealth| (node.up, node.quarantine_ms > 0);
        self.nodes.iter().map(health).eq(other.nodes.iter().map(health))
            && self.elections.len() == other.elections.len()
            && self.elections.values().zip(other.elections.values()).all(|(ours, theirs)| ours.is_like(theirs))
    }

    fn replace(&mut self, reading: Result<Overview, Error>) {
        match reading {
            Ok(overview) => *self = overview.into(),
            Err(problem) => {
                if let Error::Unreachable(nodes) = &problem {
                    self.nodes.clone_from(nodes);
                }
                self.problem = Some(problem);
            }
        }
    }

    fn amend(&mut self, elections: Vec<Election>, scope: &Scope) {
        for (key, election) in elections.into_iter().map(keyed) {
            match election.state {
                State::Unknown if !matches!(scope, Scope::Name(..)) => self.elections.remove(&key),
                _ => self.elections.insert(key, election),
            };
        }
    }
}

impl From<Overview> for Picture {
    fn from(Overview { nodes, elections }: Overview) -> Self {
        Self { nodes, elections: elections.into_iter().map(keyed).collect(), problem: None }
    }
}

fn keyed(election: Election) -> (Key, Arc<Election>) {
    ((election.namespace.clone(), election.name.clone()), Arc::new(election))
}

/// Passes on one node's announcements. Without them the picture is only slower.
async fn listen(node: Arc<Node>, mut found: watch::Receiver<Found>, announcer: mpsc::Sender<Key>) {
    loop {
        let Err(fault) = relay(&node, &mut found, &announcer).await;
        tracing::debug!(node = %node.target(), "cannot hear of changes: {fault}");
        sleep(REST).await;
    }
}

async fn relay(
    node: &Arc<Node>,
    found: &mut watch::Receiver<Found>,
    announcer: &mpsc::Sender<Key>,
) -> Result<std::convert::Infallible, Fault> {
    let (mut changes, mut test) = (Changes::open(node).await?, interval(RESUBSCRIBE));
    loop {
        tokio::select! {
            change = changes.next() => {
                _ = announcer.try_send(change?);
                continue;
            }
            Ok(()) = found.changed() => {}
            _ = test.tick() => {}
        }
        let namespaces = found.borrow().clone().and_then(Result::ok);
        changes.follow(&namespaces.unwrap_or_default()).await?;
    }
}
