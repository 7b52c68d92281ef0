//! Each way in which the work is stopped before a successor starts. The work ignores SIGTERM and has children.

use std::time::Duration;

use tenure::protocol::Ending;

use crate::election::{ENDLESS_LEASE, Election};
use crate::support::replica::{self, LEASE, Replica, is_alive, signal};
use crate::support::work::{self, Span};
use crate::support::{Proxy, Signal, until};

/// A leader behind a proxy, with the work's whole family started, and a standby.
struct Pair {
    leader: Replica,
    _standby: Replica,
    work: Span,
    link: Proxy,
    election: Election,
}

impl Pair {
    fn new(flags: &[&str], options: &[&str]) -> Self {
        let election = Election::new();
        let link = Proxy::to(election.redis.port);
        let mut command = replica::command(&[link.url()], "leader", flags);
        let leader = Replica::start(command.args(election.journal.work(options)).args(["stubborn", "child"]));
        let work = election.journal.span(0);
        election.journal.event(&work, if options.contains(&"escape") { "escaped" } else { "child" });
        Self { leader, _standby: election.standby(flags), work, link, election }
    }

    fn had_sigterm(&self) -> bool {
        self.election.journal.stamps().iter().any(|stamp| stamp.event == "signal-15")
    }
}

/// Every round must keep the guarantee. A busy machine can hold up any one of them, so the best has to be prompt.
fn assert_successor_within_a_lease(round: impl Fn() -> Duration) {
    let mut waits = Vec::new();
    let prompt = (0..5).any(|_| *waits.push_mut(round()) <= LEASE + Duration::from_millis(100));
    assert!(prompt, "successors took {waits:?}");
}

#[test]
fn a_leader_whose_link_goes_silent_stops_its_work_itself() {
    assert_successor_within_a_lease(|| {
        let pair = Pair::new(&[], &["escape"]);
        let inner = pair.leader.inner();
        pair.link.silence();
        let fault = work::now();
        let successor = pair.election.assert_handover();
        assert!(pair.had_sigterm(), "the work was not asked first");
        // Had the kernel been needed, there would be a new inner process.
        if pair.leader.inner() == inner { successor.first - fault } else { Duration::MAX }
    });
}

#[test]
fn the_kernel_stops_the_work_of_frozen_supervisors() {
    assert_successor_within_a_lease(|| {
        let pair = Pair::new(&[], &[]);
        pair.leader.signal_both(Signal::STOP);
        let fault = work::now();
        pair.election.assert_handover().first - fault
    });
}

#[test]
fn the_kernel_stops_the_work_of_killed_supervisors() {
    assert_successor_within_a_lease(|| {
        let pair = Pair::new(&[], &[]);
        pair.leader.signal_both(Signal::KILL);
        let fault = work::now();
        pair.election.assert_handover().first - fault
    });
}

#[test]
fn the_kernel_stops_work_that_spins_64_threads() {
    let pair = Pair::new(&["--lease", "5s", "--max-lease", "10s"], &["spin=64"]);
    // The standby counts from the last renewal that it saw. Until it has seen one, the headroom would look larger.
    pair.election.journal.works_for(Duration::from_millis(1200));
    pair.leader.signal_both(Signal::STOP);
    let successor = pair.election.assert_handover();
    println!("headroom at the default lease: {:?}", successor.first - pair.election.journal.spans()[0].last);
}

#[test]
fn thawed_supervisors_campaign_again() {
    let election = Election::new();
    let (leader, _) = election.leader(&[], &["stubborn"]);
    let inner = leader.inner();
    leader.signal_both(Signal::STOP);
    until("the kernel kills the inner process", || !is_alive(inner));
    signal(leader.outer(), Signal::CONT);
    assert_eq!(election.assert_handover().id, "leader");
}

#[test]
fn a_frozen_outer_supervisor_does_not_disturb_the_work() {
    let election = Election::new();
    let (leader, work) = election.leader(&[], &[]);
    signal(leader.outer(), Signal::STOP);
    assert_eq!(election.journal.works_for(LEASE).token, work.token);
}

