//! One replica works at a time, whatever happens to the leader, and the API shows which.

use std::time::Duration;

use crate::harness::*;

/// Starts three replicas of `app`, and returns the first run of the work.
pub fn singleton(ns: &Namespace, mut deployment: Value) -> Stint {
    // Without a request, a pod on a busy node can go without CPU for longer than its lease.
    let request = &mut deployment["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"]["cpu"];
    if request.is_null() {
        *request = json!("20m");
    }
    ns.apply(deployment);
    ns.ready("app", 3);
    ns.record().worker()
}

/// Waits until the Election, the ConfigMap and the label all show this run of the work, or nobody.
#[track_caller]
pub fn published(ns: &Namespace, stint: Option<&Stint>) {
    let leader = stint.map(|stint| stint.pod.as_str());
    let token = stint.and_then(|stint| stint.token);
    until("the Election shows it", || {
        let status = ns.get("elections", "app").unwrap_or_default()["status"].take();
        status["leader"].as_str() == leader && status["token"].as_u64() == token
    });
    until("the ConfigMap shows it", || {
        let data = ns.get("configmaps", "app-leader").unwrap_or_default()["data"].take();
        data["leader"] == leader.unwrap_or("")
            && token.is_none_or(|token| data["token"].as_str() == Some(&token.to_string()))
    });
    until("the label shows it", || ns.select("pods", "tenure.dev/role=leader").iter().map(name).eq(leader));
}

/// Starts a rollout of `app`.
pub fn roll(ns: &Namespace) {
    ns.patch("deployments", "app", json!({"spec": {"template": {"metadata": {"labels": {"revision": "2"}}}}}));
}

/// `app`, in a rollout of which no pod goes before a new one is Ready.
pub fn surging(ns: &Namespace) -> Value {
    let mut deployment = ns.deployment("app", 3, &[]);
    deployment["spec"]["strategy"] = json!({"rollingUpdate": {"maxUnavailable": 0, "maxSurge": 1}});
    deployment
}

#[test]
fn deleting_the_leader_hands_over_without_waiting_for_the_lease_and_the_service_follows() {
    let ns = Namespace::new("delete");
    let selector = json!({"app": "app", "tenure.dev/role": "leader"});
    let spec = json!({"selector": selector, "ports": [{"port": 80, "targetPort": 8080}]});
    let service = ns.apply(json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "app"}, "spec": spec}));
    let serves = |stint: &Stint| {
        let answer = || http_get(service["spec"]["clusterIP"].as_str().unwrap(), 80, "/");
        until("the Service reaches the leader", || answer() == Some((200, stint.pod.clone())));
    };
    let mut deployment = ns.deployment("app", 3, &[]);
    deployment["spec"]["template"]["metadata"]["annotations"] = json!({"tenure.dev/lease": "10s"});
    let first = singleton(&ns, deployment);
    published(&ns, Some(&first));
    serves(&first);
    until("all three are candidates", || ns.get("elections", "app").unwrap()["status"]["candidateCount"] == 3);
    assert!(ns.kubectl(&["get", "elections"]).unwrap().contains(&first.pod));

    ns.delete("pods", &first.pod);
    let second = ns.record().successor(&first);
    published(&ns, Some(&second));
    serves(&second);
    ns.record().assert_no_overlap();
    let gap = second.start - ns.record().stints()[0].end;
    println!("no work for {gap:?}");
    assert!(gap < Duration::from_secs(5), "the lease was not released: {gap:?}");
    for stint in [first, second] {
        let note = format!("{} leads with token {}", stint.pod, stint.token.unwrap());
        let tells = |event: &Value| event["message"].as_str().is_some_and(|message| message.starts_with(&note));
        until("an Event tells of it", || ns.list("events").iter().any(tells));
    }
}

#[test]
fn a_forced_delete_and_deleting_every_pod_at_once_cause_no_overlap() {
    let ns = Namespace::new("force");
    let first = singleton(&ns, ns.deployment("app", 3, &[]));
    ns.kubectl(&["delete", "pod", &first.pod, "--force", "--grace-period=0"]).unwrap();
    ns.record().successor(&first);

    let doomed = ns.ready("app", 3);
    ns.kubectl(&["delete", "pods", "--all", "--wait=false"]).unwrap();
    let is_new = |stint: &Stint| doomed.iter().all(|pod| name(pod) != stint.pod);
    let last = eventually("a new pod works", || Some(ns.record().worker()).filter(is_new));
    published(&ns, Some(&last));
    ns.record().assert_no_overlap();
}

