//! What injection does to real pods.

mod hooks;
mod jobs;
mod neighbours;
mod probes;
mod refusals;
mod sidecar;

use crate::harness::*;

/// Keeps a lease from being lost only because the tests overload the node.
fn steady(mut workload: Value) -> Value {
    annotate(&mut workload, "tenure.dev/lease", "10s");
    workload["spec"]["template"]["spec"]["containers"][0]["resources"] = json!({"requests": {"cpu": "50m"}});
    workload
}

/// A Deployment of the work, with `container` merged into its container.
fn deployment(ns: &Namespace, app: &str, replicas: u32, container: Value) -> Value {
    let mut deployment = steady(ns.deployment(app, replicas, &[]));
    json_patch::merge(&mut deployment["spec"]["template"]["spec"]["containers"][0], &container);
    deployment
}

/// A Job of the work that is not tried again.
fn job(ns: &Namespace, app: &str, args: &[&str]) -> Value {
    let mut template = ns.pod_template(app, args);
    template["spec"]["restartPolicy"] = json!("Never");
    let spec = json!({"backoffLimit": 0, "template": template});
    steady(json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": app}, "spec": spec}))
}

fn annotate(workload: &mut Value, key: &str, value: &str) {
    workload["spec"]["template"]["metadata"]["annotations"][key] = json!(value);
}

#[track_caller]
fn await_job(ns: &Namespace, job: &str, ending: &str) -> Value {
    let has_ended = |job: &Value| ["Complete", "Failed"].iter().any(|kind| condition(job, kind)["status"] == "True");
    let job = eventually("the Job ends", || ns.get("jobs", job).filter(has_ended));
    assert_eq!(condition(&job, ending)["status"], "True", "{job:#}");
    job
}

/// Waits until the work of a pod has passed its own probes, which a pod that is Ready as a standby has not.
#[track_caller]
fn await_serving(ns: &Namespace, pod: &str) {
    until("the work is ready", || ns.kubectl(&["logs", pod]).is_ok_and(|log| log.contains("the work is ready")));
    until("its pod is Ready", || is_ready(&ns.get("pods", pod).unwrap()));
}

fn restarts(ns: &Namespace, pod: &str) -> u64 {
    ns.get("pods", pod).unwrap()["status"]["containerStatuses"][0]["restartCount"].as_u64().unwrap()
}
