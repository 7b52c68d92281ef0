//! The admin verbs.

/// The verbs.
#[derive(clap::Subcommand)]
pub enum Verb {}

/// Runs one of them.
pub fn main(verb: Verb) -> super::Outcome {
    match verb {}
}
