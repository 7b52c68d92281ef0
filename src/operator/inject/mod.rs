//! Injection: turns a labelled pod into a candidate, or says why it cannot be guarded.

mod actions;
mod parts;
mod refusal;
mod request;
mod sidecar;
#[cfg(test)]
mod tests;
mod wrap;

use json_patch::Patch;
use k8s_openapi::api::core::v1::{Pod, PodSpec};
use serde::Deserialize;
use serde_json::{Value, json};

pub use self::refusal::Refusal;
use self::request::{Mode, Request};
use super::names;
use super::owners::Owner;
use super::settings::Settings;

/// The cluster autoscaler keeps a node for the sake of any `emptyDir` that is not listed here.
const DISPOSABLE_VOLUMES: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes";

/// The patch that makes `pod` a candidate. `owners` are its controllers, nearest first.
///
/// A pod that is a candidate already gets only the metadata that says so, which is nothing the second time.
pub fn patch(pod: &Value, namespace: &str, owners: &[Owner], settings: &Settings) -> Result<Patch, Refusal> {
    let original = Pod::deserialize(pod).map_err(|error| Refusal::Unreadable(error.to_string()))?;
    let mut pod = original.clone();
    let spec = pod.spec.as_mut().ok_or_else(|| Refusal::Unreadable("it has no spec".into()))?;
    let (mode, election) = match injected(spec) {
        Some(found) => found,
        None => {
            let request = Request::read(&pod.metadata, namespace, owners, settings)?;
            match request.mode {
                Mode::Run => wrap::apply(spec, &request)?,
                Mode::Sidecar => sidecar::apply(spec, &request)?,
            }
            (request.mode, request.election)
        }
    };
    let labels = pod.metadata.labels.get_or_insert_default();
    labels.insert(names::INJECTED.into(), mode.verb().into());
    labels.remove(names::ROLE);
    let annotations = pod.metadata.annotations.get_or_insert_default();
    annotations.insert(names::ELECTION.into(), election);
    let disposable = annotations.entry(DISPOSABLE_VOLUMES.into()).or_insert(parts::RUN_VOLUME.into());
    if !disposable.split(',').any(|volume| volume == parts::RUN_VOLUME) {
        *disposable = format!("{disposable},{}", parts::RUN_VOLUME);
    }
    // Both sides have been through the same types, so the patch leaves alone the fields that those do not know.
    Ok(json_patch::diff(&json!(original), &json!(pod)))
}

/// The mode and election of a pod that has been here before. Labels are easily copied, so only the command counts.
fn injected(spec: &PodSpec) -> Option<(Mode, String)> {
    parts::all_containers(spec).find_map(|container| {
        let command = container.command.as_deref()?;
        // Another injector may have put a launcher of its own in front since.
        let (mode, flags) = match command.iter().position(|word| word == wrap::BINARY) {
            Some(at) => (Mode::Run, &command[at + 1..]),
            None if sidecar::is_injected(container) => (Mode::Sidecar, &command[1..]),
            None => return None,
        };
        let flags = flags.strip_prefix(&[mode.verb().to_owned()])?;
        Some((mode, flags.iter().find_map(|flag| flag.strip_prefix("--name="))?.to_owned()))
    })
}
