//! `tenure doctor`.

use std::time::Duration;

use tenure::store::COMMANDS;

use crate::acl::{LOGIN, grant_smallest};
use crate::election::{Election, LONG_LEASE};
use crate::servers::{Cluster, LEDGER, Sentinels, Setup, balance};
use crate::support::{Proxy, Redis, free_port};

/// Asserts the exit status, and that one finding, with its remedy, has all these words.
#[track_caller]
fn assert_finds(election: &Election, flags: &[&str], works: bool, words: &[&str]) {
    let (succeeded, report) = election.verb(&[&["doctor"], flags].concat());
    let findings = report.replace(&format!("\n{:20}", ""), " ");
    let found = findings.lines().any(|line| words.iter().all(|word| line.contains(word)));
    assert!(succeeded == works && found, "expected {works} and {words:?}:\n{report}");
}

fn nowhere() -> String {
    format!("redis://127.0.0.1:{}", free_port())
}

#[test]
fn a_sound_server_passes_and_is_left_with_only_a_ledger_in_quarantine() {
    let redis = Redis::start();
    let report = Election::at(&redis.url()).must(&["doctor", "--lease=10s"]);
    for topic in ["connection", "tls", "version", "role", "rights", "latency", "eviction", "ledger"] {
        assert!(report.contains(&format!("ok    {topic}")), "{report}");
    }
    assert!(report.contains("the first leader waits 10s"), "{report}");
    assert_eq!(redis.query::<Vec<String>>(&["KEYS", "*"]), [LEDGER]);
    assert_eq!(redis.query::<u64>(&["HGET", LEDGER, "age"]), 0);
}

#[test]
fn each_missing_right_is_named() {
    let redis = Redis::start();
    let election = Election::at(&redis.url()).with(&LOGIN);
    for command in COMMANDS.split(' ') {
        grant_smallest(&redis);
        redis.query::<()>(&["ACL", "SETUSER", "tenure", &format!("-{command}")]);
        let works = ["info", "publish", "subscribe", "unsubscribe"].contains(&command);
        assert_finds(&election, &[], works, &[&format!("  {} denied", command.to_uppercase()), &format!("+{command}")]);
    }
    grant_smallest(&redis);
    assert_finds(&election, &["--lock-key=old"], false, &["FAIL", "grant ~old"]);
    redis.query::<()>(&["ACL", "SETUSER", "tenure", "resetchannels"]);
    assert_finds(&election, &[], true, &["warn", "&tenure:{default}:*"]);
    redis.query::<()>(&["ACL", "SETUSER", "tenure", "resetkeys"]);
    assert_finds(&election, &[], false, &["FAIL", "~tenure:{default}:*"]);
}

#[test]
fn a_server_that_cannot_be_used_fails_with_the_reason() {
    let mut redis = Redis::start_with(&["--requirepass", "right"]);
    assert_finds(&Election::at(&nowhere()), &[], false, &["FAIL", "check the address"]);
    assert_finds(&Election::at(&redis.url()), &[], false, &["FAIL", "the login was refused"]);
    assert_finds(&Election::at(&redis.url()), &["--password=wrong"], false, &["FAIL", "the login was refused"]);
    assert_finds(&Election::at(&redis.url()), &["--password=right", "--database=99"], false, &["no such database"]);
    redis.freeze();
    assert_finds(&Election::at(&redis.url()), &["--connect-timeout=100ms"], false, &["FAIL", "no answer in time"]);
}

#[test]
fn a_quorum_passes_with_a_majority_of_distinct_servers() {
    let (one, two) = (Redis::start(), Redis::start());
    redis::cmd("ACL").arg(&["SETUSER", "default", "-info"]).exec(&mut two.connection()).unwrap();
    let with = |second: String, third: String| Election::at(&one.url()).with(&["--redis", &second, "--redis", &third]);
    assert_finds(&with(two.url(), nowhere()), &[], true, &["only 2 of 3 nodes"]);
    assert_finds(&with(nowhere(), nowhere()), &[], false, &["cannot work"]);
    let (other_database, blind) = (Proxy::to(one.port), Proxy::to(two.port));
    assert_finds(&with(two.url(), other_database.url() + "/1"), &[], false, &["FAIL", "the same server"]);
    assert_finds(&with(two.url(), blind.url()), &[], false, &["FAIL", "the same server"]);
    assert_finds(&Election::at(&one.url()), &["--redis", &two.url()], true, &["warn", "odd number"]);
}

