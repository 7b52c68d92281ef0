//! The operator's ways with the API server: bounded calls, compact copies of watched objects, and retries.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{Debug, Display};
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Resource, ResourceExt};
use serde::de::DeserializeOwned;
use tokio::sync::Semaphore;

use super::names::MANAGED_BY;

/// Why a step failed, for the log or for a condition.
pub type Failure = Box<dyn std::error::Error + Send + Sync>;

const CALL_TIMEOUT: Duration = Duration::from_secs(8);

/// A client whose calls time out, and of which at most `calls` are in flight: each takes a connection of its own.
pub fn bounded(client: &kube::Client, calls: usize) -> kube::Client {
    let (inner, permits) = (client.clone(), Arc::new(Semaphore::new(calls)));
    let service = tower::service_fn(move |request| {
        let (inner, permits) = (inner.clone(), permits.clone());
        async move {
            let _permit = permits.acquire().await?;
            let response = tokio::time::timeout(CALL_TIMEOUT, inner.send(request)).await;
            Ok::<_, Failure>(response.map_err(|_| "the API server did not answer in time")??)
        }
    });
    kube::Client::new(service, client.default_namespace())
}

/// The metadata of an object that the operator makes.
pub fn managed(name: &str) -> ObjectMeta {
    let labels = [(MANAGED_BY.0.into(), MANAGED_BY.1.into())];
    ObjectMeta { name: Some(name.into()), labels: Some(labels.into()), ..ObjectMeta::default() }
}

/// Whether the operator made an object.
pub fn is_managed(object: &impl ResourceExt) -> bool {
    object.labels().get(MANAGED_BY.0).is_some_and(|manager| manager == MANAGED_BY.1)
}

/// Whether a write lost a race, so that the object it assumed has changed or gone.
pub fn is_stale(error: &kube::Error) -> bool {
    let kube::Error::Api(status) = error else { return false };
    let mut causes = status.details.iter().flat_map(|details| &details.causes);
    [404, 409].contains(&status.code) || causes.any(|cause| cause.reason == "NamespaceTerminating")
}

/// A write that lost a race needs no retry: a watch brings the change, and with it another step.
pub fn unless_stale<T>(outcome: kube::Result<T>) -> Result<(), Failure> {
    match outcome {
        Err(error) if !is_stale(&error) => Err(explain(&error).into()),
        _ => Ok(()),
    }
}

/// An error as one sentence. kube's own text for a refusal dumps the whole reply.
pub fn explain(error: &(dyn std::error::Error + 'static)) -> String {
    match error.downcast_ref() {
        Some(kube::Error::Api(status)) => status.message.clone(),
        _ => error.to_string(),
    }
}

/// Selects the objects of one name, which RBAC can allow where it forbids the others.
pub fn named(name: &str) -> watcher::Config {
    watcher::Config::default().fields(&format!("metadata.name={name}"))
}

/// A namespace and a name.
pub type Key = (String, String);

/// What a [`Mirror`] has dropped or gained. An update is one of each.
pub type Changes<T> = Vec<(Key, Arc<T>)>;

/// A watched set of objects, each reduced to the little that the operator needs of it.
pub struct Mirror<K, T> {
    events: BoxStream<'static, watcher::Result<watcher::Event<K>>>,
    reduce: fn(K) -> Option<T>,
    items: BTreeMap<Key, Arc<T>>,
    /// During a listing, the keys that it has not shown yet.
    unlisted: BTreeSet<Key>,
    complete: bool,
}

impl<K: Resource + Clone + DeserializeOwned + Debug + Send + 'static, T: PartialEq> Mirror<K, T> {
    /// Starts watching. An object that `reduce` makes nothing of counts as absent.
    pub fn new(api: Api<K>, config: watcher::Config, reduce: fn(K) -> Option<T>) -> Self {
        let events = watcher(api, config.page_size(100)).default_backoff().boxed();
        Self { events, reduce, items: BTreeMap::new(), unlisted: BTreeSet::new(), complete: false }
    }

    /// Waits for a change, or for the end of a listing. Cancel-safe.
    pub async fn changed(&mut self) -> Changes<T> {
        let key = |object: &K| (object.namespace().unwrap_or_default(), object.name_any());
        loop {
            let changes = match self.events.next().await.expect("a watcher never ends") {
                Ok(watcher::Event::Init) => {
                    self.unlisted = self.items.keys().cloned().collect();
                    continue;
                }
                Ok(watcher::Event::InitApply(object) | watcher::Event::Apply(object)) => {
                    self.set(key(&object), (self.reduce)(object))
                }
                Ok(watcher::Event::Delete(object)) => self.set(key(&object), None),
                Ok(watcher::Event::InitDone) => {
                    self.complete = true;
                    return std::mem::take(&mut self.unlisted)
                        .into_iter()
                        .flat_map(|key| self.set(key, None))
                        .collect();
                }
                Err(error) => {
                    tracing::warn!("a watch failed, and will resume: {error}");
                    continue;
                }
            };
            if !changes.is_empty() {
                return changes;
            }
        }
    }

    fn set(&mut self, key: Key, item: Option<T>) -> Changes<T> {
        self.unlisted.remove(&key);
        if self.items.get(&key).map(|old| &**old) == item.as_ref() {
            return Vec::new();
        }
        let new = item.map(Arc::new);
        let old = match &new {
            Some(new) => self.items.insert(key.clone(), new.clone()),
            None => self.items.remove(&key),
        };
        old.into_iter().chain(new).map(|item| (key.clone(), item)).collect()
    }

    /// Whether the first listing has ended. Until then, absence means nothing.
    pub fn is_complete(&self) -> bool {
        self.complete
    }

    /// One object.
    pub fn get(&self, namespace: &str, name: &str) -> Option<&Arc<T>> {
        self.items.get(&(namespace.into(), name.into()))
    }

    /// The objects of one namespace, by name. Those of the cluster are in `""`.
    pub fn within<'a>(&'a self, namespace: &'a str) -> impl Iterator<Item = (&'a String, &'a Arc<T>)> {
        let range = (namespace.to_owned(), String::new())..(format!("{namespace}\0"), String::new());
        self.items.range(range).map(|((_, name), item)| (name, item))
    }
}

/// Paces a loop: a rest after success, and growing pauses after failures, each of which is logged once.
#[derive(Default)]
pub struct Pace {
    failures: u32,
    logged: String,
}

impl Pace {
    /// How long to wait, unless something changes first.
    pub fn after(&mut self, what: impl Display, outcome: Result<(), Failure>, rest: Duration) -> Duration {
        let pause = match outcome {
            Ok(()) => {
                *self = Self::default();
                rest
            }
            Err(failure) => {
                let message = explain(&*failure);
                if message != self.logged {
                    tracing::warn!("cannot {what}, and will try again: {message}");
                }
                *self = Self { failures: self.failures + 1, logged: message };
                rest.min(Duration::from_millis(100) * 2u32.pow(self.failures.min(8)))
            }
        };
        // Loops that started together drift apart.
        pause.mul_f64(0.75 + fastrand::f64() / 4.0)
    }
}
