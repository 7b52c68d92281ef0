//! The ACLs that the manual gives, and passwords.

use std::time::Duration;

use tenure::store::{COMMANDS, acl_rules};
use tenure::{Client, RedisConfig};

use crate::election::{AMPLE_LEASE, Election};
use crate::servers::{Cluster, Sentinels, Setup, ask};
use crate::support::{Redis, until};

pub const LOGIN: [&str; 2] = ["--user=tenure", "--password=PASSWORD"];

/// The manual's `ACL SETUSER` commands: the smallest ACL, then for other databases, for Cluster and for Sentinels.
fn documented() -> [Vec<&'static str>; 4] {
    let commands = include_str!("../../docs/redis.md").split("redis-cli ACL SETUSER").skip(1).map(|rest| {
        let words = rest.split("```").next().unwrap().split_whitespace().filter(|word| *word != "\\");
        ["ACL", "SETUSER"].into_iter().chain(words.map(|word| word.trim_matches('\''))).collect()
    });
    commands.collect::<Vec<_>>().try_into().unwrap()
}

/// Makes the user `tenure`, exactly as the manual says.
pub fn grant_smallest(redis: &Redis) {
    redis.query::<()>(&documented()[0]);
}

#[track_caller]
fn assert_nothing_was_denied(redis: &Redis) {
    assert_eq!(redis.query::<Vec<redis::Value>>(&["ACL", "LOG"]), []);
}

/// Only the latency is the machine's doing.
#[track_caller]
fn assert_passes_on_rights(election: &Election) {
    let report = election.must(&["doctor"]);
    assert!(report.lines().all(|line| !line.contains("warn") || line.contains("latency")), "{report}");
}

#[test]
fn the_manual_gives_the_rules_that_the_operator_and_doctor_use() {
    assert_eq!(documented()[0][5..], acl_rules("default"));
}

#[test]
fn everything_works_under_the_smallest_acl_and_uses_all_of_it() {
    let redis = Redis::start();
    grant_smallest(&redis);
    let election = Election::at(&redis.url()).with(&LOGIN);
    let _candidates = (election.lead(), election.join("b").standing_by());
    for verb in [&["transfer", "--to=b"][..], &["status"], &["pause"], &["resume"], &["history"]] {
        election.must(&[verb, &["--name=billing"]].concat());
    }
    assert_eq!(election.successor().id, "b");

    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.block_on(async {
        let url = redis.url().replace("//", "//tenure:PASSWORD@");
        let client = Client::new(&RedisConfig::from(url), "default", Duration::from_secs(10)).unwrap();
        let lock = client.lock("migration").build().unwrap();
        let guard = lock.try_acquire().await.unwrap().unwrap();
        assert!(lock.try_acquire().await.unwrap().is_none());
        assert!(guard.release().await.unwrap());
    });
    let calls: String = redis.query(&["INFO", "commandstats"]);
    let unused: Vec<_> = COMMANDS.split(' ').filter(|name| !calls.contains(&format!("cmdstat_{name}:"))).collect();
    assert_eq!(unused, [""; 0]);
    assert_nothing_was_denied(&redis);
}

#[test]
fn another_database_needs_only_what_the_manual_adds() {
    let redis = Redis::start();
    grant_smallest(&redis);
    let election = Election::at(&format!("{}/3", redis.url())).with(&LOGIN);
    let (works, report) = election.verb(&["doctor"]);
    assert!(!works && report.contains("select"), "{report}");
    redis.query::<()>(&documented()[1]);
    let _a = election.lead();
    assert!(redis.query::<String>(&["INFO", "keyspace"]).trim().lines().skip(1).all(|line| line.starts_with("db3:")));
}

#[test]
fn a_cluster_needs_only_what_the_manual_adds_even_while_a_slot_migrates() {
    let cluster = Cluster::start(Setup::default());
    for member in &cluster.members {
        grant_smallest(member);
        member.query::<()>(&documented()[2]);
    }
    let election = Election::at(&cluster.url()).with(&LOGIN);
    let a = election.lead();
    assert_passes_on_rights(&election);
    cluster.begin_migration(0, 1);
    cluster.move_keys(0, 1, |_| true);
    a.await_log("new ledger");
    cluster.members.iter().for_each(assert_nothing_was_denied);
}

#[test]
fn sentinels_have_credentials_of_their_own() {
    let group = Sentinels::start(Setup::default());
    group.servers.iter().for_each(grant_smallest);
    for sentinel in &group.sentinels {
        ask::<()>(sentinel.port, &documented()[3]).unwrap();
    }
    let election = Election::at(&group.url()).lease(AMPLE_LEASE).with(&LOGIN).with(&["--sentinel-user=tenure"]);
    let (works, report) = election.verb(&["doctor", "--sentinel-password=PASSWORD"]);
    assert!(!works && report.contains("the login was refused"), "{report}");

    let election = election.with(&["--sentinel-password=SENTINEL_PASSWORD"]);
    let a = election.lead();
    assert_passes_on_rights(&election);
    group.fail_over();
    a.await_log("new ledger");
    election.assert_leader_moves_to(&group.servers[1]);
    group.servers.iter().for_each(assert_nothing_was_denied);
}

#[test]
fn the_next_connection_uses_a_rotated_password() {
    let (redis, file) = (Redis::start(), tempfile::NamedTempFile::new().unwrap());
    grant_smallest(&redis);
    std::fs::write(&file, "PASSWORD\n").unwrap();
    let election =
        Election::at(&redis.url()).with(&["--user=tenure", "--password-file", file.path().to_str().unwrap()]);
    let a = election.lead();
    redis.query::<()>(&["ACL", "SETUSER", "tenure", "resetpass", ">n3w/p@ss word"]);
    redis.query::<()>(&["CLIENT", "KILL", "USER", "tenure"]);
    until("the old password is refused", || a.log().contains("the login was refused"));
    std::fs::write(&file, "n3w/p@ss word\n").unwrap();
    election.assert_undisturbed();
    assert!(!a.log().contains("PASSWORD") && !a.log().contains("n3w"));
}
