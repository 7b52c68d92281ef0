//! Sidecar mode: adds `tenure sidecar` as a native sidecar, and leaves the application as it is.

use k8s_openapi::api::core::v1::{Container, PodSpec, ResourceRequirements};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;

use super::request::Request;
use super::{Refusal, parts};

const NAME: &str = "tenure";
/// Where applications written for the older electors ask.
const DEFAULT_PORT: u16 = 4040;
/// A resource, its request and its limit.
const FIGURES: [(&str, &str, &str); 2] = [("cpu", "10m", "100m"), ("memory", "16Mi", "64Mi")];

pub(super) fn apply(spec: &mut PodSpec, request: &Request) -> Result<(), Refusal> {
    parts::check_room(spec, NAME)?;
    let port = request.port.unwrap_or(DEFAULT_PORT);
    parts::check_port(spec, port)?;
    let beside = spec.containers.first().ok_or_else(|| Refusal::Unreadable("it has no containers".into()))?;
    let mut sidecar = Container {
        command: Some(parts::command(parts::IMAGE_BINARY, request, port)),
        restart_policy: Some("Always".into()),
        startup_probe: Some(parts::startup_probe(port)),
        readiness_probe: Some(parts::probe("/readyz", port, 3)),
        resources: Some(request.settings.resources.clone().unwrap_or_else(|| resources(spec))),
        ..parts::container(NAME, spec, beside, request.settings)
    };
    parts::equip(&mut sidecar, parts::IMAGE_BINARY, port);
    parts::add(spec, sidecar, request.settings);
    Ok(())
}

pub(super) fn is_injected(container: &Container) -> bool {
    container.name == NAME && container.command.iter().flatten().any(|word| word == parts::PRE_STOP_FLAG)
}

/// States the figures that all the other containers state, which is what a quota demands and keeps the QoS class.
fn resources(spec: &PodSpec) -> ResourceRequirements {
    let others: Vec<_> = parts::running_containers(spec).map(|c| c.resources.clone().unwrap_or_default()).collect();
    let mut own = ResourceRequirements::default();
    for (resource, request, limit) in FIGURES {
        let stated: Vec<_> = (others.iter().map(|other| [&other.requests, &other.limits]))
            .map(|pair| pair.map(|figures| figures.as_ref()?.get(resource)))
            .collect();
        if stated.iter().all(|[_, limit]| limit.is_some()) {
            own.limits.get_or_insert_default().insert(resource.into(), Quantity(limit.into()));
        }
        if stated.iter().all(|[request, _]| request.is_some()) {
            let request = if stated.iter().all(|[request, limit]| request == limit) { limit } else { request };
            own.requests.get_or_insert_default().insert(resource.into(), Quantity(request.into()));
        }
    }
    own
}
