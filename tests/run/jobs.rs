//! `--no-wait` and `--once`, from processes that each try once.

use crate::election::{ENDLESS_LEASE, Election};
use crate::support::replica::{self, Replica, signal};
use crate::support::work::Journal;
use crate::support::{Proxy, Redis, Signal};

const NO_WAIT: &[&str] = &["--no-wait"];

#[test]
fn no_wait_runs_on_a_fresh_redis_after_the_quarantine() {
    let election = Election { redis: Redis::start(), journal: Journal::new() };
    assert_eq!(election.start("first", NO_WAIT, &["for=1", "status=4"]).status(), 4);
    assert_eq!(election.start("second", NO_WAIT, &["for=1"]).status(), 0);
    assert_eq!(election.journal.assert_exclusive().len(), 2);
}

#[test]
fn of_jobs_that_start_together_one_runs_and_the_others_exit_75() {
    let election = Election::new();
    let mut jobs = ["a", "b", "c", "d"].map(|id| (id, election.start(id, NO_WAIT, &[])));
    let winner = election.journal.span(0).id;
    for (_, job) in jobs.iter_mut().filter(|(id, _)| *id != winner) {
        assert_eq!(job.status(), 75);
    }
    assert_eq!(election.journal.spans().len(), 1);
}

#[test]
fn no_wait_exits_75_while_paused() {
    let election = Election::new();
    election.pause(true);
    assert_eq!(election.start("job", NO_WAIT, &[]).status(), 75);
    assert!(election.journal.spans().is_empty());
}

#[test]
fn no_wait_waits_out_a_dead_holder() {
    let election = Election::new();
    let (holder, _) = election.leader(NO_WAIT, &["stubborn"]);
    holder.signal_both(Signal::KILL);
    assert_eq!(election.start("job", NO_WAIT, &["for=1"]).status(), 0);
    election.assert_handover();
}

#[test]
fn no_wait_exits_69_without_redis() {
    let mut election = Election::new();
    election.redis.kill();
    let mut job = election.start("job", &["--no-wait", "--connect-timeout", "200ms"], &[]);
    assert_eq!(job.status(), 69);
    assert!(job.log().contains("cannot reach"), "{}", job.log());
}

#[test]
fn a_lost_lease_exits_76_though_the_command_exits_0() {
    let election = Election::new();
    let link = Proxy::to(election.redis.port);
    let mut job = Replica::start(replica::command(&[link.url()], "job", NO_WAIT).args(election.journal.work(&[])));
    election.journal.span(0);
    link.silence();
    assert_eq!(job.status(), 76);
    assert_eq!(election.journal.spans().len(), 1);
}

#[test]
fn a_job_is_not_run_again_after_its_inner_supervisor_is_killed() {
    for mode in ["--no-wait", "--once"] {
        let election = Election::new();
        let (mut job, _) = election.leader(&[ENDLESS_LEASE, &[mode]].concat(), &[]);
        signal(job.inner(), Signal::KILL);
        assert_eq!(job.status(), 76, "{mode}");
        let _next = election.start("next", ENDLESS_LEASE, &[]);
        assert_eq!(election.assert_handover().id, "next");
    }
}

#[test]
fn once_waits_its_turn_and_a_pause_ends_it_with_76() {
    let election = Election::new();
    let (mut leader, _) = election.leader(&[], &[]);
    let mut job = election.standby(&["--once"]);
    leader.stop();
    election.assert_handover();
    election.pause(true);
    assert_eq!(job.status(), 76);
}

#[test]
fn a_job_that_is_stopped_before_its_turn_does_not_succeed() {
    let election = Election::new();
    let _leader = election.leader(&[], &[]);
    assert_eq!(election.standby(&["--once"]).stop(), 143);
}
