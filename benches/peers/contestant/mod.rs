//! tenure's library, or a floor, as a process of its own: the benchmark starts itself again with `BENCH_ROLE` set.

mod bare;
mod script;

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use tenure::elector::DEFAULT_MAX_LEASE;
use tenure::{Client, Leadership, Lock, RedisConfig};

use self::script::{Work, count_pairs, lease, setting, urls};

const FOREVER: Duration = Duration::from_secs(86_400);

/// Plays one role to its end.
pub fn main(role: &str) {
    script::play(async {
        match role {
            "bare-lock" => return bare::lead().await,
            "bare-run" => return bare::run(),
            "bare-pairs" => return bare::count_pairs(),
            _ => {}
        }
        let redis = RedisConfig { urls: urls(), ..RedisConfig::default() };
        let client = Client::new(&redis, "default", DEFAULT_MAX_LEASE).unwrap();
        client.connected().await.unwrap();
        let lock = |name: String| client.lock(name).lease(lease()).build().unwrap();
        let elector = |name: String| client.elector(name).id(setting::<String>("ID")).lease(lease()).build().unwrap();
        let campaign = async |name| elector(name).campaign().await.unwrap();
        let acquire = async |name| lock(name).acquire(FOREVER).await.unwrap();
        match role {
            "elector" => lead(campaign).await,
            "lock" => lead(acquire).await,
            "elections" => hold(campaign).await,
            "locks" => hold(acquire).await,
            "pairs" => count_pairs(lock, pair).await,
            "turns" => count_pairs(|_| lock("shared".into()), turn).await,
            _ => panic!("there is no role {role:?}"),
        }
    });
}

async fn lead(win: impl AsyncFn(String) -> Leadership) {
    let mut work = Work::prepare();
    let leadership = win(setting("NAME")).await;
    work.run(|| leadership.is_valid()).await;
    // It fails only when the link has been cut on purpose.
    _ = leadership.release().await;
}

/// Wins `BENCH_COUNT` names, prints the microseconds that took, and keeps them. It ends if it loses one.
async fn hold(win: impl AsyncFn(String) -> Leadership) {
    let (id, start) = (setting::<String>("ID"), Instant::now());
    let held = join_all((0..setting::<usize>("COUNT")).map(|index| win(format!("{id}-{index}")))).await;
    println!("{} holding", start.elapsed().as_micros());
    while held.iter().all(Leadership::is_valid) {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}

async fn pair(lock: &Lock) {
    let guard = lock.try_acquire().await.unwrap().expect("nobody else wants this lock");
    assert!(guard.release().await.unwrap());
}

async fn turn(lock: &Lock) {
    assert!(lock.acquire(FOREVER).await.unwrap().release().await.unwrap());
}
