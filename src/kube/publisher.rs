//! Writes the ConfigMap when leadership changes, and at no other time.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use kube::api::{Api, PostParams};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tracing::{info, warn};

use super::notice::{self, Notice};
use crate::{Elector, State, Status};

/// How long a change waits, so that the work starts first and a quick handover is one write.
const SETTLING: Duration = Duration::from_millis(5);
const CALL_TIMEOUT: Duration = Duration::from_secs(5);
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(5);

/// Publishes `leader`, `token` and `since`. A slow or absent API server delays the ConfigMap, never the election.
///
/// It needs `get` and `update` on the ConfigMap, and `create` on ConfigMaps in its namespace.
#[derive(Clone)]
pub struct ConfigMapPublisher {
    api: Api<ConfigMap>,
    namespace: String,
    name: String,
    owner: Option<OwnerReference>,
    on_error: Arc<dyn Fn() + Send + Sync>,
    /// The token of the followed elector's latest leadership.
    led: Arc<AtomicU64>,
}

impl ConfigMapPublisher {
    /// A publisher for the ConfigMap `name`, which is created if it is absent.
    pub fn new(client: kube::Client, namespace: impl Into<String>, name: impl Into<String>) -> Self {
        let (namespace, name) = (namespace.into(), name.into());
        let api = Api::namespaced(client, &namespace);
        Self { api, namespace, name, owner: None, on_error: Arc::new(|| ()), led: Arc::default() }
    }

    /// If it creates the ConfigMap, Kubernetes is to delete that with `owner`.
    #[must_use]
    pub fn owner(self, owner: OwnerReference) -> Self {
        Self { owner: Some(owner), ..self }
    }

    /// Counts its failures in `tenure_publish_errors_total`.
    #[cfg(feature = "metrics")]
    #[must_use]
    pub fn metrics(self, metrics: &crate::metrics::Metrics) -> Self {
        let errors = metrics.publish_errors();
        Self { on_error: Arc::new(move || errors.inc()), ..self }
    }

    /// Publishes this elector's own leaderships, until dropped. It also keeps its tokens above the ConfigMap's.
    pub async fn follow_elector(&self, elector: &Elector) -> Infallible {
        let own = |status: &Status| match status.leader.clone().filter(|_| status.state == State::Leading) {
            Some(leader) => {
                self.led.store(leader.token, Ordering::Relaxed);
                Some(Notice::Leads(leader))
            }
            None => self.ended(),
        };
        self.follow(elector.watch(), own, |token| elector.see_token(token)).await
    }

    /// Publishes whoever leads, until dropped.
    pub async fn follow_leader(&self, status: watch::Receiver<Status>) -> Infallible {
        let any =
            |status: &Status| status.informed.then(|| status.leader.clone().map_or(Notice::Vacant, Notice::Leads));
        self.follow(status, any, drop).await
    }

    /// Makes one last try to empty `leader`. Call it between the release and the exit, in place of following.
    pub async fn withdraw(&self) {
        if let Some(notice) = self.ended()
            && let Err(problem) = self.publish(Some(&notice)).await
        {
            warn!(configmap = self.name, "{problem}");
        }
    }

    fn ended(&self) -> Option<Notice> {
        Some(self.led.load(Ordering::Relaxed)).filter(|&token| token > 0).map(Notice::Ended)
    }

    async fn follow(
        &self,
        mut status: watch::Receiver<Status>,
        wanted: impl Fn(&Status) -> Option<Notice>,
        see_token: impl Fn(u64),
    ) -> Infallible {
        let (mut retry, mut logged) = (FIRST_RETRY, None);
        loop {
            let notice = wanted(&status.borrow_and_update());
            let changed = async { status.wait_for(|status| wanted(status) != notice).await.is_ok() };
            match self.publish(notice.as_ref()).await {
                Ok(token) => {
                    see_token(token);
                    if logged.take().is_some() {
                        info!(configmap = self.name, "the ConfigMap is up to date again");
                    }
                    retry = FIRST_RETRY;
                    if !changed.await {
                        return std::future::pending().await;
                    }
                    sleep(SETTLING).await;
                }
                Err(problem) => {
                    (self.on_error)();
                    if logged.as_ref() != Some(&problem) {
                        warn!(configmap = self.name, "{problem}");
                    }
                    logged = Some(problem);
                    sleep(retry).await;
                    retry = (retry * 2).min(LONGEST_RETRY);
                }
            }
        }
    }

    /// Returns the token that the ConfigMap held, or what to tell the user.
    async fn publish(&self, notice: Option<&Notice>) -> Result<u64, String> {
        let Self { namespace, name, .. } = self;
        let cause = match timeout(CALL_TIMEOUT, self.swap(notice)).await {
            Ok(Ok(token)) => return Ok(token),
            Ok(Err(kube::Error::Api(status))) if status.code == 403 => format!(
                "{}. If that is for lack of rights, bind the service account to a Role in the namespace {namespace} \
                 with the rules [{{apiGroups: [''], resources: [configmaps], verbs: [create]}}, \
                 {{apiGroups: [''], resources: [configmaps], resourceNames: [{name}], verbs: [get, update]}}]",
                status.message
            ),
            Ok(Err(kube::Error::Api(status))) => status.message.clone(),
            Ok(Err(error)) => error.to_string(),
            Err(_) => "the API server does not answer".into(),
        };
        Err(format!("cannot publish the leader, though the election goes on: {cause}"))
    }

    /// Reads, decides, and writes on the version read; again, if somebody else wrote in between.
    async fn swap(&self, notice: Option<&Notice>) -> kube::Result<u64> {
        loop {
            let stored = self.api.get_opt(&self.name).await?;
            let data = stored.as_ref().and_then(|stored| stored.data.clone()).unwrap_or_default();
            let token = notice::published_token(&data);
            let data = notice.and_then(|notice| notice.apply(&data));
            let written = match stored {
                _ if data.is_none() => return Ok(token),
                Some(stored) => {
                    self.api.replace(&self.name, &PostParams::default(), &ConfigMap { data, ..stored }).await
                }
                None => self.api.create(&PostParams::default(), &ConfigMap { data, ..self.blank() }).await,
            };
            if !matches!(&written, Err(kube::Error::Api(status)) if status.code == 409) {
                return written.map(|_| token);
            }
        }
    }

    fn blank(&self) -> ConfigMap {
        let (name, owner_references) = (Some(self.name.clone()), self.owner.clone().map(|owner| vec![owner]));
        ConfigMap { metadata: ObjectMeta { name, owner_references, ..ObjectMeta::default() }, ..ConfigMap::default() }
    }
}
