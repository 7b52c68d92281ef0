//! Ends a namespace's quarantine, on the caller's word that nobody leads in it.

use std::sync::Arc;

use futures_util::future::try_join_all;

use super::ledger::Call;
use super::{Fault, MAX_LEASE, Node, Session};
use crate::protocol::Report;

/// Reports each ledger as old enough, unless one has an entry.
///
/// Every node must answer, since the one that does not may be the one that remembers a leader.
pub async fn initialise(nodes: &[Arc<Node>]) -> Result<(), Fault> {
    let blame = |node: &Node, fault: Fault| Fault::new(format!("{}: {fault}", node.target()));
    let vacant = nodes.iter().map(async |node| open_vacant(node).await.map_err(|fault| blame(node, fault)));
    for session in try_join_all(vacant).await? {
        declare_old(&session).await.map_err(|fault| blame(session.node(), fault))?;
    }
    Ok(())
}

async fn open_vacant(node: &Arc<Node>) -> Result<Session, Fault> {
    let session = node.open().await?;
    match session.entries().await?.first() {
        None => Ok(session),
        Some((name, _, entry)) => Err(Fault::new(format!(
            "{:?} holds {name:?}, so the namespace is in use; let the candidates wait instead",
            entry.id
        ))),
    }
}

async fn declare_old(session: &Session) -> Result<(), Fault> {
    let epoch = Some(session.call(&Call::default()).await?.summary.epoch);
    let report = Report { epoch, age: MAX_LEASE, seen: 0, max_lease: MAX_LEASE };
    match session.call(&Call { report, requests: Vec::new() }).await?.summary {
        summary if summary.age < MAX_LEASE => Err(Fault::new("the ledger was lost meanwhile; run this again")),
        _ => Ok(()),
    }
}
