//! Rule 8's rounds of questions, and the connections that they use.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::future::{BoxFuture, Shared};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use redis::aio::MultiplexedConnection;
use tokio::task::JoinSet;

use super::dial::Peer;
use super::{Address, Fault, Kind, Node, testimony};
use crate::protocol::{Authority, Poll, Testimony};

/// How long a witness that could not be reached is left alone.
const REST: Duration = Duration::from_millis(500);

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

    /// Finds the primary to adopt, starting from `addresses` and asking every witness that they name.
    pub async fn elect(&self, mut addresses: Vec<Address>) -> Result<Authority<Address>, Fault> {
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
            if let Some(authority) = poll.elects() {
                return Ok(authority.clone());
            }
        }
        let detail = fault.map_or("a failover may be under way".into(), |fault| fault.to_string());
        let remedy = if retired { "; bring former primaries back, or CLUSTER FORGET them" } else { "" };
        Err(Fault::new(format!("no majority of the witnesses names one primary; {detail}{remedy}")))
    }

    /// Fails unless a majority, asked from now on, still names `authority`.
    pub async fn uphold(&self, authority: &Authority<Address>) -> Result<(), Fault> {
        let mut questions: FuturesUnordered<_> = authority.witnesses.iter().map(|at| self.ask(at.clone())).collect();
        let mut poll = Poll::default();
        while let Some(answer) = questions.next().await {
            let Ok(testimony) = answer else { continue };
            poll.add(testimony);
            if poll.upholds(authority) {
                return Ok(());
            }
        }
        Err(Fault::new(format!("no majority of the witnesses still names {} as the primary", authority.primary)))
    }

    async fn ask(&self, address: Address) -> Result<Testimony<Address>, Fault> {
        let (target, blame) = (self.node.target(), |fault| Fault::new(format!("{address}: {fault}")));
        let connection = &mut self.connection(&address).await.map_err(blame)?;
        let answer = match &target.kind {
            Kind::Sentinel { name } => testimony::of_sentinel(connection, &address, &target.addresses, name).await,
            _ => testimony::of_member(connection, &address, &self.node.keys().ledger(), target.tls).await,
        };
        if answer.is_err() {
            self.connections.lock().expect("no panic under the lock").by_address.remove(&address);
        }
        answer.map_err(blame)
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
        let peer = if node.target().kind == Kind::Cluster { Peer::Server } else { Peer::Sentinel };
        let dialling = async move { node.config().dial(node.target(), &to, peer).await }.boxed().shared();
        while connections.dialling.try_join_next().is_some() {}
        connections.dialling.spawn(dialling.clone().map(drop));
        connections.by_address.insert(address.clone(), (dialling.clone(), Instant::now()));
        dialling
    }
}
