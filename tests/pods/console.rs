//! The chart's console, with the API server's word on who may see and do what.

use crate::caller::Caller;
use crate::harness::{Namespace, Value, json, name, operator_verb, until};

/// Makes a service account with one of the chart's roles in its own namespace, and calls the console as it.
fn user(ns: &Namespace, console: &Caller, role: &str) -> Caller {
    let group = "rbac.authorization.k8s.io";
    ns.apply(json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": role}}));
    ns.apply(json!({
        "apiVersion": format!("{group}/v1"),
        "kind": "RoleBinding",
        "metadata": {"name": role},
        "roleRef": {"apiGroup": group, "kind": "ClusterRole", "name": role},
        "subjects": [{"kind": "ServiceAccount", "name": role, "namespace": ns.name}],
    }));
    console.bearing(ns.kubectl(&["create", "token", role]).unwrap().trim())
}

fn console() -> Caller {
    let service = Namespace::system().get("services", "tenure-console").unwrap();
    Caller::new(&format!("{}:8080", service["spec"]["clusterIP"].as_str().unwrap()))
}

fn request(ns: &Namespace, verb: &str) -> Value {
    json!({"namespace": ns.name, "name": "app", "verb": verb})
}

fn history(ns: &Namespace) -> String {
    format!("/api/history?namespace={}&name=app", ns.name)
}

#[test]
fn a_viewer_cannot_act_and_sees_no_other_namespace_while_an_editor_steers_under_their_own_name() {
    let (ns, other, console) = (Namespace::new("console"), Namespace::new("unseen"), console());
    crate::handover::singleton(&ns, ns.deployment("app", 3, &[]));
    let [viewer, editor] = ["tenure-view", "tenure-edit"].map(|role| user(&ns, &console, role));
    let neighbour = user(&other, &console, "tenure-edit");
    operator_verb(&["pause", "--namespace", &other.name, "--name", "app"]).unwrap();
    let (first, pods) = (ns.record().worker(), ns.ready("app", 3));

    for stranger in [console.clone(), console.bearing("not-a-token")] {
        assert_eq!([stranger.get("/api/live").status, stranger.act(&request(&ns, "pause")).status], [401; 2]);
    }
    // The neighbour's open stream shows that the console knows of the other namespace.
    let mut neighbours_view = neighbour.get("/api/live");
    neighbours_view.find(|frame| frame["changed"][format!("{}/app", other.name)].is_object()).unwrap();
    let (key, mut view) = (format!("{}/app", ns.name), viewer.get("/api/live"));
    let only_own =
        |frame: &Value| assert!(frame["changed"].as_object().unwrap().keys().all(|it| *it == key), "{frame}");
    view.by_ref().inspect(only_own).find(|frame| frame["changed"][&key]["candidates"][2].is_object()).unwrap();

    assert_eq!(viewer.get(&history(&ns)).next().unwrap()["may_steer"], false);
    assert_eq!([&viewer, &editor].map(|user| user.get(&history(&other)).status), [403; 2]);
    for verb in ["step-down", "pause", "resume"] {
        assert_eq!([&viewer, &neighbour].map(|user| user.act(&request(&ns, verb)).status), [403; 2], "{verb}");
    }
    assert_eq!(ns.record().worker().token, first.token);

    let (mut transfer, chosen) =
        (request(&ns, "transfer"), pods.iter().map(name).rfind(|pod| *pod != first.pod).unwrap());
    transfer["to"] = chosen.into();
    let outcome = editor.act(&transfer).next().unwrap();
    assert_eq!(outcome["leader"], chosen, "{outcome}");
    assert_eq!(ns.record().successor(&first).pod, chosen);
    view.inspect(only_own).find(|frame| frame["changed"][&key]["leader"] == chosen).unwrap();
    let who = format!("system:serviceaccount:{}:tenure-edit", ns.name);
    assert_eq!(viewer.get(&history(&ns)).next().unwrap()["history"][1]["by"], who);
    let logged = || Namespace::system().kubectl(&["logs", "deploy/tenure-console"]).unwrap();
    until("the action is logged", || logged().lines().any(|line| line.contains("action done") && line.contains(&who)));
    ns.record().assert_no_overlap();
    operator_verb(&["resume", "--namespace", &other.name, "--name", "app"]).unwrap();
}

#[test]
fn an_open_page_loses_sight_of_a_namespace_with_the_role() {
    let ns = Namespace::new("revoked");
    let editor = user(&ns, &console(), "tenure-edit");
    until("the role is in force", || editor.act(&request(&ns, "pause")).status == 200);
    let (key, mut frames) = (format!("{}/app", ns.name), editor.get("/api/live").take(60));
    frames.find(|frame| frame["changed"][&key]["paused"] == true).unwrap();
    ns.delete("rolebindings", "tenure-edit");
    frames.find(|frame| frame["removed"] == json!([key])).unwrap();
    assert_eq!(editor.act(&request(&ns, "resume")).status, 403);
    operator_verb(&["resume", "--namespace", &ns.name, "--name", "app"]).unwrap();
}
