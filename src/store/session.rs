//! One connection to a node's primary, and script calls on it.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use redis::aio::MultiplexedConnection;
use redis::{Cmd, FromRedisValue, RedisError, RedisResult};

use super::ledger::{self, Answer, Call};
use super::witnesses::Witnesses;
use super::{Address, Fault, Keys, Node};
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

struct Vouched {
    authority: Authority<Address>,
    witnesses: Witnesses,
    checked: Mutex<Instant>,
}

struct Open {
    node: Arc<Node>,
    connection: MultiplexedConnection,
    vouched: Option<Vouched>,
    /// The hashes of the scripts that have run on this connection.
    cached: Mutex<HashSet<&'static str>>,
}

/// A connection to the primary that a node had when it was opened. Clones share it.
#[derive(Clone)]
pub struct Session(Arc<Open>);

impl Session {
    pub(super) fn new(
        node: Arc<Node>,
        connection: MultiplexedConnection,
        vouched: Option<(Authority<Address>, Witnesses)>,
    ) -> Self {
        let checked = Mutex::new(Instant::now());
        let vouched = vouched.map(|(authority, witnesses)| Vouched { authority, witnesses, checked });
        Self(Arc::new(Open { node, connection, vouched, cached: Mutex::default() }))
    }

    /// The node.
    pub fn node(&self) -> &Arc<Node> {
        &self.0.node
    }

    /// The namespace's keys.
    pub fn keys(&self) -> &Keys {
        self.0.node.keys()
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
    pub async fn eval<T: FromRedisValue>(&self, script: &'static Script, write: impl Fn(&mut Cmd)) -> RedisResult<T> {
        let command = |verb, body| {
            // Room for one request, so that a handover's calls do not grow step by step.
            let mut command = Cmd::with_capacity(24, 512);
            write(command.arg(verb).arg(body));
            command
        };
        let mut connection = self.connection();
        let cached = || self.0.cached.lock().expect("no panic under the lock");
        let mut answer = command("EVALSHA", &*script.hash).query_async(&mut connection).await;
        if answer.as_ref().is_err_and(|error| error.code() == Some("NOSCRIPT")) {
            if cached().remove(&*script.hash) {
                tracing::info!(node = %self.node().target(), "the script cache was flushed (NOSCRIPT); filling it again");
            }
            answer = command("EVAL", script.source).query_async(&mut connection).await;
        } else if answer.is_ok() {
            cached().insert(&script.hash);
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
