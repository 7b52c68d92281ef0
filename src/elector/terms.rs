//! The terms on which an elector or a lock competes, and their defaults.

use std::sync::Arc;
use std::time::Duration;

use super::{Client, Error};
use crate::store::ledger::Subject;
use crate::store::{ConfigError, Kind, Node, RedisConfig, check_lease, check_max_lease, check_text};

/// How long others wait for a holder that has gone silent, unless it says otherwise.
pub const DEFAULT_LEASE: Duration = Duration::from_secs(5);
/// The longest lease in a namespace, unless its candidates say otherwise.
pub const DEFAULT_MAX_LEASE: Duration = Duration::from_secs(10);

/// The pod's namespace, else `default`.
pub fn default_namespace() -> String {
    std::fs::read_to_string("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
        .map_or_else(|_| "default".into(), |namespace| namespace.trim().into())
}

/// This machine's name, which in a pod is the pod's.
pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// Where the connections come from.
enum Source {
    Shared(Client),
    Own(Box<RedisConfig>),
}

/// Builds an [`Elector`](super::Elector) or a [`Lock`](super::Lock).
#[must_use]
pub struct Builder<K> {
    source: Source,
    name: String,
    namespace: Option<String>,
    max_lease: Option<Duration>,
    id: Option<String>,
    lease: Duration,
    lock_key: Option<String>,
    pub(super) kind: K,
}

impl<K: Default> Builder<K> {
    pub(super) fn on_redis(redis: RedisConfig, name: String) -> Self {
        Self::new(Source::Own(Box::new(redis)), name)
    }

    pub(super) fn on_client(client: &Client, name: String) -> Self {
        Self::new(Source::Shared(client.clone()), name)
    }

    fn new(source: Source, name: String) -> Self {
        let (lease, kind) = (DEFAULT_LEASE, K::default());
        Self { source, name, namespace: None, max_lease: None, id: None, lease, lock_key: None, kind }
    }
}

impl<K> Builder<K> {
    /// The namespace; by default the pod's, else `default`. A shared [`Client`] has its own.
    pub fn namespace(self, namespace: impl Into<String>) -> Self {
        Self { namespace: Some(namespace.into()), ..self }
    }

    /// The longest lease that anybody in the namespace has; 10 s by default. A shared [`Client`] has its own.
    pub fn max_lease(self, max_lease: Duration) -> Self {
        Self { max_lease: Some(max_lease), ..self }
    }

    /// The name shown for this process; by default the host name. It need not be unique.
    pub fn id(self, id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), ..self }
    }

    /// How long others wait if this holder goes silent; 5 s by default, and at least 500 ms.
    pub fn lease(self, lease: Duration) -> Self {
        Self { lease, ..self }
    }

    /// Also excludes, and is excluded by, clients that take this key with `SET NX`. Not on a Cluster.
    pub fn lock_key(self, key: impl Into<String>) -> Self {
        Self { lock_key: Some(key.into()), ..self }
    }

    /// Checks the settings, without a runtime and without connecting.
    pub(super) fn check_terms(&self) -> Result<(), ConfigError> {
        let (nodes, max_lease) = match &self.source {
            Source::Shared(_) if self.namespace.is_some() || self.max_lease.is_some() => {
                return Err(ConfigError::Unusable("a shared client fixes the namespace and max-lease; set them there"));
            }
            Source::Shared(client) => (client.voters(), client.max_lease()),
            Source::Own(redis) => (&Node::all(redis, &self.own_namespace())?[..], self.own_max_lease()),
        };
        check_max_lease(max_lease)?;
        check_lease(self.lease, max_lease)?;
        check_text("name", &self.name)?;
        self.id.as_deref().map_or(Ok(()), |id| check_text("id", id))?;
        let Some(key) = &self.lock_key else { return Ok(()) };
        check_text("lock key", key)?;
        let problem = if nodes.iter().any(|node| node.target().kind == Kind::Cluster) {
            "a lock key cannot be used on a Cluster, where it lies in another slot than the ledger; remove it"
        } else if key.starts_with("tenure:{") {
            "keys that start with tenure:{ are tenure's own; give the key that the other clients use"
        } else {
            return Ok(());
        };
        Err(ConfigError::Unusable(problem))
    }

    fn own_namespace(&self) -> String {
        self.namespace.clone().unwrap_or_else(default_namespace)
    }

    fn own_max_lease(&self) -> Duration {
        self.max_lease.unwrap_or(DEFAULT_MAX_LEASE)
    }

    pub(super) fn connect(self, elected: bool) -> Result<(Client, Arc<Subject>, K), Error> {
        self.check_terms()?;
        let client = match &self.source {
            Source::Shared(client) => client.clone(),
            Source::Own(redis) => Client::new(redis, &self.own_namespace(), self.own_max_lease())?,
        };
        let subject = Subject {
            lock_key: self.lock_key.unwrap_or_else(|| client.keys().of("lock", &self.name)),
            name: self.name.into(),
            id: self.id.unwrap_or_else(host_name).into(),
            // Others read the lease in milliseconds, and must not wait less than its holder counts on.
            lease: Duration::from_millis(self.lease.as_millis() as u64),
            elected,
        };
        Ok((client, Arc::new(subject), self.kind))
    }
}
