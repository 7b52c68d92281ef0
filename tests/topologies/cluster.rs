//! Failovers and resharding in a Cluster.

use std::time::Duration;

use futures_util::future::try_join_all;
use tenure::Client;

use crate::election::{Election, LEASE, LONG_LEASE};
use crate::servers::{Cluster, LEDGER, Setup, reports};
use crate::support::work::now;
use crate::support::{PATIENCE, Redis, until};

#[test]
fn a_leader_keeps_its_place_when_its_primary_is_killed() {
    let mut cluster = Cluster::start(Setup::vigilant());
    let election = Election::at(&cluster.url()).lease(LONG_LEASE).with(&["--timeout=1s"]);
    let _candidates = (election.lead(), election.join("b").standing_by());
    cluster.members[0].kill();
    until("the replica is promoted", || reports(&cluster.members[3], "role:master"));
    election.assert_leader_moves_to(&cluster.members[3]);
}

#[test]
fn a_standby_that_knows_only_a_frozen_primary_finds_its_replacement_and_takes_over() {
    let mut cluster = Cluster::start(Setup::vigilant());
    let election = Election::at(&format!("redis+cluster://127.0.0.1:{}", cluster.members[0].port));
    let election = election.with(&["--connect-timeout=10m"]);
    let (a, _b) = (election.lead(), election.join("b").standing_by());
    cluster.members[0].freeze();
    drop(a);
    assert_eq!(election.successor().id, "b");
}

#[test]
fn work_stops_on_a_writable_primary_that_the_others_do_not_vouch_for() {
    let mut cluster = Cluster::start(Setup::default());
    let election = Election::at(&cluster.url());
    let _a = election.lead();
    cluster.members[1..3].iter_mut().for_each(Redis::freeze);
    let frozen = now();
    std::thread::sleep(LEASE + Duration::from_millis(200));
    assert!(election.journal.span(0).last < frozen + LEASE);
    cluster.members[0].query::<()>(&["SET", "{default}", "still writable"]);
    cluster.members[1..3].iter_mut().for_each(Redis::thaw);
    assert_eq!(election.successor().id, "a");
}

#[test]
fn a_leader_keeps_its_place_at_each_stage_of_a_slot_migration() {
    let cluster = Cluster::start(Setup::default());
    let election = Election::at(&cluster.url());
    let (a, _b) = (election.lead(), election.join("b").standing_by());
    cluster.begin_migration(0, 1);
    cluster.move_keys(0, 1, |key| key != LEDGER);
    election.assert_undisturbed();
    cluster.move_keys(0, 1, |_| true);
    election.assert_undisturbed();
    cluster.finish_migration(0, 1);
    election.assert_leader_moves_to(&cluster.members[1]);
    for error in ["errorstat_TRYAGAIN", "errorstat_ASK"] {
        assert!(cluster.members.iter().any(|member| reports(member, error)), "{error}");
    }
    drop(a);
    assert_eq!(election.successor().id, "b");
}

#[test]
fn leadership_changes_hands_while_the_slot_is_half_migrated() {
    let cluster = Cluster::start(Setup::default());
    let election = Election::at(&cluster.url());
    let (a, _b) = (election.lead(), election.join("b").standing_by());
    cluster.begin_migration(0, 2);
    cluster.move_keys(0, 2, |key| key == LEDGER);
    drop(a);
    assert_eq!(election.successor().id, "b");
}

#[tokio::test]
async fn names_with_braces_and_colons_stay_apart_and_in_one_slot() {
    let cluster = Cluster::start(Setup::default());
    Election::at(&cluster.url()).must(&["init"]);
    let client = Client::new(&cluster.url().into(), "default", LONG_LEASE).unwrap();
    let names = ["a", "{a}", "{a", "a}", "{}", "}{", "{a}{b}", "a:b", ":a", "a:", "lock:a", "{default}", "epoch"];
    let electors = names.map(|name| client.elector(name).id(name).lease(LONG_LEASE).build().unwrap());
    let all = tokio::time::timeout(PATIENCE, try_join_all(electors.iter().map(|elector| elector.campaign())));
    let _leaderships = all.await.unwrap().unwrap();
    for (name, elector) in names.iter().zip(&electors) {
        elector.flush().await;
        let holder: String = cluster.members[0].query(&["GET", &format!("tenure:{{default}}:lock:{name}")]);
        assert!(holder.starts_with(&format!("{name} (")), "{holder}");
        let board = client.inspect(name).await.unwrap();
        assert_eq!(board.candidates.iter().map(|card| &*card.id).collect::<Vec<_>>(), [*name]);
    }
    assert!(!cluster.members.iter().any(|member| reports(member, "CROSSSLOT")));
}
