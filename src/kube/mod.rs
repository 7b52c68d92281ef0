//! Tells people and tools who leads, in a ConfigMap. It never permits work: a mounted copy can lag by a minute.

mod notice;
mod publisher;

pub use publisher::ConfigMapPublisher;
