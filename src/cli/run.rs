//! `tenure run`: runs a command only while leading.

use std::ffi::OsString;
use std::process::ExitCode;
use std::time::Duration;

use super::candidacy::Candidacy;
use super::{Outcome, config, flags, pod};
use crate::pod::wrapper::Wrapper;
use crate::supervisor::{self, Mode, Plan, Program, Side};

/// The verb's flags.
#[derive(clap::Args)]
pub struct Args {
    /// How long the work may drain after a transfer or a pause, before it is killed
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = flags::duration)]
    grace: Duration,
    /// Run the command at most once; exit 76 if the lease is lost meanwhile
    #[arg(long)]
    once: bool,
    /// Like --once, but exit 75 if another replica leads and 69 if Redis is unreachable
    #[arg(long)]
    no_wait: bool,
    #[command(flatten)]
    candidate: flags::Candidate,
    #[command(flatten)]
    connection: flags::Connection,
    #[command(flatten)]
    injected: pod::Injected,
    /// The command and its arguments. It gets TENURE_ID, TENURE_NAME and TENURE_TOKEN
    #[arg(value_name = "CMD", required = true, trailing_var_arg = true, help_heading = None)]
    command: Vec<OsString>,
}

/// Runs the verb. Whatever can be refused is refused before the process splits and campaigns.
pub fn main(args: Args) -> Outcome {
    args.candidate.check(&args.connection)?;
    let program = match Program::find(args.command, &config::variables()) {
        Ok(program) => program,
        Err(unrunnable) => {
            tracing::error!("{unrunnable}");
            return Ok(unrunnable.status().into());
        }
    };
    let listener = args.candidate.listen()?;
    let mode = match (args.no_wait, args.once) {
        (true, _) => Mode::NoWait,
        (false, true) => Mode::Once,
        (false, false) => Mode::Standing,
    };
    let inner = match supervisor::split(Plan { program, mode, grace: args.grace })? {
        Side::Outer(status) => return Ok(status.into()),
        Side::Inner(inner) => inner,
    };
    super::block_on(async {
        let mut candidacy = Candidacy::start(&args.connection, &args.candidate)?;
        let wrapper = args.injected.wrapper(inner.handle(), candidacy.elector());
        if let Some(listener) = listener {
            let probes = wrapper.as_ref().map(Wrapper::routes).unwrap_or_default();
            candidacy.serve(listener, candidacy.routes().merge(probes))?;
        }
        let status = match &wrapper {
            None => inner.run(candidacy.elector(), ()).await,
            Some(wrapper) => {
                let run = inner.run(candidacy.elector(), wrapper.clone());
                args.injected.notice.during(run, async || wrapper.retire().await).await?
            }
        };
        candidacy.finish().await;
        Ok(ExitCode::from(status?))
    })
}
