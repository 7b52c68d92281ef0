//! `tenure demo`: three candidates on a private Redis, and what happens when things go wrong.

mod journal;
mod show;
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
    /// Show it in the web console, with failovers until you stop it
    #[arg(long)]
    console: bool,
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
            outcome = async { if args.console { show::give(&mut stage).await } else { tour::give(&mut stage).await } } => outcome.map(|()| ExitCode::SUCCESS),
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
