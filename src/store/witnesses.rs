//! Rule 8's rounds of questions, and the connections that they use.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::future::{BoxFuture, Shared};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use redis::aio::MultiplexedConnection;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::{Address, Fault, Kind, Node, testimony};
use crate::protocol::{Authority, Poll, Testimony};

/// How long a witness that could not be reached is left alone.
const REST: Duration = Duration::from_millis(500);
/// How often the witnesses are asked while a server that does not answer holds up a connection.
const ASK_AGAIN: Duration = Duration::from_millis(200);

type Dialling = Shared<BoxFuture<'static, Result<MultiplexedConnection, Fault>>>;

/// The witnesses of one session.
pub(super) struct Witnesses {
    node: Arc<Node>,
    connections: Mutex<Connections>,
}

#[derive(Default)]
struct Connections {
    by_address: HashMap<Address, (Dialling, Instant)>,
    /// A round ends with its majority; these tasks finish dialling the slower witnesses for the next one.
    dialling: JoinSet<()>,
}

impl Witnesses {
    pub fn new(node: Arc<Node>) -> Self {
        Self { node, connections: Mutex::default() }
    }

    /// Finds the primary to use. One that was adopted `before` need only be upheld, as on the connection that it had.
    ///
    /// A frozen witness holds up its round, so further rounds start meanwhile, and the first to end decides.
    pub async fn elect(&self, before: Option<&Authority<Address>>) -> Result<Authority<Address>, Fault> {
        let mut rounds = FuturesUnordered::new();
        loop {
            rounds.push(self.round(before));
            if let Ok(Some(outcome)) = timeout(ASK_AGAIN, rounds.next()).await {
                return outcome;
            }
        }
    }

    /// Asks the URL's servers, the last witnesses in case those are gone, and every witness that any of them names.
    async fn round(&self, before: Option<&Authority<Address>>) -> Result<Authority<Address>, Fault> {
        let (listed, known) = (&self.node.target().addresses, before.iter().flat_map(|before| &before.witnesses));
        let mut addresses: Vec<_> = listed.iter().chain(known.filter(|at| !listed.contains(at))).cloned().collect();
        let mut questions: FuturesUnordered<_> = addresses.iter().map(|at| self.ask(at.clone())).collect();
        let (mut poll, mut fault, mut retired) = (Poll::default(), None, false);
        while let Some(answer) = questions.next().await {
            let Ok(testimony) = answer.map_err(|failed| fault = Some(failed)) else { continue };
            retired |= !testimony.names.retired.is_empty();
            for witness in testimony.names.witnesses.iter().chain(&testimony.names.retired) {
                if !addresses.contains(witness) {
                    addresses.push(witness.clone());
                    questions.push(self.ask(witness.clone()));
                }
            }
            poll.add(testimony);
            if let Some(authority) = poll.elects().or(before.filter(|before| poll.upholds(before))) {
                return Ok(authority.clone());
            }
        }
        let detail = fault.map_or("a failover may be under way".into(), |fault| fault.to_string());
        let remedy = if retired { "; bring former primaries back, or CLUSTER FORGET them" } else { "" };
        Err(Fault::new(format!("no majority of {} names one primary; {detail}{remedy}", self.title())))
    }

    /// Fails unless a majority, asked from now on, still names `authority`.
    pub async fn uphold(&self, authority: &Authority<Address>) -> Result<(), Fault> {
        let mut questions: FuturesUnordered<_> = authority.witnesses.iter().map(|at| self.ask(at.clone())).collect();
        let (mut poll, mut cause) = (Poll::default(), String::new());
        while let Some(answer) = questions.next().await {
            let Ok(testimony) = answer.map_err(|fault| cause = format!("; {fault}")) else { continue };
            poll.add(testimony);
            if poll.upholds(authority) {
                return Ok(());
            }
        }
        Err(Fault::new(format!(
            "no majority of {} still names {} as the primary{cause}",
            self.title(),
            authority.primary
        )))
    }

    /// Returns once `authority` is no longer upheld.
    pub async fn depose(&self, authority: &Authority<Address>) -> Fault {
        loop {
            sleep(ASK_AGAIN).await;
            if let Err(fault) = self.uphold(authority).await {
                return fault;
            }
        }
    }

    /// A connection that has been closed since the last question is made again, so that it does not cost a vote.
    async fn ask(&self, address: Address) -> Result<Testimony<Address>, Fault> {
        let ask_once = async || {
            let answer = testimony::of(&self.node, &mut self.connection(&address).await?, &address).await;
            if answer.is_err() {
                self.connections.lock().expect("no panic under the lock").by_address.remove(&address);
            }
            answer
        };
        let answer = match ask_once().await {
            Err(fault) if fault == Fault::closed() => ask_once().await,
            answer => answer,
        };
        answer.map_err(|fault| Fault::new(format!("{address}: {fault}")))
    }

    fn title(&self) -> &'static str {
        if self.node.target().kind == Kind::Cluster { "the Cluster's primaries" } else { "the Sentinels" }
    }

    /// The connection to a witness, which is made if there is none.
    pub fn connection(&self, address: &Address) -> Dialling {
        let mut connections = self.connections.lock().expect("no panic under the lock");
        if let Some((dialling, since)) = connections.by_address.get(address)
            && (dialling.peek().is_none_or(Result::is_ok) || since.elapsed() < REST)
        {
            return dialling.clone();
        }
        let (node, to) = (self.node.clone(), address.clone());
        let dialling = async move { node.dial_witness(&to).await }.boxed().shared();
        while connections.dialling.try_join_next().is_some() {}
        connections.dialling.spawn(dialling.clone().map(drop));
        connections.by_address.insert(address.clone(), (dialling.clone(), Instant::now()));
        dialling
    }
}
