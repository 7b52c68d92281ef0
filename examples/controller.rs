//! A singleton kube-rs controller. Run several; only the leader reconciles.
//!
//! It counts the keys of each ConfigMap labelled `example.com/count=true`, and writes the count in an annotation. It
//! publishes its leadership in the ConfigMap `key-counter-leader`, and serves its metrics on `LISTEN`.
//!
//! ```sh
//! REDIS=redis://localhost LISTEN=127.0.0.1:9090 cargo run --example controller
//! ```

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{Api, Patch, PatchParams, ResourceExt};
use kube::runtime::controller::{Action, Controller};
use kube::runtime::watcher;
use prometheus::{Registry, TextEncoder};
use tenure::Elector;
use tenure::kube::ConfigMapPublisher;
use tenure::metrics::Metrics;
use tokio::signal::unix::{SignalKind, signal};

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let kube = kube::Client::try_default().await?;
    let elector =
        Elector::builder(std::env::var("REDIS")?, "key-counter").namespace(kube.default_namespace()).build()?;

    let registry = Registry::new();
    let metrics = Metrics::register(&registry, &elector)?;
    let scrape =
        async move || TextEncoder::new().encode_to_string(&registry.gather()).map_err(|error| error.to_string());
    let routes = axum::Router::new().route("/metrics", axum::routing::get(scrape));
    let listener = tokio::net::TcpListener::bind(std::env::var("LISTEN")?).await?;

    let publisher = ConfigMapPublisher::new(kube.clone(), elector.namespace(), "key-counter-leader").metrics(&metrics);
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        failed = lead(&elector, Api::default_namespaced(kube)) => failed?,
        failed = axum::serve(listener, routes) => failed?,
        never = publisher.follow_elector(&elector) => match never {},
        _ = terminate.recv() => {}
    }
    // Leaving the `select!` dropped the controller and then its leadership. Let Redis and the ConfigMap hear of it.
    tokio::join!(elector.flush(), publisher.withdraw());
    Ok(())
}

/// Runs the controller whenever this replica leads.
async fn lead(elector: &Elector, api: Api<ConfigMap>) -> Result<(), tenure::Error> {
    loop {
        let leadership = elector.campaign().await?;
        println!("leading, with token {}", leadership.token());
        let controller = Controller::new(api.clone(), watcher::Config::default().labels("example.com/count=true"));
        let retry = |_, _: &kube::Error, _| Action::requeue(Duration::from_secs(5));
        tokio::select! {
            // Look for a loss before resuming the work. Dropping the controller cancels its reconciliations.
            biased;
            reason = leadership.lost() => println!("no longer leading: {reason}"),
            () = controller.run(reconcile, retry, Arc::new(api.clone())).for_each(async |_| ()) => {}
        }
    }
}

async fn reconcile(object: Arc<ConfigMap>, api: Arc<Api<ConfigMap>>) -> kube::Result<Action> {
    let count = object.data.as_ref().map_or(0, |data| data.len()).to_string();
    // The resource version fences a write that was already on the wire when the leadership ended.
    let metadata = serde_json::json!({ "resourceVersion": object.resource_version(), "annotations": { "example.com/keys": count } });
    let patch = Patch::Merge(serde_json::json!({ "metadata": metadata }));
    api.patch(&object.name_any(), &PatchParams::default(), &patch).await?;
    Ok(Action::await_change())
}
