//! Says in the log what a candidate is doing or waiting for, each time that changes.

use std::time::Duration;

use tracing::{info, warn};

use crate::{Elector, State, Status};

/// How long a change waits, so that logging stays out of a handover's way and its middle is not told.
const SETTLING: Duration = Duration::from_millis(20);

pub(super) async fn narrate(elector: Elector) {
    let (mut status, mut told) = (elector.watch(), None);
    // Until a first try has ended, there is nothing to say about Redis.
    _ = elector.client().connected().await;
    loop {
        tokio::time::sleep(SETTLING).await;
        let now = status.borrow_and_update().clone();
        // A paused or cut-off candidate has one thing to say, whoever it last saw leading.
        let story = (now.state, now.foreign_holder, now.leader.clone().filter(|_| now.state == State::Standby));
        let knows = now.informed || now.state == State::Unreachable;
        if knows && told.replace(story.clone()) != Some(story) {
            tell(&elector, now);
        }
        if status.changed().await.is_err() {
            return;
        }
    }
}

fn tell(elector: &Elector, status: Status) {
    let (name, id) = (elector.name(), elector.id());
    match (status.state, status.leader) {
        (State::Leading, leader) => info!(name, id, token = leader.map(|leader| leader.token), "leading"),
        (State::Standby, Some(leader)) => info!(name, id, leader = &*leader.id, token = leader.token, "standing by"),
        (State::Standby, None) if status.foreign_holder => {
            info!(name, id, "standing by: another client has the lock key")
        }
        (State::Standby, None) => info!(name, id, "standing by: nobody leads"),
        (State::Paused, _) => info!(name, id, "waiting: the election is paused"),
        (State::Quarantined, _) => {
            let seconds = elector.client().quarantine().as_secs_f64();
            info!(
                name,
                id, "waiting: {seconds:.1} s of quarantine left, as Redis is new or may have forgotten a leader"
            );
        }
        (State::Unreachable, _) => {
            let nodes = elector.client().nodes();
            let up = nodes.iter().filter(|node| node.problem.is_none()).count();
            warn!(name, id, "cannot compete: Redis is unreachable ({up} of {} nodes answer)", nodes.len());
        }
    }
}
