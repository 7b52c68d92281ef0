//! Stands in for the kubelet around the work of a wrapped container: runs its hooks and probes each time it starts
//! and stops, and tells the kubelet the verdict.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use tokio::sync::{Mutex, watch};

use super::net::Failure;
use super::performer::Performer;
use super::plan::Plan;
use super::probes::Prober;
use super::{LIVENESS_PATH, READINESS_PATH};
use crate::elector::Status;
use crate::protocol::BootTime;
use crate::supervisor::{Handle, Hooks};

/// What the application's probes say.
#[derive(Clone, Copy, PartialEq)]
enum Health {
    Unready,
    Ready,
    Dead,
}

/// One start of the work, known by its time.
type Stint = Option<BootTime>;

/// The probes and hooks of one container.
#[derive(Clone)]
pub struct Wrapper(Arc<Shared>);

struct Shared {
    plan: Plan,
    performer: Performer,
    election: watch::Receiver<Status>,
    /// A verdict holds only for the stint that earned it.
    health: watch::Sender<(Stint, Health)>,
    /// The last stint that was told to stop.
    stopping: watch::Sender<Stint>,
    /// Held while `preStop` runs, since the kubelet and a transfer may both call for it.
    pre_stop: Mutex<()>,
}

impl Wrapper {
    /// Carries out `plan` around the work that `handle` belongs to.
    pub fn new(plan: Plan, pod_ip: String, handle: Handle, election: watch::Receiver<Status>) -> Self {
        Self(Arc::new(Shared {
            plan,
            performer: Performer { handle, pod_ip },
            election,
            health: watch::Sender::new((None, Health::Unready)),
            stopping: watch::Sender::new(None),
            pre_stop: Mutex::new(()),
        }))
    }

    /// The routes that the kubelet's probes ask. They report, and never start a check.
    pub fn routes(&self) -> Router {
        let answer = |good| if good { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
        Router::new()
            .route(
                LIVENESS_PATH,
                get(move |State(pod): State<Self>| async move { answer(pod.health() != Health::Dead) }),
            )
            .route(
                READINESS_PATH,
                get(move |State(pod): State<Self>| async move { answer(pod.health() == Health::Ready) }),
            )
            .with_state(self.clone())
    }

    /// Prepares for the container's end: no work starts from now on, and work that runs gets its `preStop`.
    pub async fn retire(&self) -> Result<(), Failure> {
        let handle = &self.0.performer.handle;
        handle.retire();
        let mut started = handle.started();
        tokio::select! {
            biased;
            _ = started.wait_for(Option::is_none) => Ok(()),
            outcome = self.pre_stop() => outcome,
        }
    }

    fn stint(&self) -> Stint {
        *self.0.performer.handle.started().borrow()
    }

    fn health(&self) -> Health {
        let (judged, health) = *self.0.health.borrow();
        match self.stint() {
            None if self.0.election.borrow().informed => Health::Ready,
            stint @ Some(_) if stint == judged => health,
            _ => Health::Unready,
        }
    }

    async fn pre_stop(&self) -> Result<(), Failure> {
        let _turn = self.0.pre_stop.lock().await;
        let stint = self.stint();
        let is_first = self.0.stopping.send_replace(stint) != stint;
        match self.0.plan.pre_stop.as_ref().filter(|_| is_first) {
            Some(hook) => self.0.performer.hook(hook).await.map_err(|cause| format!("preStop failed: {cause}").into()),
            None => Ok(()),
        }
    }
}

impl Hooks for Wrapper {
    async fn after_start(&self) -> Result<(), String> {
        let Shared { plan, performer, health, stopping, .. } = &*self.0;
        let (stint, prober) = (self.stint(), Prober::new(performer));
        if let Some(hook) = &plan.post_start {
            performer.hook(hook).await.map_err(|cause| format!("postStart failed: {cause}"))?;
        }
        let report = |verdict: Result<(), Failure>| {
            health.send_replace((stint, if verdict.is_ok() { Health::Ready } else { Health::Unready }));
            match verdict {
                Ok(()) if plan.startup.is_none() && plan.readiness.is_none() => {}
                Ok(()) => tracing::info!("the work is ready"),
                Err(failure) => tracing::warn!("the work is not ready: the readiness probe failed: {failure}"),
            }
        };
        let fault = prober.judge(plan, report).await;
        // Work that drains may well fail its probe, and has its grace period all the same.
        if *stopping.borrow() != stint {
            tracing::error!("asking the kubelet to restart the container: {fault}");
            health.send_replace((stint, Health::Dead));
        } else {
            health.send_replace((stint, Health::Unready));
        }
        Ok(())
    }

    async fn before_stop(&self) {
        if let Err(failure) = self.pre_stop().await {
            tracing::warn!("{failure}");
        }
    }
}
