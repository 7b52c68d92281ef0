//! What the cluster says about each election.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use k8s_openapi::api::core::v1::{Pod, Service};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use kube::api::PartialObjectMeta;
use kube::runtime::watcher;
use kube::{Api, ResourceExt};

use crate::operator::api::UNFINISHED;
use crate::operator::election::Election;
use crate::operator::mirror::{Key, Mirror};
use crate::operator::{names, owners};

/// Everything that one election's worker needs from the API server.
#[derive(Clone, Default, PartialEq)]
pub struct Facts {
    /// The resource, if it exists.
    pub election: Option<Arc<Election>>,
    /// Its injected pods, by name.
    pub pods: BTreeMap<String, Arc<Guarded>>,
    /// The Services that send traffic to its standbys.
    pub careless_services: Vec<String>,
    /// The pods of the same workloads that were not injected.
    pub unguarded: Vec<String>,
}

impl Facts {
    /// The pods that run, or still may.
    pub fn unfinished(&self) -> impl Iterator<Item = (&String, &Arc<Guarded>)> {
        self.pods.iter().filter(|(_, pod)| !pod.finished)
    }
}

/// An injected pod.
#[derive(Default, PartialEq)]
pub struct Guarded {
    /// Its UID.
    pub uid: String,
    /// Its election's name.
    pub election: String,
    /// Whether the user chose that name.
    pub named: bool,
    /// Its controller.
    pub controller: Option<OwnerReference>,
    /// Whether it has the leader's label.
    pub labelled: bool,
    /// Whether it is being deleted.
    pub terminating: bool,
    /// Whether it has succeeded or failed.
    pub finished: bool,
    /// Whether the kubelet is backing off from restarting one of its containers.
    pub crash_looping: bool,
    /// Where it serves its status.
    pub status_address: Option<std::net::SocketAddr>,
    /// Whether it runs the application only while it leads, as opposed to having a sidecar.
    wrapped: bool,
    family: Option<String>,
    subdomain: Option<String>,
    labels: Vec<(String, String)>,
}

impl Guarded {
    fn of(pod: Pod) -> Option<Self> {
        let Pod { metadata, spec, status } = &pod;
        let (spec, status) = (spec.as_ref()?, status.as_ref()?);
        let states = status.container_statuses.iter().flatten().filter_map(|container| container.state.as_ref());
        let containers = spec.containers.iter().chain(spec.init_containers.iter().flatten());
        let mut ports = containers.flat_map(|container| container.ports.iter().flatten());
        let port = ports.find(|port| port.name.as_deref() == Some(names::STATUS_PORT));
        let address = || {
            Some(
                (status.pod_ip.as_ref()?.parse::<std::net::IpAddr>().ok()?, port?.container_port.try_into().ok()?)
                    .into(),
            )
        };
        Some(Self {
            uid: pod.uid()?,
            election: pod.annotations().get(names::ELECTION).filter(|name| names::is_election(name))?.clone(),
            named: pod.annotations().contains_key(names::NAME),
            controller: owners::controller(metadata).cloned(),
            labelled: pod.labels().get(names::ROLE).is_some_and(|role| role == names::LEADER),
            terminating: metadata.deletion_timestamp.is_some(),
            finished: matches!(status.phase.as_deref(), Some("Succeeded" | "Failed")),
            crash_looping: states
                .filter_map(|state| state.waiting.as_ref()?.reason.as_deref())
                .any(|reason| reason == "CrashLoopBackOff"),
            status_address: address(),
            wrapped: pod.labels().get(names::INJECTED)? == names::RUN,
            family: family(metadata),
            subdomain: spec.subdomain.clone(),
            labels: pod.labels().clone().into_iter().collect(),
        })
    }

    /// The Service that only gives a StatefulSet's pods their DNS names is meant to select them all.
    fn is_exposed_by(&self, name: &str, service: &Selector) -> bool {
        let governs = service.headless && self.subdomain.as_deref() == Some(name);
        self.wrapped && !self.finished && service.labels.iter().all(|label| self.labels.contains(label)) && !governs
    }
}

/// What the pods of one workload have in common, across ReplicaSets and across a CronJob's Jobs. Going by the names
/// that Kubernetes gives those saves looking up the owners of every pod in the cluster.
fn family(pod: &ObjectMeta) -> Option<String> {
    let OwnerReference { kind, name, .. } = owners::controller(pod)?;
    let is_hash = |suffix: &str| {
        pod.labels.iter().flatten().any(|(key, hash)| key.ends_with("pod-template-hash") && hash == suffix)
    };
    let stem = name.rsplit_once('-').filter(|(_, suffix)| match kind.as_str() {
        "ReplicaSet" => is_hash(suffix),
        "Job" => suffix.len() == 8 && suffix.bytes().all(|digit| digit.is_ascii_digit()),
        _ => false,
    });
    Some(stem.map_or_else(|| format!("{kind}/{name}"), |(stem, _)| format!("{kind}/{stem}-*")))
}

/// The selector of a Service that does not tell leaders from standbys.
#[derive(PartialEq)]
struct Selector {
    labels: Vec<(String, String)>,
    headless: bool,
}

