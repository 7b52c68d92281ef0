//! Makes an Election for a workload's pods, and removes it when the workload no longer asks for one.
//!
//! Its workloads own it, so when they are deleted the garbage collector removes it, with or without the operator.

use std::collections::HashMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions};
use kube::{Api, ResourceExt};
use serde_json::{Value, json};

use super::facts::Facts;
use crate::operator::api;
use crate::operator::election::{Election, ElectionSpec};
use crate::operator::mirror::Key;
use crate::operator::names::{ELECT, NAME};
use crate::operator::owners::{self, Found};

/// One Election's existence.
pub struct Lifecycle<'a> {
    client: &'a kube::Client,
    key: &'a Key,
    /// The topmost owner's UID, by that of a pod's controller.
    topmost: HashMap<String, String>,
}

impl<'a> Lifecycle<'a> {
    /// For the election with this namespace and name.
    pub fn new(client: &'a kube::Client, key: &'a Key) -> Self {
        Self { client, key, topmost: HashMap::new() }
    }

    /// Returns whether somebody should be leading.
    pub async fn step(&mut self, facts: &Facts) -> kube::Result<bool> {
        let election = facts.election.as_deref();
        match election {
            Some(election) if !api::is_managed(election) => Ok(true),
            Some(election) if facts.unfinished().next().is_none() => self.keep_or_remove(election).await,
            _ => self.adopt(election, facts).await.map(|()| true),
        }
    }

    fn elections(&self) -> Api<Election> {
        Api::namespaced(self.client.clone(), &self.key.0)
    }

    /// Makes the workload of every live pod an owner of the Election, and lets go of one that has left it.
    async fn adopt(&mut self, election: Option<&Election>, facts: &Facts) -> kube::Result<()> {
        let known = election.map_or(&[][..], Election::owner_references);
        let mut workloads = known.to_vec();
        let mut topmost = HashMap::new();
        for (name, pod) in facts.unfinished().filter(|(_, pod)| !pod.terminating) {
            let itself = || OwnerReference {
                api_version: "v1".into(),
                kind: "Pod".into(),
                name: name.clone(),
                uid: pod.uid.clone(),
                ..Default::default()
            };
            let nearest = pod.controller.clone().unwrap_or_else(itself);
            let owns = |uid: &String| workloads.iter().any(|workload| workload.uid == *uid);
            if let Some(uid) = topmost.get(&nearest.uid).or(self.topmost.get(&nearest.uid)).filter(|uid| owns(uid)) {
                topmost.insert(nearest.uid, String::clone(uid));
            } else if let Some(top) =
                owners::chain(self.client, &self.key.0, &nearest).await?.and_then(|mut chain| chain.pop())
            {
                topmost.insert(nearest.uid, top.reference.uid.clone());
                if !owns(&top.reference.uid) {
                    workloads.push(OwnerReference { controller: None, block_owner_deletion: None, ..top.reference });
                }
            }
        }
        let is_idle = |owner: &&OwnerReference| !topmost.is_empty() && !topmost.values().any(|uid| *uid == owner.uid);
        for owner in known.iter().filter(is_idle) {
            if let Found::Object(workload) = owners::find(self.client, &self.key.0, owner).await?
                && !asks_for(&workload.data["spec"], &owner.name, &self.key.1)
            {
                workloads.retain(|other| other != owner);
            }
        }
        self.topmost = topmost;
        match election {
            _ if workloads == known => Ok(()),
            Some(election) => {
                let patch =
                    json!({"metadata": {"resourceVersion": election.resource_version(), "ownerReferences": workloads}});
                self.elections().patch(&self.key.1, &PatchParams::default(), &Patch::Merge(patch)).await.map(drop)
            }
            None => {
                let mut election = Election::new(&self.key.1, ElectionSpec::default());
                election.metadata = api::managed(&self.key.1);
                election.metadata.owner_references = Some(workloads);
                self.elections().create(&PostParams::default(), &election).await.map(drop)
            }
        }
    }

    /// Without pods, an Election stays for a workload that is scaled to zero or between runs, and so does its pause.
    async fn keep_or_remove(&self, election: &Election) -> kube::Result<bool> {
        let (mut wanted, mut expected) = (false, false);
        for owner in election.owner_references() {
            match owners::find(self.client, &self.key.0, owner).await? {
                Found::Gone => {}
                Found::Unreadable => wanted = true,
                Found::Object(workload) if asks_for(&workload.data["spec"], &owner.name, &self.key.1) => {
                    let count = |pointer| workload.data.pointer(pointer).and_then(Value::as_i64).unwrap_or(0);
                    wanted = true;
                    expected |= count("/spec/replicas") + count("/status/desiredNumberScheduled") > 0;
                }
                Found::Object(_) => {}
            }
        }
        if !wanted {
            let unchanged = Preconditions { resource_version: election.resource_version(), uid: election.uid() };
            self.elections().delete(&self.key.1, &DeleteParams::default().preconditions(unchanged)).await?;
        }
        Ok(expected)
    }
}

/// Whether a workload's next pod would stand in this election.
fn asks_for(spec: &Value, workload: &str, election: &str) -> bool {
    let template = &spec.pointer("/jobTemplate/spec").unwrap_or(spec)["template"]["metadata"];
    template["labels"][ELECT] == "true" && template["annotations"][NAME].as_str().unwrap_or(workload) == election
}
