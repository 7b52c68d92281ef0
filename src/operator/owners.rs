//! Follows a pod's controllers up to the workload that a user made.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};
use kube::Api;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};

/// The kinds that the operator may read. An owner of any other kind is taken to be the topmost.
const READABLE: [(&str, &str); 7] = [
    ("v1", "ReplicationController"),
    ("apps/v1", "ReplicaSet"),
    ("apps/v1", "Deployment"),
    ("apps/v1", "StatefulSet"),
    ("apps/v1", "DaemonSet"),
    ("batch/v1", "Job"),
    ("batch/v1", "CronJob"),
];
/// Owner references can form a circle.
const LONGEST_CHAIN: usize = 8;
/// Long enough for the burst of pods that one rollout makes.
const REMEMBER_FOR: Duration = Duration::from_secs(10);

/// One link of a pod's chain of controllers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Owner {
    /// The reference to it, from the object that it controls.
    pub reference: OwnerReference,
    /// `spec.parallelism`, if it is a Job.
    pub parallelism: Option<i64>,
}

/// The reference to an object's controller.
pub fn controller(metadata: &ObjectMeta) -> Option<&OwnerReference> {
    metadata.owner_references.iter().flatten().find(|owner| owner.controller == Some(true))
}

/// What a reference leads to.
pub enum Found {
    /// The object.
    Object(Box<DynamicObject>),
    /// Nothing, or something that is being deleted.
    Gone,
    /// An object of a kind that the operator may not read.
    Unreadable,
}

/// Reads the object that a reference names.
pub async fn find(client: &kube::Client, namespace: &str, owner: &OwnerReference) -> kube::Result<Found> {
    if !READABLE.contains(&(&owner.api_version, &owner.kind)) {
        return Ok(Found::Unreadable);
    }
    let (group, version) = owner.api_version.split_once('/').unwrap_or(("", &owner.api_version));
    let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, &owner.kind));
    let api = Api::<DynamicObject>::namespaced_with(client.clone(), namespace, &resource);
    let is_it = |object: &DynamicObject| {
        object.metadata.uid.as_ref() == Some(&owner.uid) && object.metadata.deletion_timestamp.is_none()
    };
    Ok(api.get_opt(&owner.name).await?.filter(is_it).map_or(Found::Gone, |object| Found::Object(Box::new(object))))
}

/// The chain from `nearest` to the topmost owner, or `None` if a link of it is gone.
pub async fn chain(
    client: &kube::Client,
    namespace: &str,
    nearest: &OwnerReference,
) -> kube::Result<Option<Vec<Owner>>> {
    let mut chain = Vec::new();
    let mut next = Some(nearest.clone());
    while let Some(reference) = next.take().filter(|_| chain.len() < LONGEST_CHAIN) {
        let parallelism = match find(client, namespace, &reference).await? {
            Found::Gone => return Ok(None),
            Found::Unreadable => None,
            Found::Object(object) => {
                next = controller(&object.metadata).cloned();
                object.data["spec"]["parallelism"].as_i64()
            }
        };
        chain.push(Owner { reference, parallelism });
    }
    Ok(Some(chain))
}

/// Chains looked up a moment ago, by namespace and nearest owner's UID.
#[derive(Default)]
pub struct Recent(Mutex<HashMap<super::mirror::Key, (Instant, Vec<Owner>)>>);

impl Recent {
    /// Like [`chain`], but spares the API server when a controller makes several pods.
    pub async fn chain(
        &self,
        client: &kube::Client,
        namespace: &str,
        nearest: &OwnerReference,
    ) -> kube::Result<Option<Vec<Owner>>> {
        let key = (namespace.to_owned(), nearest.uid.clone());
        let chains = || self.0.lock().expect("nothing panics under this lock");
        let fresh = |(at, _): &(Instant, _)| at.elapsed() < REMEMBER_FOR;
        if let Some((_, chain)) = chains().get(&key).filter(|entry| fresh(entry) && entry.1[0].reference == *nearest) {
            return Ok(Some(chain.clone()));
        }
        let chain = chain(client, namespace, nearest).await?;
        // A Job's parallelism can change between two of its pods.
        if let Some(chain) = chain.as_ref().filter(|chain| chain.iter().all(|owner| owner.parallelism.is_none())) {
            let mut chains = chains();
            chains.retain(|_, entry| fresh(entry));
            chains.insert(key, (Instant::now(), chain.clone()));
        }
        Ok(chain)
    }
}
