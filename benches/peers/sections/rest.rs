//! What a candidate costs while nothing happens.

use std::thread::sleep;
use std::time::Duration;

use super::{Run, concurrently, seconds};
use crate::api;
use crate::field::{Field, Setup};
use crate::peer::{Kind, Peer};
use crate::report::{number, row, table};
use crate::server::Server;
use crate::support::until;
use crate::usage::{Meter, pss};

/// The mean of one election's candidates.
struct Cost {
    mebibytes: f64,
    percent: f64,
    /// To the API server, if it uses one.
    writes_a_minute: Option<f64>,
}

impl Cost {
    fn of(field: &Field, object: Option<&api::Name>, window: Duration) -> Self {
        let (electors, count) = (field.electors(), field.candidates.len() as f64);
        let meter = Meter::start(&electors);
        let writes = object.map(|object| object.writes_during(window));
        if writes.is_none() {
            sleep(window);
        }
        let writes_a_minute = writes.map(|writes| writes as f64 * seconds(60).div_duration_f64(window));
        Self { percent: meter.percent() / count, mebibytes: pss(&electors) / count, writes_a_minute }
    }

    fn print(&self, who: &str, memory: bool) {
        let writes = self.writes_a_minute.map_or("no API".into(), |writes| format!("{writes:.0}"));
        let costs =
            if memory { format!("{} MiB | {:.3}%", number(self.mebibytes), self.percent) } else { "- | -".into() };
        row!("{who} | {costs} | {writes}");
    }
}

/// Measures memory, CPU and API writes.
pub fn measure(run: &mut Run) {
    let peers = [
        Kind::Run.usual(),
        Kind::Etcdctl.usual(),
        Kind::ClientGo.usual(),
        Kind::ClientGo.short(),
        Kind::LeaseManager.usual(),
        Kind::LeaseManager.short(),
    ];
    let peers = run.available(&peers);
    let costs = concurrently(&peers, |&peer| three(peer));
    table(
        "At rest",
        "Memory (PSS) and CPU (of one core) are per candidate, with three on the host; `run` counts both supervisors. \
         They are left out for the libraries, whose process holds other things too.",
        "Elector | Memory | CPU | API writes a minute",
    );
    for (peer, cost) in peers.iter().zip(&costs) {
        cost.print(&peer.to_string(), !peer.kind.needs_cluster());
    }
    run.targets.at_most(
        "Memory of `run`, both supervisors, three candidates on a host",
        costs[0].mebibytes,
        4.0,
        " MiB",
    );
    run.targets.at_most("CPU of `run` at rest, as a share of one core", costs[0].percent, 0.1, "%");
    if !run.options.no_cluster {
        let cost = publisher();
        cost.print("tenure run, alone on the host, publishing a ConfigMap", true);
        run.targets.never("API writes a minute at rest", cost.writes_a_minute.unwrap() as usize);
    }
}

fn three(peer: Peer) -> Cost {
    let mut field = Field::new(peer);
    field.settle();
    sleep(seconds(1));
    let lease = if let Server::Api(lease) = &field.server { Some(lease) } else { None };
    // This is one renewal of the slowest peer.
    Cost::of(&field, lease, seconds(25))
}

/// As in a pod, where no other process shares its pages.
fn publisher() -> Cost {
    let configmap = api::Name::reserve();
    let variables =
        vec![("TENURE_CONFIGMAP", configmap.name.clone()), ("KUBECONFIG", api::kubeconfig().to_str().unwrap().into())];
    let mut field = Field::new(Setup { candidates: 1, variables, ..Kind::Run.usual().into() });
    field.settle();
    until("the ConfigMap is published", || configmap.is_published());
    Cost::of(&field, Some(&configmap), seconds(10))
}
