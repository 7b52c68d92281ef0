//! Redis forgets, freezes and dies.

use crate::election::Election;
use crate::support::replica::{self, LEASE, Replica, is_alive};
use crate::support::work::{self, Journal, Span};
use crate::support::{Proxy, Redis, until};

fn forget_while_the_leader_is_cut_off(forget: impl FnOnce(&mut Redis)) {
    let mut election = Election::new();
    let link = Proxy::to(election.redis.port);
    let mut command = replica::command(&[link.url()], "leader", &[]);
    let _leader = Replica::start(command.args(election.journal.work(&["stubborn"])));
    election.journal.span(0);
    let _standby = election.standby(&[]);
    link.silence();
    forget(&mut election.redis);
    // A newcomer remembers nothing of the leader, so only the quarantine holds it back.
    let _newcomer = election.start("newcomer", &[], &[]);
    assert_ne!(election.assert_handover().id, "leader");
}

#[test]
fn a_restart_while_the_leader_is_cut_off_causes_no_overlap() {
    forget_while_the_leader_is_cut_off(|redis| redis.restart());
}

#[test]
fn a_flush_while_the_leader_is_cut_off_causes_no_overlap() {
    forget_while_the_leader_is_cut_off(|redis| redis.query(&["FLUSHALL"]));
}

/// Asserts that this work goes on, undisturbed and alone, for longer than a lease and a quarantine.
fn assert_undisturbed(journal: &Journal, work: &Span) {
    journal.works_for(LEASE * 5 / 4);
    assert_eq!(journal.spans().iter().map(|span| span.pid).collect::<Vec<_>>(), [work.pid]);
    assert!(journal.stamps().iter().all(|stamp| !stamp.event.starts_with("signal")));
}

#[test]
fn a_connected_leader_works_on_through_a_restart() {
    let mut election = Election::new();
    let (_leader, work) = election.leader(&[], &["stubborn"]);
    let _standby = election.standby(&[]);
    election.redis.restart();
    assert_undisturbed(&election.journal, &work);
}

struct Quorum {
    _replicas: [Replica; 2],
    work: Span,
    journal: Journal,
    nodes: [Redis; 3],
}

impl Quorum {
    fn new() -> Self {
        let (nodes, journal) = ([(); 3].map(|()| Redis::ready()), Journal::new());
        let urls = nodes.each_ref().map(Redis::url);
        let start = |id| Replica::start(replica::command(&urls, id, &[]).args(journal.work(&["stubborn"])));
        let (leader, work) = (start("leader"), journal.span(0));
        Self { _replicas: [leader, start("standby").standing_by()], work, journal, nodes }
    }
}

#[test]
fn the_work_goes_on_when_one_of_three_nodes_freezes() {
    let mut quorum = Quorum::new();
    quorum.nodes[0].freeze();
    assert_undisturbed(&quorum.journal, &quorum.work);
}

#[test]
fn the_work_goes_on_when_one_of_three_nodes_is_killed() {
    let mut quorum = Quorum::new();
    quorum.nodes[1].kill();
    assert_undisturbed(&quorum.journal, &quorum.work);
}

#[test]
fn the_work_stops_in_time_without_a_majority_and_resumes_with_one() {
    let mut quorum = Quorum::new();
    quorum.nodes[1..].iter_mut().for_each(Redis::kill);
    let lost = work::now();
    until("the work stops", || !is_alive(quorum.work.pid));
    assert!(quorum.journal.spans()[0].last < lost + LEASE);
    quorum.nodes[1..].iter_mut().for_each(Redis::restart);
    quorum.journal.span(1);
    quorum.journal.assert_exclusive();
}
