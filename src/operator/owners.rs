//! Follows a pod's controllers up to the workload that a user made.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};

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
