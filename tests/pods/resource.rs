//! The Election resource: its life, its pause and its warnings.

use crate::handover::{published, singleton};
use crate::harness::*;

/// Waits for a trap's condition and its Warning Event, both of which must hold every one of `words`.
#[track_caller]
fn warned(ns: &Namespace, trap: &str, words: &[&str]) {
    let says_all = |message: &Value| words.iter().all(|word| message.as_str().is_some_and(|text| text.contains(word)));
    until("the condition is set", || {
        let election = ns.get("elections", "app").unwrap_or_default();
        condition(&election, trap)["status"] == "True" && says_all(&condition(&election, trap)["message"])
    });
    let warns = |event: &Value| event["type"] == "Warning" && event["reason"] == trap && says_all(&event["message"]);
    until("there is a Warning", || ns.list("events").iter().any(warns));
}

#[track_caller]
fn cleared(ns: &Namespace, trap: &str) {
    until("the condition is cleared", || condition(&ns.get("elections", "app").unwrap(), trap)["status"] == "False");
}

#[test]
fn the_resource_pauses_the_work_independently_of_the_verb_and_goes_with_its_workload() {
    let ns = Namespace::new("pause");
    let first = singleton(&ns, ns.deployment("app", 3, &[]));
    let verb = |verb| operator_verb(&[verb, "--namespace", &ns.name, "--name", "app"]).unwrap_or_else(|said| said);
    published(&ns, Some(&first));

    ns.patch("elections", "app", json!({"spec": {"paused": true}}));
    until("the work has stopped", || ns.record().working().is_empty());
    published(&ns, None);
    until("it says why", || condition(&ns.get("elections", "app").unwrap(), "Ready")["reason"] == "Paused");
    assert!(verb("resume").contains("spec.paused"));
    assert_eq!(ns.record().stints().len(), 1);

    ns.patch("elections", "app", json!({"spec": {"paused": false}}));
    let second = ns.record().successor(&first);
    published(&ns, Some(&second));
    assert!(verb("status").contains(&second.pod));
    ns.record().assert_no_overlap();

    ns.delete("elections", "app");
    published(&ns, Some(&second));
    assert!(ns.get("elections", "app").unwrap()["metadata"]["finalizers"].is_null());
    ns.delete("deployments", "app");
    ns.ready("app", 0);
    until("nothing is left", || ns.list("elections").is_empty() && ns.get("configmaps", "app-leader").is_none());
}

#[test]
fn a_careless_service_and_unguarded_pods_are_named_with_their_remedies() {
    let ns = Namespace::new("traps");
    let spec = json!({"selector": {"app": "app"}, "ports": [{"port": 8080}]});
    ns.apply(json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "front"}, "spec": spec}));
    let elect = |value: &str| json!({"metadata": {"labels": {"tenure.dev/elect": value}}});
    let mut deployment = ns.deployment("app", 1, &[]);
    deployment["spec"]["template"]["metadata"]["labels"]["tenure.dev/elect"] = json!("false");
    ns.apply(deployment);
    let unguarded = ns.ready("app", 1).remove(0);
    assert!(ns.list("elections").is_empty());

    // The rollout then lasts until the test ends it.
    ns.patch("deployments", "app", json!({"spec": {"minReadySeconds": 500, "template": elect("true")}}));
    warned(&ns, "UnguardedPods", &[name(&unguarded), "Recreate"]);
    warned(&ns, "ServiceSelectsStandbys", &["front", "tenure.dev/role: leader"]);
    let recreate = json!({"type": "Recreate", "rollingUpdate": null});
    ns.patch("deployments", "app", json!({"spec": {"minReadySeconds": 0, "strategy": recreate}}));
    cleared(&ns, "UnguardedPods");
    ns.patch("services", "front", json!({"spec": {"selector": {"tenure.dev/role": "leader"}}}));
    cleared(&ns, "ServiceSelectsStandbys");

    ns.patch("deployments", "app", json!({"spec": {"template": elect("false")}}));
    until("the Election has gone with the label", || ns.list("elections").is_empty());
}

#[test]
fn work_that_keeps_failing_is_reported() {
    let ns = Namespace::new("failing");
    ns.apply(ns.deployment("app", 2, &["--exit-after", "50", "--status", "3"]));
    warned(&ns, "WorkFailing", &["kubectl logs"]);
    ns.record().assert_no_overlap();
}

#[test]
fn two_workloads_that_share_a_name_by_accident_are_reported_until_they_part() {
    let ns = Namespace::new("shared");
    let mut stateful = ns.deployment("other", 1, &[]);
    (stateful["kind"], stateful["metadata"]["name"]) = (json!("StatefulSet"), json!("app"));
    ns.apply(stateful);
    ns.apply(ns.deployment("app", 1, &[]));
    warned(&ns, "NameShared", &["Deployment app", "StatefulSet app", "tenure.dev/name"]);
    let renamed = json!({"metadata": {"annotations": {"tenure.dev/name": "apart"}}});
    ns.patch("deployments", "app", json!({"spec": {"template": renamed}}));
    cleared(&ns, "NameShared");
}

#[test]
fn a_pod_that_got_the_label_without_passing_the_webhook_is_reported() {
    let ns = Namespace::new("stray");
    let pod = ns.apply(bare_pod(&ns, "false"));
    ns.patch("pods", name(&pod), json!({"metadata": {"labels": {"tenure.dev/elect": "true"}}}));
    let warns = |event: &Value| event["reason"] == "NotInjected" && event["involvedObject"]["name"] == name(&pod);
    until("there is a Warning", || ns.list("events").iter().any(warns));
}

#[test]
fn the_schema_and_the_webhook_refuse_mistakes() {
    let ns = Namespace::new("schema");
    let election = |name: &str, spec| {
        ns.try_apply(
            json!({"apiVersion": "tenure.dev/v1alpha1", "kind": "Election", "metadata": {"name": name}, "spec": spec}),
        )
    };
    assert!(election("a", json!({"paused": "yes"})).unwrap_err().contains("boolean"));
    assert!(election("a", json!({"pause": true})).unwrap_err().contains("unknown field"));
    assert!(election(&"a".repeat(247), json!({})).unwrap_err().contains("246"));
    assert_eq!(election("a", Value::Null).unwrap()["spec"]["paused"], false);
    assert!(ns.try_apply(bare_pod(&ns, "True")).unwrap_err().contains(r#"write "true" or "false""#));
}

/// A pod without an owner, with this value of the label.
pub fn bare_pod(ns: &Namespace, elect: &str) -> Value {
    let mut pod = ns.pod_template("bare", &[]);
    (pod["apiVersion"], pod["kind"]) = (json!("v1"), json!("Pod"));
    pod["metadata"] = json!({
        "generateName": "bare-",
        "labels": {"tenure.dev/elect": elect},
        "annotations": {"tenure.dev/name": "bare"},
    });
    pod["spec"]["schedulingGates"] = json!([{"name": "never"}]);
    pod
}