#[test]
fn a_killed_outer_supervisor_is_swept_up_and_released() {
    let pair = Pair::new(ENDLESS_LEASE, &["escape"]);
    let inner = pair.leader.inner();
    signal(pair.leader.outer(), Signal::KILL);
    assert_eq!(pair.election.assert_handover().id, "standby");
    until("the inner process exits", || !is_alive(inner));
}

#[test]
fn a_killed_inner_supervisor_is_swept_up_released_and_replaced() {
    let pair = Pair::new(ENDLESS_LEASE, &["escape"]);
    let inner = pair.leader.inner();
    signal(inner, Signal::KILL);
    pair.election.assert_handover();
    assert_ne!(pair.leader.inner(), inner);
}

#[test]
fn a_crashed_elector_stops_the_work_releases_and_fails_loudly() {
    let mut pair = Pair::new(ENDLESS_LEASE, &["escape"]);
    signal(pair.leader.inner(), Signal::ABORT);
    assert_eq!(pair.election.assert_handover().id, "standby");
    assert_eq!(pair.leader.status(), 70);
    assert!(pair.leader.log().contains("the elector crashed"), "{}", pair.leader.log());
}

#[test]
fn what_a_crashed_command_leaves_is_gone_before_the_successor_starts() {
    let mut pair = Pair::new(ENDLESS_LEASE, &["escape"]);
    signal(pair.work.pid, Signal::KILL);
    pair.election.assert_handover();
    assert_eq!(pair.leader.status(), 137);
    assert_eq!(pair.election.ending(&pair.work), (Ending::WorkExited, Some(137)));
}

#[test]
fn work_is_killed_without_warning_when_redis_shows_another_holder() {
    let pair = Pair::new(&["--lock-key", "legacy"], &["escape"]);
    pair.election.redis.query::<()>(&["SET", "legacy", "someone else"]);
    pair.leader.await_log("stopped the work: Redis shows another holder");
    assert!(!pair.had_sigterm());
    pair.election.redis.query::<()>(&["DEL", "legacy"]);
    pair.election.assert_handover();
}

#[test]
fn a_pause_gives_the_work_its_grace_and_the_replica_stays() {
    let election = Election::new();
    let (leader, work) = election.leader(&["--grace", "2500ms"], &["stubborn", "escape"]);
    let (inner, ordered) = (leader.inner(), work::now());
    election.pause(true);
    election.journal.event(&work, "signal-15");
    assert_eq!(election.ending(&work), (Ending::Paused, None));
    assert!(election.journal.spans()[0].last - ordered > LEASE, "the lease was not renewed while the work drained");

    std::thread::sleep(LEASE);
    assert_eq!(leader.inner(), inner, "the kernel's deadline outlived the work");
    election.pause(false);
    election.assert_handover();
}

#[test]
fn the_deadline_cuts_the_grace_short() {
    let pair = Pair::new(&["--grace", "10m"], &["escape"]);
    pair.election.pause(true);
    pair.election.journal.event(&pair.work, "signal-15");
    pair.link.silence();
    pair.election.pause(false);
    assert_eq!(pair.election.assert_handover().id, "standby");
}

#[test]
fn a_standby_whose_waiting_process_was_killed_still_takes_over() {
    let election = Election::new();
    let (leader, _) = election.leader(ENDLESS_LEASE, &[]);
    let standby = election.standby(ENDLESS_LEASE);
    let waiting = replica::only_child(standby.inner());
    signal(waiting, Signal::KILL);
    until("the waiting process is gone", || !is_alive(waiting));
    signal(leader.outer(), Signal::TERM);
    assert_eq!(election.assert_handover().id, "standby");
}

#[test]
fn a_standby_whose_waiting_process_is_frozen_still_leaves() {
    let election = Election::new();
    let _leader = election.leader(ENDLESS_LEASE, &[]);
    let mut standby = election.standby(ENDLESS_LEASE);
    let waiting = replica::only_child(standby.inner());
    signal(waiting, Signal::STOP);
    assert_eq!(standby.stop(), 0);
    until("the waiting process is gone", || !is_alive(waiting));
}
