//! Announcements, priority, and the history's reasons and bounds.

use tenure::protocol::{Ending, Record};
use tenure::store::Node;
use tenure::store::board::Visit;

use crate::fleet::{Fleet, ids};
use crate::support::replica::{self, NAME, NAMESPACE};
use crate::support::{Signal, eventually};

#[test]
fn candidates_announce_themselves_and_vanish_when_they_stop_or_die() {
    let fleet = Fleet::brisk();
    let (_a, mut b, c) = (fleet.join("a"), fleet.join("b"), fleet.join_with("c", &["--priority", "-3"], &[]));
    let (host, version) = (tenure::elector::host_name(), env!("CARGO_PKG_VERSION"));
    let card = serde_json::json!({ "id": "c", "host": host, "version": version, "priority": -3, "leading": false });
    assert_eq!(fleet.json(&["status"])["candidates"][2], card);

    b.stop();
    assert_eq!(ids(&fleet.json(&["status"])["candidates"]), ["a", "c"]);
    c.signal_both(Signal::KILL);
    let status = fleet.await_status("c is gone", |status| ids(&status["candidates"]) == ["a"]);
    assert_eq!(status["troubles"][0], "no_standby");
}

#[test]
fn the_highest_priority_unseats_nobody_and_wins_each_next_election() {
    let fleet = Fleet::new();
    let join = |id, priority| fleet.join_with(id, &["--priority", priority], &[]);
    let (mut first, _low, _middle, _high) =
        (join("first", "0"), join("low", "-1"), join("middle", "1"), join("high", "9"));
    fleet.assert_history(&[None]);
    first.stop();
    assert_eq!(fleet.journal.span(1).id, "high");

    // The highest does not come straight back after stepping down, and the next highest is preferred.
    assert_eq!(fleet.json(&["step-down"])["leader"], "middle");
    fleet.journal.span(2);
    for round in 0..3 {
        fleet.ok(&["pause"]);
        let line = format!("tenure:{{{NAMESPACE}}}:line:{NAME}");
        eventually("the leader is back in line", || {
            (fleet.nodes[0].query::<u32>(&["ZCARD", &line]) == 3).then_some(())
        });
        fleet.ok(&["resume"]);
        assert_eq!(fleet.journal.span(3 + round).id, "high");
    }
    fleet.journal.assert_exclusive();
}

#[test]
fn history_tells_a_release_from_an_exit_from_an_expiry() {
    let fleet = Fleet::brisk();
    let (mut a, mut b) = (fleet.join("a"), fleet.join("b"));
    a.stop();
    let work = fleet.journal.span(1);
    let c = fleet.join("c");
    replica::signal(work.pid, Signal::KILL);
    b.status();
    let token = fleet.journal.span(2).token;
    eventually("c has written its record", || {
        let key = format!("tenure:{{{NAMESPACE}}}:history:{NAME}");
        fleet.nodes[0].query::<Vec<String>>(&["ZRANGEBYSCORE", &key, &token.to_string(), "+inf"]).pop()
    });
    c.signal_both(Signal::KILL);

    // Nobody is left to remove the dead leader's entry.
    let status = fleet.await_status("the dead leader is not shown", |status| status["leader"].is_null());
    assert_eq!(status["state"], "leaderless");
    fleet.assert_history(&[Some("released"), Some("work_exited"), Some("expired")]);
    assert_eq!(fleet.json(&["history"])[1]["exit_status"], 137);
}

#[tokio::test]
async fn history_is_bounded_in_length_and_age() {
    let fleet = Fleet::new();
    let session = Node::all(&fleet.urls()[0].as_str().into(), NAMESPACE).unwrap()[0].open().await.unwrap();
    let write = async |token, days_ago: u64| {
        let until = tenure::elector::clock::wall() - days_ago * 86_400_000_000;
        let (reason, id) = (Some(Ending::Expired), token_id(token));
        let records = vec![Record { token, id: id.into(), start: until, until, reason, status: None, by: None }];
        session.visit(&Visit { name: NAME.into(), records, ..Visit::default() }).await.unwrap();
    };
    for (token, days_ago) in [(1, 9), (2, 8), (3, 6), (4, 0)] {
        write(token, days_ago).await;
    }
    assert_eq!(ids(&fleet.json(&["history"])), ["4", "3"]);
    for token in 5..=130 {
        write(token, 0).await;
    }
    assert_eq!(ids(&fleet.json(&["history"])), (31..=130).rev().map(token_id).collect::<Vec<_>>());
    assert_eq!(fleet.nodes[0].query::<usize>(&["ZCARD", &session.keys().of("history", NAME)]), 100);
    assert_eq!(fleet.json(&["status"])["troubles"], serde_json::json!(["no_candidates", "flapping"]));
}

fn token_id(token: u64) -> String {
    token.to_string()
}
