//! Tells people and tools who leads, in a ConfigMap. It never permits work: a mounted copy can lag by a minute.

mod notice;
mod publisher;

pub use publisher::ConfigMapPublisher;

/// Whether Kubernetes accepts this as the name of a ConfigMap, or of most other objects.
pub fn is_object_name(name: &str) -> bool {
    let allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
    let is_label = |label: &str| !label.is_empty() && label.trim_matches('-') == label && label.bytes().all(allowed);
    name.len() <= 253 && name.split('.').all(is_label)
}
