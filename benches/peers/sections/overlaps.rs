//! Whether the old leader's work has stopped when the new one's starts.

use std::thread::sleep;
use std::time::Duration;

use super::{Run, concurrently, millis, seconds};
use crate::field::{Fault, Field, Setup};
use crate::peer::{Kind, Peer, SHORT_LEASE};
use crate::report::{Times, row, table, time};
use crate::support::{Redis, until};

const ROUNDS: usize = 10;
const BUDGET: Duration = seconds(40);

/// Counts overlaps for each peer and fault.
pub fn measure(run: &mut Run) {
    let kinds =
        [Kind::Run, Kind::Elector, Kind::ClientGo, Kind::LeaseManager, Kind::Etcdctl, Kind::Python, Kind::RSLOCK];
    let peers = run.available(&kinds.map(Kind::short));
    let rows = concurrently(&peers, |&peer| {
        concurrently(&[Some(Fault::Silence), Some(Fault::Freeze), None], |fault| match fault {
            Some(fault) => suffer(peer, *fault),
            None if peer.kind.needs_cluster() || peer.kind == Kind::Etcdctl => Vec::new(),
            None => (0..ROUNDS).map(|_| fail_over(peer)).collect(),
        })
    });
    table(
        "Two leaders at once",
        &format!(
            "Trials in which the old leader worked after the new one had started. All have a {SHORT_LEASE:?} lease."
        ),
        "Elector | Partition | Freeze | Redis failover",
    );
    let overlaps = |trials: &Vec<bool>| trials.iter().filter(|overlapped| **overlapped).count();
    let mut ours = 0;
    for (Peer { kind, .. }, faults) in peers.into_iter().zip(rows) {
        let cell = |trials: &Vec<bool>| match trials.len() {
            0 => "no Redis".into(),
            count => format!("{} of {count}", overlaps(trials)),
        };
        row!("{kind} | {}", faults.iter().map(cell).collect::<Vec<_>>().join(" | "));
        ours += if kind.is_tenure() { faults.iter().map(overlaps).sum() } else { 0 };
    }
    run.targets.never("Overlaps of tenure's leaders", ours);
}

/// Whether each trial overlapped.
fn suffer(peer: Peer, fault: Fault) -> Vec<bool> {
    let handovers = Field::new(Setup { linked: true, ..peer.into() }).repeat(fault, ROUNDS, BUDGET);
    handovers.iter().map(|handover| handover.headroom.is_none()).collect()
}

/// Kills the primary and points its address at a replica that never saw the lock. Says whether work then overlapped.
fn fail_over(peer: Peer) -> bool {
    let mut field = Field::new(Setup { linked: true, ..peer.into() });
    field.server.redis().query::<()>(&["CONFIG", "SET", "repl-diskless-sync-delay", "0"]);
    let replication = field.server.link();
    let replica = Redis::start_with(&["--replicaof", "127.0.0.1", &replication.port.to_string()]);
    until("the replica follows", || replica.query::<String>(&["INFO", "replication"]).contains("link_status:up"));
    replication.silence();

    field.settle();
    sleep(peer.cycle().mul_f64(fastrand::f64()));
    replica.query::<()>(&["REPLICAOF", "NO", "ONE"]);
    field.candidates.iter().flat_map(|candidate| &candidate.link).for_each(|link| link.redirect(replica.port));
    field.server.redis().kill();
    sleep(peer.lease + millis(300));
    field.spans().array_windows().any(|[old, new]| old.last >= new.first)
}

/// How much of the lease is left when the kernel has killed work that keeps every core busy.
pub fn headroom(run: &mut Run) {
    let peer = Kind::Run.usual();
    let setup = Setup { candidates: 2, work: &["stubborn", "spin=64"], ..peer.into() };
    let handovers = Field::new(setup).repeat(Fault::Freeze, 4, seconds(35));
    let headrooms: Times = handovers.iter().map(|handover| handover.headroom.unwrap_or_default()).collect();
    table(
        "Headroom of the kernel's kill",
        "Both supervisors are frozen while the work ignores SIGTERM and spins 64 threads. The headroom is the time from \
         its last record to the successor's first.",
        "Runner | Least | Median | Samples",
    );
    row!("{peer} | {} | {} | {}", time(headrooms.percentile(0)), time(headrooms.median()), handovers.len());
    let overlaps = handovers.iter().filter(|handover| handover.headroom.is_none()).count();
    run.targets.never("Overlaps with frozen supervisors and 64 spinning threads", overlaps);
}
