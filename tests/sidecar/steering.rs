//! A transfer and a pause end a leadership as SIGTERM does, and the sidecar stays a candidate.

use std::time::Instant;

use tenure::protocol::{Handover, Hold};
use tenure::{Client, Ending, Error};

use crate::replica::Replica;
use crate::support::{Redis, eventually};

fn admin<T>(redis: &Redis, call: impl AsyncFnOnce(&Client) -> Result<T, Error>) -> T {
    redis.with_client(async |client| call(&client).await.unwrap())
}

fn ending(redis: &Redis, token: u64) -> Ending {
    eventually("history has the ending", || {
        let history = admin(redis, async |client| client.inspect("billing").await).history;
        history.iter().find(|record| record.token == token)?.reason
    })
}

#[test]
fn a_transfer_waits_for_the_last_answer() {
    let redis = Redis::ready();
    let (leader, standby) = Replica::pair(&redis.url(), &redis.url());
    let permission = leader.leads();
    let handover = Handover { token: permission.token, to: Some("b".into()), firm: true };
    admin(&redis, async |client| client.hand_over("billing", handover, "test").await);
    let last = leader.last_permission(permission);
    standby.leads().assert_follows(last);
    leader.names("b");
    assert_eq!(ending(&redis, last.token), Ending::Transferred);
}

#[test]
fn a_pause_empties_the_name_until_it_is_lifted() {
    let redis = Redis::ready();
    let leader = Replica::start(&redis.url(), "a");
    let permission = leader.leads();
    admin(&redis, async |client| client.hold("billing", Hold::Manual, true, "test").await);
    let last = leader.last_permission(permission);
    assert_eq!(ending(&redis, last.token), Ending::Paused);
    assert!(Instant::now() >= last.until);
    assert_eq!(leader.get("/").1["name"], "");
    admin(&redis, async |client| client.hold("billing", Hold::Manual, false, "test").await);
    leader.leads().assert_follows(last);
}
