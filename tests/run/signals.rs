//! Signals from outside.

use tenure::protocol::Ending;

use crate::election::{ENDLESS_LEASE, Election, wrap};
use crate::support::replica::{self, LEASE, Replica, signal};
use crate::support::{Redis, Signal, until};

#[test]
fn a_standby_exits_0_on_each_stop_signal_and_never_works() {
    let election = Election::new();
    let _leader = election.leader(ENDLESS_LEASE, &[]);
    for stop in [Signal::TERM, Signal::INT, Signal::QUIT, Signal::USR1, Signal::WINCH] {
        let mut standby = election.standby(ENDLESS_LEASE);
        signal(standby.outer(), stop);
        assert_eq!(standby.status(), 0, "{stop:?}");
    }
    assert_eq!(election.journal.spans().len(), 1);
}

#[test]
fn a_standby_that_cannot_reach_redis_exits_0_too() {
    let mut redis = Redis::start();
    redis.kill();
    let mut standby = Replica::start(replica::command(&[redis.url()], "standby", &[]).arg("true"));
    standby.await_log("refused");
    assert_eq!(standby.stop(), 0);
}

#[test]
fn a_standby_that_is_told_to_stop_as_the_lock_comes_free_never_works() {
    let election = Election::new();
    let (mut leader, _) = election.leader(ENDLESS_LEASE, &[]);
    let mut standby = election.standby(ENDLESS_LEASE);
    let inner = standby.inner();
    signal(inner, Signal::STOP);
    signal(standby.outer(), Signal::TERM);
    leader.stop();
    until("the outer process has passed the signal on", || replica::is_idle(standby.outer()));
    signal(inner, Signal::CONT);
    assert_eq!(standby.status(), 0);
    assert_eq!(election.journal.spans().len(), 1);
}

#[test]
fn other_signals_neither_stop_a_standby_nor_reach_its_later_work() {
    let election = Election::new();
    let (mut leader, _) = election.leader(ENDLESS_LEASE, &[]);
    let mut command = election.run("standby", ENDLESS_LEASE);
    // In a session of its own there is no terminal, wherever the tests are run from.
    let standby = Replica::start(&mut wrap(&["setsid"], command.args(election.journal.work(&[])))).standing_by();
    for other in [Signal::HUP, Signal::USR2, Signal::TSTP, Signal::ALARM] {
        standby.signal_both(other);
    }
    until("the signals have been read", || replica::is_idle(standby.outer()) && replica::is_idle(standby.inner()));
    leader.stop();
    let work = election.assert_handover();
    assert!(
        election.journal.stamps().iter().all(|stamp| stamp.token != work.token || !stamp.event.starts_with("signal"))
    );
}

#[test]
fn signals_reach_the_command_and_not_its_children() {
    let election = Election::new();
    let (leader, work) = election.leader(ENDLESS_LEASE, &["stubborn", "child"]);
    election.journal.event(&work, "child");
    let signals = [Signal::HUP, Signal::USR1, Signal::USR2, Signal::WINCH, Signal::INT, Signal::QUIT, Signal::TERM];
    for number in signals {
        signal(leader.outer(), number);
        election.journal.event(&work, &format!("signal-{}", number.as_raw()));
    }
    election.journal.assert_exclusive();
    let hit = election.journal.stamps().into_iter().filter(|stamp| stamp.event.starts_with("signal"));
    assert_eq!(hit.map(|stamp| stamp.pid).collect::<Vec<_>>(), signals.map(|_| work.pid));
}

#[test]
fn the_lease_is_renewed_while_the_work_drains_for_three_leases() {
    let election = Election::new();
    let drain = format!("drain={}", (LEASE * 3).as_millis());
    let (mut leader, work) = election.leader(&["--grace", "1s"], &[&drain, "status=7"]);
    let _standby = election.standby(&[]);
    assert_eq!(leader.stop(), 7);
    assert!(election.assert_handover().first > election.journal.event(&work, "exit").at);
    assert_eq!(election.ending(&work), (Ending::Released, None));
}

#[test]
fn a_leader_that_was_told_to_stop_does_not_campaign_after_a_loss() {
    let election = Election::new();
    let (mut leader, work) = election.leader(&["--grace", "100ms"], &["stubborn"]);
    signal(leader.outer(), Signal::TERM);
    election.journal.event(&work, "signal-15");
    election.pause(true);
    assert_eq!(leader.status(), 137);
    assert_eq!(election.journal.stamps().iter().filter(|stamp| stamp.event == "signal-15").count(), 1);
}

#[test]
fn nor_does_it_after_its_inner_supervisor_is_killed() {
    let election = Election::new();
    let (mut leader, work) = election.leader(ENDLESS_LEASE, &["stubborn"]);
    signal(leader.outer(), Signal::TERM);
    election.journal.event(&work, "signal-15");
    signal(leader.inner(), Signal::KILL);
    assert_eq!(leader.status(), 137);
    let _next = election.start("next", ENDLESS_LEASE, &[]);
    assert_eq!(election.assert_handover().id, "next");
}
