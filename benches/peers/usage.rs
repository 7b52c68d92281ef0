//! What processes cost, by the kernel's account.

use std::fs::{read_dir, read_to_string};
use std::time::{Duration, Instant};

/// The first word after `key` in a file of `/proc`.
pub fn field(path: &str, key: &str) -> Option<String> {
    let text = read_to_string(path).ok()?;
    Some(text.lines().find_map(|line| line.strip_prefix(key))?.split_whitespace().next()?.into())
}

/// The memory of these processes in MiB, with each shared page divided among all who map it.
pub fn pss(pids: &[i32]) -> f64 {
    let kib = |pid| field(&format!("/proc/{pid}/smaps_rollup"), "Pss:").unwrap().parse::<f64>().unwrap();
    pids.iter().map(kib).sum::<f64>() / 1024.0
}

/// The mean number of threads that wanted a core in the last minute.
pub fn load() -> f64 {
    field("/proc/loadavg", "").unwrap().parse().unwrap()
}

/// Measures the CPU time of some processes, from its start.
pub struct Meter {
    pids: Vec<i32>,
    start: Instant,
    used: Duration,
}

impl Meter {
    /// Starts to count.
    pub fn start(pids: &[i32]) -> Self {
        Self { pids: pids.into(), start: Instant::now(), used: cpu_time(pids) }
    }

    /// The CPU time since the start.
    pub fn used(&self) -> Duration {
        cpu_time(&self.pids).saturating_sub(self.used)
    }

    /// The same as a share of one core, in percent.
    pub fn percent(&self) -> f64 {
        100.0 * self.used().div_duration_f64(self.start.elapsed())
    }
}

/// The scheduler's count, in nanoseconds. That of `stat` is in hundredths of a second, too coarse for a process at rest.
fn cpu_time(pids: &[i32]) -> Duration {
    let threads = pids.iter().flat_map(|pid| read_dir(format!("/proc/{pid}/task")).unwrap()).flatten();
    let times = threads.filter_map(|thread| field(thread.path().join("schedstat").to_str()?, "")?.parse::<u64>().ok());
    Duration::from_nanos(times.sum())
}
