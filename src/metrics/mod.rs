//! A candidate's Prometheus metrics.

mod handovers;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::SystemTime;

use prometheus::core::{Collector, Desc};
use prometheus::proto::MetricFamily;
use prometheus::{Gauge, GaugeVec, Histogram, HistogramOpts, IntCounter, IntCounterVec, Opts, Registry};
use tokio::runtime::Handle;
use tokio::task::JoinSet;

use self::handovers::Handovers;
use crate::elector::Activity;
use crate::{Elector, Ending, State};

const RENEWAL_BUCKETS: [f64; 12] = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5];

/// The metrics of one elector. Every series is there from the start, on a standby too.
#[derive(Clone)]
pub struct Metrics {
    elector: Elector,
    handovers: Handovers,
    _reader: Arc<JoinSet<Infallible>>,
    master: Gauge,
    state: GaugeVec,
    lease: Gauge,
    remaining: Gauge,
    token: Gauge,
    node_up: GaugeVec,
    quarantine: Gauge,
    foreign_holder: Gauge,
    recent: GaugeVec,
    transitions: IntCounterVec,
    renewals: Histogram,
    failures: IntCounter,
    publish_errors: IntCounter,
}

impl Metrics {
    /// Adds the elector's metrics to `registry`, which then keeps alive the elector and a task that reads its
    /// history. It needs a tokio runtime.
    pub fn register(registry: &Registry, elector: &Elector) -> prometheus::Result<Self> {
        let named = |name: &str, help: &str| Opts::new(name, help).const_label("name", elector.name());
        let opts = |name: &str, help: &str| named(name, help).const_label("election_namespace", elector.namespace());
        let gauge = |name, help| Gauge::with_opts(opts(name, help));
        let counter = |name, help| IntCounter::with_opts(opts(name, help));
        let renewals =
            opts("tenure_renewal_duration_seconds", "Time from sending a renewal to a majority accepting it.");
        let transitions = opts("tenure_transitions_total", "Leaderships that began (elected) or ended, by reason.");
        let recent = opts("tenure_recent_handovers", "Leaderships of anyone that ended in the last 15 minutes.");
        let runtime = Handle::try_current().map_err(|error| prometheus::Error::Msg(error.to_string()))?;
        let (handovers, mut reader) = (Handovers::default(), JoinSet::new());
        reader.spawn_on(handovers.clone().follow(elector.clone()), &runtime);
        let metrics = Self {
            elector: elector.clone(),
            handovers,
            _reader: Arc::new(reader),
            master: Gauge::with_opts(named("leader_election_master_status", "1 on the leader, 0 on a standby."))?,
            state: GaugeVec::new(opts("tenure_state", "1 for the state that this candidate is in."), &["state"])?,
            lease: gauge("tenure_lease_seconds", "This candidate's lease.")?,
            remaining: gauge("tenure_lease_remaining_seconds", "How long the leader may work without a renewal.")?,
            token: gauge("tenure_token", "The fencing token of whoever leads, or 0.")?,
            node_up: GaugeVec::new(opts("tenure_redis_node_up", "1 if the Redis node can be used."), &["node"])?,
            quarantine: gauge("tenure_quarantine_remaining_seconds", "How much longer Redis grants no lease.")?,
            foreign_holder: gauge("tenure_foreign_holder", "1 if a client other than tenure has the lock key.")?,
            recent: GaugeVec::new(recent, &["reason"])?,
            transitions: IntCounterVec::new(transitions, &["reason"])?,
            renewals: Histogram::with_opts(HistogramOpts::from(renewals).buckets(RENEWAL_BUCKETS.into()))?,
            failures: counter("tenure_renewal_failures_total", "Renewals that no majority accepted before the next.")?,
            publish_errors: counter("tenure_publish_errors_total", "Failed tries to read or write the ConfigMap.")?,
        };
        for reason in Ending::ALL.map(Ending::label).into_iter().chain(["elected"]) {
            metrics.transitions.with_label_values(&[reason]);
        }
        registry.register(Box::new(metrics.clone()))?;
        let Self { transitions, renewals, failures, .. } = metrics.clone();
        elector.listen(move |activity| match activity {
            Activity::Elected => transitions.with_label_values(&["elected"]).inc(),
            Activity::Ended(ending) => transitions.with_label_values(&[ending.label()]).inc(),
            Activity::Renewed(took) => renewals.observe(took.as_secs_f64()),
            Activity::RenewalMissed => failures.inc(),
        });
        Ok(metrics)
    }

    /// The counter behind `tenure_publish_errors_total`.
    pub fn publish_errors(&self) -> IntCounter {
        self.publish_errors.clone()
    }

    fn parts(&self) -> [&dyn Collector; 13] {
        [
            &self.master,
            &self.state,
            &self.lease,
            &self.remaining,
            &self.token,
            &self.node_up,
            &self.quarantine,
            &self.foreign_holder,
            &self.recent,
            &self.transitions,
            &self.renewals,
            &self.failures,
            &self.publish_errors,
        ]
    }
}

/// The gauges are read at each scrape, and leadership from the clock, so that none is stale.
impl Collector for Metrics {
    fn desc(&self) -> Vec<&Desc> {
        self.parts().into_iter().flat_map(Collector::desc).collect()
    }

    fn collect(&self) -> Vec<MetricFamily> {
        let (status, remaining) = (self.elector.watch().borrow().clone(), self.elector.remaining());
        self.master.set(f64::from(!remaining.is_zero()));
        for state in State::ALL {
            self.state.with_label_values(&[state.label()]).set(f64::from(state == status.state));
        }
        self.lease.set(self.elector.lease().as_secs_f64());
        self.remaining.set(remaining.as_secs_f64());
        self.token.set(status.leader.map_or(0, |leader| leader.token) as f64);
        for node in self.elector.client().nodes() {
            self.node_up.with_label_values(&[&node.address]).set(f64::from(node.problem.is_none()));
        }
        self.quarantine.set(self.elector.client().quarantine().as_secs_f64());
        self.foreign_holder.set(f64::from(status.foreign_holder));
        for (reason, count) in self.handovers.recent(SystemTime::now()) {
            self.recent.with_label_values(&[reason]).set(count as f64);
        }
        self.parts().into_iter().flat_map(Collector::collect).collect()
    }
}
