//! Trouble with the installation itself. One singleton lives through it all, since each step takes the whole cluster.

use crate::handover::{published, roll, singleton, surging};
use crate::harness::*;
use crate::resource::bare_pod;
use crate::tenancy::secret;

const REDIS: &str = "app.kubernetes.io/component=redis";

#[test]
fn a_singleton_outlives_trouble_with_the_operator_and_with_redis() {
    let _alone = alone();
    let ns = Namespace::new("upheaval");
    let values = helm(&["get", "values", "tenure", "--output=yaml"]).unwrap();
    let mut deployment = surging(&ns);
    deployment["spec"]["template"]["spec"]["containers"][0]["resources"] = json!({"requests": {"cpu": "300m"}});
    let first = singleton(&ns, deployment);
    let steps: [(_, fn(&Namespace)); 3] = [
        ("certificate rotation", the_certificate_rotates_without_a_refusal),
        ("a stalled rollout", a_rollout_whose_pods_cannot_reach_redis_stalls),
        ("helm upgrade", an_upgrade_restarts_redis_and_the_operators),
    ];
    for (what, step) in steps {
        step(&ns);
        assert_eq!(ns.record().worker().start, first.start, "the leader did not stay through {what}");
        published(&ns, Some(&first));
    }
    elections_go_on_without_the_operator(&ns);
    losing_redis_stops_the_work_and_the_api_says_so(&ns);
    ns.record().assert_no_overlap();
    uninstalling_is_refused_until_no_pod_is_guarded(&ns, &values);
}

fn the_certificate_rotates_without_a_refusal(ns: &Namespace) {
    let system = Namespace::system();
    // Three rotations leave none of the first certificates trusted, so every replica must have followed.
    for _ in 0..3 {
        let next = secret(&system, "tenure-webhook", "next.crt");
        let trusted = || kubectl(&["get", "mutatingwebhookconfiguration/tenure", "-o=jsonpath={..caBundle}"]).unwrap();
        let before = trusted();
        system.patch("secrets", "tenure-webhook", json!({"stringData": {"rotate-at": "2000-01-01T00:00:00Z"}}));
        until("the certificate has rotated", || {
            ns.delete("pods", name(&ns.apply(bare_pod(ns, "true"))));
            secret(&system, "tenure-webhook", "tls.crt") == next && trusted() != before
        });
    }
}

fn a_rollout_whose_pods_cannot_reach_redis_stalls(ns: &Namespace) {
    let old = ns.ready("app", 3);
    let known = old.iter().cloned().chain(Namespace::system().list("pods"));
    let known: Vec<_> = known.filter_map(|pod| Some(pod["status"]["podIP"].as_str()?.to_owned())).collect();
    let partition = Partition::from_redis_except(&known);
    roll(ns);
    let failed_probe = |event: &Value| {
        let is_new = old.iter().all(|pod| event["involvedObject"]["name"] != name(pod));
        is_new && event["reason"] == "Unhealthy" && event["count"].as_u64() >= Some(3)
    };
    until("a new pod has failed several probes", || ns.list("events").iter().any(failed_probe));
    let pods = ns.pods("app");
    assert!(pods.iter().filter(|pod| is_ready(pod)).map(name).eq(old.iter().map(name)));
    ns.kubectl(&["rollout", "undo", "deployment/app"]).unwrap();
    ns.ready("app", 3);
    drop(partition);
}

/// A new max-lease rolls both the operators and the bundled Redis, and a shorter one hurries the rest along.
fn an_upgrade_restarts_redis_and_the_operators(_: &Namespace) {
    let system = Namespace::system();
    let uids = || {
        [OPERATORS, REDIS]
            .map(|pods| system.select("pods", pods))
            .concat()
            .into_iter()
            .map(|mut pod| pod["metadata"]["uid"].take())
    };
    let before: Vec<_> = uids().collect();
    helm(&["upgrade", "tenure", "charts/tenure", "--reuse-values", "--set=maxLeaseSeconds=5"]).unwrap();
    until("every pod is new", || uids().all(|uid| !before.contains(&uid)) && uids().count() == before.len());
}

fn scale(kind: &str, name: &str, selector: &str, replicas: usize) {
    let system = Namespace::system();
    system.patch(kind, name, json!({"spec": {"replicas": replicas}}));
    until("it has scaled", || {
        let pods = system.select("pods", selector);
        pods.len() == replicas && pods.iter().all(|pod| pod["status"]["phase"] == "Running")
    });
}

fn elections_go_on_without_the_operator(ns: &Namespace) {
    let leader = ns.record().worker();
    scale("deployments", "tenure-operator", OPERATORS, 0);
    assert!(ns.try_apply(bare_pod(ns, "true")).unwrap_err().contains("inject.tenure.dev"));
    ns.delete("pods", name(&ns.apply(bare_pod(ns, "false"))));

    // No node keeps the users that the operator gave it.
    let system = Namespace::system();
    system.kubectl(&["delete", "pods", "--selector", REDIS]).unwrap();
    ns.delete("pods", &leader.pod);
    let successor = eventually("another works", || Some(ns.record().worker()).filter(|stint| stint.pod != leader.pod));

    scale("deployments", "tenure-operator", OPERATORS, 2);
    published(ns, Some(&successor));
}

fn losing_redis_stops_the_work_and_the_api_says_so(ns: &Namespace) {
    let last = ns.record().worker();
    scale("statefulsets", "tenure-redis", REDIS, 1);
    until("the work has stopped", || ns.record().working().is_empty());
    published(ns, None);
    assert_eq!(condition(&ns.get("elections", "app").unwrap(), "Ready")["reason"], "RedisUnreachable");
    scale("statefulsets", "tenure-redis", REDIS, 3);
    published(ns, Some(&ns.record().successor(&last)));
}

/// It ends by installing again, with the Secrets that the first installation left.
fn uninstalling_is_refused_until_no_pod_is_guarded(ns: &Namespace, installed: &str) {
    helm(&["test", "tenure"]).unwrap();
    let values = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&values, installed).unwrap();

    let guarded = ns.record().worker().pod;
    helm(&["uninstall", "tenure"]).unwrap_err();
    let listed = Namespace::system().kubectl(&["logs", "job/tenure-uninstall-check"]).unwrap();
    assert!(listed.contains(&format!("{}/{guarded}", ns.name)), "{listed}");

    ns.patch("deployments", "app", json!({"spec": {"replicas": 0}}));
    let running = ["get", "pods", "--all-namespaces", "--selector=tenure.dev/injected", "--output=name"];
    until("no pod is guarded", || kubectl(&running).unwrap().is_empty());
    helm(&["uninstall", "tenure", "--wait"]).unwrap();
    assert!(!kubectl(&["get", "mutatingwebhookconfigurations", "--output=name"]).unwrap().contains("/tenure\n"));
    assert!(ns.get("elections", "app").is_some());

    helm(&["install", "tenure", "charts/tenure", "--values", values.path().to_str().unwrap()]).unwrap();
    until("pods are admitted again", || ns.try_apply(bare_pod(ns, "true")).is_ok());
}
