//! Campaigning, losing and releasing.

use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::try_join;
use tenure::{Elector, Error, Loss, State};

use crate::support::{Proxy, Redis};
use crate::{LONG, SHORT, candidate, client, led_by, sees, soon, until};

#[tokio::test]
async fn a_standby_takes_over_on_release_with_a_higher_token() {
    let redis = Redis::ready();
    let (a, b) = (candidate(&redis.url(), "app-1", LONG), candidate(&redis.url(), "app-10", LONG));
    let first = soon(a.campaign()).await.unwrap();
    let mut second = Box::pin(b.campaign());
    assert!((&mut second).now_or_never().is_none());
    assert_eq!(sees(&b, led_by("app-1")).await.state, State::Standby);
    assert!(redis.query::<String>(&["GET", "tenure:{default}:lock:billing"]).starts_with("app-1 ("));

    let token = first.token();
    assert!(first.release().await.unwrap());
    let second = soon(second).await.unwrap();
    assert!(second.token() > token && second.is_valid());
    sees(&a, led_by("app-10")).await;
}

#[tokio::test]
async fn dropping_a_leadership_releases_it() {
    let redis = Redis::ready();
    drop(soon(candidate(&redis.url(), "a", LONG).campaign()).await.unwrap());
    assert!(soon(candidate(&redis.url(), "b", LONG).campaign()).await.unwrap().is_valid());
}

#[tokio::test]
async fn a_new_redis_grants_nothing_for_the_max_lease() {
    let (redis, start) = (Redis::start(), Instant::now());
    let elector = candidate(&redis.url(), "a", SHORT);
    sees(&elector, |status| status.state == State::Quarantined).await;
    let _leadership = soon(elector.campaign()).await.unwrap();
    assert!(start.elapsed() >= SHORT);
}

#[tokio::test]
async fn the_same_name_in_two_namespaces_is_two_elections() {
    let redis = Redis::ready();
    redis.init("other");
    let elector = |namespace| Elector::builder(redis.url(), "billing").namespace(namespace).build().unwrap();
    let (one, two) = (elector("default"), elector("other"));
    let both = soon(async { tokio::try_join!(one.campaign(), two.campaign()) }).await.unwrap();
    assert!(both.0.is_valid() && both.1.is_valid());
}

#[tokio::test]
async fn validity_follows_the_clock_while_the_runtime_is_stalled() {
    let redis = Redis::ready();
    let leadership = soon(candidate(&redis.url(), "a", SHORT).campaign()).await.unwrap();
    std::thread::sleep(leadership.remaining());
    assert!(!leadership.is_valid());
    assert_eq!(leadership.lost().now_or_never(), Some(Loss::Expired));
    assert!(!leadership.release().await.unwrap());
}

#[tokio::test]
async fn a_leader_that_is_cut_off_has_lost_before_its_successor_starts() {
    let redis = Redis::ready();
    let proxy = Proxy::to(redis.port);
    let (a, b) = (candidate(&proxy.url(), "a", SHORT), candidate(&redis.url(), "b", SHORT));
    let first = soon(a.campaign()).await.unwrap();
    proxy.silence();
    let second = soon(b.campaign()).await.unwrap();
    assert!(!first.is_valid() && second.token() > first.token());
    assert_eq!(first.lost().now_or_never(), Some(Loss::Expired));
    sees(&a, |status| status.state == State::Unreachable).await;
}

#[tokio::test]
async fn a_holder_learns_why_when_another_has_the_lock() {
    let redis = Redis::ready();
    let leadership = soon(candidate(&redis.url(), "a", Duration::from_secs(5)).campaign()).await.unwrap();
    redis.query::<()>(&["SET", "tenure:{default}:lock:billing", "somebody else"]);
    assert_eq!(soon(leadership.lost()).await, Loss::Taken);
    assert!(!leadership.is_valid());
}

#[tokio::test]
async fn a_leader_heals_a_restarted_redis_and_keeps_its_place() {
    let mut redis = Redis::ready();
    let leadership = soon(candidate(&redis.url(), "a", LONG).campaign()).await.unwrap();
    let renewed = leadership.renewed();
    redis.restart();
    assert_eq!(soon(renewed).await.token, leadership.token());
    let late = candidate(&redis.url(), "b", LONG);
    assert_eq!(sees(&late, led_by("a")).await.leader.unwrap().token, leadership.token());
}

#[tokio::test]
async fn a_frozen_node_of_three_delays_nothing() {
    let mut nodes = [Redis::ready(), Redis::ready(), Redis::ready()];
    let urls = nodes.each_ref().map(Redis::url);
    nodes[0].freeze();
    let redis = tenure::RedisConfig { urls: urls.into(), timeout: LONG, connect_timeout: LONG, ..Default::default() };
    let elector = Elector::builder(redis, "billing").max_lease(LONG).lease(LONG).build().unwrap();
    assert!(soon(async { elector.campaign().await?.release().await }).await.unwrap());
}

#[tokio::test]
async fn a_claim_whose_reply_is_lost_holds_nobody_up() {
    let redis = Redis::ready();
    let proxy = Proxy::to(redis.port);
    let client = client(&[proxy.url()], LONG);
    client.connected().await.unwrap();
    proxy.drop_replies();
    let lock = client.lock("billing").lease(LONG).build().unwrap();
    let lose_the_reply = async {
        until(async || redis.query(&["HEXISTS", "tenure:{default}:ledger", ":billing"])).await;
        proxy.cut();
        proxy.restore();
    };
    let (guard, ()) = soon(async { tokio::join!(lock.acquire(LONG), lose_the_reply) }).await;
    assert!(guard.unwrap().is_valid());
}

