//! Keeps the keyring's Secret, the served certificate and the API server's `caBundle` in step.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use k8s_openapi::api::admissionregistration::v1::MutatingWebhookConfiguration;
use k8s_openapi::api::core::v1::Secret;
use kube::Api;
use kube::api::{Patch, PatchParams};
use rustls::ServerConfig;
use serde_json::json;
use tokio::sync::watch;

use super::keyring::Keyring;
use crate::operator::api::{self, Failure};
use crate::operator::mirror::{Mirror, named};
use crate::operator::names::OPERATOR;
use crate::operator::pace::Pace;
use crate::operator::shared_secret;

const SECRET: &str = "tenure-webhook";
const CONFIGURATION: &str = "tenure";

/// One replica's part in that. All replicas do the same, and the first write wins.
pub struct Trust {
    secrets: Api<Secret>,
    configurations: Api<MutatingWebhookConfiguration>,
    host: String,
    identity: watch::Sender<Option<Arc<ServerConfig>>>,
}

impl Trust {
    /// For the operator's Service in `namespace`.
    pub fn new(client: &kube::Client, namespace: &str) -> Self {
        Self {
            secrets: Api::namespaced(client.clone(), namespace),
            configurations: Api::all(client.clone()),
            host: format!("{OPERATOR}.{namespace}.svc"),
            identity: watch::Sender::new(None),
        }
    }

    /// What to serve, once the API server has been told to trust it.
    pub fn identity(&self) -> watch::Receiver<Option<Arc<ServerConfig>>> {
        self.identity.subscribe()
    }

    /// Runs until dropped.
    pub async fn keep(self) -> Infallible {
        let mut secret = Mirror::new(self.secrets.clone(), named(SECRET), |secret| secret.data);
        let mut configuration = Mirror::new(self.configurations.clone(), named(CONFIGURATION), |all| all.webhooks);
        let mut pace = Pace::default();
        loop {
            let pause = pace.after("set up the webhook's certificate", self.step().await, Duration::from_hours(1));
            tokio::select! {
                _ = secret.changed() => {}
                _ = configuration.changed() => {}
                () = tokio::time::sleep(pause) => {}
            }
        }
    }

    async fn step(&self) -> Result<(), Failure> {
        // Read first, so that its version guards against writing a bundle older than the one it holds.
        let configuration = self.configurations.get(CONFIGURATION).await?;
        let renew =
            |data: &_| Ok(Keyring(Clone::clone(data)).renewed(&self.host, SystemTime::now())?.map(|ring| ring.0));
        let ring = Keyring(shared_secret::settle(&self.secrets, SECRET, renew).await?);
        let bundle = ring.bundle();
        let stale = configuration
            .webhooks
            .iter()
            .flatten()
            .filter(|hook| hook.client_config.ca_bundle.as_ref() != Some(&bundle));
        let webhooks: Vec<_> =
            stale.map(|hook| json!({"name": hook.name, "clientConfig": {"caBundle": bundle}})).collect();
        if !webhooks.is_empty() {
            let patch =
                json!({"metadata": {"resourceVersion": configuration.metadata.resource_version}, "webhooks": webhooks});
            let params = PatchParams { field_manager: Some(OPERATOR.into()), ..PatchParams::default() };
            match self.configurations.patch(CONFIGURATION, &params, &Patch::Strategic(patch)).await {
                // The watch will bring that change, and another step.
                Err(error) if api::is_stale(&error) => return Ok(()),
                outcome => outcome?,
            };
            tracing::info!("published the webhook's certificates");
        }
        self.identity.send_replace(Some(ring.current()?));
        Ok(())
    }
}
