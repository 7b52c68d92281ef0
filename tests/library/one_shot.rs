//! `try_acquire` from processes that each call it once, and so have watched nothing before.

use std::process::Command;
use std::time::Instant;

use tenure::Lock;

use crate::SHORT;
use crate::support::{Process, Redis, eventually, until};

/// Starts this test again as a process that tries once, says how it went, and keeps what it got.
fn caller(redis: &Redis) -> Process {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "one_shot::callers_wait_out_a_quarantine_and_a_dead_holder_but_not_a_live_one"]);
    Process::spawn(command.arg("--nocapture").env("ONE_SHOT_REDIS", redis.url()))
}

async fn call_once(url: String) {
    let lock = Lock::builder(url, "migration").lease(SHORT).max_lease(SHORT).build().unwrap();
    let guard = lock.try_acquire().await.unwrap();
    println!("outcome: {} ", guard.as_ref().map_or(0, |guard| guard.token()));
    if let Some(guard) = guard {
        guard.lost().await;
    }
}

/// The caller's token, or `None` if the lock was busy.
fn outcome(caller: &Process) -> Option<u64> {
    let token = eventually("a caller says how it went", || {
        caller.log().split("outcome: ").nth(1)?.split_once(' ')?.0.parse().ok()
    });
    Some(token).filter(|&token| token > 0)
}

#[tokio::test]
async fn callers_wait_out_a_quarantine_and_a_dead_holder_but_not_a_live_one() {
    if let Ok(url) = std::env::var("ONE_SHOT_REDIS") {
        return call_once(url).await;
    }
    let (redis, start) = (Redis::start(), Instant::now());
    let callers = [caller(&redis), caller(&redis), caller(&redis)];
    let tokens: Vec<_> = callers.iter().filter_map(outcome).collect();
    assert!(tokens.len() == 1 && start.elapsed() >= SHORT, "{tokens:?}");
    assert_eq!(outcome(&caller(&redis)), None);

    drop(callers);
    until("the lock key runs out", || !redis.query::<bool>(&["EXISTS", "tenure:{default}:lock:migration"]));
    assert!(outcome(&caller(&redis)).unwrap() > tokens[0]);
}
