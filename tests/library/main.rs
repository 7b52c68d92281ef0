//! The library, on real Redis.

mod elector;
mod fencing;
mod lock;
mod one_shot;
mod stored;
#[path = "../support/mod.rs"]
mod support;

use std::time::Duration;

use support::PATIENCE;
use tenure::{Client, Elector, RedisConfig, Status};

/// Long enough that a busy machine does not lose it, and that a test which waited it out would be noticed.
const LONG: Duration = Duration::from_secs(600);
/// For tests that wait for a lease to run out.
const SHORT: Duration = Duration::from_secs(2);

fn client(urls: &[String], max_lease: Duration) -> Client {
    let redis = RedisConfig { urls: urls.to_vec(), timeout: Duration::from_secs(5), ..RedisConfig::default() };
    Client::new(&redis, "default", max_lease).unwrap()
}

/// A candidate for `billing`, with connections of its own.
fn candidate(url: &str, id: &str, lease: Duration) -> Elector {
    client(&[url.into()], lease).elector("billing").id(id).lease(lease).build().unwrap()
}

async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, future).await.expect("gave up waiting")
}

async fn sees(elector: &Elector, condition: impl Fn(&Status) -> bool) -> Status {
    soon(elector.watch().wait_for(condition)).await.unwrap().clone()
}

fn led_by(id: &str) -> impl Fn(&Status) -> bool {
    move |status| status.leader.as_ref().is_some_and(|leader| &*leader.id == id)
}

/// Waits for a condition without stopping the runtime.
async fn until(mut condition: impl AsyncFnMut() -> bool) {
    soon(async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    })
    .await;
}
