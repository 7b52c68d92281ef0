//! `/api/live`: a line of JSON for each new picture, with what has changed of the part that the viewer may see.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::State;
use axum::response::IntoResponse;
use futures_util::future::try_join_all;
use futures_util::stream;
use serde::Serialize;
use tokio::sync::watch;
use tokio::time::Instant;

use super::{Console, Refusal, Right, Viewer};
use crate::admin::{Election, Feed, NodeHealth, Picture, Time};

/// How long a review of a viewer's rights is trusted.
const TRUST: Duration = Duration::from_secs(10);
/// How much longer for each namespace that took a review of its own, which bounds the load on the API server.
const TRUST_PER_NAMESPACE: Duration = Duration::from_millis(50);

/// Elections go by `NAMESPACE/NAME`.
#[derive(Serialize)]
struct Frame<'a> {
    now: Time,
    viewer: &'a str,
    problem: Option<String>,
    nodes: Vec<NodeHealth>,
    changed: BTreeMap<String, &'a Election>,
    /// The time left of the leases of elections that have not changed otherwise.
    remaining_ms: BTreeMap<String, Option<u64>>,
    removed: Vec<String>,
}

/// Which namespaces a viewer may see.
struct Sight {
    since: Instant,
    everywhere: bool,
    namespaces: HashMap<String, bool>,
}

struct Subscription {
    console: Arc<Console>,
    viewer: Viewer,
    sight: Sight,
    pictures: watch::Receiver<Picture>,
    sent: HashMap<String, Arc<Election>>,
    _feed: Arc<Feed>,
}

pub(super) async fn stream(State(console): State<Arc<Console>>, viewer: Viewer) -> Result<impl IntoResponse, Refusal> {
    let (sight, feed) = (Sight::of(&viewer, &console).await?, console.feed());
    let mut pictures = feed.watch();
    if !pictures.borrow_and_update().nodes.is_empty() {
        pictures.mark_changed();
    }
    let subscription = Subscription { console, viewer, sight, pictures, sent: HashMap::new(), _feed: feed };
    let lines = stream::unfold(subscription, async |mut subscription| {
        Some((Ok::<_, Infallible>(subscription.next().await?), subscription))
    });
    // The second header keeps nginx from holding lines back.
    Ok(([("content-type", "application/x-ndjson"), ("x-accel-buffering", "no")], Body::from_stream(lines)))
}

impl Sight {
    async fn of(viewer: &Viewer, console: &Console) -> Result<Self, Refusal> {
        let everywhere = console.access.allows(viewer, Right::View, None).await?;
        Ok(Self { since: Instant::now(), everywhere, namespaces: HashMap::new() })
    }

    fn covers(&self, namespace: &str) -> Option<bool> {
        if self.everywhere { Some(true) } else { self.namespaces.get(namespace).copied() }
    }
}

impl Subscription {
    /// The next line. If a review fails there is none: the page then connects again, and is told why.
    async fn next(&mut self) -> Option<String> {
        self.pictures.changed().await.ok()?;
        let picture = self.pictures.borrow_and_update().clone();
        self.review(&picture).await.ok()?;
        Some(serde_json::to_string(&self.frame(&picture)).ok()? + "\n")
    }

    async fn review(&mut self, picture: &Picture) -> Result<(), Refusal> {
        let Self { console, viewer, sight, .. } = self;
        if sight.since.elapsed() > TRUST + TRUST_PER_NAMESPACE * sight.namespaces.len() as u32 {
            *viewer = console.access.renew(viewer).await?;
            *sight = Sight::of(viewer, console).await?;
        }
        let namespaces = picture.elections.keys().map(|(namespace, _)| namespace);
        let new: BTreeSet<_> = namespaces.filter(|namespace| sight.covers(namespace).is_none()).cloned().collect();
        let reviews = new.iter().map(|namespace| console.access.allows(viewer, Right::View, Some(namespace)));
        let verdicts = try_join_all(reviews).await?;
        sight.namespaces.extend(new.into_iter().zip(verdicts));
        Ok(())
    }

    fn frame<'a>(&'a mut self, picture: &'a Picture) -> Frame<'a> {
        let (mut changed, mut remaining_ms) = (BTreeMap::new(), BTreeMap::new());
        let mut before = std::mem::take(&mut self.sent);
        for election in picture.elections.values().filter(|it| self.sight.covers(&it.namespace) == Some(true)) {
            let key = election.to_string();
            match before.remove(&key) {
                Some(old) if old == *election => {}
                Some(old) if old.is_like(election) => _ = remaining_ms.insert(key.clone(), election.remaining_ms),
                _ => _ = changed.insert(key.clone(), &**election),
            }
            self.sent.insert(key, election.clone());
        }
        let (mut nodes, mut problem) = (picture.nodes.clone(), picture.problem.as_ref().map(ToString::to_string));
        if !self.sight.everywhere {
            // A node's complaint may name another namespace's keys.
            nodes.iter_mut().for_each(|node| node.problem = None);
            nodes.retain(|_| !self.sent.is_empty());
            problem = problem.map(|_| super::refusal::UNREACHABLE.into());
        }
        let (viewer, removed) = (&self.viewer.name, before.into_keys().collect());
        Frame { now: Time::now(), viewer, problem, nodes, changed, remaining_ms, removed }
    }
}
