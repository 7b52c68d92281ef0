//! An elector with what goes around it in a process: metrics, logs, HTTP and the ConfigMap.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::Router;
use prometheus::Registry;
use tokio::task::JoinSet;
use tracing::warn;

use super::{Outcome, flags, narrator};
use crate::kube::ConfigMapPublisher;
use crate::metrics::Metrics;
use crate::{Elector, http};

/// How long a slow API server may hold up the exit.
const FAREWELL: Duration = Duration::from_secs(1);

/// A candidate and the tasks that serve it. Dropping it ends them.
pub struct Candidacy {
    elector: Elector,
    registry: Registry,
    publisher: Arc<OnceLock<ConfigMapPublisher>>,
    tasks: JoinSet<()>,
}

impl Candidacy {
    /// Starts to follow the election, without campaigning yet. It needs a runtime.
    pub fn start(connection: &flags::Connection, candidate: &flags::Candidate) -> Outcome<Self> {
        candidate.check(connection)?;
        let (elector, registry) = (candidate.elector(connection).build()?, Registry::new());
        let metrics = Metrics::register(&registry, &elector)?;
        let (publisher, mut tasks) = (Arc::<OnceLock<_>>::default(), JoinSet::new());
        tasks.spawn(narrator::narrate(elector.clone()));
        if let Some(name) = candidate.configmap() {
            tasks.spawn(publish(name, elector.clone(), metrics, publisher.clone()));
        }
        Ok(Self { elector, registry, publisher, tasks })
    }

    /// The elector.
    pub fn elector(&self) -> &Elector {
        &self.elector
    }

    /// What `/metrics` serves.
    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    /// `/metrics`, `/healthz` and `/readyz`.
    pub fn status_routes(&self) -> Router {
        http::status_routes(&self.elector, &self.registry)
    }

    /// The same, and `/leader`.
    pub fn routes(&self) -> Router {
        self.status_routes().merge(http::leader_route(&self.elector))
    }

    /// Serves `routes` on a listener from [`flags::Candidate::listen`].
    pub fn serve(&mut self, listener: std::net::TcpListener, routes: Router) -> std::io::Result<()> {
        let listener = tokio::net::TcpListener::from_std(listener)?;
        // Serving never ends: axum retries a failed accept.
        self.tasks.spawn(async move { _ = axum::serve(listener, routes).await });
        Ok(())
    }

    /// Tells Redis and the ConfigMap that this candidate has gone. Release, or stop campaigning, first.
    pub async fn finish(mut self) {
        self.tasks.shutdown().await;
        let withdraw = async {
            if let Some(publisher) = self.publisher.get() {
                publisher.withdraw().await;
            }
        };
        _ = tokio::time::timeout(FAREWELL, async { tokio::join!(self.elector.flush(), withdraw) }).await;
    }
}

async fn publish(name: String, elector: Elector, metrics: Metrics, slot: Arc<OnceLock<ConfigMapPublisher>>) {
    match kube::Client::try_default().await {
        Ok(client) => {
            let publisher = ConfigMapPublisher::new(client, elector.namespace(), name).metrics(&metrics);
            match slot.get_or_init(|| publisher).follow_elector(&elector).await {}
        }
        Err(error) => {
            metrics.publish_errors().inc();
            warn!(
                configmap = name,
                "cannot publish the leader, though the election goes on: {error}; \
                 mount a service account token, set KUBECONFIG, or use --no-configmap"
            );
        }
    }
}
