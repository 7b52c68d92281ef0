//! One node, as a reader uses it: a connection that comes back by itself, so that no reading waits for a dead node.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::try_join_all;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::sleep;

use crate::store::board::survey::{self, Sheet};
use crate::store::{Fault, Keys, Kind, Node, RedisConfig, Session};

/// The pause between tries to connect.
const RETRY: Duration = Duration::from_millis(250);
/// How often the witnesses are asked whether the primary has been deposed.
const RECHECK: Duration = Duration::from_secs(5);

/// What a node shows of one namespace.
pub(super) struct Reading {
    pub age: Duration,
    pub sheets: BTreeMap<String, Sheet>,
}

impl Reading {
    pub fn is_in_use(&self) -> bool {
        self.sheets.values().any(|sheet| sheet.entry.is_some() || !sheet.board.candidates.is_empty())
    }
}

struct Connected {
    session: Session,
    /// On a Cluster, the session with each namespace's primary. Namespaces on one primary share it.
    shards: Mutex<HashMap<String, Session>>,
}

/// `None` until the first try has ended.
type Standing = Option<Result<Arc<Connected>, Fault>>;

pub(super) struct Voter {
    node: Arc<Node>,
    /// The configuration with this node's URL alone.
    redis: RedisConfig,
    standing: watch::Sender<Standing>,
    _keeper: JoinSet<()>,
}

impl Voter {
    pub fn start(node: Arc<Node>, url: &str) -> Self {
        let (standing, mut keeper) = (watch::Sender::new(None), JoinSet::new());
        keeper.spawn(keep_connected(node.clone(), standing.clone()));
        Self {
            redis: RedisConfig { urls: vec![url.to_owned()], ..node.config().clone() },
            node,
            standing,
            _keeper: keeper,
        }
    }

    pub fn node(&self) -> &Arc<Node> {
        &self.node
    }

    async fn connected(&self) -> Result<Arc<Connected>, Fault> {
        let mut standing = self.standing.subscribe();
        let known = standing.wait_for(Option::is_some).await.ok().and_then(|known| known.clone());
        known.unwrap_or(Err(Fault::closed()))
    }

    /// Fails if the node does not answer. A connection that was dropped while idle is replaced first.
    pub async fn check(&self) -> Result<(), Fault> {
        let ping = async || {
            let mut connection = self.connected().await?.session.connection();
            Ok::<_, Fault>(redis::cmd("TIME").exec_async(&mut connection).await)
        };
        let mut answer = ping().await?;
        if answer.as_ref().is_err_and(|error| error.is_connection_dropped()) {
            self.standing.send_replace(None);
            answer = ping().await?;
        }
        answer.map_err(|error| self.hang_up(error.into()))
    }

    fn hang_up(&self, fault: Fault) -> Fault {
        self.standing.send_replace(Some(Err(fault.clone())));
        fault
    }

    /// Reads these names, or all that the namespace lists.
    pub async fn read(
        &self,
        namespace: &str,
        names: Option<&BTreeSet<String>>,
        records: usize,
    ) -> Result<Reading, Fault> {
        let (connected, keys) = (self.connected().await?, Keys::new(namespace, self.node.target().database)?);
        let reading = async {
            let session = self.session_for(&connected, namespace).await?;
            let names = match names {
                Some(names) => Vec::from_iter(names.clone()),
                None => Vec::from_iter(session.names(&keys).await?),
            };
            let survey = session.survey(&keys, &names, records).await?;
            Ok(Reading { age: survey.age, sheets: names.into_iter().zip(survey.sheets).collect() })
        };
        reading.await.map_err(|fault| self.hang_up(fault))
    }

    async fn session_for(&self, connected: &Connected, namespace: &str) -> Result<Session, Fault> {
        if self.node.target().kind != Kind::Cluster || namespace == self.node.keys().namespace() {
            return Ok(connected.session.clone());
        }
        let shards = || connected.shards.lock().expect("no panic under the lock");
        if let Some(session) = shards().get(namespace) {
            return Ok(session.clone());
        }
        let opened = Node::all(&self.redis, namespace)?[0].open().await?;
        let shared = shards().values().chain([&connected.session]).find(|known| same_primary(known, &opened)).cloned();
        Ok(shards().entry(namespace.to_owned()).or_insert(shared.unwrap_or(opened)).clone())
    }

    /// The namespaces that have a ledger on this node.
    pub async fn namespaces(&self) -> Result<BTreeSet<String>, Fault> {
        self.check().await?;
        let session = self.connected().await?.session.clone();
        let servers = match session.authority().filter(|_| self.node.target().kind == Kind::Cluster) {
            Some(cluster) => {
                try_join_all(cluster.witnesses.iter().map(|at| self.redis.connect(&at.host, at.port))).await?
            }
            None => vec![session.connection()],
        };
        let scans = servers.into_iter().map(|mut server| async move { survey::namespaces(&mut server).await });
        let explain = |fault| Fault::new(format!("cannot list the namespaces: {fault}; --namespace needs no list"));
        Ok(try_join_all(scans).await.map_err(explain)?.into_iter().flatten().collect())
    }
}

fn same_primary(a: &Session, b: &Session) -> bool {
    a.authority().map(|authority| &authority.primary) == b.authority().map(|authority| &authority.primary)
}

/// On a Cluster the witnesses are the primaries, and a search for namespaces must cover them all.
fn same_servers(a: &Session, b: &Session) -> bool {
    let witnesses =
        |session: &Session| session.authority().map(|known| HashSet::<_>::from_iter(known.witnesses.clone()));
    same_primary(a, b) && witnesses(a) == witnesses(b)
}

async fn keep_connected(node: Arc<Node>, standing: watch::Sender<Standing>) {
    let mut news = standing.subscribe();
    loop {
        let opened = node.open().await;
        let current = standing.borrow().clone().and_then(Result::ok);
        if !matches!((&opened, current), (Ok(new), Some(old)) if same_servers(new, &old.session)) {
            let connected = |session| Arc::new(Connected { session, shards: Mutex::default() });
            standing.send_replace(Some(opened.map(connected)));
        }
        let broken = async { _ = news.wait_for(|standing| !matches!(standing, Some(Ok(_)))).await };
        tokio::select! {
            () = broken => {}
            () = sleep(RECHECK), if node.target().kind != Kind::Plain => {}
        }
        if matches!(*standing.borrow(), Some(Err(_))) {
            sleep(RETRY).await;
        }
    }
}
