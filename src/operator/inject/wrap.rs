//! The default mode: copies the binary in, and puts `tenure run` in front of one container's command.

use k8s_openapi::api::core::v1::{Container, EnvVar, PodSpec, Probe, ResourceRequirements};
use serde_json::json;

use super::request::Request;
use super::{Refusal, actions, parts};
use crate::pod::plan::Plan;
use crate::pod::{LIVENESS_PATH, READINESS_PATH};

/// Where the wrapped container finds the binary.
pub(super) const BINARY: &str = "/.tenure/run/tenure";
const INSTALLER: &str = "tenure-install";
/// The application does not need to know the port, so it is one that applications do not use.
const DEFAULT_PORT: u16 = 14040;
const DEFAULT_GRACE_SECONDS: i64 = 30;

pub(super) fn apply(spec: &mut PodSpec, request: &Request) -> Result<(), Refusal> {
    if let Some((job, parallelism @ 2..)) = request.job.and_then(|job| Some((job, job.parallelism?))) {
        return Err(Refusal::ParallelJob { job: job.reference.name.clone(), parallelism });
    }
    parts::check_room(spec, INSTALLER)?;
    let first_free = || (DEFAULT_PORT..=u16::MAX).find(|&port| parts::check_port(spec, port).is_ok());
    let port = request.port.or_else(first_free).unwrap_or(DEFAULT_PORT);
    parts::check_port(spec, port)?;
    let index = choose(&spec.containers, request)?;
    let installer = installer(spec, &spec.containers[index], request);
    let grace = spec.termination_grace_period_seconds.unwrap_or(DEFAULT_GRACE_SECONDS).max(0);

    let container = &mut spec.containers[index];
    let work = container.command.take().filter(|command| !command.is_empty());
    let work = work.ok_or_else(|| Refusal::NoCommand(container.name.clone()))?;
    let mut command = parts::command(BINARY, request, port);
    command.push(format!("--grace={grace}s"));
    command.extend(request.job.map(|_| "--once".into()));
    // The kubelet appends `args` and expands `$(VAR)` in both, as it would have without tenure.
    container.command = Some([command, vec!["--".into()], work].concat());

    let plan = actions::plan(container)?;
    replace_probes(container, &plan, port);
    container.lifecycle.get_or_insert_default().post_start = None;
    parts::equip(container, BINARY, port);
    // A variable, since a probe's headers may hold a key, and arguments are there for all to see.
    let plan = Some(parts::literal(&json!(plan).to_string()));
    container.env.get_or_insert_default().extend([
        parts::field_variable("TENURE_POD_IP", "status.podIP"),
        EnvVar { name: "TENURE_POD_PLAN".into(), value: plan, value_from: None },
    ]);
    parts::add(spec, installer, request.settings);
    Ok(())
}

/// Never goes by position, since a mesh may have put its proxy first.
fn choose(containers: &[Container], request: &Request) -> Result<usize, Refusal> {
    let choices = || containers.iter().map(|container| container.name.as_str()).collect::<Vec<_>>().join(", ");
    match request.container {
        Some((annotation, name)) => (containers.iter().position(|container| container.name == name))
            .ok_or_else(|| Refusal::NoSuchContainer { annotation, name: name.into(), choices: choices() }),
        None if containers.len() == 1 => Ok(0),
        None => Err(Refusal::AmbiguousContainer(choices())),
    }
}

/// tenure runs the application's probes and keeps their verdict, so the kubelet only has to fetch it.
fn replace_probes(container: &mut Container, plan: &Plan, port: u16) {
    let fatal = [container.liveness_probe.take(), container.startup_probe.take()];
    container.readiness_probe = Some(parts::probe(READINESS_PATH, port, 1));
    if plan.liveness.is_some() || plan.startup.is_some() {
        let grace = fatal.into_iter().flatten().find_map(|probe| probe.termination_grace_period_seconds);
        let liveness = Probe { termination_grace_period_seconds: grace, ..parts::probe(LIVENESS_PATH, port, 2) };
        container.liveness_probe = Some(liveness);
        container.startup_probe = Some(parts::startup_probe(port));
    }
}

fn installer(spec: &PodSpec, wrapped: &Container, request: &Request) -> Container {
    // A pod is charged the greater of an init container and the others, so the application's own figures cost
    // nothing, keep the pod's QoS class, and pass whatever quota or LimitRange the application passes.
    let own = wrapped.resources.clone().unwrap_or_default();
    let [requests, limits] = [own.requests, own.limits].map(|mut figures| {
        figures.as_mut()?.retain(|name, _| ["cpu", "memory", "ephemeral-storage"].contains(&name.as_str()));
        figures
    });
    let same = ResourceRequirements { requests, limits, claims: None };
    Container {
        command: Some([parts::IMAGE_BINARY, "install", BINARY].map(String::from).into()),
        volume_mounts: Some(vec![parts::run_mount()]),
        resources: Some(request.settings.resources.clone().unwrap_or(same)),
        ..parts::container(INSTALLER, spec, wrapped, request.settings)
    }
}