#[tokio::test]
async fn a_renewal_in_flight_at_the_release_holds_nobody_up() {
    let redis = Redis::ready();
    let proxy = Proxy::to(redis.port);
    let (a, b) = (candidate(&proxy.url(), "a", LONG), candidate(&redis.url(), "b", LONG));
    let first = soon(a.campaign()).await.unwrap();
    proxy.delay(Duration::from_millis(100));
    // A knock makes the leader renew at once, and the proxy keeps that renewal on the wire.
    a.flush().await;
    let sent = proxy.requests();
    until(async || redis.query::<u32>(&["PUBLISH", "tenure:{default}:0:asks:billing", "knock"]) > 0).await;
    until(async || proxy.requests() > sent).await;
    drop(first);
    assert!(soon(b.campaign()).await.unwrap().is_valid());
}

#[tokio::test]
async fn a_holder_loses_when_the_renewing_task_panics() {
    let redis = Redis::ready();
    let elector = candidate(&redis.url(), "a", Duration::from_secs(5));
    let leadership = soon(elector.campaign()).await.unwrap();
    elector.listen(|_| panic!("a listener runs in the renewing task"));
    assert_eq!(soon(leadership.lost()).await, Loss::Stopped);
    assert!(!leadership.is_valid());
    drop(leadership);
    assert_eq!(elector.campaign().await.unwrap_err(), Error::Stopped);
}

#[tokio::test]
async fn tokens_exceed_one_that_was_seen_elsewhere_even_if_the_clock_is_behind() {
    let redis = Redis::ready();
    let (a, tomorrow) = (candidate(&redis.url(), "a", LONG), tenure::elector::clock::wall() + 86_400_000_000);
    a.see_token(tomorrow);
    let first = soon(a.campaign()).await.unwrap();
    assert_eq!(first.token(), tomorrow + 1);
    first.release().await.unwrap();
    assert_eq!(soon(candidate(&redis.url(), "b", LONG).campaign()).await.unwrap().token(), tomorrow + 2);
}

#[tokio::test]
async fn one_server_under_two_addresses_votes_once() {
    let redis = Redis::ready();
    let alias = Proxy::to(redis.port);
    let error = soon(client(&[redis.url(), alias.url()], LONG).connected()).await.unwrap_err();
    assert!(error.to_string().contains("the same server as"), "{error}");
}

#[tokio::test]
async fn a_campaign_that_does_not_wait_tells_a_live_leader_from_a_dead_one() {
    let redis = Redis::ready();
    let _live = soon(candidate(&redis.url(), "a", LONG).campaign()).await.unwrap();
    assert!(soon(candidate(&redis.url(), "b", LONG).try_campaign()).await.unwrap().is_none());

    let redis = Redis::ready();
    let proxy = Proxy::to(redis.port);
    let dead = soon(candidate(&proxy.url(), "a", SHORT).campaign()).await.unwrap();
    proxy.silence();
    assert!(soon(candidate(&redis.url(), "b", SHORT).try_campaign()).await.unwrap().is_some());
    assert!(!dead.is_valid());
}

#[tokio::test]
async fn many_elections_start_on_an_empty_script_cache_without_each_sending_the_script() {
    let redis = Redis::ready();
    let client = client(&[redis.url()], LONG);
    let campaign = async |index: u32| client.elector(index.to_string()).lease(LONG).build()?.campaign().await;
    let leaderships = soon(futures_util::future::try_join_all((0..10_000).map(campaign))).await.unwrap();
    assert!(leaderships.iter().all(tenure::Leadership::is_valid));
    assert!(redis.calls("eval") < 500, "{}", redis.calls("eval"));
}

#[tokio::test]
async fn campaigns_that_one_task_joins_announce_themselves_on_their_first_visit() {
    let redis = Redis::ready();
    let client = client(&[redis.url()], LONG);
    soon(client.connected()).await.unwrap();
    let campaign = async |index: u32| client.elector(index.to_string()).lease(LONG).build()?.campaign().await;
    let _leaderships = soon(futures_util::future::try_join_all((0..1000).map(campaign))).await.unwrap();
    assert_eq!(redis.calls("hdel"), 0, "a visit without a card withdraws one");
}

#[tokio::test]
async fn a_damaged_board_keeps_no_other_election_from_its_leader() {
    let redis = Redis::ready();
    redis.query::<()>(&["SET", "tenure:{default}:cards:damaged", "not a hash"]);
    let client = client(&[redis.url()], LONG);
    soon(client.connected()).await.unwrap();
    let electors = ["before", "damaged", "after"].map(|name| client.elector(name).build().unwrap());
    let [before, damaged, after] = &electors;
    tokio::select! {
        biased;
        _ = damaged.campaign() => panic!("it led without having read the orders"),
        both = soon(try_join(before.campaign(), after.campaign())) => drop(both.unwrap()),
    }
    let errors: String = redis.query(&["INFO", "errorstats"]);
    assert!(errors.contains("WRONGTYPE"), "the damaged board was never visited: {errors}");
}
