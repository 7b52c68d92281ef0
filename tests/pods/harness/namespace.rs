//! One test's namespace. Objects are JSON, and kinds are plural resource names such as `pods`.

use std::sync::OnceLock;

use serde_json::{Value, json};

use super::cluster::{self, SYSTEM, Turn, call};
use super::{Record, WORK_IMAGE, eventually, until};

/// A namespace. One that a test made is deleted on drop, after being described if the test has failed.
pub struct Namespace {
    /// Its name.
    pub name: String,
    record: OnceLock<Record>,
    turn: Option<Turn>,
}

/// An object's name.
pub fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

/// An object's condition of one type, or null.
pub fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
}

/// Whether a pod is Ready and not being deleted.
pub fn is_ready(pod: &Value) -> bool {
    condition(pod, "Ready")["status"] == "True" && pod["metadata"]["deletionTimestamp"].is_null()
}

impl Namespace {
    /// Makes a namespace whose name starts with `stem`.
    pub fn new(stem: &str) -> Self {
        let turn = Some(cluster::share());
        let made = call("POST", "/api/v1/namespaces", Some(&json!({"metadata": {"generateName": format!("{stem}-")}})));
        let namespace = Self { name: name(&made.unwrap()).into(), record: OnceLock::new(), turn };
        until("the namespace can have pods", || namespace.get("serviceaccounts", "default").is_some());
        namespace
    }

    /// The release's namespace.
    pub fn system() -> Self {
        Self { name: SYSTEM.into(), record: OnceLock::new(), turn: None }
    }

    /// Labels the namespace itself.
    pub fn label_namespace(&self, key: &str, value: &str) {
        let patch = json!({"metadata": {"labels": {key: value}}});
        call("PATCH", &format!("/api/v1/namespaces/{}", self.name), Some(&patch)).unwrap();
    }

    fn path(&self, kind: &str) -> String {
        let group = match kind {
            "deployments" | "statefulsets" | "daemonsets" | "replicasets" => "apis/apps/v1",
            "jobs" | "cronjobs" => "apis/batch/v1",
            "roles" | "rolebindings" => "apis/rbac.authorization.k8s.io/v1",
            "elections" => "apis/tenure.dev/v1alpha1",
            _ => "api/v1",
        };
        format!("/{group}/namespaces/{}/{kind}", self.name)
    }

    /// Creates an object, or returns the API server's refusal.
    pub fn try_apply(&self, object: Value) -> Result<Value, String> {
        let kind = object["kind"].as_str().expect("an object has a kind").to_lowercase() + "s";
        call("POST", &format!("{}?fieldValidation=Strict", self.path(&kind)), Some(&object))
            .map_err(|error| error.to_string())
    }

    /// Creates an object.
    #[track_caller]
    pub fn apply(&self, object: Value) -> Value {
        self.try_apply(object).unwrap()
    }

    /// An object, if it exists.
    pub fn get(&self, kind: &str, name: &str) -> Option<Value> {
        match call("GET", &format!("{}/{name}", self.path(kind)), None) {
            Err(kube::Error::Api(status)) if status.code == 404 => None,
            found => Some(found.unwrap()),
        }
    }

    /// The objects of a kind.
    pub fn list(&self, kind: &str) -> Vec<Value> {
        self.select(kind, "")
    }

    /// The objects of a kind that match a label selector.
    pub fn select(&self, kind: &str, selector: &str) -> Vec<Value> {
        let mut list = call("GET", &format!("{}?labelSelector={selector}", self.path(kind)), None).unwrap();
        serde_json::from_value(list["items"].take()).unwrap()
    }

    /// Applies a merge patch.
    #[track_caller]
    pub fn patch(&self, kind: &str, name: &str, patch: Value) -> Value {
        call("PATCH", &format!("{}/{name}", self.path(kind)), Some(&patch)).unwrap()
    }

    /// Deletes an object and, in the background, what it owns.
    #[track_caller]
    pub fn delete(&self, kind: &str, name: &str) {
        call("DELETE", &format!("{}/{name}?propagationPolicy=Background", self.path(kind)), None).unwrap();
    }

    /// Runs `kubectl` in the namespace.
    pub fn kubectl(&self, args: &[&str]) -> Result<String, String> {
        cluster::kubectl(&[&["--namespace", &self.name], args].concat())
    }

    /// What the work in this namespace has reported.
    pub fn record(&self) -> &Record {
        self.record.get_or_init(Record::start)
    }

    /// A labelled template for `/work` with these arguments, which meets the `restricted` Pod Security level.
    pub fn pod_template(&self, app: &str, args: &[&str]) -> Value {
        json!({
            "metadata": {"labels": {"app": app, "tenure.dev/elect": "true"}},
            "spec": {
                "terminationGracePeriodSeconds": 10,
                "automountServiceAccountToken": false,
                "securityContext": {"runAsNonRoot": true, "runAsUser": 1000, "seccompProfile": {"type": "RuntimeDefault"}},
                "containers": [{
                    "name": "app",
                    "image": WORK_IMAGE,
                    "command": ["/work"],
                    "args": args,
                    "env": [{"name": "RECORDER", "value": self.record().address.to_string()}],
                    "securityContext": {
                        "allowPrivilegeEscalation": false,
                        "readOnlyRootFilesystem": true,
                        "capabilities": {"drop": ["ALL"]},
                    },
                }],
            },
        })
    }

    /// A Deployment of [`Self::pod_template`].
    pub fn deployment(&self, app: &str, replicas: u32, args: &[&str]) -> Value {
        json!({
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": app},
            "spec": {"replicas": replicas, "selector": {"matchLabels": {"app": app}}, "template": self.pod_template(app, args)},
        })
    }

    /// The pods labelled `app`.
    pub fn pods(&self, app: &str) -> Vec<Value> {
        self.select("pods", &format!("app={app}"))
    }

    /// Waits until `app` has exactly `count` pods, all Ready.
    #[track_caller]
    pub fn ready(&self, app: &str, count: usize) -> Vec<Value> {
        let all_ready = |pods: &Vec<Value>| pods.len() == count && pods.iter().all(is_ready);
        eventually(&format!("{app} has {count} Ready pods"), || Some(self.pods(app)).filter(all_ready))
    }

    /// Waits until an Election names a leader.
    #[track_caller]
    pub fn leader(&self, election: &str) -> String {
        let named = || Some(self.get("elections", election)?["status"]["leader"].as_str()?.to_owned());
        eventually(&format!("{election} has a leader"), named)
    }

    /// A pod's address.
    #[track_caller]
    pub fn ip(&self, pod: &str) -> String {
        eventually("the pod has an address", || Some(self.get("pods", pod)?["status"]["podIP"].as_str()?.to_owned()))
    }

    fn describe(&self) {
        let show = |output: Result<String, String>| eprintln!("{}", output.unwrap_or_else(|error| error));
        show(self.kubectl(&["get", "pods,elections,events", "-o", "wide"]));
        show(self.kubectl(&["logs", "--selector", "app", "--all-containers", "--prefix", "--tail=15"]));
        show(Self::system().kubectl(&["logs", "--selector", super::OPERATORS, "--tail=6"]));
        eprintln!("{:#?}", self.record.get().map(Record::stints));
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        if self.turn.is_some() {
            if std::thread::panicking() {
                self.describe();
            }
            // The namespace controller dawdles, and the pods would use CPU meanwhile.
            for kind in ["deployments", "statefulsets"] {
                let _ = call("DELETE", &self.path(kind), None);
            }
            let _ = call("DELETE", &format!("/api/v1/namespaces/{}", self.name), None);
        }
    }
}
