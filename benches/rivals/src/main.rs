//! rslock and kube-lease-manager, in the roles that the `peers` benchmark gives them through `BENCH_ROLE`.

#[path = "../../peers/contestant/script.rs"]
mod script;

use std::cell::Cell;
use std::time::{Duration, Instant};

use kube_lease_manager::{DEFAULT_LEASE_GRACE_SECONDS, LeaseManagerBuilder};
use rslock::LockManager;

use self::script::{Work, count_pairs, lease, setting, urls, without_delay};

fn main() {
    script::play(async {
        match setting::<String>("ROLE").as_str() {
            "lease" => lead_by_lease().await,
            "lock" => lead_by_rslock().await,
            "pairs" => {
                let (manager, lease) = (rslock(), lease());
                let pair = async move |name: &String| manager.lock(name.as_str(), lease).await.unwrap().release().await;
                count_pairs(|name| name, pair).await;
            }
            "turns" => {
                let (mut manager, lease) = (rslock(), lease());
                manager.set_retry(u32::MAX, Duration::from_millis(setting("RETRY_MS")));
                let turn = async move |(): &()| manager.lock("shared", lease).await.unwrap().release().await;
                count_pairs(drop, turn).await;
            }
            role => panic!("there is no role {role:?}"),
        }
    });
}

fn rslock() -> LockManager {
    let open = |url| redis::Client::open(without_delay(url)).unwrap();
    LockManager::from_clients(urls().into_iter().map(open).collect())
}

/// Uses rslock as carefully as Redlock asks: it renews as often as tenure, and never works past the lock's validity.
async fn lead_by_rslock() {
    let (mut manager, mut work, lease) = (rslock(), Work::prepare(), lease());
    manager.set_retry(u32::MAX, Duration::from_millis(setting("RETRY_MS")));
    let mut lock = manager.acquire_no_guard(setting::<String>("NAME").as_str(), lease).await.unwrap();
    let validity = |lock: &rslock::Lock| Instant::now() + Duration::from_millis(lock.validity_time as u64);
    let deadline = Cell::new(validity(&lock));
    manager.set_retry(1, Duration::ZERO);
    let renew = async {
        loop {
            tokio::time::sleep(lease / 5).await;
            let Ok(renewed) = manager.extend(&lock, lease).await else { return };
            deadline.set(validity(&renewed));
            lock = renewed;
        }
    };
    tokio::select! {
        biased;
        () = work.run(|| Instant::now() < deadline.get()) => {}
        () = renew => {}
    }
    lock.release().await;
}

/// Works for as long as the manager's channel says that this process leads.
async fn lead_by_lease() {
    let (client, seconds) = (kube::Client::try_default().await.unwrap(), lease().as_secs());
    let builder = LeaseManagerBuilder::new(client, setting::<String>("NAME")).with_identity(setting::<String>("ID"));
    let builder = builder.with_duration(seconds).with_grace(DEFAULT_LEASE_GRACE_SECONDS.min(seconds / 2));
    let (mut leading, manager) = builder.build().await.unwrap().watch().await;
    let mut work = Work::prepare();
    leading.wait_for(|leading| *leading).await.unwrap();
    work.run(|| *leading.borrow()).await;
    // Closing the channel is what releases the Lease.
    drop(leading);
    _ = manager.await;
}
