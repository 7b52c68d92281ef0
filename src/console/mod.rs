//! The web console: one page, served from the binary, over the [admin layer](crate::admin).
//!
//! The page itself is public and holds no data. Every call under `/api` needs a bearer token, which a browser never
//! sends by itself, so no other site can make a call in the user's name.

mod access;
mod assets;
mod live;
mod refusal;

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, Query, State};
use axum::http::HeaderMap;
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use tracing::{info, warn};

pub use self::access::Access;
use self::access::{Right, Viewer, check_origin};
use self::refusal::Refusal;
use crate::admin::{Admin, Feed, Request, Scope, Steered};
use crate::store::{Keys, check_text};

/// How long an action may take. Proxies tend to give up on a request after a minute.
const PATIENCE: Duration = Duration::from_secs(45);
/// The largest request.
const MAX_BODY_BYTES: usize = 8192;

struct Console {
    admin: Admin,
    /// The one namespace that it serves, if it does not serve all.
    namespace: Option<String>,
    access: Access,
    /// All viewers share one feed. Without viewers there is none, and nothing is read.
    feed: Mutex<Weak<Feed>>,
}

/// The console for one namespace, or for all of them.
pub fn routes(admin: Admin, namespace: Option<String>, access: Access) -> Router {
    let api = Router::new()
        .route("/api/live", get(live::stream))
        .route("/api/history", get(history))
        .route("/api/action", post(act))
        .with_state(Arc::new(Console { admin, namespace, access, feed: Mutex::default() }));
    let routes = assets::routes().merge(api).route("/healthz", get("ok\n"));
    routes.layer(DefaultBodyLimit::max(MAX_BODY_BYTES)).layer(axum::middleware::map_response(assets::harden))
}

impl Console {
    fn feed(&self) -> Arc<Feed> {
        let mut shared = self.feed.lock().expect("no panic under the lock");
        shared.upgrade().unwrap_or_else(|| {
            let feed = Arc::new(self.admin.follow(self.namespace.clone().map_or(Scope::Everything, Scope::Namespace)));
            *shared = Arc::downgrade(&feed);
            feed
        })
    }

    async fn require(&self, viewer: &Viewer, right: Right<'_>, namespace: &str) -> Result<(), Refusal> {
        Keys::new(namespace, 0)?;
        if let Right::Steer(name) = right {
            check_text("name", name)?;
        }
        if let Some(only) = self.namespace.as_ref().filter(|only| *only != namespace) {
            return Err(Refusal::forbidden(format!("this console only serves the namespace {only}")));
        }
        if self.access.allows(viewer, right, Some(namespace)).await? {
            return Ok(());
        }
        let (who, verb) = (&viewer.name, right.verb());
        Err(Refusal::forbidden(format!("{who} may not {verb} elections in {namespace}; ask for a role that allows it")))
    }
}

#[derive(Deserialize)]
struct Subject {
    namespace: String,
    name: String,
}

async fn history(
    State(console): State<Arc<Console>>,
    viewer: Viewer,
    Query(Subject { namespace, name }): Query<Subject>,
) -> Result<Json<Value>, Refusal> {
    console.require(&viewer, Right::View, &namespace).await?;
    let history = console.admin.election(&namespace, &name).await?.history;
    let may_steer = console.access.allows(&viewer, Right::Steer(&name), Some(&namespace)).await?;
    Ok(Json(json!({ "history": history, "may_steer": may_steer })))
}

async fn act(
    State(console): State<Arc<Console>>,
    headers: HeaderMap,
    viewer: Viewer,
    Json(request): Json<Request>,
) -> Result<Json<Steered>, Refusal> {
    let (user, Request { namespace, name, action, .. }) = (&viewer.name, &request);
    let outcome = async {
        check_origin(&headers)?;
        console.require(&viewer, Right::Steer(name), namespace).await?;
        // Logged beforehand too, since the caller may hang up once the order has been given.
        info!(user, namespace, name, ?action, "action asked for");
        Ok::<_, Refusal>(console.admin.steer(&request, user, PATIENCE).await?)
    };
    let outcome = outcome.await;
    match &outcome {
        Ok(steered) => info!(user, namespace, name, ?action, outcome = steered.message, "action done"),
        Err(refusal) => warn!(user, namespace, name, ?action, cause = refusal.reason, "action failed"),
    }
    outcome.map(Json)
}
