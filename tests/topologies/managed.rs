//! What a managed or shared Redis does to its clients. Each is survived, and named in the log.

use tenure::Lock;

use crate::election::Election;
use crate::servers::{LEDGER, Setup, ask, reports};
use crate::support::replica::Replica;
use crate::support::{Proxy, Redis, until};

fn led(arguments: &[&str]) -> (Redis, Election, Replica) {
    let redis = Redis::start_with(arguments);
    let election = Election::at(&redis.url());
    let leader = election.lead();
    (redis, election, leader)
}

fn configure(redis: &Redis, setting: &str, value: &str) {
    redis.query::<()>(&["CONFIG", "SET", setting, value]);
}

fn without(commands: &[&'static str]) -> Vec<&'static str> {
    commands.iter().flat_map(|command| ["--rename-command", command, ""]).collect()
}

#[test]
fn without_info_a_restart_from_an_old_snapshot_gives_no_second_leader() {
    let mut redis = Redis::start_with(&without(&["INFO", "CONFIG", "WAIT", "CLIENT", "PSUBSCRIBE"]));
    let (election, link) = (Election::at(&redis.url()), Proxy::to(redis.port));
    election.must(&["init"]);
    redis.query::<()>(&["SAVE"]);
    let a = election.join_with(&link.url(), "a", &[]);
    a.await_log("INFO is denied");
    election.journal.span(0);
    let _b = election.join("b").standing_by();
    link.silence();
    redis.restart();
    assert_eq!(election.successor().id, "b");
}

#[test]
fn without_publish_and_subscribe_a_standby_still_takes_over() {
    let redis = Redis::start();
    redis.query::<()>(&["ACL", "SETUSER", "default", "-@pubsub"]);
    let election = Election::at(&redis.url());
    let (a, b) = (election.lead(), election.join("b").standing_by());
    b.await_log("cannot subscribe");
    drop(a);
    assert_eq!(election.successor().id, "b");
}

#[test]
fn a_right_that_is_taken_away_is_named_and_work_resumes_with_it() {
    let (redis, election, a) = led(&[]);
    redis.query::<()>(&["ACL", "SETUSER", "default", "-hmget"]);
    a.await_log("the ACL denies");
    redis.query::<()>(&["ACL", "SETUSER", "default", "+hmget"]);
    election.assert_leader_moves_to(&redis);
}

#[test]
fn a_dropped_connection_and_a_flushed_script_cache_cost_nothing() {
    let (redis, election, a) = led(&[]);
    assert!(!a.log().contains("NOSCRIPT"), "a new server's empty cache is no news");
    redis.query::<()>(&["SCRIPT", "FLUSH"]);
    a.await_log("NOSCRIPT");
    for kind in ["normal", "pubsub"] {
        redis.query::<()>(&["CLIENT", "KILL", "TYPE", kind]);
    }
    a.await_log("the connection was closed");
    election.assert_leader_moves_to(&redis);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lock_works_after_the_server_has_dropped_its_idle_connection() {
    let redis = Redis::start_with(&["--timeout", "1"]);
    redis.init("default");
    let lock = Lock::builder(redis.url(), "job").namespace("default").build().unwrap();
    assert!(lock.try_acquire().await.unwrap().unwrap().release().await.unwrap());
    let clients = || redis.query::<String>(&["CLIENT", "LIST"]);
    let connection = clients().split(' ').next().unwrap().to_owned() + " ";
    until("the idle connection is dropped", || !clients().starts_with(&connection));
    assert!(lock.try_acquire().await.unwrap().unwrap().release().await.unwrap());
}

#[test]
fn a_server_that_is_loading_is_waited_for() {
    // A server answers once for every 2 MiB that it loads.
    let (mut redis, election, a) = led(&["--key-load-delay", "300000", "--rdbcompression", "no"]);
    redis.query::<()>(&["EVAL", "for i = 1, 10 do redis.call('SETRANGE', i, 2200000, 'x') end", "0"]);
    redis.query::<()>(&["SAVE"]);
    redis.restart();
    a.await_log("the server is loading its data");
    election.successor();
}

#[test]
fn a_server_that_is_busy_with_another_script_is_waited_for() {
    let (redis, election, a) = led(&["--lua-time-limit", "10"]);
    let mut other = redis.connection();
    other.send_packed_command(&redis::cmd("EVAL").arg("while true do end").arg(0).get_packed_command()).unwrap();
    a.await_log("another client's script blocks the server");
    redis.query::<()>(&["SCRIPT", "KILL"]);
    election.assert_leader_moves_to(&redis);
}

/// Redis 6.2 does not hold scripts to this setting.
#[test]
fn a_server_that_wants_replicas_is_waited_for() {
    let (redis, election, a) = led(&[]);
    configure(&redis, "min-replicas-to-write", "1");
    a.await_log("too few replicas");
    configure(&redis, "min-replicas-to-write", "0");
    election.assert_leader_moves_to(&redis);
}

#[test]
fn when_the_server_behind_an_address_becomes_a_replica_the_address_is_dialled_again() {
    for arguments in [vec![], without(&["INFO"])] {
        let [old, new] = [(); 2].map(|()| Setup::default().server(&arguments).0);
        let address = Proxy::to(old.port);
        let election = Election::at(&format!("redis://localhost:{}", address.port));
        let a = election.lead();
        address.redirect(new.port);
        old.query::<()>(&["REPLICAOF", "127.0.0.1", &new.port.to_string()]);
        a.await_log("the server is a replica");
        election.assert_leader_moves_to(&new);
    }
}

#[test]
fn a_full_server_still_renews_and_elects() {
    let (redis, election, a) = led(&[]);
    configure(&redis, "maxmemory", "1");
    assert_eq!(ask::<()>(redis.port, &["SET", "other", "data"]).unwrap_err().code(), Some("OOM"));
    a.await_log("out of memory");
    let _b = election.join("b").standing_by();
    election.assert_leader_moves_to(&redis);
    drop(a);
    assert_eq!(election.successor().id, "b");
}

#[test]
fn an_evicted_ledger_gives_no_second_leader() {
    let redis = Redis::start_with(&["--maxmemory-policy", "allkeys-lru"]);
    let (election, link) = (Election::at(&redis.url()), Proxy::to(redis.port));
    let (_a, b) = (election.lead_through(&link.url()), election.join("b").standing_by());
    link.silence();
    configure(&redis, "maxmemory", "1");
    until("the ledger is evicted", || !redis.query::<bool>(&["EXISTS", LEDGER]));
    configure(&redis, "maxmemory", "0");
    assert!(!reports(&redis, "evicted_keys:0"));
    b.await_log("eviction");
    assert_eq!(election.successor().id, "b");
}
