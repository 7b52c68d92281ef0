use super::*;

#[test]
fn the_command_is_wrapped_and_its_arguments_are_left_to_the_kubelet() {
    let app = case().app(json!({"command": ["/billing", "--db=$(DB)", "--"], "args": ["$$(kept)"]})).wrapped();
    let expected = json!([
        "/.tenure/run/tenure",
        "run",
        "--name=billing",
        "--lease=5000ms",
        "--http=:14040",
        "--no-configmap",
        "--pre-stop-socket=/.tenure/run/pre-stop.sock",
        "--redis=redis://redis",
        "--namespace=shop",
        "--max-lease=10000ms",
        "--user=tenure.shop",
        "--password-file=/.tenure/credentials/password",
        "--grace=30s",
        "--",
        "/billing",
        "--db=$(DB)",
        "--",
    ]);
    assert_eq!(app["command"], expected);
    assert_eq!(app["args"], json!(["$$(kept)"]));
}

#[test]
fn tenures_own_flags_are_not_expanded() {
    let mut case = case();
    case.settings.access.flags.push(("sentinel-user", "$(HOME)".into()));
    assert!(has_flag(&case.wrapped(), "--sentinel-user=$$(HOME)"));
}

#[test]
fn the_id_is_the_name_that_the_pod_will_get() {
    let app = case().app(json!({"env": [{"name": "TENURE_ID", "value": "shared"}]})).wrapped();
    assert_eq!(variable(&app, "TENURE_ID")["valueFrom"]["fieldRef"]["fieldPath"], "metadata.name");
}

#[test]
fn credentials_come_only_as_files() {
    let pod = case().injected();
    let secret = json!({"secretName": "tenure-credentials", "defaultMode": 0o444});
    assert_eq!(pod["spec"]["volumes"][1]["secret"], secret);
    assert_eq!(pod["spec"]["containers"][0]["volumeMounts"][1]["readOnly"], true);
    assert!(!pod.to_string().contains("secretKeyRef"));
}

#[test]
fn the_election_is_named_after_the_topmost_owner_unless_annotated() {
    let election = |case: Case| case.injected()["metadata"]["annotations"]["tenure.dev/election"].take();
    assert_eq!(election(case()), "billing");
    assert_eq!(election(case().owned_by(&[job("report-1", 1), owner("batch/v1", "CronJob", "report")])), "report");
    assert_eq!(election(case().owned_by(&[owner("apps/v1", "StatefulSet", "s"), owner("a.io/v1", "Db", "db")])), "db");
    assert_eq!(election(case().annotated("tenure.dev/name", "eu.billing")), "eu.billing");
    assert_eq!(election(case().owned_by(&[]).annotated("tenure.dev/name", "bare")), "bare");
}

#[test]
fn annotations_and_the_grace_period_become_flags() {
    let case = case().annotated("tenure.dev/lease", "1500ms").annotated("tenure.dev/priority", "-3");
    let app = case.annotated("tenure.dev/port", "9000").spec(json!({"terminationGracePeriodSeconds": 7})).wrapped();
    for flag in ["--lease=1500ms", "--priority=-3", "--http=:9000", "--grace=7s"] {
        assert!(has_flag(&app, flag), "{flag}");
    }
    assert_eq!(app["ports"], json!([{"name": "tenure", "containerPort": 9000}]));
}

#[test]
fn the_default_lease_fits_an_installation_with_short_leases() {
    let mut case = case();
    case.settings.max_lease = Duration::from_secs(2);
    assert!(has_flag(&case.wrapped(), "--lease=2000ms"));
}

#[test]
fn only_a_jobs_pod_runs_once() {
    assert!(has_flag(&case().owned_by(&[job("migrate", 1)]).wrapped(), "--once"));
    assert!(!has_flag(&case().wrapped(), "--once"));
}

#[test]
fn the_container_is_chosen_by_annotation_and_never_by_position() {
    let wrapped = |case: Case| {
        let pod = case.injected();
        [0, 1].map(|index| has_flag(&pod["spec"]["containers"][index], "run"))
    };
    let default = || case().behind_proxy().annotated("kubectl.kubernetes.io/default-container", "app");
    assert_eq!(wrapped(default()), [false, true]);
    assert_eq!(wrapped(default().annotated("tenure.dev/container", "proxy")), [true, false]);
}

#[test]
fn what_another_injector_adds_afterwards_changes_nothing() {
    let mut case = Case { pod: case().injected(), ..case() };
    case.pod["spec"]["containers"][0]["command"].as_array_mut().unwrap().insert(0, json!("/vault/env"));
    let case = case.behind_proxy();
    assert_eq!(case.injected(), case.pod);
}

#[test]
fn copied_labels_do_not_pass_for_injection_or_leadership() {
    let mut case = case().annotated("tenure.dev/election", "other");
    case.pod["metadata"]["labels"] = json!({"tenure.dev/injected": "sidecar", "tenure.dev/role": "leader"});
    let pod = case.injected();
    assert!(has_flag(&pod["spec"]["containers"][0], "--name=billing"));
    assert_eq!(pod["metadata"]["labels"], json!({"tenure.dev/injected": "run"}));
    assert_eq!(pod["metadata"]["annotations"]["tenure.dev/election"], "billing");
}

#[test]
fn fields_from_a_newer_kubernetes_survive() {
    let init = json!([{"name": "setup", "future": 1}]);
    let pod = case().spec(json!({"future": 2, "initContainers": init})).app(json!({"future": 3})).injected();
    let spec = &pod["spec"];
    assert_eq!([&spec["initContainers"][0]["future"], &spec["future"], &spec["containers"][0]["future"]], [1, 2, 3]);
}

#[test]
fn the_default_port_moves_out_of_the_applications_way() {
    let mesh = json!([{"name": "mesh", "restartPolicy": "Always", "ports": [{"containerPort": 14041}]}]);
    let case = case().app(json!({"ports": [{"containerPort": 14040}]})).spec(json!({"initContainers": mesh}));
    assert!(has_flag(&case.wrapped(), "--http=:14042"));
}

#[test]
fn the_installer_has_the_applications_figures_without_its_devices() {
    let resources = json!({"requests": {"cpu": "1"}, "limits": {"memory": "1Gi", "nvidia.com/gpu": "1"}});
    let installer = case().app(json!({"resources": resources})).added();
    assert_eq!(installer["resources"], json!({"requests": {"cpu": "1"}, "limits": {"memory": "1Gi"}}));
}

#[test]
fn the_installer_runs_as_the_applications_user_but_never_as_root() {
    let user = |id: i64| case().spec(json!({"securityContext": {"runAsUser": id}})).added()["securityContext"].take();
    assert_eq!(user(1000)["runAsUser"], 1000);
    assert_eq!(user(0)["runAsUser"], 65532);
}

#[test]
fn a_private_registrys_secrets_are_added_once() {
    let mut case = case().spec(json!({"imagePullSecrets": [{"name": "own"}, {"name": "both"}]}));
    case.settings.image_pull_secrets = vec!["both".into(), "mirror".into()];
    let secrets = json!([{"name": "own"}, {"name": "both"}, {"name": "mirror"}]);
    assert_eq!(case.injected()["spec"]["imagePullSecrets"], secrets);
}

#[test]
fn tenures_volume_does_not_keep_the_autoscaler_from_removing_a_node() {
    let key = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes";
    assert_eq!(case().injected()["metadata"]["annotations"][key], "tenure-run");
    assert_eq!(case().annotated(key, "cache").injected()["metadata"]["annotations"][key], "cache,tenure-run");
}
