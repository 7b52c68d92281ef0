//! One voter of the quorum, and the way to its primary.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use redis::aio::MultiplexedConnection;

use super::dial::Peer;
use super::witnesses::Witnesses;
use super::{Address, ConfigError, Fault, Keys, Kind, RedisConfig, Session, Target};
use crate::protocol::Authority;

/// How many connections an address is given to show that it leads to more than one server.
pub const DIALS: usize = 10;

/// One voter of the quorum, for one namespace.
pub struct Node {
    config: Arc<RedisConfig>,
    target: Target,
    keys: Keys,
    /// What the witnesses last agreed on.
    adopted: Mutex<Option<Authority<Address>>>,
    /// Whether the URL's only address has been seen to lead to several Sentinels.
    balanced: AtomicBool,
}

impl Node {
    /// The configuration's nodes. All of it is checked, and nothing is dialled.
    pub fn all(config: &RedisConfig, namespace: &str) -> Result<Vec<Arc<Self>>, ConfigError> {
        let (targets, config) = (Target::parse_all(config)?, Arc::new(config.clone()));
        config.check_files()?;
        let node = |target: Target| {
            let keys = Keys::new(namespace, target.database)?;
            Ok(Arc::new(Self {
                config: config.clone(),
                target,
                keys,
                adopted: Mutex::default(),
                balanced: false.into(),
            }))
        };
        targets.into_iter().map(node).collect()
    }

    /// Credentials and timeouts.
    pub fn config(&self) -> &RedisConfig {
        &self.config
    }

    /// Its URL.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The namespace's keys on it.
    pub fn keys(&self) -> &Keys {
        &self.keys
    }

    /// Connects to the primary. Each call on the session has the configured timeout.
    pub async fn open(self: &Arc<Self>) -> Result<Session, Fault> {
        self.open_as(Peer::Server).await
    }

    pub(super) async fn open_as(self: &Arc<Self>, peer: Peer) -> Result<Session, Fault> {
        if self.target.kind == Kind::Plain {
            let connection = self.config.dial(&self.target, &self.target.addresses[0], peer).await?;
            return Ok(Session::new(self.clone(), connection, None));
        }
        let adopted = || self.adopted.lock().expect("no panic under the lock");
        let (witnesses, before) = (Witnesses::new(self.clone()), adopted().clone());
        let authority = witnesses.elect(before.as_ref()).await?;
        if before.is_none() {
            self.refuse_balancer().await?;
        }
        *adopted() = Some(authority.clone());
        // A frozen primary takes the whole connect timeout, and may be replaced long before that.
        let connection = tokio::select! {
            dialled = self.config.dial(&self.target, &authority.primary, peer) => {
                dialled.map_err(|fault| Fault::new(format!("the primary {}: {fault}", authority.primary)))?
            }
            fault = witnesses.depose(&authority) => return Err(fault),
        };
        Ok(Session::new(self.clone(), connection, Some((authority, witnesses))))
    }

    /// One Service in front of all Sentinels would let two candidates each take another's word for a majority's.
    async fn refuse_balancer(&self) -> Result<(), Fault> {
        let (Kind::Sentinel { .. }, [address]) = (&self.target.kind, &self.target.addresses[..]) else { return Ok(()) };
        // It is remembered, since enough tries would at last meet one Sentinel each time.
        if self.balanced.load(Ordering::Relaxed) || self.sentinels_at(address).await.is_ok_and(|ids| ids.len() > 1) {
            self.balanced.store(true, Ordering::Relaxed);
            return Err(Fault::new(format!(
                "{address} leads to several Sentinels; list each by an address of its own"
            )));
        }
        Ok(())
    }

    /// The ids of the Sentinels that answer at an address.
    pub async fn sentinels_at(&self, address: &Address) -> Result<HashSet<String>, Fault> {
        let mut ids = HashSet::new();
        for _ in 0..DIALS {
            ids.insert(redis::cmd("SENTINEL").arg("MYID").query_async(&mut self.dial_witness(address).await?).await?);
        }
        Ok(ids)
    }

    /// Connects to a Sentinel, or to a member of the Cluster.
    pub async fn dial_witness(&self, address: &Address) -> Result<MultiplexedConnection, Fault> {
        let peer = if self.target.kind == Kind::Cluster { Peer::Server } else { Peer::Sentinel };
        self.config.dial(&self.target, address, peer).await
    }
}
