use super::*;

#[track_caller]
fn assert_refused(case: Case, phrases: &[&str]) {
    let refusal = case.refusal();
    assert!(phrases.iter().all(|phrase| refusal.contains(phrase)), "{refusal}");
}

#[test]
fn a_container_without_a_command() {
    assert_refused(case().app(json!({"command": null, "args": ["serve"]})), &["\"app\"", "add `command:`"]);
    assert_refused(case().app(json!({"command": []})), &["add `command:`"]);
}

#[test]
fn an_ambiguous_or_absent_container() {
    assert_refused(case().behind_proxy(), &["proxy, app", "tenure.dev/container"]);
    assert_refused(case().annotated("tenure.dev/container", "ap"), &["\"ap\"", "one of: app"]);
}

#[test]
fn a_pod_without_a_lasting_name() {
    assert_refused(case().owned_by(&[]), &["no owner", "tenure.dev/name"]);
    assert_refused(case().owned_by(&[owner("apps/v1", "ReplicaSet", "a-1")]), &["ReplicaSet", "tenure.dev/name"]);
}

#[test]
fn a_name_that_kubernetes_would_not_take() {
    for name in ["", "Billing", "a b", "-a", "a..b", "a.-b", "$(X)", "é", &"a".repeat(247)] {
        assert_refused(case().annotated("tenure.dev/name", name), &["cannot name an election"]);
    }
    case().annotated("tenure.dev/name", &"a".repeat(246)).injected();
}

#[test]
fn a_parallel_job() {
    assert_refused(case().owned_by(&[job("crunch", 2)]), &["\"crunch\"", "`parallelism: 1`"]);
}

#[test]
fn a_bad_or_mistyped_annotation() {
    for (key, values, remedy) in [
        ("tenure.dev/lease", &["5", "499ms", "11s", ""][..], "500ms to 10s"),
        ("tenure.dev/port", &["0", "65536", "http"], "a port number"),
        ("tenure.dev/priority", &["high", "1001", "1.5"], "a whole number"),
        ("tenure.dev/mode", &["Sidecar", "true"], "run or sidecar"),
        ("tenure.dev/nmae", &["billing"], "tenure.dev/name"),
    ] {
        for value in values {
            assert_refused(case().annotated(key, value), &[key, remedy]);
        }
    }
}

#[test]
fn a_port_that_was_asked_for_and_is_taken() {
    let taken = || case().app(json!({"ports": [{"containerPort": 4040}]}));
    assert_refused(taken().annotated("tenure.dev/port", "4040"), &["\"app\" uses port 4040", "tenure.dev/port"]);
    assert_refused(taken().annotated("tenure.dev/mode", "sidecar"), &["\"app\" uses port 4040"]);
}

#[test]
fn a_name_that_tenure_needs() {
    assert_refused(case().spec(json!({"volumes": [{"name": "tenure-run"}]})), &["volume \"tenure-run\""]);
    assert_refused(case().app(json!({"ports": [{"name": "tenure", "containerPort": 1}]})), &["port \"tenure\""]);
    let by_hand = json!({"name": "tenure", "command": ["/tenure", "sidecar", "--name=billing"]});
    assert_refused(case().app(by_hand).annotated("tenure.dev/mode", "sidecar"), &["container \"tenure\""]);
}

#[test]
fn a_probe_that_could_never_pass() {
    let probe = |probe: Value| case().app(json!({"livenessProbe": probe}));
    assert_refused(probe(json!({"httpGet": {"port": "web"}})), &["livenessProbe", "\"web\"", "`ports:`"]);
    assert_refused(probe(json!({"telepathy": {}})), &["livenessProbe", "cannot run"]);
    assert_refused(probe(json!({"grpc": {"port": 1, "mode": "TLS"}})), &["cannot run"]);
    assert_refused(probe(json!({"httpGet": {"port": 1, "protocol": "HTTP2"}})), &["cannot run"]);
}

#[test]
fn a_windows_pod() {
    assert_refused(case().spec(json!({"os": {"name": "windows"}})), &["only on Linux"]);
}
