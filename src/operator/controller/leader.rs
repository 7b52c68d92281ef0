//! Who leads, when Redis cannot say.
//!
//! An operator that has lost Redis does not know whether the leader has too, and a Redis that has lost its data names
//! nobody until the next renewal. Taking the label from a working leader would cut it off from its Service, so the last
//! leader is believed to lead until its own pod says otherwise.

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::watch;

use super::facts::Facts;
use crate::operator::api;
use crate::{Leader, State, Status};

const ASK_EVERY: Duration = Duration::from_secs(1);
const LARGEST_ANSWER: u64 = 64 << 10;

/// Keeps `believed` up to date with `observed`, until dropped.
pub async fn follow(
    mut observed: watch::Receiver<Status>,
    facts: &watch::Receiver<Facts>,
    believed: &watch::Sender<Status>,
) -> Infallible {
    let believe = |status| believed.send_if_modified(|known| std::mem::replace(known, status) != *known);
    loop {
        let seen = observed.borrow_and_update().clone();
        let last = believed.borrow().leader.clone();
        let doubted = last.filter(|_| matches!(seen.state, State::Unreachable | State::Quarantined));
        let settle = async {
            if let Some(leader) = doubted {
                believe(Status { leader: Some(leader.clone()), ..seen.clone() });
                while !has_stopped(&leader, facts).await {
                    tokio::time::sleep(ASK_EVERY).await;
                }
                believe(Status { leader: None, ..seen });
            } else if seen.state == State::Unreachable {
                believe(Status { leader: None, ..seen });
            } else {
                believe(seen);
            }
            std::future::pending::<()>().await;
        };
        tokio::select! {
            biased;
            () = settle => {}
            Ok(()) = observed.changed() => {}
        }
    }
}

async fn has_stopped(leader: &Leader, facts: &watch::Receiver<Facts>) -> bool {
    let address = {
        let facts = facts.borrow();
        match facts.pods.get(&*leader.id) {
            Some(pod) if pod.finished => return true,
            Some(pod) => pod.status_address,
            // The candidates of an Election made by hand need not be injected pods.
            None => return facts.election.as_deref().is_some_and(api::is_managed),
        }
    };
    let Some(address) = address else { return false };
    matches!(tokio::time::timeout(ASK_EVERY, denies_leading(address)).await, Ok(Ok(true)))
}

async fn denies_leading(pod: SocketAddr) -> io::Result<bool> {
    let mut stream = TcpStream::connect(pod).await?;
    stream.write_all(b"GET /metrics HTTP/1.0\r\n\r\n").await?;
    let mut metrics = String::new();
    stream.take(LARGEST_ANSWER).read_to_string(&mut metrics).await?;
    Ok(metrics.lines().any(|line| line.starts_with("leader_election_master_status") && line.ends_with(" 0")))
}
