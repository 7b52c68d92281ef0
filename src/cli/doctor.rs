//! `tenure doctor`: says whether a Redis is fit for elections, and what to do about each thing that is not.

mod report;
mod rights;
mod server;
mod witnesses;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;

use self::report::{Findings, Report};
use super::{Outcome, flags};
use crate::Elector;
use crate::elector::DEFAULT_LEASE;
use crate::store::Node;

/// The verb's flags.
#[derive(clap::Args)]
pub struct Args {
    /// The lease to judge the latency by [default: 5s, or max-lease if that is less]
    #[arg(long, alias = "ttl", value_name = "DURATION", value_parser = flags::duration)]
    lease: Option<Duration>,
    /// Also check the rights to this key
    #[arg(long, value_name = "KEY")]
    lock_key: Option<String>,
    /// Ignored: all elections of a namespace need the same
    #[arg(long, hide = true)]
    name: Option<String>,
    #[command(flatten)]
    connection: flags::Connection,
}

/// What the candidates will ask of each node.
struct Needs {
    lease: Duration,
    max_lease: Duration,
    lock_key: Option<String>,
}

/// Runs the verb.
pub fn main(Args { connection, lease, lock_key, .. }: Args) -> Outcome {
    let max_lease = connection.max_lease;
    let needs = Needs { lease: lease.unwrap_or(DEFAULT_LEASE.min(max_lease)), max_lease, lock_key };
    let terms = Elector::builder(connection.redis(), "doctor").namespace(connection.namespace());
    let terms =
        needs.lock_key.iter().fold(terms.max_lease(max_lease).lease(needs.lease), |terms, key| terms.lock_key(key));
    terms.check()?;
    let nodes = Node::all(&connection.redis(), &connection.namespace())?;
    let report =
        super::block_on(async { Ok(Report::new(join_all(nodes.iter().map(|node| examine(node, &needs))).await)) })?;
    // A reader that has gone, such as `head`, does not change the verdict.
    _ = std::io::Write::write_all(&mut std::io::stdout(), report.to_string().as_bytes());
    Ok(if report.works() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn examine(node: &Arc<Node>, needs: &Needs) -> Findings {
    let mut findings = Findings::of(node.target().to_string());
    let session = node.open().await;
    witnesses::examine(node, session.as_ref().ok(), &mut findings).await;
    let examined = match session {
        Ok(session) => server::examine(&session, needs, &mut findings).await,
        Err(fault) => Err(fault),
    };
    if let Err(fault) = examined {
        findings.fail("connection", fault.to_string(), "");
    }
    findings
}
