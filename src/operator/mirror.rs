//! Compact copies of watched objects.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Resource, ResourceExt};
use serde::de::DeserializeOwned;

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
