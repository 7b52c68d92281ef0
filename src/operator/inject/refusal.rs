//! Why a pod cannot be guarded. Users read these in their workload's Events, so each says what to change.

use super::request::{CONTAINER, MODE, PORT};
use crate::operator::names::{LONGEST_ELECTION, NAME};

/// The reason for refusing a pod, with its remedy.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum Refusal {
    #[error(
        "container {0:?} has no command, and tenure cannot see its image's entrypoint; \
         add `command:` with that entrypoint, and `args:` with the image's CMD if it has one"
    )]
    NoCommand(String),
    #[error("the pod has several containers ({0}); add the annotation {CONTAINER} with the one to run as a singleton")]
    AmbiguousContainer(String),
    #[error("the annotation {annotation} names {name:?}, which is not a container of the pod; write one of: {choices}")]
    NoSuchContainer { annotation: &'static str, name: String, choices: String },
    #[error("the pod has no owner to name its election after; add the annotation {NAME} with the election's name")]
    NoName,
    #[error(
        "the pod's only owner is a ReplicaSet, whose name changes with each version; \
         add the annotation {NAME} with the election's name"
    )]
    OnlyReplicaSet,
    #[error(
        "{0:?} cannot name an election; set the annotation {NAME} to at most {LONGEST_ELECTION} lower-case \
         letters, digits, '-' and '.', each part starting and ending with a letter or digit"
    )]
    BadName(String),
    #[error(
        "Job {job:?} has parallelism {parallelism}, so its pods would repeat the work one after another; \
         set `parallelism: 1`"
    )]
    ParallelJob { job: String, parallelism: i64 },
    #[error("the annotation {annotation} is {value:?}; write {expected}")]
    BadAnnotation { annotation: &'static str, value: String, expected: String },
    #[error("tenure has no annotation {0}; remove it, or write one of: {1}")]
    UnknownAnnotation(String, String),
    #[error("container {container:?} uses port {port}, which tenure needs; set the annotation {PORT} to a free port")]
    PortTaken { port: u16, container: String },
    #[error("the pod already has a {kind} {name:?}, which tenure needs for itself; rename or remove it")]
    NameTaken { kind: &'static str, name: String },
    #[error("the {place} uses port {port:?}, which its container does not have; add it to `ports:` or write a number")]
    NoSuchPort { place: &'static str, port: String },
    #[error(
        "the {0} is of a kind that tenure cannot run; use exec, httpGet over HTTP/1.1, tcpSocket or plaintext grpc, \
         or set the annotation {MODE} to sidecar"
    )]
    UnknownAction(&'static str),
    #[error("tenure runs only on Linux; remove `os:` or tenure's label")]
    NotLinux,
    #[error("the pod cannot be read: {0}")]
    Unreadable(String),
}
