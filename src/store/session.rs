//! One connection to a node's primary, and script calls on it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use redis::aio::MultiplexedConnection;
use redis::{Cmd, FromRedisValue, RedisError, RedisResult};

use super::dial::Peer;
use super::ledger::{self, Answer, Call};
use super::witnesses::Witnesses;
use super::{Address, ConfigError, Fault, Keys, Kind, RedisConfig, Target};
use crate::protocol::{Authority, Entry, Op, Stamp};

/// How often a client that only reads asks the witnesses, so as not to go on watching a deposed primary.
const RECHECK: Duration = Duration::from_millis(500);

/// How many entries one command reads.
const PAGE: usize = 2000;

/// A Lua script.
pub struct Script {
    source: &'static str,
    hash: String,
}

impl Script {
    /// Hashes the source.
    pub fn new(source: &'static str) -> Self {
        Self { source, hash: redis::Script::new(source).get_hash().to_owned() }
    }

    /// The Lua.
    pub fn source(&self) -> &'static str {
        self.source
    }
}

/// One voter of the quorum, for one namespace.
pub struct Node {
    config: Arc<RedisConfig>,
    target: Target,
    keys: Keys,
    /// The latest witnesses. A Cluster can be found through them when the members in the URL are gone.
    witnesses: Mutex<Vec<Address>>,
}

impl Node {
    /// The configuration's nodes. All of it is checked, and nothing is dialled.
    pub fn all(config: &RedisConfig, namespace: &str) -> Result<Vec<Arc<Self>>, ConfigError> {
        let (targets, config) = (Target::parse_all(config)?, Arc::new(config.clone()));
        config.check_files()?;
        let node = |target: Target| {
            let keys = Keys::new(namespace, target.database)?;
            Ok(Arc::new(Self { config: config.clone(), target, keys, witnesses: Mutex::default() }))
        };
        targets.into_iter().map(node).collect()
    }

    /// Credentials and timeouts.
    pub fn config(&self) -> &RedisConfig {
        &self.config
    }

    /// Its URL.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The namespace's keys on it.
    pub fn keys(&self) -> &Keys {
        &self.keys
    }

    /// Connects to the primary. Each call on the session has the configured timeout.
    pub async fn open(self: &Arc<Self>) -> Result<Session, Fault> {
        self.open_as(Peer::Server).await
    }

    pub(super) async fn open_as(self: &Arc<Self>, peer: Peer) -> Result<Session, Fault> {
        let vouched = if self.target.kind == Kind::Plain { None } else { Some(self.find_primary().await?) };
        let primary = vouched.as_ref().map_or(&self.target.addresses[0], |vouched| &vouched.authority.primary);
        let connection = self.config.dial(&self.target, primary, peer).await?;
        Ok(Session(Arc::new(Open { node: self.clone(), connection, vouched })))
    }

    async fn find_primary(self: &Arc<Self>) -> Result<Vouched, Fault> {
        let known = || self.witnesses.lock().expect("no panic under the lock");
        let mut addresses = self.target.addresses.clone();
        addresses.extend(known().iter().filter(|known| !self.target.addresses.contains(known)).cloned());
        let witnesses = Witnesses::new(self.clone());
        let authority = witnesses.elect(addresses).await?;
        known().clone_from(&authority.witnesses);
        Ok(Vouched { authority, witnesses, checked: Mutex::new(Instant::now()) })
    }
}

struct Vouched {
    authority: Authority<Address>,
    witnesses: Witnesses,
    checked: Mutex<Instant>,
}

struct Open {
    node: Arc<Node>,
    connection: MultiplexedConnection,
    vouched: Option<Vouched>,
}

/// A connection to the primary that a node had when it was opened. Clones share it.
#[derive(Clone)]
pub struct Session(Arc<Open>);

impl Session {
    /// The node.
    pub fn node(&self) -> &Arc<Node> {
        &self.0.node
    }

    /// The namespace's keys.
    pub fn keys(&self) -> &Keys {
        &self.0.node.keys
    }

    /// What the witnesses said, under Sentinel or Cluster.
    pub fn authority(&self) -> Option<&Authority<Address>> {
        self.0.vouched.as_ref().map(|vouched| &vouched.authority)
    }

    /// The connection, for plain commands.
    pub fn connection(&self) -> MultiplexedConnection {
        self.0.connection.clone()
    }

