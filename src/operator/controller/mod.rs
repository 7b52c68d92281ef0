//! The leading operator's work: one worker for each election, fed by watches of the cluster.

mod events;
mod facts;
mod gauges;
mod leader;
mod lifecycle;
mod status;
mod strays;
mod traps;
mod worker;

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use gauges::Gauges;
use tokio::sync::watch;
use tokio::task::JoinSet;

use self::facts::{Cluster, Facts};
use self::worker::Worker;
use super::Installation;
use super::api::Failure;
use super::credentials::{Credentials, Problems};
use crate::Client;

/// Runs until dropped, or until a worker dies.
pub async fn run(installation: &Arc<Installation>) -> Failure {
    let (wanted, problems) = (watch::Sender::default(), watch::Sender::default());
    tokio::select! {
        never = Credentials::new(installation).keep(wanted.subscribe(), &problems) => match never {},
        never = strays::warn(installation) => match never {},
        Err(failure) = dispatch(installation, &wanted, &problems) => failure,
    }
}

/// The elections of one namespace, which share their connections to Redis.
struct Namespace {
    client: Client,
    workers: BTreeMap<String, watch::Sender<Facts>>,
}

async fn dispatch(
    installation: &Arc<Installation>,
    wanted: &watch::Sender<BTreeSet<String>>,
    problems: &watch::Sender<Problems>,
) -> Result<(), Failure> {
    let mut cluster = Cluster::watch(&installation.kube);
    let mut namespaces = BTreeMap::<String, Namespace>::new();
    let mut tasks = JoinSet::new();
    loop {
        let touched = tokio::select! {
            touched = cluster.changed() => touched,
            Some(ended) = tasks.join_next() => ended.map(|()| BTreeSet::new())?,
        };
        for key in touched.into_iter().filter(|(namespace, _)| *namespace != installation.namespace) {
            let facts = cluster.facts(&key);
            let namespace = match namespaces.entry(key.0.clone()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let client = Client::new(&installation.redis, &key.0, installation.max_lease)?;
                    new.insert(Namespace { client, workers: BTreeMap::new() })
                }
            };
            if facts == Facts::default() {
                // Closing its channel tells the worker to tidy up.
                namespace.workers.remove(&key.1);
            } else if let Some(worker) = namespace.workers.get(&key.1) {
                worker.send_if_modified(|known| std::mem::replace(known, facts) != *known);
            } else {
                let (sender, facts) = watch::channel(facts);
                namespace.workers.insert(key.1.clone(), sender);
                let (installation, client) = (installation.clone(), namespace.client.clone());
                let observer = client.observe(&key.1)?;
                tasks
                    .spawn(Worker { installation, key, client, observer, facts, problems: problems.subscribe() }.run());
            }
            // Admission shares this thread.
            tokio::task::yield_now().await;
        }
        namespaces.retain(|_, namespace| !namespace.workers.is_empty());
        if !namespaces.keys().eq(wanted.borrow().iter()) {
            wanted.send_replace(namespaces.keys().cloned().collect());
        }
    }
}
