//! Looks at a node without writing to it. One session serves every namespace that its server holds.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{Msg, PushInfo, PushKind};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::time::timeout;

use super::{Board, parse_orders};
use crate::protocol::Entry;
use crate::store::dial::Peer;
use crate::store::{Fault, Keys, Node, Script, Session, ledger};

static SCRIPT: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("survey.lua")));

/// The most names in one call. It bounds how long the script keeps the server from renewals.
const BATCH: usize = 100;
/// How many keys or fields one step of a scan covers.
const PAGE: usize = 2000;
/// How long an election stays listed after its last candidate has gone, in milliseconds.
const LISTED_FOR: f64 = 3_600_000.0;

/// What a node shows of one name.
#[derive(Clone, Debug, Default)]
pub struct Sheet {
    /// The ledger's entry and the time left of its lease, if there is any. The server's clock measures it.
    pub entry: Option<(Entry, Duration)>,
    /// The election's board.
    pub board: Board,
}

/// What a node shows of some names in one namespace.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// The age of the ledger's epoch, as last reported; zero if there is no ledger.
    pub age: Duration,
    /// One sheet for each name.
    pub sheets: Vec<Sheet>,
}

impl Session {
    /// Reads these names, each with its latest `records` leaderships.
    pub async fn survey(&self, keys: &Keys, names: &[impl AsRef<str>], records: usize) -> Result<Survey, Fault> {
        let mut survey = Survey::default();
        for batch in names.chunks(BATCH).chain(names.is_empty().then_some(names)) {
            let write = |command: &mut redis::Cmd| {
                command.arg(1).arg(keys.ledger()).arg(records);
                batch.iter().for_each(|name| _ = command.arg(name.as_ref()));
            };
            survey.add(&self.eval::<String>(&SCRIPT, write).await?).ok_or_else(Fault::garbled)?;
        }
        if survey.sheets.len() == names.len() { Ok(survey) } else { Err(Fault::garbled()) }
    }

    /// The names that have an entry, are paused, or have had a candidate within the hour.
    pub async fn names(&self, keys: &Keys) -> Result<BTreeSet<String>, Fault> {
        let (connection, mut reads) = (&mut self.connection(), redis::pipe());
        reads.cmd("TIME").cmd("ZRANGE").arg(keys.index()).arg(0).arg(-1).arg("WITHSCORES");
        let ((seconds, _), index): ((f64, f64), Vec<(String, f64)>) = reads.query_async(connection).await?;
        let recent = index.into_iter().filter(|(_, visited)| *visited > seconds * 1e3 - LISTED_FOR);
        let fields = scan(connection, &["HSCAN", &keys.ledger()], ":*").await?;
        let held = fields.iter().step_by(2).map(|field| field[1..].to_owned());
        Ok(recent.map(|(name, _)| name).chain(held).collect())
    }
}

impl Survey {
    fn add(&mut self, text: &str) -> Option<()> {
        let mut lines = text.split('\n');
        self.age = Duration::from_millis(lines.next()?.parse().ok()?);
        for (kind, text) in lines.filter_map(|line| line.split_once(' ')) {
            if kind == "name" {
                self.sheets.push(Sheet::default());
                continue;
            }
            let Sheet { entry, board } = self.sheets.last_mut()?;
            match kind {
                "entry" => {
                    let (left, value) = text.split_once(' ')?;
                    *entry = Some((ledger::parse_field(":", value)?.2, Duration::from_millis(left.parse().ok()?)));
                }
                "card" => board.candidates.extend(serde_json::from_str(text).ok()),
                "record" => board.history.extend(serde_json::from_str(text).ok()),
                _ => _ = board.orders.merge(parse_orders([(kind, text)])),
            }
        }
        Some(())
    }
}

/// The namespaces that have a ledger on this server. It walks all of the server's keys.
pub async fn namespaces(server: &mut MultiplexedConnection) -> Result<BTreeSet<String>, Fault> {
    let namespace = |key: &String| {
        let namespace = key.strip_prefix("tenure:{")?.strip_suffix("}:ledger")?;
        Keys::new(namespace, 0).is_ok().then(|| namespace.to_owned())
    };
    Ok(scan(server, &["SCAN"], "tenure:{*}:ledger").await?.iter().filter_map(namespace).collect())
}

async fn scan(server: &mut MultiplexedConnection, command: &[&str], pattern: &str) -> Result<Vec<String>, Fault> {
    let (mut cursor, mut found) = (0, Vec::new());
    loop {
        let mut step = redis::Cmd::new();
        step.arg(command).arg(cursor).arg("MATCH").arg(pattern).arg("COUNT").arg(PAGE);
        let (next, page): (u64, Vec<Vec<u8>>) = step.query_async(server).await?;
        found.extend(page.iter().map(|bytes| String::from_utf8_lossy(bytes).into_owned()));
        if next == 0 {
            return Ok(found);
        }
        cursor = next;
    }
}

/// A connection that hears which boards change.
pub struct Changes {
    session: Session,
    pushes: UnboundedReceiver<PushInfo>,
}

impl Changes {
    /// Connects to the node's primary. A Cluster passes messages to all of its members.
    pub async fn open(node: &Arc<Node>) -> Result<Self, Fault> {
        let (sender, pushes) = unbounded_channel();
        Ok(Self { session: node.open_as(Peer::Publisher(sender)).await?, pushes })
    }

    /// Subscribes to these namespaces. Doing so again shows whether the connection still works.
    pub async fn follow(&self, namespaces: &BTreeSet<String>) -> Result<(), Fault> {
        let node = self.session.node();
        for namespace in namespaces {
            let channel = format!("{}changes", Keys::new(namespace, node.target().database)?.channels());
            let subscribed = timeout(node.config().timeout, self.session.connection().subscribe(channel)).await;
            subscribed.map_err(|_| Fault::timeout())??;
        }
        Ok(())
    }

    /// The namespace and the name of the next board to change. It is cancel-safe.
    pub async fn next(&mut self) -> Result<(String, String), Fault> {
        let read = |message: Msg| {
            let (namespace, _) = message.get_channel_name().strip_prefix("tenure:{")?.split_once('}')?;
            Some((namespace.to_owned(), message.get_payload().ok()?))
        };
        while let Some(push) = self.pushes.recv().await.filter(|push| push.kind != PushKind::Disconnection) {
            if let Some(change) = Msg::from_push_info(push).and_then(read) {
                return Ok(change);
            }
        }
        Err(Fault::closed())
    }
}
