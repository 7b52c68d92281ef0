//! `tenure demo`: three candidates on a private Redis, and what happens when things go wrong.

mod journal;
mod stage;
mod tour;

use std::path::PathBuf;
use std::process::ExitCode;

use tokio::signal::unix::{SignalKind, signal};

use super::Outcome;
use stage::Stage;

/// The verb's flags.
#[derive(clap::Args)]
#[command(disable_help_subcommand = true)]
pub struct Args {
    #[command(subcommand)]
    part: Option<Part>,
}

#[derive(clap::Subcommand)]
enum Part {
    /// The work that the demo's candidates guard
    #[command(hide = true)]
    Work { journal: PathBuf },
}

/// Runs the verb.
pub fn main(args: Args) -> Outcome {
    if let Some(Part::Work { journal }) = args.part {
        match journal::work(&journal)? {}
    }
    super::block_on(async {
        let interrupted = interruption()?;
        let mut stage = Stage::new()?;
        let outcome = tokio::select! {
            biased;
            status = interrupted => Ok(status),
            outcome = tour::give(&mut stage) => outcome.map(|()| ExitCode::SUCCESS),
        };
        stage.clear().await;
        outcome
    })
}

/// Starts to listen for the signals that end the demo. The future gives the status that a shell expects.
fn interruption() -> Outcome<impl Future<Output = ExitCode>> {
    let mut waits = Vec::new();
    for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup(), SignalKind::quit()] {
        let mut signals = signal(kind)?;
        waits.push(Box::pin(async move {
            signals.recv().await;
            ExitCode::from(128 + kind.as_raw_value() as u8)
        }));
    }
    Ok(async { futures_util::future::select_all(waits).await.0 })
}
