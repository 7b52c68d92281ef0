use super::*;
use crate::pod::plan::{Action, HttpGet, Plan, Probe};

/// The plan as `tenure run` gets it from the kubelet, which turns `$$` into `$` and would expand any other `$(`.
fn plan(app: Value) -> Plan {
    let app = case().app(app).wrapped();
    let text = variable(&app, "TENURE_POD_PLAN")["value"].as_str().unwrap();
    assert!(!text.replace("$$", "").contains('$'));
    text.replace("$$", "$").parse().unwrap()
}

#[test]
fn the_kubelet_asks_tenure_and_no_longer_the_application() {
    let probe = json!({"tcpSocket": {"port": 80}, "initialDelaySeconds": 600, "terminationGracePeriodSeconds": 4});
    let hook = json!({"exec": {"command": ["/hook"]}});
    let lifecycle = json!({"postStart": hook, "preStop": hook, "stopSignal": "SIGQUIT"});
    let app = case().app(json!({"livenessProbe": probe, "lifecycle": lifecycle})).wrapped();
    let liveness = json!({
        "httpGet": {"path": "/probes/liveness", "port": 14040},
        "periodSeconds": 1, "timeoutSeconds": 60, "failureThreshold": 2, "terminationGracePeriodSeconds": 4,
    });
    assert_eq!(app["livenessProbe"], liveness);
    assert_eq!(app["readinessProbe"]["httpGet"]["path"], "/probes/readiness");
    let pre_stop = ["/.tenure/run/tenure", "pre-stop", "--pre-stop-socket=/.tenure/run/pre-stop.sock"];
    assert_eq!(app["lifecycle"], json!({"preStop": {"exec": {"command": pre_stop}}, "stopSignal": "SIGQUIT"}));
}

#[test]
fn without_probes_a_pod_still_waits_for_redis_and_is_never_restarted() {
    let app = case().wrapped();
    assert!(app["readinessProbe"].is_object() && app["livenessProbe"].is_null());
}

#[test]
fn a_startup_probe_alone_can_have_the_container_restarted() {
    assert!(case().app(json!({"startupProbe": {"grpc": {"port": 80}}})).wrapped()["livenessProbe"].is_object());
}

#[test]
fn named_ports_and_defaults_are_resolved() {
    let get = json!({"port": "web", "path": "/up", "scheme": "HTTPS", "httpHeaders": [{"name": "A", "value": "$(B)"}]});
    let plan = plan(json!({
        "ports": [{"name": "web", "containerPort": 8443}],
        "readinessProbe": {"httpGet": get, "periodSeconds": 2},
        "livenessProbe": {"tcpSocket": {"port": "web", "host": "localhost"}},
        "startupProbe": {"grpc": {"port": 9000, "service": "db"}},
    }));
    let get =
        HttpGet { tls: true, host: None, port: 8443, path: "/up".into(), headers: vec![("A".into(), "$(B)".into())] };
    let readiness = Probe {
        action: Action::HttpGet(get),
        initial_delay_seconds: 0,
        period_seconds: 2,
        timeout_seconds: 1,
        success_threshold: 1,
        failure_threshold: 3,
    };
    assert_eq!(plan.readiness, Some(readiness));
    assert_eq!(plan.liveness.unwrap().action, Action::TcpSocket { host: Some("localhost".into()), port: 8443 });
    assert_eq!(plan.startup.unwrap().action, Action::Grpc { port: 9000, service: "db".into() });
}

#[test]
fn variables_are_expanded_in_an_exec_probe_as_by_the_kubelet_and_not_in_a_hook() {
    let written = ["$(A)/$(A)", "$$(A)", "$(SECRET)", "$(date +%s)", "$A $", "$(A", "$$$(A)"];
    let meant = ["\"a\"/\"a\"", "$(A)", "", "$(date +%s)", "$A $", "$(A", "$\"a\""];
    let secret = json!({"name": "SECRET", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}});
    let plan = plan(json!({
        "env": [{"name": "A", "value": "old"}, {"name": "A", "value": "\"a\""}, secret],
        "livenessProbe": {"exec": {"command": written}},
        "lifecycle": {"postStart": {"exec": {"command": written}}, "preStop": {"sleep": {"seconds": 3}}},
    }));
    assert_eq!(plan.liveness.unwrap().action, Action::Exec(meant.map(String::from).into()));
    assert_eq!(plan.post_start, Some(Action::Exec(written.map(String::from).into())));
    assert_eq!(plan.pre_stop, Some(Action::Sleep { seconds: 3 }));
}
