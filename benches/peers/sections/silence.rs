//! Handovers that wait for a lease or a poll. Many elections run at once, since each mostly sleeps.

use std::time::Duration;

use tenure::elector::DEFAULT_LEASE;

use super::{CLEAN_STOP, Run, concurrently, millis, seconds};
use crate::field::{Fault, Field, Setup};
use crate::peer::{Kind, Peer};
use crate::report::{Times, number, row, table};

const SILENT: &str = "The leader's node goes silent";

/// Measures tenure first and alone, because its target is a matter of milliseconds.
pub fn measure(run: &mut Run) {
    let ours = [Kind::Run.usual(), Kind::Run.short(), Kind::Run.lease(millis(500))];
    let ours = gaps(&ours.map(|peer| (peer, Fault::Silence)), seconds(25));

    let leases = [Kind::ClientGo, Kind::LeaseManager].map(|kind| [kind.usual(), kind.short()]).concat();
    let others = [Kind::Etcdctl.usual(), Kind::Etcdctl.short(), Kind::Python.short(), Kind::RSLOCK.short()];
    let silenced = run.available(&[&leases, &others[..]].concat()).into_iter().map(|peer| (peer, Fault::Silence));
    let stopped = run.available(&leases).into_iter().map(|peer| (peer, Fault::Stop));
    let theirs = gaps(&silenced.chain(stopped).collect::<Vec<_>>(), seconds(90));
    let (silenced, stopped): (Vec<_>, Vec<_>) = theirs.into_iter().partition(|row| row.fault == Fault::Silence);

    table(
        SILENT,
        "From the last byte that passes, at a random point between two renewals, to the successor's work. client-go is \
         judged by its log.",
        &format!("Elector | {} | Over tenure's defaults", Times::HEADINGS),
    );
    for Row { peer, times, .. } in ours.iter().chain(&silenced) {
        row!("{peer} | {} | {}x", times.cells(), number(times.over(&ours[0].times)));
        run.plot(SILENT, *peer, times);
    }
    let late = ours.iter().map(|row| row.times.percentile(100).saturating_sub(row.peer.lease)).max().unwrap();
    run.targets.within("A silent leader: the longest wait beyond the lease", late, millis(20));
    if let Some(client_go) = silenced.iter().find(|row| row.peer == Kind::ClientGo.usual()) {
        run.targets.ahead(
            "A silent leader, against client-go, at the defaults",
            client_go.times.over(&ours[0].times),
            3.0,
        );
    }

    if !stopped.is_empty() {
        table(
            "A clean stop on a Kubernetes Lease",
            "The leader releases the Lease, and a standby finds that out when it next asks.",
            &format!("Elector | {}", Times::HEADINGS),
        );
    }
    for Row { peer, times, .. } in stopped {
        row!("{peer} | {}", times.cells());
        run.plot(CLEAN_STOP, peer, &times);
    }
}

struct Row {
    peer: Peer,
    fault: Fault,
    times: Times,
}

fn gaps(trials: &[(Peer, Fault)], budget: Duration) -> Vec<Row> {
    concurrently(trials, |&(peer, fault)| {
        // Long leases get few rounds into the budget, so they make up for it with more elections.
        let elections = vec![(); if peer.lease >= DEFAULT_LEASE { 4 } else { 1 }];
        let setup = || Setup { linked: fault == Fault::Silence, ..peer.into() };
        let handovers = concurrently(&elections, |()| Field::new(setup()).repeat(fault, 20 / elections.len(), budget));
        Row { peer, fault, times: Times::gaps(handovers.into_iter().flatten()) }
    })
}
