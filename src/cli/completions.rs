//! `tenure completions`.

use std::io::Write;
use std::process::ExitCode;

/// The verb's flags.
#[derive(clap::Args)]
pub struct Args {
    /// The shell that will read the script
    shell: clap_complete::Shell,
}

/// Prints the script.
pub fn main(args: Args) -> super::Outcome {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut super::command(), "tenure", &mut script);
    std::io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}
