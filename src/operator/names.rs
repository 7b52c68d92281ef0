//! The labels, annotations and object names that the webhook, the controller and the chart agree on.

/// The label, `"true"` on a pod template, that asks for injection.
pub const ELECT: &str = "tenure.dev/elect";
/// The label that the webhook puts on every pod that it has changed: [`RUN`] or [`SIDECAR`].
pub const INJECTED: &str = "tenure.dev/injected";
/// The value of [`INJECTED`] on a pod whose command is wrapped.
pub const RUN: &str = "run";
/// The value of [`INJECTED`] on a pod that was given a sidecar.
pub const SIDECAR: &str = "sidecar";
/// The annotation in which the webhook records the pod's election.
pub const ELECTION: &str = "tenure.dev/election";
/// The annotation with which a user chooses the election's name.
pub const NAME: &str = "tenure.dev/name";
/// The label, [`LEADER`] on the leading pod, that the controller moves.
pub const ROLE: &str = "tenure.dev/role";
/// The only value of [`ROLE`].
pub const LEADER: &str = "leader";
/// The annotation, `"true"` on a Service, that says that it is meant to select standbys.
pub const SELECTS_STANDBYS: &str = "tenure.dev/selects-standbys";
/// The name of the container port on which an injected pod serves status and metrics.
pub const STATUS_PORT: &str = "tenure";

/// The Secret, in each namespace that has elections, with that namespace's Redis credentials.
pub const CREDENTIALS: &str = "tenure-credentials";
/// The operator's Service, election, Redis user and field manager.
pub const OPERATOR: &str = "tenure-operator";
/// The label, and its value, on the Elections and Secrets that the operator makes. It changes no others.
pub const MANAGED_BY: (&str, &str) = ("app.kubernetes.io/managed-by", "tenure");

/// The longest name of an election, which leaves room for its ConfigMap's `-leader`.
pub const LONGEST_ELECTION: usize = 246;

/// Whether an Election can have this name.
pub fn is_election(name: &str) -> bool {
    name.len() <= LONGEST_ELECTION && crate::kube::is_object_name(name)
}
