//! The Kubernetes operator.
//!
//! Every replica serves the [`webhook`], which [`inject`]s candidates into labelled pods. One replica, chosen by tenure
//! itself, runs the [`controller`], which hands out [`credentials`] and shows each election in the API. Elections need
//! neither: their candidates talk only to Redis.

pub mod api;
pub mod controller;
pub mod credentials;
pub mod election;
pub mod inject;
pub mod mirror;
pub mod names;
pub mod owners;
mod pace;
pub mod settings;
mod shared_secret;
pub mod uninstall;
pub mod webhook;

use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::ConfigMap;
use kube::Api;

use self::api::Failure;
use crate::kube::{default_name, published_token};
use crate::{Elector, RedisConfig, State};

/// How often a replica without Redis asks the API server whether another has taken over.
const SUCCESSOR_EVERY: Duration = Duration::from_secs(1);

/// What the controller's parts share.
pub struct Installation {
    /// The API server.
    pub kube: kube::Client,
    /// The operator's own namespace.
    pub namespace: String,
    /// This replica's id.
    pub id: String,
    /// Redis, as the operator's user.
    pub redis: RedisConfig,
    /// The longest lease of any candidate.
    pub max_lease: Duration,
    /// Who makes the namespaces' users.
    pub users: credentials::Users,
    /// The passwords, as they were at the start.
    pub vault: credentials::Vault,
    /// The metrics of each election.
    pub gauges: controller::Gauges,
}

/// Campaigns, and runs the controller for as long as no other replica does. Returns only if something breaks.
pub async fn lead(installation: &Arc<Installation>, elector: &Elector) -> Result<(), Failure> {
    loop {
        let mut leadership = elector.campaign().await?;
        let term = async {
            loop {
                leadership.lost().await;
                let token = leadership.token();
                drop(leadership);
                // When Redis is down for every replica, somebody must still say so in each Election. The controller's
                // writes are all idempotent or compare-and-swap, so a moment's overlap with a successor is harmless.
                tokio::select! {
                    again = elector.campaign() => leadership = again?,
                    () = superseded(installation, elector, token) => return Ok::<_, Failure>(()),
                }
            }
        };
        tokio::select! {
            biased;
            ended = term => ended?,
            failure = controller::run(installation) => return Err(failure),
        }
        installation.gauges.clear();
    }
}

/// Waits until Redis or the API server shows that the leadership with this token has no claim to carry on.
async fn superseded(installation: &Installation, elector: &Elector, token: u64) {
    let mut status = elector.watch();
    let in_redis = status.wait_for(|status| {
        let other = status.leader.as_ref().is_some_and(|leader| leader.token > token && *leader.id != *installation.id);
        other || status.state == State::Paused
    });
    let in_api = async {
        let configmaps = Api::<ConfigMap>::namespaced(installation.kube.clone(), &installation.namespace);
        loop {
            let published = configmaps.get(&default_name(names::OPERATOR)).await;
            let data = published.ok().and_then(|map| map.data).unwrap_or_default();
            if published_token(&data) > token && data.get("leader") != Some(&installation.id) {
                return;
            }
            tokio::time::sleep(SUCCESSOR_EVERY).await;
        }
    };
    tokio::select! {
        _ = in_redis => {}
        () = in_api => {}
    }
}
