//! The admission webhook. Every replica serves it, with neither Redis nor leadership.

mod keyring;
mod tls;
mod trust;

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, State};
use axum::{Json, Router};
use kube::ResourceExt;
use kube::api::DynamicObject;
use kube::core::admission::{AdmissionRequest, AdmissionResponse, AdmissionReview};
pub use tls::Listener;
pub use trust::Trust;

use super::api::{Failure, explain};
use super::names::ELECT;
use super::settings::Settings;
use super::{inject, owners};

/// More than the API server stores of one object.
const LARGEST_REVIEW: usize = 4 << 20;

struct Webhook {
    client: kube::Client,
    settings: Settings,
    owners: owners::Recent,
}

/// The route that the API server calls.
pub fn routes(client: kube::Client, settings: Settings) -> Router {
    let webhook = Arc::new(Webhook { client, settings, owners: owners::Recent::default() });
    Router::new()
        .route("/inject", axum::routing::post(review))
        .layer(DefaultBodyLimit::max(LARGEST_REVIEW))
        .with_state(webhook)
}

type Review = Json<AdmissionReview<DynamicObject>>;

async fn review(State(webhook): State<Arc<Webhook>>, Json(review): Review) -> Review {
    let response = match TryInto::<AdmissionRequest<_>>::try_into(review) {
        Ok(request) => webhook.admit(&request).await.unwrap_or_else(|refusal| {
            tracing::info!(namespace = request.namespace, "refused a pod: {refusal}");
            AdmissionResponse::from(&request).deny(refusal)
        }),
        Err(error) => AdmissionResponse::invalid(error),
    };
    Json(response.into_review())
}

impl Webhook {
    async fn admit(&self, request: &AdmissionRequest<DynamicObject>) -> Result<AdmissionResponse, Failure> {
        let (Some(pod), Some(namespace)) = (&request.object, &request.namespace) else {
            return Err("the review holds no pod".into());
        };
        match pod.labels().get(ELECT).map(String::as_str) {
            None | Some("false") => return Ok(request.into()),
            Some("true") => {}
            Some(other) => return Err(format!("the label {ELECT} is {other:?}; write \"true\" or \"false\"").into()),
        }
        let owners = match owners::controller(&pod.metadata) {
            None => Vec::new(),
            Some(nearest) => (self.owners.chain(&self.client, namespace, nearest).await)
                .map_err(|error| format!("cannot read the pod's owners, so try again: {}", explain(&error)))?
                .ok_or("an owner of the pod is gone or being deleted, so its election is unknown")?,
        };
        let patch = inject::patch(&serde_json::to_value(pod)?, namespace, &owners, &self.settings);
        Ok(AdmissionResponse::from(request).with_patch(patch.map_err(|refusal| refusal.to_string())?)?)
    }
}
