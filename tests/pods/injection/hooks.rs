//! Hooks follow the work, not the container.

use super::*;

/// A hook that enters itself in the record, as `LABEL/POD`.
fn hook(label: &str) -> Value {
    json!({"exec": {"command": ["sh", "-c", format!("HOSTNAME={label}/$(hostname) /work --exit-after 100")]}})
}

#[test]
fn post_start_runs_with_each_start_and_pre_stop_only_on_the_leader() {
    let ns = Namespace::new("hooks");
    let lifecycle = json!({"postStart": hook("start"), "preStop": hook("stop")});
    ns.apply(deployment(&ns, "app", 3, json!({"image": SHELL_IMAGE, "lifecycle": lifecycle})));
    let finished = |entry: &str| ns.record().stints().into_iter().find(|stint| stint.pod == entry && stint.over);
    let first = ns.leader("app");
    eventually("postStart has run", || finished(&format!("start/{first}")));
    ns.ready("app", 3);

    // The leader is the last to go, so one standby is deleted now and the other takes over below.
    let dearest =
        |cost: &str| json!({"metadata": {"annotations": {"controller.kubernetes.io/pod-deletion-cost": cost}}});
    ns.patch("pods", &first, dearest("1"));
    ns.patch("deployments", "app", json!({"spec": {"replicas": 2}}));
    let pods = ns.ready("app", 2);
    let second = pods.iter().map(name).find(|pod| *pod != first).unwrap();
    ns.patch("pods", second, dearest("2"));
    ns.patch("deployments", "app", json!({"spec": {"replicas": 1}}));
    eventually("postStart has run again", || finished(&format!("start/{second}")));

    let stints = ns.record().stints().into_iter();
    let hooks: Vec<_> = stints.map(|stint| stint.pod).filter(|entry| entry.contains('/')).collect();
    assert_eq!(hooks, [format!("start/{first}"), format!("stop/{first}"), format!("start/{second}")]);
    let pre_stop = finished(&format!("stop/{first}")).unwrap();
    assert!(pre_stop.start < finished(&first).unwrap().end, "the work was stopped before its preStop");
    assert!(ns.list("events").iter().all(|event| event["reason"] != "FailedPreStopHook"));
}