#[test]
fn a_rollout_with_no_pod_unavailable_finishes_and_scaling_to_zero_empties_everything() {
    let ns = Namespace::new("rollout");
    singleton(&ns, surging(&ns));
    roll(&ns);
    until("only new pods are left", || {
        ns.ready("app", 3).iter().all(|pod| pod["metadata"]["labels"]["revision"] == "2")
    });
    published(&ns, Some(&ns.record().worker()));
    ns.record().assert_no_overlap();

    gauges_show(&ns, 1);
    ns.patch("deployments", "app", json!({"spec": {"replicas": 0}}));
    ns.ready("app", 0);
    published(&ns, None);
    until("it says why", || condition(&ns.get("elections", "app").unwrap(), "Ready")["reason"] == "NoCandidates");
    gauges_show(&ns, 0);
}

/// Waits until an operator says both that `app` has a leader and that it should have one, or neither.
fn gauges_show(ns: &Namespace, value: u8) {
    let line = |gauge| format!("tenure_election_{gauge}{{election_namespace=\"{}\",name=\"app\"}} {value}", ns.name);
    let shows = |operator: &Value| {
        let (_, metrics) =
            http_get(operator["status"]["podIP"].as_str().unwrap(), 8080, "/metrics").unwrap_or_default();
        metrics.contains(&line("has_leader")) && metrics.contains(&line("leader_expected"))
    };
    until("the gauges show it", || Namespace::system().select("pods", OPERATORS).iter().any(shows));
}

fn partition_the_leader(ns: &Namespace, deployment: Value) {
    let first = singleton(ns, deployment);
    let partition = Partition::of(&ns.ip(&first.pod));
    let second = ns.record().successor(&first);
    assert_ne!(second.pod, first.pod);
    published(ns, Some(&second));
    drop(partition);
    ns.ready("app", 3);
    ns.record().assert_no_overlap();
}

#[test]
fn a_leader_that_is_cut_off_stops_before_its_successor_starts() {
    let ns = Namespace::new("partition");
    partition_the_leader(&ns, ns.deployment("app", 3, &[]));
}

#[test]
fn a_busy_leader_under_a_small_cpu_limit_stops_in_time_too() {
    let ns = Namespace::new("throttled");
    let mut deployment = ns.deployment("app", 3, &["--busy", "4"]);
    deployment["spec"]["template"]["spec"]["containers"][0]["resources"] =
        json!({"requests": {"cpu": "10m"}, "limits": {"cpu": "100m"}});
    partition_the_leader(&ns, deployment);
}

#[test]
fn prometheus_runs_as_a_singleton_with_its_own_probes() {
    let ns = Namespace::new("prometheus");
    let data = json!({"prometheus.yml": "{}"});
    ns.apply(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "config"}, "data": data}));
    let mut deployment = ns.deployment("app", 2, &[]);
    let spec = &mut deployment["spec"]["template"]["spec"];
    spec["volumes"] = json!([{"name": "config", "configMap": {"name": "config"}}, {"name": "data", "emptyDir": {}}]);
    let probe = |path| json!({"httpGet": {"path": path, "port": "web"}, "periodSeconds": 2, "timeoutSeconds": 5, "failureThreshold": 10});
    spec["containers"] = json!([{
        "name": "prometheus",
        "image": PROMETHEUS_IMAGE,
        "command": ["/bin/prometheus"],
        "args": ["--config.file=/config/prometheus.yml", "--storage.tsdb.path=/data"],
        "ports": [{"name": "web", "containerPort": 9090}],
        "livenessProbe": probe("/-/healthy"),
        "readinessProbe": probe("/-/ready"),
        "volumeMounts": [{"name": "config", "mountPath": "/config"}, {"name": "data", "mountPath": "/data"}],
    }]);
    ns.apply(deployment);

    let only_the_leader_serves = || {
        let leader = ns.leader("app");
        until("Prometheus is up", || http_get(&ns.ip(&leader), 9090, "/-/ready").is_some_and(|answer| answer.0 == 200));
        for pod in ns.ready("app", 2) {
            assert_eq!(http_get(&ns.ip(name(&pod)), 9090, "/-/ready").is_some(), name(&pod) == leader);
            assert_eq!(pod["status"]["containerStatuses"][0]["restartCount"], 0);
        }
        leader
    };
    let first = only_the_leader_serves();
    ns.delete("pods", &first);
    until("another leads", || ns.leader("app") != first);
    only_the_leader_serves();
}
