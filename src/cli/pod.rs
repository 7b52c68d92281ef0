//! The hidden verbs that injection puts into a pod.

use std::path::PathBuf;
use std::process::ExitCode;

use crate::pod::{install, pre_stop};

/// The verbs.
#[derive(clap::Subcommand)]
pub enum Verb {
    /// Copy this binary into a volume
    #[command(hide = true)]
    Install {
        /// The path of the copy
        destination: PathBuf,
    },
    /// Tell the candidate in this container that it is about to be stopped
    #[command(hide = true)]
    PreStop {
        /// Where the candidate listens
        #[arg(long, value_name = "PATH")]
        pre_stop_socket: PathBuf,
    },
}

/// Runs one of them.
pub fn main(verb: Verb) -> super::Outcome {
    match verb {
        Verb::Install { destination } => install::install(&destination)
            .map_err(|error| format!("cannot copy tenure to {}: {error}", destination.display()))?,
        Verb::PreStop { pre_stop_socket } => pre_stop::notify(&pre_stop_socket)?,
    }
    Ok(ExitCode::SUCCESS)
}
