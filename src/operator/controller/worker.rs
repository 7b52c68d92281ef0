//! Keeps one election's resource, ConfigMap, pod label and pause in step with Redis.
//!
//! Each has a loop of its own, so that a slow or refused write delays only itself.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::api::events::v1::Event;
use kube::api::{Patch, PatchParams, PostParams};
use kube::{Api, Resource};
use serde_json::json;
use tokio::sync::watch;
use tokio::time::sleep;

use super::facts::Facts;
use super::lifecycle::Lifecycle;
use super::status::Knowledge;
use super::{events, leader};
use crate::kube::{ConfigMapPublisher, default_name};
use crate::operator::Installation;
use crate::operator::api::{Failure, unless_stale};
use crate::operator::credentials::Problems;
use crate::operator::election::Election;
use crate::operator::mirror::Key;
use crate::operator::names::{LEADER, ROLE};
use crate::operator::pace::Pace;
use crate::protocol::Hold;
use crate::{Client, Observer, Status};

/// How long a loop rests when nothing can change without waking it.
const IDLE: Duration = Duration::from_hours(1);
/// A candidate that dies sends no message, so the board is read again this often.
const BOARD_EVERY: Duration = Duration::from_secs(10);
/// A new pod announces itself a little after it appears, so after a change the readings start this close together.
const BOARD_SOON: Duration = Duration::from_secs(1);
/// How often the workload of an Election without pods is read again.
const WORKLOAD_EVERY: Duration = Duration::from_secs(60);
/// Lets the label and the ConfigMap go first, and the two halves of a handover become one change of status.
const SETTLE: Duration = Duration::from_millis(100);
/// The ConfigMap is not watched, and may be deleted: soon after a start, if an earlier Election owned it.
const FIRST_RECHECK: Duration = Duration::from_secs(5);
const LAST_RECHECK: Duration = Duration::from_mins(10);
const RECORDS: usize = 8;
const HOLDER: &str = "Election.spec.paused";

/// One election's worker.
pub struct Worker {
    /// What all workers share.
    pub installation: Arc<Installation>,
    /// The election's namespace and name.
    pub key: Key,
    /// The namespace's connections.
    pub client: Client,
    /// The election in Redis.
    pub observer: Observer,
    /// The election in the cluster. It closes when the resource and the pods are gone.
    pub facts: watch::Receiver<Facts>,
    /// The namespaces without credentials.
    pub problems: watch::Receiver<Problems>,
}

impl Worker {
    /// Runs until the election has left the cluster.
    pub async fn run(self) {
        let (believed, expected) = (watch::Sender::default(), watch::Sender::new(false));
        let mut facts = self.facts.clone();
        tokio::select! {
            biased;
            _ = facts.wait_for(|_| false) => {}
            never = leader::follow(self.observer.watch(), &self.facts, &believed) => match never {},
            never = self.keep_label(believed.subscribe()) => match never {},
            never = self.keep_configmap(believed.subscribe()) => match never {},
            never = self.keep_resource(&expected) => match never {},
            never = self.keep_status(believed.subscribe(), expected.subscribe()) => match never {},
        }
        self.installation.gauges.remove(&self.key);
        // Only now, with the pods gone, can lifting the hold start no work that was meant to stay stopped.
        if believed.borrow().paused
            && let Err(error) = self.client.hold(&self.key.1, Hold::Resource, false, HOLDER).await
        {
            tracing::warn!("cannot {}: {error}", self.task("lift the pause"));
        }
    }

    fn task(&self, what: &str) -> String {
        format!("{what} of {}/{}", self.key.0, self.key.1)
    }

    fn api<K: Resource<DynamicType = (), Scope = k8s_openapi::NamespaceResourceScope>>(&self) -> Api<K> {
        Api::namespaced(self.installation.kube.clone(), &self.key.0)
    }

    async fn keep_label(&self, mut status: watch::Receiver<Status>) -> Infallible {
        let (mut facts, mut pace) = (self.facts.clone(), Pace::default());
        // A StatefulSet reuses names, so a leadership is tied to the pod that had the name when it was first seen.
        let mut holder: Option<(u64, String)> = None;
        loop {
            let (seen, pods) = (status.borrow_and_update().clone(), facts.borrow_and_update().pods.clone());
            let named = seen.leader.and_then(|leader| Some((leader.token, pods.get(&*leader.id)?.uid.clone())));
            holder = named.map(|named| holder.filter(|holder| holder.0 == named.0).unwrap_or(named));
            let leads = |uid: &String| holder.as_ref().is_some_and(|holder| holder.1 == *uid);
            let mut wrong: Vec<_> =
                pods.iter().filter(|(_, pod)| seen.informed && pod.labelled != leads(&pod.uid)).collect();
            // Off before on: never two at once.
            wrong.sort_by_key(|(_, pod)| !pod.labelled);
            let mut outcome = Ok(());
            for (name, pod) in wrong {
                // The leader may have changed while an earlier pod was being patched.
                if !pod.labelled && (outcome.is_err() || status.has_changed().unwrap_or(false)) {
                    break;
                }
                outcome = outcome.and(Box::pin(self.label(name, &pod.uid, !pod.labelled)).await);
            }
            tokio::select! {
                Ok(()) = status.changed() => {}
                Ok(()) = facts.changed() => {}
                () = sleep(pace.after(self.task("move the leader's label"), outcome, IDLE)) => {}
            }
        }
    }

