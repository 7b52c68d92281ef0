//! Injection, judged by the pod that results from applying the patch.

mod probes;
mod refusals;
mod sidecar;
mod wrap;

use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use serde_json::{Value, json};

use super::{Refusal, patch};
use crate::operator::owners::Owner;
use crate::operator::settings::{Access, Settings};

/// A pod as a Deployment sends it to admission, with its surroundings.
struct Case {
    pod: Value,
    owners: Vec<Owner>,
    settings: Settings,
}

fn owner(api_version: &str, kind: &str, name: &str) -> Owner {
    let (api_version, kind, name) = (api_version.into(), kind.into(), name.into());
    Owner { reference: OwnerReference { api_version, kind, name, ..Default::default() }, ..Default::default() }
}

fn job(name: &str, parallelism: i64) -> Owner {
    Owner { parallelism: Some(parallelism), ..owner("batch/v1", "Job", name) }
}

fn case() -> Case {
    let access = Access { urls: vec!["redis://redis".into()], files: vec!["password-file"], ..Default::default() };
    Case {
        pod: json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"generateName": "billing-5d8f-", "labels": {"tenure.dev/elect": "true"}},
            "spec": {"containers": [{"name": "app", "image": "billing", "command": ["/billing"]}]},
        }),
        owners: vec![owner("apps/v1", "ReplicaSet", "billing-5d8f"), owner("apps/v1", "Deployment", "billing")],
        settings: Settings {
            image: "tenure:1".into(),
            max_lease: Duration::from_secs(10),
            access,
            ..Default::default()
        },
    }
}

impl Case {
    fn annotated(mut self, key: &str, value: &str) -> Self {
        self.pod["metadata"]["annotations"][key] = json!(value);
        self
    }

    fn spec(mut self, fields: Value) -> Self {
        json_patch::merge(&mut self.pod["spec"], &fields);
        self
    }

    fn app(mut self, fields: Value) -> Self {
        json_patch::merge(&mut self.pod["spec"]["containers"][0], &fields);
        self
    }

    fn behind_proxy(mut self) -> Self {
        let proxy = json!({"name": "proxy", "image": "mesh", "command": ["/proxy"]});
        self.pod["spec"]["containers"].as_array_mut().unwrap().insert(0, proxy);
        self
    }

    fn owned_by(self, owners: &[Owner]) -> Self {
        Self { owners: owners.into(), ..self }
    }

    fn admit(&self) -> Result<Value, Refusal> {
        let mut pod = self.pod.clone();
        json_patch::patch(&mut pod, &patch(&self.pod, "shop", &self.owners, &self.settings)?).unwrap();
        Ok(pod)
    }

    /// The injected pod, which a second admission must leave as it is.
    fn injected(&self) -> Value {
        let pod = self.admit().unwrap();
        assert_eq!(patch(&pod, "shop", &self.owners, &self.settings).unwrap().0, []);
        pod
    }

    fn wrapped(&self) -> Value {
        self.injected()["spec"]["containers"][0].take()
    }

    fn added(&self) -> Value {
        self.injected()["spec"]["initContainers"].as_array_mut().unwrap().pop().unwrap()
    }

    fn refusal(&self) -> String {
        self.admit().unwrap_err().to_string()
    }
}

fn has_flag(container: &Value, flag: &str) -> bool {
    container["command"].as_array().unwrap().iter().take_while(|word| *word != "--").any(|word| word == flag)
}

/// The entry that takes effect, which is the last of its name.
fn variable<'a>(container: &'a Value, name: &str) -> &'a Value {
    container["env"].as_array().unwrap().iter().rfind(|variable| variable["name"] == name).unwrap()
}
