//! `pause` and `resume`.

use tenure::protocol::Hold;

use crate::fleet::{Fleet, assert_has, ids};
use crate::support::replica::{self, NAME, Replica};
use crate::support::{Proxy, Signal, until, work};

/// What the operator does for `Election.spec.paused`.
fn hold_by_resource(fleet: &Fleet, paused: bool) {
    fleet.nodes[0].with_client(async |client| client.hold(NAME, Hold::Resource, paused, "the resource").await.unwrap());
}

#[test]
fn a_pause_returns_only_when_the_work_is_gone() {
    let fleet = Fleet::new();
    let _pair = (fleet.join_with("a", &[], &["drain=300"]), fleet.join("b"));
    assert_has(&fleet.ok(&["pause"]), "The work of a has stopped");
    assert!(!replica::is_alive(fleet.journal.span(0).pid));
    let status = fleet.json(&["status"]);
    assert_eq!((&status["state"], status["leader"].is_null()), (&"paused".into(), true));
    assert_eq!(status["troubles"], serde_json::json!([]));
    assert_has(&fleet.fails(&["transfer", "--to", "b"]), "is paused");
    fleet.assert_history(&[Some("paused")]);
}

#[test]
fn a_pause_waits_for_a_leader_that_redis_has_forgotten() {
    let fleet = Fleet::brisk();
    let link = Proxy::to(fleet.nodes[0].port);
    let _leader = Replica::start(replica::command(&[link.url()], "a", &[]).args(fleet.journal.work(&["stubborn"])));
    let work = fleet.journal.span(0).pid;
    link.silence();
    fleet.nodes[0].query::<()>(&["FLUSHALL"]);
    let max_lease = format!("--max-lease={:?}", replica::LEASE);
    assert_has(&fleet.fails(&["pause", "--wait=10ms", "--max-lease=1m"]), "may still work");
    fleet.ok(&["pause", &max_lease]);
    let returned = work::now();
    until("the work is gone", || !replica::is_alive(work));
    assert!(fleet.journal.span(0).last < returned);
}

#[test]
fn a_pause_before_any_candidate_warns_of_the_name_and_holds() {
    let fleet = Fleet::new();
    assert_has(&fleet.ok(&["pause"]), "check the name");
    let late = fleet.join("a");
    late.await_log("paused");
    assert!(fleet.journal.spans().is_empty());
    assert_has(&fleet.ok(&["resume"]), "Resumed default/billing");
    fleet.assert_history(&[None]);
}

#[test]
fn a_pause_outlasts_a_restart_of_redis_and_binds_a_candidate_that_never_heard_it() {
    let mut fleet = Fleet::brisk();
    let _pair = ["a", "b"].map(|id| fleet.join(id));
    fleet.ok(&["pause"]);
    fleet.nodes[0].restart();
    fleet.await_status("the pause is back", |status| status["paused"] == true);
    let _late = fleet.join("c");
    let status = fleet.await_status("the quarantine is over", |status| status["nodes"][0]["quarantine_ms"] == 0);
    assert_has(status["manual_pause"]["by"].as_str().unwrap(), "sam@");
    fleet.assert_history(&[Some("paused")]);
    fleet.ok(&["resume"]);
    fleet.assert_history(&[Some("paused"), None]);
}

#[test]
fn a_candidate_that_missed_a_resume_never_brings_the_pause_back() {
    let mut fleet = Fleet::new();
    let (_a, link) = (fleet.join("a"), Proxy::to(fleet.nodes[0].port));
    let mut command = replica::command(&[link.url()], "sleeper", &crate::fleet::LONG);
    let sleeper = Replica::start(command.args(fleet.journal.work(&[]))).standing_by();
    fleet.ok(&["pause"]);
    sleeper.await_log("paused");
    sleeper.signal_both(Signal::STOP);
    link.silence();
    fleet.ok(&["resume"]);
    fleet.journal.span(1);

    // Redis forgets the resume too, so only the leader's memory stands against the sleeper's.
    fleet.nodes[0].restart();
    link.cut();
    link.restore();
    sleeper.signal_both(Signal::CONT);
    until("the sleeper has learnt of the resume", || {
        sleeper.log().rsplit("paused").next().unwrap().contains("standing by")
    });
    let status = fleet.await_status("both are back", |status| ids(&status["candidates"]) == ["a", "sleeper"]);
    assert_eq!((&status["paused"], &status["leader"]), (&false.into(), &"a".into()));
    fleet.assert_history(&[Some("paused"), None]);
}

#[test]
fn the_two_holds_are_independent_and_resume_tells_of_the_other() {
    let fleet = Fleet::new();
    let _a = fleet.join("a");
    hold_by_resource(&fleet, true);
    fleet.ok(&["pause"]);
    assert_has(&fleet.ok(&["resume"]), "still paused by its Election resource");
    fleet.ok(&["pause"]);
    hold_by_resource(&fleet, false);
    assert_eq!(fleet.json(&["status"])["state"], "paused");
    fleet.assert_history(&[Some("paused")]);
    fleet.ok(&["resume"]);
    fleet.assert_history(&[Some("paused"), None]);
}
