//! `status`.

use std::time::Duration;

use serde_json::Value;
use tenure::Client;

use crate::fleet::{Fleet, assert_has, each, failed, succeeded};
use crate::support::{Process, Redis, until};

fn list(fleet: &Fleet, flags: &[&str]) -> Value {
    succeeded(fleet.command(&["status", "-o", "json"]).args(flags).output().unwrap()).parse().unwrap()
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn status_lists_elections_and_held_locks_by_namespace() {
    let fleet = Fleet::new();
    fleet.nodes[0].init("other");
    let _replicas = fleet.join("a");
    let client = Client::new(&fleet.urls()[0].as_str().into(), "other", Duration::from_secs(10)).unwrap();
    let odd = "{x}:* é \"y\"";
    let _leadership = client.elector(odd).id("<b>").build().unwrap().campaign().await.unwrap();
    let guard = client.lock("migration").id("job 7").build().unwrap().try_acquire().await.unwrap().unwrap();

    assert_eq!(each(&list(&fleet, &[])["elections"], "name"), ["billing"]);
    let all = list(&fleet, &["--all-namespaces"]);
    assert_eq!(each(&all["elections"], "name"), ["billing", odd]);
    assert_eq!(each(&all["elections"], "leader"), ["a", "<b>"]);
    assert_eq!((each(&all["locks"], "leader"), &all["locks"][0]["token"]), (vec!["job 7"], &guard.token().into()));
    assert_has(&succeeded(fleet.command(&["status", "-A"]).output().unwrap()), "migration   job 7");

    let pause = fleet.command(&["pause", "-n", "other", "--name", "migration"]).output().unwrap();
    assert_has(&failed(pause), "is a lock");
    let keys = fleet.nodes[0].query::<Vec<String>>(&["KEYS", "*migration"]);
    assert_eq!(keys, ["tenure:{other}:lock:migration"], "a lock pays for no board");
    guard.release().await.unwrap();
    assert_eq!(list(&fleet, &["-A"])["locks"], serde_json::json!([]));
}

#[test]
fn reading_writes_nothing_even_for_a_mistyped_name() {
    let mut fleet = Fleet::new();
    fleet.nodes[0] = Redis::start();
    let status = fleet.json(&["status"]);
    assert_eq!((&status["state"], &status["leader"]), (&"unknown".into(), &Value::Null));
    assert_eq!(status["nodes"][0]["quarantine_ms"], 2000);
    assert_has(&fleet.ok(&["status"]), "Nothing is known of default/billing");
    assert_eq!(fleet.json(&["history"]), serde_json::json!([]));
    assert_eq!(list(&fleet, &["-A"])["elections"], serde_json::json!([]));
    fleet.fails(&["step-down"]);
    assert_eq!(fleet.nodes[0].query::<usize>(&["DBSIZE"]), 0);
    assert_has(&fleet.fails(&["status", "--namespace", "a}b"]), "a}b");
}

#[test]
fn status_tells_of_each_node_and_fails_without_a_majority() {
    let mut fleet = Fleet::on(3, &crate::fleet::LONG);
    let _a = fleet.join("a");
    fleet.nodes[1].restart();
    let healed = || fleet.nodes[1].query::<bool>(&["HEXISTS", "tenure:{default}:ledger", ":billing"]);
    until("the leader has healed its entry", healed);
    fleet.nodes[2].kill();
    let status = fleet.json(&["status", "--max-lease", "60s"]);
    let health = |node: &Value| (node["up"] == true, node["quarantine_ms"] != 0);
    let nodes: Vec<_> = status["nodes"].as_array().unwrap().iter().map(health).collect();
    assert_eq!((nodes, &status["leader"]), (vec![(true, false), (true, true), (false, false)], &"a".into()));

    fleet.nodes[1].kill();
    let error = fleet.fails(&["status"]);
    assert_has(&error, "cannot reach a majority");
    assert_has(&error, &fleet.nodes[2].port.to_string());
}

#[test]
fn a_watch_prints_each_change_and_says_when_it_is_out_of_date() {
    let mut fleet = Fleet::new();
    let _pair = ["a", "b"].map(|id| fleet.join(id));
    let watch = Process::spawn(&mut fleet.command(&["status", "--name", "billing", "--watch", "-o", "json"]));
    let shows = |what, holds: fn(Value) -> bool| {
        until(what, || watch.log().lines().last().and_then(|line| line.parse().ok()).is_some_and(holds));
    };
    shows("a leads", |status| status["leader"] == "a");
    fleet.ok(&["step-down"]);
    shows("b leads", |status| status["leader"] == "b");
    fleet.nodes[0].kill();
    shows("it is stale", |status| status["stale"].is_string());
    fleet.nodes[0].restart();
    shows("it is fresh again", |status| status["stale"].is_null());
}

#[test]
fn a_leader_with_a_lock_key_of_its_own_is_shown_until_it_dies() {
    let fleet = Fleet::brisk();
    let leader = fleet.join_with("a", &["--lock-key", "legacy"], &[]);
    assert_eq!(fleet.json(&["status"])["leader"], "a");
    leader.signal_both(crate::support::Signal::KILL);
    fleet.await_status("the dead leader is not shown", |status| status["leader"].is_null());
}
