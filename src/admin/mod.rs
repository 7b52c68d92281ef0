//! Seeing and steering elections: the one layer behind the admin verbs and the console.
//!
//! Reading writes nothing to Redis. Steering only leaves orders on an election's board, which its candidates obey; it
//! never touches a ledger entry, so it cannot cause two leaders.

mod appraisal;
mod error;
mod feed;
mod steer;
mod view;
mod voter;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::{StreamExt, TryStreamExt, stream};

pub use self::error::Error;
pub use self::feed::{Feed, Picture};
pub use self::steer::{Action, Request, Steered, local_user};
pub use self::view::{Candidate, Election, Kind, Leadership, NodeHealth, Signed, State, Time, Trouble};
use self::voter::{Reading, Voter};
use crate::protocol::majority;
use crate::store::board::WHOLE_HISTORY;
use crate::store::{Fault, Keys, Node, RedisConfig, check_max_lease, check_text};

/// How many leaderships come with each election of a list.
const RECENT: usize = 10;
/// How many namespaces are read at a time.
const ABREAST: usize = 32;

/// Which elections to read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Those of every namespace.
    Everything,
    /// Those of one namespace.
    Namespace(String),
    /// One name in a namespace, known or not.
    Name(String, String),
}

/// Elections and held locks, and the nodes that showed them.
#[derive(Clone, Debug, Default)]
pub struct Overview {
    /// Each node, in the order of the URLs.
    pub nodes: Vec<NodeHealth>,
    /// By namespace and name.
    pub elections: Vec<Election>,
}

/// Connections to each node, for all namespaces. Clones share them.
#[derive(Clone)]
pub struct Admin {
    redis: Arc<RedisConfig>,
    max_lease: Duration,
    voters: Arc<[Voter]>,
}

/// A namespace, and the names to read in it; `None` is all of them.
type Selection = (String, Option<BTreeSet<String>>);

impl Admin {
    /// Checks the settings and starts to connect. It needs a runtime. On a Cluster it starts at `home`'s primary.
    pub fn new(redis: &RedisConfig, home: &str, max_lease: Duration) -> Result<Self, Error> {
        check_max_lease(max_lease)?;
        let voters = Node::all(redis, home)?.into_iter().zip(&redis.urls).map(|(node, url)| Voter::start(node, url));
        Ok(Self { redis: Arc::new(redis.clone()), max_lease, voters: voters.collect() })
    }

    /// Reads the elections in a scope, each with its latest leaderships.
    pub async fn overview(&self, scope: &Scope) -> Result<Overview, Error> {
        self.read_scope(scope, &self.namespaces(scope).await?).await
    }

    /// Reads one election, with all of its history.
    pub async fn election(&self, namespace: &str, name: &str) -> Result<Election, Error> {
        check_text("name", name)?;
        let selection = (namespace.to_owned(), Some([name.to_owned()].into()));
        Ok(self.read(&[selection], WHOLE_HISTORY).await?.elections.remove(0))
    }

    async fn namespaces(&self, scope: &Scope) -> Result<BTreeSet<String>, Error> {
        if let Scope::Namespace(namespace) | Scope::Name(namespace, _) = scope {
            return Ok([namespace.clone()].into());
        }
        let found = join_all(self.voters.iter().map(Voter::namespaces)).await;
        self.health(&found, |_| Duration::ZERO)?;
        Ok(found.into_iter().flatten().flatten().collect())
    }

    async fn read_scope(&self, scope: &Scope, namespaces: &BTreeSet<String>) -> Result<Overview, Error> {
        let names = match scope {
            Scope::Name(_, name) => check_text("name", name).map(|()| Some([name.clone()].into()))?,
            _ => None,
        };
        let selections: Vec<_> = namespaces.iter().map(|namespace| (namespace.clone(), names.clone())).collect();
        let mut overview = self.read(&selections, RECENT).await?;
        overview.elections.retain(|election| names.is_some() || election.state != State::Unknown);
        Ok(overview)
    }

    async fn read(&self, selections: &[Selection], records: usize) -> Result<Overview, Error> {
        selections.iter().try_for_each(|(namespace, _)| Keys::new(namespace, 0).map(drop))?;
        let answers = join_all(self.voters.iter().map(|voter| read_node(voter, selections, records))).await;
        // Beside others, a namespace that nobody uses has no quarantine worth telling of.
        let quarantine = |readings: &Vec<Reading>| {
            let used = readings.iter().filter(|reading| readings.len() == 1 || reading.is_in_use());
            used.map(|reading| self.max_lease.saturating_sub(reading.age)).max().unwrap_or_default()
        };
        let nodes = self.health(&answers, quarantine)?;
        let mut answers: Vec<_> = answers.into_iter().flatten().map(Vec::into_iter).collect();
        let elections = selections.iter().flat_map(|(namespace, _)| {
            let readings = answers.iter_mut().filter_map(Iterator::next).collect();
            appraisal::of_namespace(namespace, readings, nodes.len(), self.max_lease)
        });
        Ok(Overview { elections: elections.collect(), nodes })
    }

    /// How each node has answered. It fails unless a majority has.
    fn health<T>(
        &self,
        answers: &[Result<T, Fault>],
        quarantine: impl Fn(&T) -> Duration,
    ) -> Result<Vec<NodeHealth>, Error> {
        let health = |(voter, answer): (&Voter, &Result<T, Fault>)| NodeHealth {
            address: voter.node().target().to_string(),
            up: answer.is_ok(),
            problem: answer.as_ref().err().map(Fault::to_string),
            quarantine_ms: answer.as_ref().map_or(0, |answer| quarantine(answer).as_millis() as u64),
        };
        let nodes: Vec<_> = self.voters.iter().zip(answers).map(health).collect();
        let enough = nodes.iter().filter(|node| node.up).count() >= majority(nodes.len());
        if enough { Ok(nodes) } else { Err(Error::Unreachable(nodes)) }
    }
}

async fn read_node(voter: &Voter, selections: &[Selection], records: usize) -> Result<Vec<Reading>, Fault> {
    voter.check().await?;
    let reads: Vec<_> =
        selections.iter().map(|(namespace, names)| voter.read(namespace, names.as_ref(), records)).collect();
    stream::iter(reads).buffered(ABREAST).try_collect().await
}
