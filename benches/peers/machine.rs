//! What the figures were taken on.

use std::io::ErrorKind;
use std::num::NonZero;
use std::process::Command;

use crate::peer::{PYTHON, RIVALS};
use crate::support::Redis;
use crate::usage;

const INSTALL: &str = "run benches/rivals/install.sh";

/// How many threads can run at once.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

/// The hardware, and the version of what runs on it. It fails if one of those programs is missing.
pub fn describe(peers: bool, cluster: bool) -> Result<String, String> {
    let mut programs = vec![
        format!("tenure {}", env!("CARGO_PKG_VERSION")),
        format!("Redis {}", version(Redis::program(), "install redis-server")?),
    ];
    if peers {
        version(Command::new("etcd"), "install etcd-server")?;
        let mut etcdctl = Command::new("etcdctl");
        etcdctl.arg("version");
        programs.push(format!("etcd {}", version(etcdctl, "install etcd-client")?));
        programs.push(format!("Python {}", version(Command::new(PYTHON), INSTALL)?));
        std::fs::metadata(RIVALS).map_err(|_| format!("{RIVALS} is missing; {INSTALL}"))?;
    }
    if cluster {
        programs.push(format!("kube-scheduler {}", version(Command::new("kube-scheduler"), "put it on PATH")?));
    }
    let cpus = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = cpus.lines().find_map(|line| line.strip_prefix("model name\t: ")).unwrap_or(std::env::consts::ARCH);
    let kernel = usage::field("/proc/sys/kernel/osrelease", "").unwrap();
    let build = if cfg!(debug_assertions) { " **This build is not optimised.**" } else { "" };
    Ok(format!(
        "Measured on {} cores ({model}) and Linux {kernel}, from a load average of {}, with {}.{build}",
        cores(),
        usage::load(),
        programs.join(", ")
    ))
}

/// The first thing like a version that a program prints for its arguments, or else for `--version`.
fn version(mut program: Command, remedy: &str) -> Result<String, String> {
    if program.get_args().len() == 0 {
        program.arg("--version");
    }
    let output = program.output().map_err(|error| match (error.kind(), program.get_program().display()) {
        (ErrorKind::NotFound, name) => format!("{name} is missing; {remedy}"),
        (_, name) => format!("cannot run {name}: {error}"),
    })?;
    let text = String::from_utf8_lossy(&output.stdout);
    let mut numbers = text.split(|letter: char| !letter.is_ascii_digit() && letter != '.');
    Ok(numbers.find(|number| number.contains('.')).unwrap_or("of an unknown version").into())
}
