//! `tenure init`: ends a namespace's quarantine, on the user's word that nobody leads in it.

use std::process::ExitCode;

use super::{Outcome, flags};
use crate::store::{Node, initialise};

/// The verb's flags.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    connection: flags::Connection,
    /// Ignored: all elections of the namespace share the wait
    #[arg(long, hide = true)]
    name: Option<String>,
}

/// Runs the verb.
pub fn main(Args { connection, .. }: Args) -> Outcome {
    let namespace = connection.namespace();
    let nodes = Node::all(&connection.redis(), &namespace)?;
    super::block_on(async { Ok(initialise(&nodes).await?) })?;
    println!("The namespace {namespace} is ready: its first leader will not wait.");
    Ok(ExitCode::SUCCESS)
}
