//! Failovers under Sentinel.

use crate::election::{AMPLE_LEASE, Election, LONG_LEASE};
use crate::servers::{LEDGER, Sentinels, Setup, ask, balance};
use crate::support::{Proxy, until};

/// Sentinels whose replica learns nothing more, and whose primary cannot be made a replica.
fn split_brain() -> (Sentinels, Election) {
    let group = Sentinels::start(Setup::default());
    let election = Election::at(&group.url());
    let [primary, replica] = &group.servers;
    election.must(&["init"]);
    until("the replica has the empty ledger", || replica.query(&["EXISTS", LEDGER]));
    primary.query::<()>(&["ACL", "SETUSER", "default", "-psync", "-sync", "-slaveof", "-replicaof"]);
    primary.query::<()>(&["CLIENT", "KILL", "TYPE", "replica"]);
    (group, election)
}

fn promote_ignorant_replica(group: &Sentinels) {
    assert!(!group.servers[1].query::<bool>(&["HEXISTS", LEDGER, ":billing"]));
    group.fail_over();
    assert_eq!(group.primary(), 1);
}

#[test]
fn a_leader_left_with_a_writable_old_primary_stops_before_its_successor_starts() {
    let (group, election) = split_brain();
    let links = group.sentinels.each_ref().map(|sentinel| Proxy::to(sentinel.port));
    let _a = election.lead_through(&group.url_through(links.iter().map(|link| link.port)));
    links.iter().for_each(Proxy::silence);
    promote_ignorant_replica(&group);
    let _b = election.join("b");
    assert_eq!(election.successor().id, "b");
    group.servers[0].query::<()>(&["SET", "still", "writable"]);
}

#[test]
fn a_leader_follows_to_a_replica_that_never_saw_its_lock_and_keeps_its_place() {
    let (group, election) = split_brain();
    let election = election.lease(AMPLE_LEASE);
    let a = election.lead();
    promote_ignorant_replica(&group);
    let _b = election.join("b");
    a.await_log("no majority of the Sentinels still names");
    election.assert_leader_moves_to(&group.servers[1]);
    election.assert_undisturbed();
    group.servers[0].query::<()>(&["SET", "still", "writable"]);
}

#[test]
fn a_standby_follows_a_failover_while_the_old_primary_still_answers() {
    let (group, election) = split_brain();
    let (a, _b) = (election.lead(), election.join("b").standing_by());
    promote_ignorant_replica(&group);
    drop(a);
    assert_eq!(election.successor().id, "b");
    assert!(group.servers[1].query::<String>(&["HGET", LEDGER, ":billing"]).ends_with(" b"));
}

#[test]
fn calls_to_a_frozen_primary_time_out_and_the_failover_is_followed() {
    let mut group = Sentinels::start(Setup::default());
    // The failover must be noticed while a connection to the frozen server is still being awaited.
    let election = Election::at(&group.url()).lease(LONG_LEASE).with(&["--timeout=1s", "--connect-timeout=10m"]);
    let a = election.lead();
    group.servers[0].freeze();
    a.await_log("no answer in time");
    group.fail_over();
    election.assert_leader_moves_to(&group.servers[1]);
}

#[test]
fn a_dead_sentinel_and_dropped_connections_to_the_others_go_unnoticed() {
    let mut group = Sentinels::start(Setup::default());
    let election = Election::at(&group.url());
    let a = election.lead();
    group.sentinels[0].process.kill();
    for sentinel in &group.sentinels[1..] {
        ask::<()>(sentinel.port, &["CLIENT", "KILL", "TYPE", "normal"]).unwrap();
    }
    election.assert_undisturbed();
    assert!(!a.log().contains("the connection was closed"), "{}", a.log());
    election.join("b").standing_by();
}

#[test]
fn one_address_in_front_of_all_sentinels_is_refused_but_one_sentinel_is_not() {
    let group = Sentinels::start(Setup::default());
    let ports = group.sentinels.each_ref().map(|sentinel| sentinel.port);
    let election = Election::at(&group.url_through([ports[0]]));
    let _a = election.lead();
    election.join_with(&group.url_through([balance(ports)]), "b", &[]).await_log("leads to several Sentinels");
}

#[test]
fn a_name_that_the_sentinels_do_not_watch_is_named() {
    let group = Sentinels::start(Setup::default());
    Election::at(&group.url().replace("/main", "/other")).join("a").await_log("watches no primary of that name");
}
