//! What both modes add to a pod: flags, volumes, the status port, and a container that any namespace admits.

use k8s_openapi::api::core::v1::{
    Capabilities, Container, ContainerPort, EmptyDirVolumeSource, EnvVar, EnvVarSource, ExecAction, HTTPGetAction,
    LifecycleHandler, LocalObjectReference, ObjectFieldSelector, PodSpec, Probe, SeccompProfile, SecretVolumeSource,
    SecurityContext, Volume, VolumeMount,
};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::Refusal;
use super::request::Request;
use crate::operator::names::{CREDENTIALS, STATUS_PORT};
use crate::operator::settings::Settings;

/// Where the binary is in tenure's image.
pub(super) const IMAGE_BINARY: &str = "/tenure";
pub(super) const PRE_STOP_FLAG: &str = "--pre-stop-socket=/.tenure/run/pre-stop.sock";
pub(super) const RUN_VOLUME: &str = "tenure-run";
const RUN_MOUNT: &str = "/.tenure/run";
const CREDENTIALS_MOUNT: &str = "/.tenure/credentials";
/// The user of tenure's image.
const NONROOT: i64 = 65532;

pub(super) fn all_containers(spec: &PodSpec) -> impl Iterator<Item = &Container> {
    spec.containers.iter().chain(spec.init_containers.iter().flatten())
}

/// The containers that run side by side for the life of the pod.
pub(super) fn running_containers(spec: &PodSpec) -> impl Iterator<Item = &Container> {
    let sidecars = spec.init_containers.iter().flatten();
    spec.containers.iter().chain(sidecars.filter(|container| container.restart_policy.as_deref() == Some("Always")))
}

/// Keeps the kubelet from expanding `$(VAR)` in a command or a variable.
pub(super) fn literal(text: &str) -> String {
    text.replace('$', "$$")
}

/// The start of a candidate's command line.
pub(super) fn command(binary: &str, request: &Request, port: u16) -> Vec<String> {
    let mut words = vec![
        binary.into(),
        request.mode.verb().into(),
        format!("--name={}", request.election),
        format!("--lease={}ms", request.lease.as_millis()),
        format!("--http=:{port}"),
        // The operator publishes, so that the workload needs no rights.
        "--no-configmap".into(),
        PRE_STOP_FLAG.into(),
    ];
    words.extend(request.priority.map(|priority| format!("--priority={priority}")));
    words.extend(request.settings.connection_flags(request.namespace, CREDENTIALS_MOUNT));
    words.iter().map(|word| literal(word)).collect()
}

/// Gives a candidate's container its id, its mounts, its port, and the hook that tells it of the pod's end.
pub(super) fn equip(container: &mut Container, binary: &str, port: u16) {
    // A pod from a controller gets its name only after admission.
    container.env.get_or_insert_default().push(field_variable("TENURE_ID", "metadata.name"));
    let credentials = VolumeMount { read_only: Some(true), ..mount(CREDENTIALS, CREDENTIALS_MOUNT) };
    container.volume_mounts.get_or_insert_default().extend([run_mount(), credentials]);
    let port = ContainerPort { name: Some(STATUS_PORT.into()), container_port: port.into(), ..Default::default() };
    container.ports.get_or_insert_default().push(port);
    let command = Some([binary, "pre-stop", PRE_STOP_FLAG].map(String::from).into());
    let pre_stop = LifecycleHandler { exec: Some(ExecAction { command }), ..Default::default() };
    container.lifecycle.get_or_insert_default().pre_stop = Some(pre_stop);
}

pub(super) fn field_variable(name: &str, path: &str) -> EnvVar {
    let field_ref = Some(ObjectFieldSelector { field_path: path.into(), ..Default::default() });
    EnvVar { name: name.into(), value: None, value_from: Some(EnvVarSource { field_ref, ..Default::default() }) }
}

fn mount(name: &str, path: &str) -> VolumeMount {
    VolumeMount { name: name.into(), mount_path: path.into(), ..Default::default() }
}

pub(super) fn run_mount() -> VolumeMount {
    mount(RUN_VOLUME, RUN_MOUNT)
}

