//! `--lock-key`, against redis-py's `Lock`.

use std::process::Command;

use crate::election::{Election, LEASE};
use crate::support::work::now;
use crate::support::{Process, Redis, Signal, free_port};

const KEY: &str = "locks:billing";

/// Works for as long as it has the lock, until SIGTERM. Its token is made like tenure's, for the checker's sake.
const CLIENT: &str = "
import os, signal, subprocess, sys, time, redis
lock = redis.Redis(port=int(sys.argv[1])).lock(sys.argv[2], timeout=600, sleep=0.01)
if not lock.acquire(blocking=False):
    print('busy', flush=True)
    lock.acquire()
work = subprocess.Popen(sys.argv[3:], env={'TENURE_ID': 'python', 'TENURE_TOKEN': str(time.time_ns() // 1000)})
signal.signal(signal.SIGTERM, lambda *_: work.kill())
print('working', flush=True)
os.waitpid(work.pid, 0)
lock.release()
";

fn python(redis: &Redis, election: &Election) -> Process {
    let has_redis =
        |python: &&str| Command::new(python).args(["-c", "import redis"]).output().is_ok_and(|it| it.status.success());
    let mut command =
        Command::new(["/usr/bin/python3", "python3"].into_iter().find(has_redis).expect("redis-py is installed"));
    Process::spawn(command.args(["-c", CLIENT, &redis.port.to_string(), KEY]).args(election.journal.work(&[])))
}

#[test]
fn tenure_waits_for_a_redis_py_lock() {
    let redis = Redis::ready();
    let election = Election::at(&redis.url());
    let mut old = python(&redis, &election);
    old.await_log("working");
    let a = election.join_with(&redis.url(), "a", &["--lock-key", KEY]);
    a.await_log("another client has the lock key");
    election.assert_undisturbed();
    old.signal(Signal::TERM);
    assert!(old.wait().success(), "its lock was still its own");
    assert_eq!(election.successor().id, "a");
}

#[test]
fn a_redis_py_lock_waits_for_tenure() {
    let redis = Redis::ready();
    let election = Election::at(&redis.url());
    let a = election.join_with(&redis.url(), "a", &["--lock-key", KEY]);
    election.journal.span(0);
    let old = python(&redis, &election);
    old.await_log("busy");
    election.assert_undisturbed();
    drop(a);
    assert_eq!(election.successor().id, "python");
}

#[test]
fn a_leader_whose_key_was_taken_stops_and_leaves_the_key_alone() {
    let redis = Redis::ready();
    let election = Election::at(&redis.url());
    let a = election.join_with(&redis.url(), "a", &["--lock-key", KEY]);
    election.journal.span(0);
    redis.query::<()>(&["SET", KEY, "theirs"]);
    let taken = now();
    a.await_log("another client has the lock key");
    std::thread::sleep((taken + LEASE).saturating_sub(now()));
    assert!(election.journal.assert_exclusive().pop().unwrap().last < taken + LEASE);
    assert_eq!(redis.query::<String>(&["GET", KEY]), "theirs");
}

#[test]
fn a_lock_key_is_refused_on_a_cluster() {
    let url = format!("redis+cluster://127.0.0.1:{}", free_port());
    let election = Election::at(&url).with(&["--lock-key", KEY]);
    let (mut a, (works, report)) = (election.join("a"), election.verb(&["doctor"]));
    assert!(a.status() != 0 && !works);
    for said in [a.log(), report] {
        assert!(said.contains("a lock key cannot be used on a Cluster"), "{said}");
    }
}
