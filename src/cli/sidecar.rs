//! `tenure sidecar`: campaigns, and tells an application over HTTP who leads.

use std::process::ExitCode;

use super::candidacy::Candidacy;
use super::{Outcome, flags, pod};
use crate::http;
use crate::pod::sidecar::Sidecar;

const DEFAULT_ADDRESS: &str = "localhost:4040";

/// The verb's flags.
#[derive(clap::Args)]
#[command(mut_arg("http", |http| http.help("Answer here, and serve health and metrics").default_value(DEFAULT_ADDRESS)))]
pub struct Args {
    #[command(flatten)]
    candidate: flags::Candidate,
    #[command(flatten)]
    connection: flags::Connection,
    #[command(flatten)]
    notice: pod::Notice,
}

/// Runs the verb.
pub fn main(args: Args) -> Outcome {
    args.candidate.check(&args.connection)?;
    let listener = http::bind(args.candidate.http.as_deref().unwrap_or(DEFAULT_ADDRESS))?;
    super::block_on(async {
        let stop = super::stop_signal()?;
        let mut candidacy = Candidacy::start(&args.connection, &args.candidate)?;
        let sidecar = Sidecar::new(candidacy.elector().clone());
        candidacy.serve(listener, candidacy.status_routes().merge(sidecar.routes()))?;
        let retire = async || {
            sidecar.retire();
            Ok(())
        };
        let outcome = args.notice.during(sidecar.run(stop), retire).await?;
        candidacy.finish().await;
        outcome?;
        Ok(ExitCode::SUCCESS)
    })
}