/// Asks tenure once a second. tenure shares the application's CPU and may be starved with it, so the timeout is long:
/// it must not judge the container more harshly than the application's own probes do.
pub(super) fn probe(path: &str, port: u16, failure_threshold: i32) -> Probe {
    let get = HTTPGetAction { path: Some(path.into()), port: IntOrString::Int(port.into()), ..Default::default() };
    Probe {
        http_get: Some(get),
        period_seconds: Some(1),
        timeout_seconds: Some(60),
        failure_threshold: Some(failure_threshold),
        ..Default::default()
    }
}

/// Holds the other probes back until tenure listens.
pub(super) fn startup_probe(port: u16) -> Probe {
    probe("/healthz", port, 120)
}

/// A container of tenure's image that meets the `restricted` Pod Security level by itself.
pub(super) fn container(name: &str, spec: &PodSpec, beside: &Container, settings: &Settings) -> Container {
    // Where users are assigned from a range, as on OpenShift, the application's is known to be in it.
    let users = [
        beside.security_context.as_ref().and_then(|context| context.run_as_user),
        spec.security_context.as_ref().and_then(|context| context.run_as_user),
    ];
    Container {
        name: name.into(),
        image: Some(settings.image.clone()),
        image_pull_policy: settings.image_pull_policy.clone(),
        termination_message_policy: Some("FallbackToLogsOnError".into()),
        security_context: Some(SecurityContext {
            run_as_user: Some(users.into_iter().flatten().find(|user| *user != 0).unwrap_or(NONROOT)),
            run_as_non_root: Some(true),
            allow_privilege_escalation: Some(false),
            read_only_root_filesystem: Some(true),
            capabilities: Some(Capabilities { add: None, drop: Some(vec!["ALL".into()]) }),
            seccomp_profile: Some(SeccompProfile { type_: "RuntimeDefault".into(), localhost_profile: None }),
            ..Default::default()
        }),
        ..Default::default()
    }
}

/// Refuses a pod that tenure's additions, among them the container `name`, would not fit into.
pub(super) fn check_room(spec: &PodSpec, name: &str) -> Result<(), Refusal> {
    if spec.os.as_ref().is_some_and(|os| os.name != "linux") {
        return Err(Refusal::NotLinux);
    }
    let containers = all_containers(spec).map(|container| &container.name).filter(|taken| *taken == name);
    let volumes = spec.volumes.iter().flatten().map(|volume| &volume.name);
    let ports = all_containers(spec).flat_map(|container| container.ports.iter().flatten());
    let mut taken = (containers.map(|name| ("container", name)))
        .chain(volumes.filter(|name| [RUN_VOLUME, CREDENTIALS].contains(&name.as_str())).map(|name| ("volume", name)))
        .chain(ports.filter_map(|port| port.name.as_ref()).filter(|name| *name == STATUS_PORT).map(|n| ("port", n)));
    taken.next().map_or(Ok(()), |(kind, name)| Err(Refusal::NameTaken { kind, name: name.clone() }))
}

/// Refuses a port that a container declares.
pub(super) fn check_port(spec: &PodSpec, port: u16) -> Result<(), Refusal> {
    let declares =
        |container: &&Container| container.ports.iter().flatten().any(|p| p.container_port == i32::from(port));
    match running_containers(spec).find(declares) {
        Some(container) => Err(Refusal::PortTaken { port, container: container.name.clone() }),
        None => Ok(()),
    }
}

/// Adds tenure's init container after the pod's own, with the volumes and pull Secrets that it needs.
pub(super) fn add(spec: &mut PodSpec, container: Container, settings: &Settings) {
    spec.init_containers.get_or_insert_default().push(container);
    let secret =
        SecretVolumeSource { secret_name: Some(CREDENTIALS.into()), default_mode: Some(0o444), ..Default::default() };
    spec.volumes.get_or_insert_default().extend([
        Volume { name: RUN_VOLUME.into(), empty_dir: Some(EmptyDirVolumeSource::default()), ..Default::default() },
        Volume { name: CREDENTIALS.into(), secret: Some(secret), ..Default::default() },
    ]);
    for name in &settings.image_pull_secrets {
        let (secrets, secret) =
            (spec.image_pull_secrets.get_or_insert_default(), LocalObjectReference { name: name.clone() });
        if !secrets.contains(&secret) {
            secrets.push(secret);
        }
    }
}
