//! `Lock`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt, stream};
use tenure::{Error, Lock};

use crate::support::{Proxy, Redis, free_port};
use crate::{LONG, SHORT, client, soon, until};

fn entries(redis: &Redis) -> usize {
    redis
        .query::<Vec<String>>(&["HKEYS", "tenure:{default}:ledger"])
        .iter()
        .filter(|field| field.starts_with(':'))
        .count()
}

#[tokio::test]
async fn the_second_caller_is_told_at_once_that_it_is_busy() {
    let redis = Redis::ready();
    let lock = client(&[redis.url()], LONG).lock("migration").lease(LONG).build().unwrap();
    let guard = soon(lock.try_acquire()).await.unwrap().unwrap();
    assert!(soon(lock.try_acquire()).await.unwrap().is_none());
    let wait = Duration::from_millis(50);
    assert_eq!(lock.acquire(wait).await.unwrap_err(), Error::Timeout(wait));
    assert!(guard.release().await.unwrap());
    assert!(soon(lock.try_acquire()).await.unwrap().is_some());
}

#[tokio::test]
async fn a_redis_that_cannot_be_reached_is_an_error_and_not_busy() {
    let lock = Lock::builder(format!("redis://127.0.0.1:{}", free_port()), "migration").build().unwrap();
    let error = soon(lock.try_acquire()).await.unwrap_err();
    assert!(matches!(&error, Error::Unreachable { problems } if problems.contains("refused")), "{error}");
}

#[tokio::test(flavor = "multi_thread")]
async fn contenders_on_a_quorum_take_turns_with_rising_tokens() {
    let nodes = [Redis::ready(), Redis::ready(), Redis::ready()];
    let (inside, last_token) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicU64::new(0)));
    let contenders = (0..6).map(|_| {
        let lock = client(&nodes.each_ref().map(Redis::url), LONG).lock("counter").lease(LONG).build().unwrap();
        let (inside, last_token) = (inside.clone(), last_token.clone());
        tokio::spawn(async move {
            for _ in 0..25 {
                let guard = lock.acquire(LONG).await.unwrap();
                assert!(!inside.swap(true, Ordering::SeqCst));
                assert!(last_token.swap(guard.token(), Ordering::SeqCst) < guard.token());
                tokio::task::yield_now().await;
                inside.store(false, Ordering::SeqCst);
                assert!(guard.release().await.unwrap());
            }
        })
    });
    soon(join_all(contenders)).await.into_iter().for_each(Result::unwrap);
}

#[tokio::test]
async fn the_waiters_of_one_client_are_served_in_order() {
    let redis = Redis::ready();
    let client = client(&[redis.url()], LONG);
    let take_a_turn = async |_| {
        let guard = client.lock("counter").lease(LONG).build().unwrap().acquire(LONG).await.unwrap();
        (guard.token(), guard.release().await.unwrap())
    };
    let turns = soon(join_all((0..30).map(take_a_turn))).await;
    assert!(turns.is_sorted() && turns.iter().all(|&(_, held)| held), "{turns:?}");
}

#[tokio::test]
async fn waiters_that_each_give_up_within_a_lease_still_outlast_a_dead_holder_together() {
    let redis = Redis::ready();
    let proxy = Proxy::to(redis.port);
    let lock = |url, max_lease| client(&[url], max_lease).lock("migration").lease(SHORT).build().unwrap();
    let _dead = soon(lock(proxy.url(), SHORT).acquire(LONG)).await.unwrap();
    proxy.silence();
    // With this max-lease the sweep comes too late to help.
    let lock = lock(redis.url(), LONG);
    let timeouts = (1..100).map(|place| SHORT / 4 * place);
    let mut waiters: FuturesUnordered<_> = timeouts.map(|timeout| lock.acquire(timeout)).collect();
    until(async || waiters.next().await.unwrap().is_ok()).await;
}

#[tokio::test]
async fn cancelling_at_any_point_leaks_no_lock() {
    let redis = Redis::ready();
    let proxy = Proxy::to(redis.port);
    let lock = client(&[proxy.url()], LONG).lock("migration").lease(LONG).build().unwrap();
    proxy.delay(Duration::from_millis(2));
    for millis in 0..20 {
        let cycle = async { lock.acquire(LONG).await?.release().await };
        _ = tokio::time::timeout(Duration::from_millis(millis), cycle).await;
        _ = lock.try_acquire().now_or_never();
        soon(lock.acquire(LONG)).await.unwrap().release().await.unwrap();
    }
    assert_eq!(entries(&redis), 0);
}

#[tokio::test]
async fn an_uncontended_acquire_and_release_is_three_round_trips() {
    let nodes = [Redis::ready(), Redis::ready(), Redis::ready()];
    let client = client(&nodes.each_ref().map(Redis::url), LONG);
    until(async || client.nodes().iter().all(|node| node.problem.is_none())).await;
    nodes.iter().for_each(|node| node.query(&["CONFIG", "RESETSTAT"]));
    let lock = client.lock("migration").lease(LONG).build().unwrap();
    soon(lock.try_acquire()).await.unwrap().unwrap().release().await.unwrap();
    for node in &nodes {
        until(async || entries(node) == 0).await;
        // The node that answers a claim last is sent no confirm.
        assert!(matches!(node.calls("evalsha"), 2 | 3), "{}", node.calls("evalsha"));
    }
}

/// `LOCK_NAMES=1000000` makes it a million.
#[tokio::test]
async fn names_that_are_used_once_leave_nothing_behind() {
    let redis = Redis::ready();
    let client = &client(&[redis.url()], LONG);
    let names = std::env::var("LOCK_NAMES").map_or(5000, |names| names.parse().unwrap());
    let use_once = async |index: u32| {
        let lock = client.lock(format!("job {{{index}}}:é")).lease(LONG).build().unwrap();
        assert!(lock.try_acquire().await.unwrap().unwrap().release().await.unwrap());
    };
    stream::iter(0..names).for_each_concurrent(500, use_once).await;
    assert_eq!(redis.query::<Vec<String>>(&["KEYS", "*"]), ["tenure:{default}:ledger"]);
    assert_eq!(entries(&redis), 0);
}

#[tokio::test]
async fn a_long_lived_client_sweeps_abandoned_entries_and_no_others() {
    let redis = Redis::ready();
    let proxy = Proxy::to(redis.port);
    let (doomed, survivor) = (client(&[proxy.url()], SHORT), client(&[redis.url()], SHORT));
    let take = async |client: &tenure::Client, name: String| {
        client.lock(name).lease(SHORT).build().unwrap().acquire(LONG).await.unwrap()
    };
    let _abandoned = soon(join_all((0..60).map(|index| take(&doomed, index.to_string())))).await;
    proxy.silence();
    let alive = soon(take(&survivor, "alive".into())).await;
    until(async || entries(&redis) == 1).await;
    assert!(alive.is_valid());
}
