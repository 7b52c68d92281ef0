//! Injection beside the cluster's other admission rules.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use k8s_openapi::ByteString;
use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::*;

#[test]
fn a_restricted_namespace_with_an_exact_quota_admits_an_image_without_a_shell() {
    let ns = Namespace::new("strict");
    ns.label_namespace("pod-security.kubernetes.io/enforce", "restricted");
    let create = |kind: &str, spec: Value| {
        ns.apply(json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": "rules"}, "spec": spec}))
    };
    let figures = json!({"cpu": "300m", "memory": "128Mi"});
    create("LimitRange", json!({"limits": [{"type": "Container", "min": figures}]}));
    let hard =
        json!({"requests.cpu": "300m", "limits.cpu": "300m", "requests.memory": "128Mi", "limits.memory": "128Mi"});
    create("ResourceQuota", json!({"hard": hard}));
    ns.apply(deployment(&ns, "app", 1, json!({"resources": {"requests": figures, "limits": figures}})));
    assert!(ns.record().worker().token.is_some());
    assert_eq!(ns.ready("app", 1)[0]["status"]["qosClass"], "Guaranteed");
}

#[test]
fn proxies_that_are_injected_before_and_after_tenure_are_left_alone() {
    let ns = Namespace::new("mesh");
    // Webhooks are called in the order of their names.
    let _meshes = ["a", "z"].map(|proxy| Mesh::install(&ns, proxy));
    let mut app = deployment(&ns, "app", 1, json!({}));
    annotate(&mut app, "kubectl.kubernetes.io/default-container", "app");
    let mut pod = app["spec"]["template"].clone();
    json_patch::merge(
        &mut pod,
        &json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "trial", "labels": null}}),
    );
    until("the API server calls both meshes", || {
        let trial =
            create(&pod, &["--namespace", &ns.name, "--dry-run=server", "-o", "jsonpath={.spec.containers[*].name}"]);
        trial == "z a app"
    });
    ns.apply(app);

    let spec = &ns.ready("app", 1)[0]["spec"];
    let programs: Vec<_> =
        spec["containers"].as_array().unwrap().iter().map(|container| &container["command"][0]).collect();
    assert_eq!(programs, ["sleep", "sleep", "/.tenure/run/tenure"]);
    assert_eq!(spec["initContainers"].as_array().unwrap().len(), 1);
    assert!(ns.record().worker().token.is_some());
}

fn create(object: &Value, flags: &[&str]) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    serde_json::to_writer(&file, object).unwrap();
    kubectl(&[&["create", "--filename", file.path().to_str().unwrap()], flags].concat()).unwrap()
}

/// A webhook, for one namespace, that puts a container in front of each pod's own. Its thread ends with the process.
struct Mesh(String);

impl Mesh {
    fn install(ns: &Namespace, proxy: &'static str) -> Self {
        let listener = TcpListener::bind((ns.record().address.ip(), 0)).unwrap();
        let address = listener.local_addr().unwrap();
        let issued = rcgen::generate_simple_self_signed([address.ip().to_string()]).unwrap();
        let key = PrivateKeyDer::Pkcs8(issued.signing_key.serialize_der().into());
        #[allow(deprecated, reason = "ring is the one provider that is linked")]
        let tls = ServerConfig::builder().with_no_client_auth();
        let tls = Arc::new(tls.with_single_cert(vec![issued.cert.der().clone()], key).unwrap());
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                admit(StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), stream), proxy);
            }
        });
        let name = format!("{proxy}-{}", ns.name);
        let webhook = json!({
            "name": "proxy.mesh.example",
            "clientConfig": {"url": format!("https://{address}/"), "caBundle": ByteString(issued.cert.pem().into())},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": ns.name}},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]}],
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
        });
        let (api, kind) = ("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration");
        create(&json!({"apiVersion": api, "kind": kind, "metadata": {"name": name}, "webhooks": [webhook]}), &[]);
        Self(name)
    }
}

impl Drop for Mesh {
    fn drop(&mut self) {
        let _ = kubectl(&["delete", "mutatingwebhookconfiguration", &self.0]);
    }
}

fn admit(stream: StreamOwned<ServerConnection, TcpStream>, proxy: &str) -> Option<()> {
    let mut stream = BufReader::new(stream);
    let head: Vec<_> = (&mut stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok())?;
    let mut review: Value = serde_json::from_reader((&mut stream).take(length)).ok()?;
    let container = json!({"name": proxy, "image": SHELL_IMAGE, "command": ["sleep", "inf"]});
    let patch = ByteString(json!([{"op": "add", "path": "/spec/containers/0", "value": container}]).to_string().into());
    let uid = review["request"].take()["uid"].take();
    review["response"] = json!({"uid": uid, "allowed": true, "patchType": "JSONPatch", "patch": patch});
    let body = review.to_string();
    let head = format!("HTTP/1.0 200 OK\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n", body.len());
    stream.get_mut().write_all((head + &body).as_bytes()).ok()
}
