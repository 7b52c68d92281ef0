//! What the application is told when something breaks.

use std::time::Instant;

use crate::replica::{LEASE, Replica, read};
use crate::support::{Proxy, Redis, Signal, eventually, until};

#[test]
fn a_sidecar_that_is_cut_off_stops_naming_itself_by_its_deadline() {
    let redis = Redis::ready();
    let proxy = Proxy::to(redis.port);
    let (leader, standby) = Replica::pair(&proxy.url(), &redis.url());
    let mut last = leader.leads();
    proxy.silence();
    let first = eventually("the standby leads", || {
        last = leader.ask().unwrap_or(last);
        standby.ask()
    });
    first.assert_follows(last);
    assert_eq!(leader.get("/").1["name"], "");
    proxy.restore();
    leader.names("b");
}

#[test]
fn the_bare_name_goes_while_there_is_still_time_to_stop() {
    let redis = Redis::ready();
    let proxy = Proxy::to(redis.port);
    let leader = Replica::start(&proxy.url(), "a");
    let mut last = leader.leads();
    proxy.silence();
    let mut named = last.received;
    until("the permission ends", || {
        let sent = Instant::now();
        named = if leader.get("/").1["name"] == "a" { sent } else { named };
        leader.ask().map(|next| last.until = last.until.max(next.until)).is_none()
    });
    // Less than the quarter that is kept, since a permission is counted from before it was asked for.
    assert!(last.until - named > LEASE / 8);
}

#[test]
fn a_sidecar_that_was_frozen_does_not_name_itself_on_waking() {
    let redis = Redis::ready();
    let (mut leader, standby) = Replica::pair(&redis.url(), &redis.url());
    let last = leader.leads();
    leader.process.signal(Signal::STOP);
    standby.leads().assert_follows(last);
    let waiting = [leader.open("/").unwrap(), leader.open("/leader").unwrap()];
    leader.process.signal(Signal::CONT);
    assert!(waiting.into_iter().all(|request| read(request).unwrap().1["name"] != "a"));
}

#[test]
fn when_the_leader_is_gone_and_nobody_follows_the_name_goes_empty() {
    let redis = Redis::ready();
    let (mut leader, standby) = Replica::pair(&redis.url(), &redis.url());
    standby.pre_stop();
    leader.process.kill();
    standby.names("");
    // The terminating standby was first in line.
    Replica::start(&redis.url(), "c").leads();
}

#[test]
fn a_standby_that_is_cut_off_forgets_the_leader() {
    let redis = Redis::ready();
    let proxy = Proxy::to(redis.port);
    let (_leader, standby) = Replica::pair(&redis.url(), &proxy.url());
    proxy.silence();
    standby.names("");
}
