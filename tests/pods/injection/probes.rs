//! The application's own probes judge the leader, and only the leader.

use std::time::{Duration, Instant};

use super::*;

const ETCD_IMAGE: &str = "localhost/e2e-etcd:1";

#[test]
fn a_standby_that_takes_over_late_has_its_whole_startup_allowance() {
    let ns = Namespace::new("allowance");
    let allowance = 10;
    let container = json!({
        "args": ["--listen-after", "3000"],
        "ports": [{"name": "web", "containerPort": 8080}],
        "startupProbe": {"httpGet": {"port": "web"}, "periodSeconds": 1, "failureThreshold": allowance},
        "livenessProbe": {"tcpSocket": {"port": "web"}, "periodSeconds": 1, "timeoutSeconds": 9, "failureThreshold": 1},
    });
    ns.apply(deployment(&ns, "app", 2, container));
    let first = ns.record().worker();
    ns.ready("app", 2);
    let standing_by = Instant::now();
    until("the standby is older than its allowance", || standing_by.elapsed() > Duration::from_secs(allowance));

    // With one replica left, only the old standby can follow.
    let cheapest = json!({"metadata": {"annotations": {"controller.kubernetes.io/pod-deletion-cost": "-1"}}});
    ns.patch("pods", &first.pod, cheapest);
    ns.patch("deployments", "app", json!({"spec": {"replicas": 1}}));
    let second = ns.record().successor(&first);
    await_serving(&ns, &second.pod);
    assert_eq!(http_get(&ns.ip(&second.pod), 8080, "/"), Some((200, second.pod.clone())));
    assert_eq!(restarts(&ns, &second.pod), 0);
    ns.record().assert_no_overlap();
}

#[test]
fn exec_probes_make_the_leader_unready_and_then_restart_it() {
    let ns = Namespace::new("exec");
    let absent = |file: &str| json!({"exec": {"command": ["test", "!", "-e", file]}, "periodSeconds": 1, "timeoutSeconds": 9, "failureThreshold": 1});
    let container = json!({
        "image": SHELL_IMAGE,
        "env": [{"name": "RECORDER", "value": ns.record().address.to_string()}, {"name": "DIR", "value": "/dev/shm"}],
        "readinessProbe": absent("$(DIR)/busy"),
        "livenessProbe": absent("$(DIR)/sick"),
    });
    ns.apply(deployment(&ns, "app", 2, container));
    let pods = ns.ready("app", 2);
    let first = ns.record().worker();
    await_serving(&ns, &first.pod);
    let standby = pods.iter().map(name).find(|pod| *pod != first.pod).unwrap();

    for pod in [standby, &first.pod] {
        ns.kubectl(&["exec", pod, "--", "touch", "/dev/shm/busy"]).unwrap();
    }
    until("the leader is unready", || !is_ready(&ns.get("pods", &first.pod).unwrap()));
    assert!(is_ready(&ns.get("pods", standby).unwrap()));
    assert_eq!(ns.record().stints().len(), 1);

    ns.kubectl(&["exec", &first.pod, "--", "touch", "/dev/shm/sick"]).unwrap();
    assert_eq!(ns.record().successor(&first).pod, standby);
    until("the old leader has been restarted", || restarts(&ns, &first.pod) == 1);
    ns.record().assert_no_overlap();
}

#[test]
fn grpc_and_https_probes_work_on_a_real_server() {
    let ns = Namespace::new("grpc");
    let etcd = |app: &str, service: &str| {
        let container = json!({
            "image": ETCD_IMAGE,
            "command": ["etcd", "--data-dir=/data/etcd", "--auto-tls", "--advertise-client-urls=http://$(IP):2379"],
            "args": ["--listen-client-urls=http://$(IP):2379,https://$(IP):2378"],
            "env": [{"name": "IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}],
            "volumeMounts": [{"name": "data", "mountPath": "/data"}],
            "startupProbe": {"httpGet": {"scheme": "HTTPS", "port": 2378, "path": "/health"}, "failureThreshold": 6},
            "readinessProbe": {"grpc": {"port": 2379, "service": service}, "periodSeconds": 1},
        });
        let mut etcd = deployment(&ns, app, 1, container);
        etcd["spec"]["template"]["spec"]["volumes"] = json!([{"name": "data", "emptyDir": {}}]);
        ns.apply(etcd);
    };
    etcd("good", "");
    etcd("bad", "absent");
    await_serving(&ns, &ns.leader("good"));
    let bad = ns.leader("bad");
    until("the probe's failure is logged", || ns.kubectl(&["logs", &bad]).unwrap().contains("gRPC status 5"));
    until("that leader is unready", || !is_ready(&ns.get("pods", &bad).unwrap()));
}
