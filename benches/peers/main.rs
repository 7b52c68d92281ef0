//! Times tenure beside its peers, and prints the figures as Markdown. `docs/performance.md` gives the method.

mod api;
mod chart;
mod contestant;
mod field;
#[path = "../../tests/topologies/servers/mod.rs"]
mod groups;
mod machine;
mod peer;
mod record;
mod report;
mod scheduler;
mod sections;
mod server;
#[path = "../../tests/support/mod.rs"]
mod support;
mod usage;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::Parser;
use tenure::cli::flags;

use self::sections::{Run, Section};

/// Times tenure beside its peers
#[derive(Parser)]
#[command(bin_name = "cargo bench --bench peers --")]
struct Options {
    /// What to measure [default: all but the soak]
    sections: Vec<Section>,
    /// Leave out what needs the throwaway cluster that E2E_KUBECONFIG names
    #[arg(long)]
    no_cluster: bool,
    /// Draw the figures of `run` and `silence` in this SVG file
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// How long the soak lasts
    #[arg(long, value_name = "DURATION", default_value = "30m", value_parser = flags::duration)]
    soak_for: Duration,
    /// Start no busy threads in the soak, because something else keeps the cores busy
    #[arg(long)]
    already_busy: bool,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> ExitCode {
    if let Ok(role) = std::env::var("BENCH_ROLE") {
        contestant::main(&role);
        return ExitCode::SUCCESS;
    }
    let Err(problem) = measure(&Options::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {problem}");
    ExitCode::FAILURE
}

fn measure(options: &Options) -> Result<(), String> {
    let sections = if options.sections.is_empty() { Section::usual() } else { options.sections.clone() };
    let cluster = !options.no_cluster && sections.iter().any(|section| section.needs_cluster());
    if cluster && std::env::var_os("E2E_KUBECONFIG").is_none() {
        return Err("some of these sections need a throwaway cluster; name one in E2E_KUBECONFIG, or give \
                    --no-cluster to leave out the Kubernetes peers"
            .into());
    }
    if options.chart.is_some() && ![Section::Run, Section::Silence].iter().all(|drawn| sections.contains(drawn)) {
        return Err("--chart draws the sections `run` and `silence`; name both".into());
    }
    println!("{}", machine::describe(sections.iter().any(|section| section.has_peers()), cluster)?);

    let (mut run, mut failed) = (Run::new(options), Vec::new());
    for section in sections {
        let start = Instant::now();
        // One that fails should not cost the minutes that the others took.
        if catch_unwind(AssertUnwindSafe(|| section.measure(&mut run))).is_err() {
            failed.push(section);
        }
        eprintln!("[{section:?} took {:.0?}]", start.elapsed());
    }
    run.targets.print();
    match &options.chart {
        _ if !failed.is_empty() => Err(format!("these sections failed: {failed:?}")),
        Some(path) => std::fs::write(path, chart::svg(&run.points))
            .map_err(|error| format!("cannot write {}: {error}", path.display())),
        None => Ok(()),
    }
}
