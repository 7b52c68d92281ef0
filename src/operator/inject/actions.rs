//! Translates a container's probes and hooks into the [`Plan`] that `tenure run` carries out in their place.

use k8s_openapi::api::core::v1::{self as core, Container, HTTPGetAction, LifecycleHandler, TCPSocketAction};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;

use super::Refusal;
use crate::pod::plan::{Action, HttpGet, Plan, Probe};

pub(super) fn plan(container: &Container) -> Result<Plan, Refusal> {
    let at = |place| Translator { container, place };
    let hooks = container.lifecycle.clone().unwrap_or_default();
    Ok(Plan {
        startup: container.startup_probe.as_ref().map(|probe| at("startupProbe").probe(probe)).transpose()?,
        liveness: container.liveness_probe.as_ref().map(|probe| at("livenessProbe").probe(probe)).transpose()?,
        readiness: container.readiness_probe.as_ref().map(|probe| at("readinessProbe").probe(probe)).transpose()?,
        post_start: hooks.post_start.map(|hook| at("postStart hook").hook(&hook)).transpose()?,
        pre_stop: hooks.pre_stop.map(|hook| at("preStop hook").hook(&hook)).transpose()?,
    })
}

struct Translator<'a> {
    container: &'a Container,
    place: &'static str,
}

impl Translator<'_> {
    fn probe(&self, probe: &core::Probe) -> Result<Probe, Refusal> {
        let action = match probe {
            core::Probe { exec: Some(exec), .. } => {
                Action::Exec(exec.command.iter().flatten().map(|word| expand(word, self.container)).collect())
            }
            core::Probe { http_get: Some(get), .. } => self.http(get)?,
            core::Probe { tcp_socket: Some(socket), .. } => self.tcp(socket)?,
            core::Probe { grpc: Some(grpc), .. } if grpc.mode.as_deref().is_none_or(|mode| mode == "Plaintext") => {
                let service = grpc.service.clone().unwrap_or_default();
                Action::Grpc { port: self.port(&IntOrString::Int(grpc.port))?, service }
            }
            _ => return Err(Refusal::UnknownAction(self.place)),
        };
        let or = |value: Option<i32>, default| value.filter(|value| *value > 0).map_or(default, i32::unsigned_abs);
        Ok(Probe {
            action,
            initial_delay_seconds: or(probe.initial_delay_seconds, 0),
            period_seconds: or(probe.period_seconds, 10),
            timeout_seconds: or(probe.timeout_seconds, 1),
            success_threshold: or(probe.success_threshold, 1),
            failure_threshold: or(probe.failure_threshold, 3),
        })
    }

    fn hook(&self, hook: &LifecycleHandler) -> Result<Action, Refusal> {
        match hook {
            // The kubelet expands no variables in a hook.
            LifecycleHandler { exec: Some(exec), .. } => Ok(Action::Exec(exec.command.clone().unwrap_or_default())),
            LifecycleHandler { http_get: Some(get), .. } => self.http(get),
            LifecycleHandler { tcp_socket: Some(socket), .. } => self.tcp(socket),
            LifecycleHandler { sleep: Some(sleep), .. } => Ok(Action::Sleep { seconds: sleep.seconds.max(0) as u64 }),
            _ => Err(Refusal::UnknownAction(self.place)),
        }
    }

    fn http(&self, get: &HTTPGetAction) -> Result<Action, Refusal> {
        if get.protocol.as_deref().is_some_and(|protocol| protocol != "HTTP1") {
            return Err(Refusal::UnknownAction(self.place));
        }
        Ok(Action::HttpGet(HttpGet {
            tls: get.scheme.as_deref() == Some("HTTPS"),
            host: get.host.clone().filter(|host| !host.is_empty()),
            port: self.port(&get.port)?,
            path: get.path.clone().unwrap_or_default(),
            headers: get.http_headers.iter().flatten().map(|line| (line.name.clone(), line.value.clone())).collect(),
        }))
    }

    fn tcp(&self, socket: &TCPSocketAction) -> Result<Action, Refusal> {
        let host = socket.host.clone().filter(|host| !host.is_empty());
        Ok(Action::TcpSocket { host, port: self.port(&socket.port)? })
    }

    fn port(&self, port: &IntOrString) -> Result<u16, Refusal> {
        let text = match port {
            IntOrString::Int(number) => number.to_string(),
            IntOrString::String(name) => name.clone(),
        };
        let named = self.container.ports.iter().flatten().find(|port| port.name.as_ref() == Some(&text));
        let number = named.map_or_else(|| text.parse().ok(), |port| u16::try_from(port.container_port).ok());
        number.filter(|number| *number > 0).ok_or(Refusal::NoSuchPort { place: self.place, port: text })
    }
}

/// Expands `$(VAR)` as the kubelet does in an exec probe: from literal `env` values only, the others being empty.
fn expand(word: &str, container: &Container) -> String {
    let mut expanded = String::new();
    let mut rest = word;
    while let Some((before, after)) = rest.split_once('$') {
        expanded += before;
        rest = match after.strip_prefix('(').and_then(|inside| inside.split_once(')')) {
            Some((name, after)) => {
                match container.env.iter().flatten().rfind(|variable| variable.name == name) {
                    Some(variable) => expanded += variable.value.as_deref().unwrap_or_default(),
                    None => expanded += &format!("$({name})"),
                }
                after
            }
            None => {
                expanded.push('$');
                after.strip_prefix('$').unwrap_or(after)
            }
        };
    }
    expanded + rest
}
