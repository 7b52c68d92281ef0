//! `tenure sidecar`.

/// The verb's flags.
#[derive(clap::Args)]
pub struct Args {}

/// Runs the verb.
pub fn main(_: Args) -> super::Outcome {
    Err("this verb is not built yet".into())
}
