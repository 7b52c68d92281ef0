//! The Kubernetes operator.

pub mod inject;
