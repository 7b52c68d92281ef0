//! The command line: one file for each verb, and the flags that they share.

mod admin;
pub mod candidacy;
mod completions;
pub mod config;
mod console;
mod demo;
mod doctor;
pub mod flags;
mod init;
mod logging;
mod narrator;
mod operator;
mod pod;
mod run;
mod sidecar;

use std::error::Error;
use std::process::ExitCode;

use clap::{Args, CommandFactory, FromArgMatches, Parser};
use tokio::signal::unix::{SignalKind, signal};

/// How a verb ends: with an exit status, or with an error for the user to read.
pub type Outcome<T = ExitCode> = Result<T, Box<dyn Error + Send + Sync>>;

/// Leader election on Redis that stops the old leader's work before the new one's starts.
#[derive(Parser)]
#[command(name = "tenure", version, args_override_self = true)]
#[allow(clippy::large_enum_variant, reason = "there is one value, made once")]
enum Verb {
    /// Run a command only while leading
    Run(run::Args),
    /// Campaign, and tell an application over HTTP who leads
    Sidecar(sidecar::Args),
    /// Run the Kubernetes controller and admission webhook
    Operator(operator::Args),
    /// Serve the web console
    Console(console::Args),
    #[command(flatten)]
    Admin(admin::Verb),
    /// Check that a Redis is fit for elections
    Doctor(doctor::Args),
    /// Skip the first wait in a namespace where nobody leads
    Init(init::Args),
    /// Watch three candidates hand over on a private Redis
    Demo(demo::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
    #[command(flatten)]
    Pod(pod::Verb),
}

/// The flags of every verb.
#[derive(Args)]
#[command(about = None, long_about = None, next_help_heading = "General")]
struct General {
    /// YAML file of settings, keyed by flag name
    #[arg(long, value_name = "FILE")]
    config: Option<std::path::PathBuf>,
    #[command(flatten)]
    logging: logging::Flags,
}

fn command() -> clap::Command {
    Verb::command().mut_subcommands(|verb| {
        let general = General::augment_args(clap::Command::new("general"));
        verb.args(general.get_arguments()).after_help(config::HELP)
    })
}

/// Keeps nothing of the parser, which would pin memory in both supervisors of `run`.
fn parse() -> Result<(Verb, General), clap::Error> {
    let matches = config::parse(command(), std::env::args_os().collect())?;
    let verb = Verb::from_arg_matches(&matches)?;
    let (_, flags) = matches.subcommand().expect("a verb was parsed");
    Ok((verb, General::from_arg_matches(flags)?))
}

/// Runs the `tenure` command.
pub fn main() -> ExitCode {
    let (verb, General { logging, .. }) = parse().unwrap_or_else(|error| error.exit());
    logging.start();
    let outcome = match verb {
        Verb::Run(args) => run::main(args),
        Verb::Sidecar(args) => sidecar::main(args),
        Verb::Operator(args) => operator::main(args),
        Verb::Console(args) => console::main(args),
        Verb::Admin(verb) => admin::main(verb),
        Verb::Doctor(args) => doctor::main(args),
        Verb::Init(args) => init::main(args),
        Verb::Demo(args) => demo::main(args),
        Verb::Completions(args) => completions::main(args),
        Verb::Pod(verb) => pod::main(verb),
    };
    outcome.unwrap_or_else(|error| {
        logging.report(&*error);
        ExitCode::FAILURE
    })
}

/// Runs a verb's asynchronous part on this thread.
pub fn block_on<T>(future: impl Future<Output = Outcome<T>>) -> Outcome<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(future);
    // A name lookup that hangs must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

/// Takes SIGTERM and SIGINT from now on, and gives a future that waits for one.
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
