//! Warns of pods that have the label but never passed the webhook. They have no Election to carry a condition.

use std::convert::Infallible;

use k8s_openapi::api::core::v1::{ObjectReference, Pod};
use k8s_openapi::api::events::v1::Event;
use kube::api::{PartialObjectMeta, PostParams};
use kube::runtime::watcher;
use kube::{Api, Resource};

use super::events::event;
use crate::operator::Installation;
use crate::operator::api::{UNFINISHED, unless_stale};
use crate::operator::mirror::Mirror;
use crate::operator::names::{ELECT, INJECTED};

const NOTE: &str = "This pod asks to be elected but runs unguarded: it was made before tenure was installed, was labelled \
    afterwards, or is in tenure's own namespace. Put the label on its pod template, in another namespace than tenure's, \
    and replace the pod.";

/// Runs until dropped.
pub async fn warn(installation: &Installation) -> Infallible {
    let selection = watcher::Config::default().labels(&format!("{ELECT}=true,!{INJECTED}")).fields(UNFINISHED);
    let reference =
        |pod: PartialObjectMeta<Pod>| Some(ObjectReference { resource_version: None, ..pod.object_ref(&()) });
    let mut strays = Mirror::new(Api::all(installation.kube.clone()), selection, reference);
    loop {
        for ((namespace, name), pod) in strays.changed().await {
            if strays.get(&namespace, &name) == Some(&pod) {
                let warning = event((*pod).clone(), &installation.id, ("Warning", "NotInjected", NOTE.into()));
                let events = Api::<Event>::namespaced(installation.kube.clone(), &namespace);
                let failure = unless_stale(events.create(&PostParams::default(), &warning).await).err();
                tracing::warn!(
                    namespace,
                    pod = name,
                    event_error = failure.map(|failure| failure.to_string()),
                    "{NOTE}"
                );
            }
        }
    }
}