impl Selector {
    fn of(service: Service) -> Option<Self> {
        let intended = service.annotations().get(names::SELECTS_STANDBYS).is_some_and(|value| value == "true");
        let spec = service.spec.filter(|_| !intended)?;
        let labels = spec.selector.filter(|labels| !labels.is_empty() && !labels.contains_key(names::ROLE))?;
        Some(Self { labels: labels.into_iter().collect(), headless: spec.cluster_ip.as_deref() == Some("None") })
    }
}

/// The watched part of the cluster.
pub struct Cluster {
    elections: Mirror<Election, Election>,
    guarded: Mirror<Pod, Guarded>,
    /// The [`family`] of every other pod.
    others: Mirror<PartialObjectMeta<Pod>, String>,
    services: Mirror<Service, Selector>,
    touched: BTreeSet<Key>,
}

impl Cluster {
    /// Starts watching.
    pub fn watch(client: &kube::Client) -> Self {
        let all = watcher::Config::default;
        let others = all().labels(&format!("!{}", names::INJECTED)).fields(UNFINISHED);
        Self {
            elections: Mirror::new(Api::all(client.clone()), all(), |mut election: Election| {
                (election.metadata.managed_fields, election.metadata.annotations) = (None, None);
                Some(election)
            }),
            guarded: Mirror::new(Api::all(client.clone()), all().labels(names::INJECTED), Guarded::of),
            others: Mirror::new(Api::all(client.clone()), others, |pod: PartialObjectMeta<Pod>| family(&pod.metadata)),
            services: Mirror::new(Api::all(client.clone()), all(), Selector::of),
            touched: BTreeSet::new(),
        }
    }

    /// Waits until the facts of some elections may have changed, and names those. Cancel-safe.
    pub async fn changed(&mut self) -> BTreeSet<Key> {
        while self.touched.is_empty() || !self.is_complete() {
            tokio::select! {
                changes = self.elections.changed() => self.touched.extend(changes.into_iter().map(|(key, _)| key)),
                changes = self.guarded.changed() => {
                    self.touched.extend(changes.into_iter().map(|((namespace, _), pod)| (namespace, pod.election.clone())));
                }
                changes = self.others.changed() => for ((namespace, _), family) in changes {
                    self.touched.extend(self.elections_of(&namespace, |pod| pod.family.as_ref() == Some(&family)));
                },
                changes = self.services.changed() => for ((namespace, name), service) in changes {
                    self.touched.extend(self.elections_of(&namespace, |pod| pod.is_exposed_by(&name, &service)));
                },
            }
        }
        std::mem::take(&mut self.touched)
    }

    fn is_complete(&self) -> bool {
        self.elections.is_complete()
            && self.guarded.is_complete()
            && self.others.is_complete()
            && self.services.is_complete()
    }

    fn elections_of(&self, namespace: &str, chosen: impl Fn(&Guarded) -> bool) -> Vec<Key> {
        let pods = self.guarded.within(namespace).filter(|(_, pod)| chosen(pod));
        pods.map(|(_, pod)| (namespace.to_owned(), pod.election.clone())).collect()
    }

    /// One election's facts.
    pub fn facts(&self, (namespace, name): &Key) -> Facts {
        let pods = self.guarded.within(namespace).filter(|(_, pod)| pod.election == *name);
        let pods: BTreeMap<_, _> = pods.map(|(name, pod)| (name.clone(), pod.clone())).collect();
        let families: BTreeSet<_> =
            pods.values().filter(|pod| !pod.finished).filter_map(|pod| pod.family.as_ref()).collect();
        let services = self.services.within(namespace);
        let careless = services.filter(|(name, service)| pods.values().any(|pod| pod.is_exposed_by(name, service)));
        let unguarded = self.others.within(namespace).filter(|(_, family)| families.contains(&***family));
        Facts {
            election: self.elections.get(namespace, name).cloned(),
            careless_services: careless.map(|(name, _)| name.clone()).collect(),
            unguarded: unguarded.map(|(name, _)| name.clone()).collect(),
            pods,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn family_of(kind: &str, owner: &str, hash: &str) -> Option<String> {
        let owner = json!({"apiVersion": "any/v1", "kind": kind, "name": owner, "uid": owner, "controller": true});
        family(
            &serde_json::from_value(json!({"ownerReferences": [owner], "labels": {"pod-template-hash": hash}}))
                .unwrap(),
        )
    }

    #[test]
    fn revisions_and_runs_of_one_workload_are_a_family_and_similar_names_are_not() {
        assert_eq!(family_of("ReplicaSet", "app-5d4f", "5d4f"), family_of("ReplicaSet", "app-77c9", "77c9"));
        assert_eq!(family_of("Job", "sync-29984400", ""), family_of("Job", "sync-29984460", ""));
        assert_ne!(family_of("ReplicaSet", "app-5d4f", "5d4f"), family_of("ReplicaSet", "app-api-5d4f", "5d4f"));
        assert_ne!(family_of("ReplicaSet", "app-blue", ""), family_of("ReplicaSet", "app-green", ""));
        assert_ne!(family_of("Job", "shard-1", ""), family_of("Job", "shard-2", ""));
        assert_ne!(family_of("StatefulSet", "app", ""), family_of("DaemonSet", "app", ""));
    }
}
