//! Tells people and tools who leads, in a ConfigMap. It never permits work: a mounted copy can lag by a minute.

mod notice;
mod publisher;

#[doc(hidden)]
pub use notice::published_token;
pub use publisher::ConfigMapPublisher;

/// The name of an election's ConfigMap, unless another is given.
pub fn default_name(election: &str) -> String {
    format!("{election}-leader")
}

/// Whether Kubernetes accepts this as the name of a ConfigMap, or of most other objects.
pub fn is_object_name(name: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    let is_label = |label: &str| !label.is_empty() && label.trim_matches('-') == label && label.bytes().all(allowed);
    name.len() <= 253 && name.split('.').all(is_label)
}
