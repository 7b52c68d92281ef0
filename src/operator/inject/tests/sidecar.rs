use super::*;

fn sidecar_case() -> Case {
    case().annotated("tenure.dev/mode", "sidecar")
}

#[test]
fn the_sidecar_is_native_and_the_application_is_untouched() {
    let case = sidecar_case().app(json!({"command": null, "livenessProbe": {"grpc": {"port": 1}}})).behind_proxy();
    let (pod, sidecar) = (case.injected(), case.added());
    assert_eq!(pod["spec"]["containers"], case.pod["spec"]["containers"]);
    assert_eq!(pod["metadata"]["labels"]["tenure.dev/injected"], "sidecar");
    assert_eq!(sidecar["restartPolicy"], "Always");
    assert_eq!(sidecar["ports"], json!([{"name": "tenure", "containerPort": 4040}]));
    assert!(["sidecar", "--name=billing", "--http=:4040"].iter().all(|flag| has_flag(&sidecar, flag)));
}

#[test]
fn the_pods_of_a_parallel_job_may_ask_who_leads() {
    assert!(!has_flag(&sidecar_case().owned_by(&[job("crunch", 4)]).added(), "--once"));
}

#[test]
fn the_sidecar_keeps_the_pods_qos_class() {
    let beside = |resources: Value| sidecar_case().app(json!({"resources": resources})).added()["resources"].take();
    let (big, request, limit) = (
        json!({"cpu": "1", "memory": "1Gi"}),
        json!({"cpu": "10m", "memory": "16Mi"}),
        json!({"cpu": "100m", "memory": "64Mi"}),
    );
    assert_eq!(beside(json!({})), json!({}));
    assert_eq!(beside(json!({"requests": big})), json!({"requests": request}));
    assert_eq!(beside(json!({"requests": request, "limits": big})), json!({"requests": request, "limits": limit}));
    assert_eq!(beside(json!({"requests": big, "limits": big})), json!({"requests": limit, "limits": limit}));
}

#[test]
fn the_installations_figures_win() {
    let (mut case, resources) = (sidecar_case(), json!({"limits": {"memory": "99Mi"}}));
    case.settings.resources = serde_json::from_value(resources.clone()).unwrap();
    assert_eq!(case.added()["resources"], resources);
}
