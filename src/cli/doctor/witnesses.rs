//! Examines each of a node's Sentinels, or each primary of its Cluster.

use std::collections::HashMap;

use futures_util::future::join_all;

use super::report::Findings;
use crate::protocol::Authority;
use crate::store::{Address, Fault, Kind, Node, Session, testimony};

const LIST_THEM: &str = "list each Sentinel once, by an address of its own";

/// Asks each witness, and notes where they disagree or are too few.
pub async fn examine(node: &Node, session: Option<&Session>, findings: &mut Findings) {
    let (target, elected) = (node.target(), session.and_then(Session::authority));
    let topic = match &target.kind {
        Kind::Plain => return,
        Kind::Sentinel { .. } => "sentinel",
        Kind::Cluster => "cluster",
    };
    let witnesses = elected.map_or(&target.addresses, |elected| &elected.witnesses);
    let answers = join_all(witnesses.iter().map(|address| ask(node, address))).await;
    for (address, answer) in witnesses.iter().zip(&answers) {
        match answer {
            Ok(Authority { primary, term, .. }) => {
                let fact = format!("{address} names {primary}, in epoch {term}");
                if elected.is_some_and(|elected| (&elected.primary, elected.term) != (primary, *term)) {
                    findings.warn(topic, fact, "unless a failover is under way, mend its link to the others");
                } else {
                    findings.ok(topic, fact);
                }
            }
            Err(fault) => findings.warn(topic, format!("{address}: {fault}"), ""),
        }
    }
    for retired in elected.iter().flat_map(|elected| &elected.retired) {
        if node.dial_witness(retired).await.is_err() {
            let fact = format!("the former primary {retired} is gone, which counts against the next failover");
            findings.warn(topic, fact, "bring it back, or CLUSTER FORGET it on every member");
        }
    }
    if let Kind::Sentinel { name } = &target.kind {
        let answering = witnesses.iter().zip(answers).filter_map(|(address, answer)| answer.ok().and(Some(address)));
        if let Err(fault) = count_sentinels(node, name, answering, findings).await {
            findings.warn(topic, format!("cannot tell the Sentinels apart: {fault}"), "grant +sentinel|myid");
        }
    }
}

async fn ask(node: &Node, address: &Address) -> Result<Authority<Address>, Fault> {
    Ok(testimony::of(node, &mut node.dial_witness(address).await?, address).await?.names)
}

/// A majority of the addresses means something only if each is one Sentinel, and another than the rest.
async fn count_sentinels(
    node: &Node,
    name: &str,
    addresses: impl Iterator<Item = &Address>,
    findings: &mut Findings,
) -> Result<(), Fault> {
    let (mut seen, mut known) = (HashMap::new(), 0);
    for address in addresses {
        let (ids, mut connection) = (node.sentinels_at(address).await?, node.dial_witness(address).await?);
        let state: HashMap<String, String> =
            redis::cmd("SENTINEL").arg("MASTER").arg(name).query_async(&mut connection).await?;
        known = known.max(state.get("num-other-sentinels").and_then(|count| count.parse().ok()).unwrap_or(0) + 1);
        if ids.len() > 1 {
            findings.unsound("sentinel", format!("{address} leads to several Sentinels"), LIST_THEM);
        } else if let Some(twin) = ids.into_iter().find_map(|id| seen.insert(id, address)) {
            findings.unsound("sentinel", format!("{address} is the same Sentinel as {twin}"), LIST_THEM);
        }
    }
    let listed = node.target().addresses.len();
    if listed < known {
        findings.warn("sentinel", format!("the URL lists {listed} of the {known} Sentinels"), LIST_THEM);
    }
    Ok(())
}
