//! The injected native sidecar.

use super::*;

#[test]
fn applications_ask_their_sidecars_and_agree_through_a_handover() {
    let ns = Namespace::new("sidecar");
    ns.label_namespace("pod-security.kubernetes.io/enforce", "restricted");
    let mut app = deployment(&ns, "app", 2, json!({"image": SHELL_IMAGE}));
    annotate(&mut app, "tenure.dev/mode", "sidecar");
    ns.apply(app);
    let pods = ns.ready("app", 2);
    let ask = |pod: &str| {
        let answer = ns.kubectl(&["exec", pod, "-c", "app", "--", "wget", "-qO-", "http://127.0.0.1:4040/"]).unwrap();
        answer.parse::<Value>().unwrap()["name"].as_str().unwrap().to_owned()
    };
    let leader = eventually("both name one leader", || {
        Some(ask(name(&pods[0]))).filter(|leader| !leader.is_empty() && *leader == ask(name(&pods[1])))
    });
    until("the Election agrees", || ns.leader("app") == leader);
    assert_eq!(ns.record().working().len(), 2, "the application runs on every replica");

    let standby = pods.iter().map(name).find(|pod| *pod != leader).unwrap();
    ns.delete("pods", &leader);
    until("another is named", || ![&leader, ""].contains(&ask(standby).as_str()));
}

#[test]
fn a_job_with_a_sidecar_completes() {
    let ns = Namespace::new("sidecar-job");
    let mut job = job(&ns, "task", &["--exit-after", "0"]);
    annotate(&mut job, "tenure.dev/mode", "sidecar");
    ns.apply(job);
    await_job(&ns, "task", "Complete");
}
