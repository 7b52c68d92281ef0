//! Logs, on standard error.

use std::error::Error;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

/// How to log.
#[derive(clap::Args)]
#[group(id = "logging")]
pub struct Flags {
    /// How log lines are written
    #[arg(long, value_name = "FORMAT", default_value = "text")]
    log_format: Format,
    /// The least important messages to log: error, warn, info or debug
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    log_level: Level,
}

impl Flags {
    /// Starts logging. Only tenure's own messages pass, since a library's may quote a request with its credentials.
    pub fn start(&self) {
        let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).log_internal_errors(false);
        let lines = match self.log_format {
            Format::Text => lines.with_target(false).boxed(),
            Format::Json => lines.json().flatten_event(true).with_current_span(false).with_span_list(false).boxed(),
        };
        tracing_subscriber::registry().with(lines).with(Targets::new().with_target("tenure", self.log_level)).init();
    }

    /// Tells the user of the error that ended a verb.
    pub fn report(&self, error: &dyn Error) {
        match self.log_format {
            Format::Text => eprintln!("error: {error}"),
            Format::Json => tracing::error!("{error}"),
        }
    }
}