    async fn label(&self, pod: &str, uid: &str, leads: bool) -> Result<(), Failure> {
        let patch = Patch::Merge(json!({"metadata": {"uid": uid, "labels": {ROLE: leads.then_some(LEADER)}}}));
        unless_stale(self.api::<Pod>().patch_metadata(pod, &PatchParams::default(), &patch).await)
    }

    async fn keep_configmap(&self, status: watch::Receiver<Status>) -> Infallible {
        let owner_in = |facts: &Facts| facts.election.as_ref().and_then(|election| election.owner_ref(&()));
        let (mut facts, mut recheck) = (self.facts.clone(), FIRST_RECHECK);
        loop {
            let owner = owner_in(&facts.borrow_and_update());
            let publish = async {
                let Some(owner) = owner.clone() else { return std::future::pending().await };
                let (client, name) = (self.installation.kube.clone(), default_name(&self.key.1));
                let publisher = ConfigMapPublisher::new(client, &self.key.0, name).owner(owner);
                Box::pin(publisher.follow_leader(status.clone())).await
            };
            recheck = tokio::select! {
                never = publish => match never {},
                Ok(_) = facts.wait_for(|facts| owner_in(facts) != owner) => FIRST_RECHECK,
                () = sleep(recheck.mul_f64(0.5 + fastrand::f64())) => LAST_RECHECK.min(recheck * 4),
            }
        }
    }

    async fn keep_resource(&self, expected: &watch::Sender<bool>) -> Infallible {
        let (mut facts, mut pace) = (self.facts.clone(), Pace::default());
        let mut lifecycle = Lifecycle::new(&self.installation.kube, &self.key);
        loop {
            let known = facts.borrow_and_update().clone();
            let outcome = Box::pin(lifecycle.step(&known)).await;
            let outcome = outcome.map(|now| expected.send_if_modified(|known| std::mem::replace(known, now) != now));
            tokio::select! {
                Ok(()) = facts.changed() => {}
                () = sleep(pace.after(self.task("keep the Election"), unless_stale(outcome), WORKLOAD_EVERY)) => {}
            }
        }
    }

    async fn keep_status(
        &self,
        mut status: watch::Receiver<Status>,
        mut expected: watch::Receiver<bool>,
    ) -> Infallible {
        let (mut facts, mut problems, mut pace) = (self.facts.clone(), self.problems.clone(), Pace::default());
        let mut rest = BOARD_SOON;
        loop {
            sleep(SETTLE).await;
            facts.mark_unchanged();
            status.mark_unchanged();
            let (expected_now, problem) =
                (*expected.borrow_and_update(), problems.borrow_and_update().get(&self.key.0).cloned());
            let outcome = Box::pin(self.report(&status, expected_now, problem)).await;
            tokio::select! {
                Ok(()) = status.changed() => {}
                Ok(()) = facts.changed() => rest = BOARD_SOON,
                Ok(()) = expected.changed() => {}
                Ok(()) = problems.changed() => {}
                () = sleep(pace.after(self.task("update the status"), outcome, rest)) => rest = BOARD_EVERY.min(rest * 2),
            }
        }
    }

    async fn report(
        &self,
        status: &watch::Receiver<Status>,
        expected: bool,
        problem: Option<String>,
    ) -> Result<(), Failure> {
        let board = self.client.inspect_all(&[&self.key.1], RECORDS).await.ok().and_then(|mut boards| boards.pop());
        let (facts, status) = (self.facts.borrow().clone(), status.borrow().clone());
        let Some(election) = facts.election.as_deref() else { return Ok(()) };
        if board.as_ref().is_some_and(|board| board.orders.hold(Hold::Resource).is_some() != election.spec.paused) {
            self.client.hold(&self.key.1, Hold::Resource, election.spec.paused, HOLDER).await?;
        }
        if !status.informed {
            return Ok(());
        }
        let knowledge = Knowledge {
            facts: &facts,
            status: &status,
            board: board.as_ref(),
            problem: problem.as_deref(),
            now: SystemTime::now(),
        };
        let new = knowledge.status(election);
        self.installation.gauges.set(&self.key, &knowledge.reading(&new, expected));
        if election.status.as_ref() == Some(&new) {
            return Ok(());
        }
        let events = events::between(election, &new, &self.installation.id);
        // The resource version makes this fail on a stale copy, so that no Event is sent twice.
        let updated = Election { status: Some(new), ..election.clone() };
        let announce = async {
            self.api().replace_status(&self.key.1, &PostParams::default(), &updated).await?;
            for event in events {
                self.api::<Event>().create(&PostParams::default(), &event).await?;
            }
            Ok(())
        };
        unless_stale(announce.await)
    }
}
