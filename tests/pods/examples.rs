//! The files in `manifests/examples` work as they stand, but for their images.

use crate::harness::*;

fn apply(example: &str) -> Namespace {
    let ns = Namespace::new(example);
    let text = std::fs::read_to_string(format!("manifests/examples/{example}.yaml")).unwrap();
    let text = text.replace("busybox:1.37", SHELL_IMAGE).replace("redis:8.2", REDIS_IMAGE);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &file,
        text.replace("localhost/tenure:0.1.0", &tenure_image()).replace("replicas: 3", "replicas: 2"),
    )
    .unwrap();
    ns.kubectl(&["apply", "--filename", file.path().to_str().unwrap()]).unwrap();
    ns
}

/// Waits until the pod that the ConfigMap names has logged `line`, and checks that no other has.
fn only_the_leader_logs(ns: &Namespace, app: &str, line: &str) {
    let pods = ns.ready(app, 2);
    let named = || Some(ns.get("configmaps", &format!("{app}-leader"))?["data"]["leader"].as_str()?.to_owned());
    let leader = eventually("there is a leader", || named().filter(|leader| !leader.is_empty()));
    let has_logged = |pod: &str| ns.kubectl(&["logs", pod, "--container", app]).unwrap().contains(line);
    until("the leader works", || has_logged(&leader));
    assert!(pods.iter().map(name).all(|pod| pod == leader || !has_logged(pod)));
}

#[test]
fn the_labelled_example_serves_from_its_leader() {
    let ns = apply("label");
    let (leader, service) = (ns.leader("billing"), ns.get("services", "billing").unwrap());
    let page = || http_get(service["spec"]["clusterIP"].as_str().unwrap(), 80, "/");
    until("the leader answers", || {
        page().is_some_and(|page| page.1.starts_with(&format!("{leader} leads with token 1")))
    });
}

#[test]
fn the_sidecar_example_takes_its_turn() {
    only_the_leader_logs(&apply("sidecar"), "reports", "my turn");
}

#[test]
fn the_standalone_example_needs_no_operator() {
    let ns = apply("standalone");
    only_the_leader_logs(&ns, "mailer", "mailing with token");
    assert!(ns.list("elections").is_empty());
}
