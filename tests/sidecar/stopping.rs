//! Giving up the lead: the name goes at once, and the lease when the last answer has run out.

use std::time::Instant;

use crate::replica::{LEASE, Replica};
use crate::support::{Redis, Signal, eventually};

/// Longer than any test waits, so that whatever happens did not wait for the lease.
const ENDLESS: &[&str] = &["--ttl=10m", "--max-lease=10m"];

#[test]
fn on_sigterm_the_name_goes_at_once_and_the_lease_stays() {
    let redis = Redis::ready();
    let mut leader = Replica::start_with(&redis.url(), "a", ENDLESS);
    leader.leads();
    leader.process.signal(Signal::TERM);
    leader.names("");
    assert!(leader.ask().is_none());
    Replica::start_with(&redis.url(), "b", ENDLESS).names("a");
}

#[test]
fn on_sigterm_a_successor_waits_for_the_last_answer() {
    let redis = Redis::ready();
    let (mut leader, standby) = Replica::pair(&redis.url(), &redis.url());
    let permission = leader.leads();
    leader.process.signal(Signal::TERM);
    let last = leader.last_permission(permission);
    standby.leads().assert_follows(last);
    assert!(leader.process.wait().success());
}

#[test]
fn an_answer_from_the_root_is_waited_for_too() {
    let redis = Redis::ready();
    let mut leader = Replica::start(&redis.url(), "a");
    let sent = eventually("it names itself", || Some(Instant::now()).filter(|_| leader.get("/").1["name"] == "a"));
    leader.process.signal(Signal::INT);
    assert!(leader.process.wait().success());
    assert!(sent.elapsed() >= LEASE / 4);
}

#[test]
fn a_leader_that_was_never_asked_releases_at_once() {
    let redis = Redis::ready();
    let mut leader = Replica::start_with(&redis.url(), "a", ENDLESS);
    leader.process.await_log("leading");
    let standby = Replica::start_with(&redis.url(), "b", ENDLESS);
    standby.names("a");
    let _events = leader.open("/events");
    leader.process.signal(Signal::TERM);
    standby.leads();
    assert!(leader.process.wait().success());
}

#[test]
fn a_standby_exits_on_sigterm() {
    let redis = Redis::ready();
    let (_leader, mut standby) = Replica::pair(&redis.url(), &redis.url());
    standby.process.signal(Signal::TERM);
    assert!(standby.process.wait().success());
}

#[test]
fn a_terminating_leader_leads_until_its_signal() {
    let redis = Redis::ready();
    let leader = Replica::start(&redis.url(), "a");
    let before = leader.leads();
    leader.pre_stop();
    assert_eq!(leader.ask().unwrap().token, before.token);
}