    /// Calls the ledger. Rule 8: a confirm or a renewal fails unless the witnesses then still name this primary.
    pub async fn call(&self, call: &Call) -> Result<Answer, Fault> {
        let term = self.authority().map(|authority| authority.term);
        let eval = |locks| self.eval(&ledger::SCRIPT, move |command| call.write(command, self.keys(), term, locks));
        let answer = async {
            let text: String = match eval(true).await {
                // Part of the slot has migrated. The ledger alone is always on one side.
                Err(error) if error.code() == Some("TRYAGAIN") => eval(false).await?,
                text => text?,
            };
            call.read(&text)
        };
        let Some(vouched) = &self.0.vouched else { return answer.await };
        let extends = call.requests.iter().any(|(_, request)| matches!(request.op, Op::Confirm | Op::Renew));
        let checked = || vouched.checked.lock().expect("no panic under the lock");
        if !extends && checked().elapsed() < RECHECK {
            let answer = answer.await?;
            // Two clients with different terms would go on resetting each other's epoch.
            if call.report.epoch.is_some_and(|epoch| epoch != answer.summary.epoch) {
                vouched.witnesses.uphold(&vouched.authority).await?;
            }
            return Ok(answer);
        }
        *checked() = Instant::now();
        // A holder counts its deadline from before this point, so the questions may go out beside the call.
        Ok(tokio::try_join!(biased; answer, vouched.witnesses.uphold(&vouched.authority))?.0)
    }

    /// Runs a script whose keys and arguments `write` adds. It survives a flushed script cache, and follows `ASK`.
    pub async fn eval<T: FromRedisValue>(&self, script: &Script, write: impl Fn(&mut Cmd)) -> RedisResult<T> {
        let command = |verb, body| {
            let mut command = redis::cmd(verb);
            write(command.arg(body));
            command
        };
        let mut connection = self.connection();
        let mut answer = command("EVALSHA", &*script.hash).query_async(&mut connection).await;
        if answer.as_ref().is_err_and(|error| error.code() == Some("NOSCRIPT")) {
            tracing::debug!(node = %self.node().target, "the script cache lacks a script (NOSCRIPT); sending it");
            answer = command("EVAL", script.source).query_async(&mut connection).await;
        }
        let (Some(address), Some(vouched)) = (answer.as_ref().err().and_then(asked_at), &self.0.vouched) else {
            return answer;
        };
        let Ok(mut importer) = vouched.witnesses.connection(&address).await else { return answer };
        let mut asking = redis::pipe();
        asking.ignore_errors().cmd("ASKING").ignore().add_command(command("EVAL", script.source));
        let (answer,): (redis::Value,) = asking.query_async(&mut importer).await?;
        Ok(redis::from_redis_value(answer.extract_error()?)?)
    }

    /// Reads all of the ledger's entries, as they are stored. One may be a dead holder's.
    pub async fn entries(&self) -> Result<Vec<(String, Stamp, Entry)>, Fault> {
        let (mut cursor, mut entries) = self.scan(0, PAGE).await?;
        while cursor != 0 {
            let (next, page) = self.scan(cursor, PAGE).await?;
            cursor = next;
            entries.extend(page);
        }
        // A scan may return a field twice.
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries.dedup_by(|a, b| a.0 == b.0);
        Ok(entries)
    }

    /// Reads about `count` of the ledger's entries from `cursor` on, and the next cursor, which is 0 at the end.
    pub async fn scan(&self, cursor: u64, count: usize) -> Result<(u64, Vec<(String, Stamp, Entry)>), Fault> {
        let (ledger, mut reads) = (self.keys().ledger(), redis::pipe());
        reads
            .hget(&ledger, "epoch")
            .cmd("HSCAN")
            .arg(&ledger)
            .arg(cursor)
            .arg("COUNT")
            .arg(count)
            .hget(&ledger, "epoch");
        let (before, (cursor, fields), after): (Option<String>, (u64, HashMap<_, _>), _) =
            reads.query_async(&mut self.connection()).await?;
        // A count means nothing without its epoch, and an epoch that is the same before and after held throughout.
        let epoch =
            Some(before).filter(|before| *before == after).flatten().and_then(|text| ledger::parse_epoch(&text));
        let entry = |(field, value): (&String, &String)| {
            let (name, count, entry) = ledger::parse_field(field, value)?;
            Some((name.to_owned(), Stamp { epoch: epoch?, count }, entry))
        };
        Ok((cursor, fields.iter().filter_map(entry).collect()))
    }
}

fn asked_at(error: &RedisError) -> Option<Address> {
    let (address, _) = error.redirect_node().filter(|_| error.code() == Some("ASK"))?;
    let (host, port) = address.rsplit_once(':')?;
    Some(Address { host: host.to_owned(), port: port.parse().ok()? })
}
