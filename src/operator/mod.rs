//! The Kubernetes operator.

pub mod inject;
pub mod names;
pub mod owners;
pub mod settings;
