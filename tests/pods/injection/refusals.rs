//! What cannot be guarded does not run, and its owner says why.

use super::*;

#[test]
fn a_refusal_shows_in_the_workloads_events_with_its_remedy() {
    let ns = Namespace::new("refused");
    ns.apply(deployment(&ns, "commandless", 1, json!({"command": null})));
    let mut ambiguous = ns.deployment("ambiguous", 1, &[]);
    let containers = ambiguous["spec"]["template"]["spec"]["containers"].as_array_mut().unwrap();
    containers.push(json!({"name": "other", "image": WORK_IMAGE, "command": ["/work"]}));
    ns.apply(ambiguous);
    let mut parallel = job(&ns, "parallel", &[]);
    parallel["spec"]["parallelism"] = json!(2);
    ns.apply(parallel);

    for (workload, remedy) in
        [("commandless", "add `command:`"), ("ambiguous", "tenure.dev/container"), ("parallel", "`parallelism: 1`")]
    {
        let says_so = |event: &Value| {
            event["involvedObject"]["name"].as_str().unwrap().starts_with(workload)
                && event["reason"] == "FailedCreate"
                && event["message"].as_str().unwrap().contains(remedy)
        };
        until(&format!("{workload} is told {remedy}"), || ns.list("events").iter().any(says_so));
    }
    assert_eq!(ns.list("pods"), [] as [Value; 0]);
}

#[test]
fn a_pod_without_an_owner_needs_a_name() {
    let ns = Namespace::new("bare");
    let mut pod = ns.pod_template("bare", &[]);
    json_patch::merge(&mut pod, &json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"generateName": "bare-"}}));
    assert!(ns.try_apply(pod.clone()).unwrap_err().contains("add the annotation tenure.dev/name"));
    pod["metadata"]["annotations"] = json!({"tenure.dev/name": "chosen"});
    let pod = ns.apply(pod);
    assert_eq!(ns.leader("chosen"), name(&pod));
}