#[test]
fn eviction_and_a_full_memory_are_warned_of() {
    let redis = Redis::start_with(&["--maxmemory", "100mb", "--maxmemory-policy", "allkeys-lru"]);
    assert_finds(&Election::at(&redis.url()), &[], true, &["warn", "allkeys-lru", "noeviction"]);
    redis.query::<()>(&["CONFIG", "SET", "maxmemory-policy", "noeviction"]);
    redis.query::<()>(&["CONFIG", "SET", "maxmemory", "1"]);
    assert_finds(&Election::at(&redis.url()), &[], true, &["warn", "raise maxmemory"]);
}

#[test]
fn latency_is_judged_against_the_lease() {
    let redis = Redis::start();
    let link = Proxy::to(redis.port);
    link.delay(Duration::from_millis(70));
    assert_finds(
        &Election::at(&link.url()),
        &["--lease=500ms", "--timeout=10s"],
        false,
        &["FAIL  latency", "at least"],
    );
}

#[test]
fn a_held_lease_above_the_max_lease_fails() {
    let redis = Redis::start();
    let election = Election::at(&redis.url()).lease(LONG_LEASE);
    let _a = election.lead();
    assert_finds(&election, &[], false, &["FAIL", "lease of 20s, above max-lease 10s"]);
    assert_finds(&election, &["--max-lease=20s"], true, &["names held: 1"]);
}

#[test]
fn sentinels_are_checked_one_by_one_and_told_from_servers() {
    let mut group = Sentinels::start(Setup::default());
    let [one, two, _] = group.sentinels.each_ref().map(|sentinel| sentinel.port);
    let (twin, through) = (Proxy::to(one), |ports: &[u16]| Election::at(&group.url_through(ports.to_vec())));
    assert_finds(&through(&[one]), &[], true, &["warn", "lists 1 of the 3"]);
    assert_finds(&through(&[one, two, twin.port]), &[], false, &["FAIL", "the same Sentinel"]);
    assert_finds(&Election::at(&format!("redis://127.0.0.1:{one}")), &[], false, &["FAIL", "redis+sentinel://"]);
    assert_finds(&Election::at(&group.servers[1].url()), &[], false, &["FAIL", "it is a replica"]);
    group.sentinels[0].process.kill();
    assert_finds(&Election::at(&group.url()), &[], true, &["warn", &one.to_string()]);
    group.sentinels[1].process.kill();
    assert_finds(&Election::at(&group.url()), &[], false, &["FAIL", "no majority of the Sentinels"]);
}

#[test]
fn an_address_that_leads_to_several_servers_fails() {
    let group = Sentinels::start(Setup::default());
    let servers = balance(group.servers.each_ref().map(|server| server.port));
    assert_finds(&Election::at(&format!("redis://127.0.0.1:{servers}")), &[], false, &["FAIL", "several servers"]);
    let sentinels = balance(group.sentinels.each_ref().map(|sentinel| sentinel.port));
    assert_finds(&Election::at(&group.url_through([sentinels])), &[], false, &["FAIL", "several Sentinels"]);
}

#[test]
fn a_cluster_and_a_plain_server_are_not_taken_for_each_other() {
    let (cluster, redis) = (Cluster::start(Setup::default()), Redis::start());
    assert_finds(&Election::at(&cluster.url()), &[], true, &["ok    cluster", "names 127.0.0.1"]);
    assert_finds(&Election::at(&cluster.members[0].url()), &[], false, &["FAIL", "use redis+cluster://"]);
    assert_finds(
        &Election::at(&redis.url().replace("redis", "redis+cluster")),
        &[],
        false,
        &["FAIL", "use a redis://"],
    );
}
