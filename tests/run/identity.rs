//! Ids, namespaces, clocks and leases that other electors confuse.

use std::time::{Duration, SystemTime};

use crate::election::{ENDLESS_LEASE, Election};
use crate::support::Signal;
use crate::support::replica::{self, LEASE, Replica, signal};
use crate::support::work::Journal;

#[test]
fn replicas_with_equal_or_similar_ids_are_not_taken_for_each_other() {
    for [first, second] in [["app", "app"], ["app-1", "app-10"], ["app-10", "app-1"]] {
        let election = Election::new();
        let leader = election.start(first, ENDLESS_LEASE, &[]);
        election.journal.span(0);
        // One that comes and goes must not release the leader's lock either.
        election.start(second, ENDLESS_LEASE, &[]).standing_by().stop();
        let _standby = election.start(second, ENDLESS_LEASE, &[]).standing_by();
        election.journal.works_for(Duration::from_millis(100));
        assert_eq!(election.journal.spans().len(), 1);
        signal(leader.outer(), Signal::TERM);
        assert_eq!(election.assert_handover().id, second);
    }
}

#[test]
fn one_name_in_two_namespaces_is_two_elections() {
    let (election, elsewhere) = (Election::new(), Journal::new());
    election.redis.init("other");
    let (_leader, work) = election.leader(ENDLESS_LEASE, &[]);
    let _other = Replica::start(election.run("leader", &["--namespace", "other"]).args(elsewhere.work(&[])));
    elsewhere.span(0);
    assert_eq!(election.journal.works_for(Duration::from_millis(100)).token, work.token);
}

/// A replica whose wall clock is off by what `offset` says at each moment.
fn with_wall_clock(election: &Election, id: &str, offset: &tempfile::NamedTempFile) -> Replica {
    // `faketime` waits for its command and would keep our signals, so it is only asked which library it preloads.
    let preload = std::process::Command::new("faketime").args(["-m", "now", "printenv", "LD_PRELOAD"]).output();
    let preload = String::from_utf8(preload.expect("faketime is installed").stdout).unwrap();
    let mut command = election.run(id, &[]);
    command.env("LD_PRELOAD", preload.trim()).env("FAKETIME_TIMESTAMP_FILE", offset.path());
    command.env("FAKETIME_NO_CACHE", "1").env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
    Replica::start(command.args(["env", "-u", "LD_PRELOAD"]).args(election.journal.work(&["stubborn"])))
}

#[test]
fn wall_clocks_that_are_wrong_or_jump_change_nothing() {
    let election = Election::new();
    let [fast, slow] = ["+1h", "-1h"].map(|offset| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, offset).unwrap();
        file
    });
    let leader = with_wall_clock(&election, "fast", &fast);
    let work = election.journal.span(0);
    let half_an_hour_on = SystemTime::UNIX_EPOCH.elapsed().unwrap() + Duration::from_secs(1800);
    assert!(u128::from(work.token) > half_an_hour_on.as_micros(), "the clock was not wrong");
    let _standby = with_wall_clock(&election, "slow", &slow).standing_by();

    // The leader's clock jumps back, and the standby's forward though not past the leader's token.
    for (file, offset) in [(&fast, "-5h"), (&slow, "+0h")] {
        let next = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&next, offset).unwrap();
        next.persist(file).unwrap();
    }
    assert_eq!(election.journal.works_for(LEASE).token, work.token);
    leader.signal_both(Signal::STOP);
    assert_eq!(election.assert_handover().id, "slow");
}

#[test]
fn a_lease_is_not_rounded_to_seconds() {
    let election = Election::new();
    let (leader, _) =
        election.leader(&["--lease", "1500ms", "--http", &replica::free_address(), "--lock-key", "k"], &[]);
    assert!(
        leader.get("/metrics").1.lines().any(|line| line.starts_with("tenure_lease_seconds") && line.ends_with(" 1.5"))
    );
    let ttl = crate::support::eventually("the lock key has over a second left", || {
        Some(election.redis.query::<i64>(&["PTTL", "k"])).filter(|ttl| *ttl > 1000)
    });
    assert!(ttl <= 1500);
}
