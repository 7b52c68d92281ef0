//! The measurements. They run one after another, so a long wait never runs beside one that counts milliseconds.

mod handover;
mod locks;
mod overlaps;
mod rest;
mod scale;
mod sidecar;
mod silence;
mod soak;
mod topologies;

use std::time::Duration;

use clap::ValueEnum;

use crate::Options;
use crate::chart::Point;
use crate::peer::Peer;
use crate::report::{Targets, Times};

/// A measurement that can be chosen by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Section {
    /// From a library's release to the successor's guard
    Library,
    /// From the work's exit, or a supervisor's death, to the successor's work
    Run,
    /// Lock and unlock pairs per second
    Locks,
    /// Many candidates for one name
    Crowd,
    /// Many elections and locks in one process
    Scale,
    /// Start-up and handover on a quorum, Sentinel, Cluster, TLS and slow links
    Topologies,
    /// The sidecar's answers
    Sidecar,
    /// The kernel's kill beside 64 spinning threads
    Headroom,
    /// Memory, CPU and API writes at rest
    Rest,
    /// The leader goes silent; a clean stop on a Kubernetes Lease
    Silence,
    /// Two leaders at once, under partition, freeze and Redis failover
    Overlaps,
    /// The shortest lease, for half an hour with every core busy
    Soak,
}

impl Section {
    /// Those that run when none is named.
    pub fn usual() -> Vec<Self> {
        Self::value_variants().iter().copied().filter(|section| *section != Self::Soak).collect()
    }

    /// Whether some of its peers keep their lease in Kubernetes.
    pub fn needs_cluster(self) -> bool {
        matches!(self, Self::Rest | Self::Silence | Self::Overlaps)
    }

    /// Whether it runs anything but tenure and Redis.
    pub fn has_peers(self) -> bool {
        self.needs_cluster() || matches!(self, Self::Library | Self::Run | Self::Locks)
    }

    /// Measures, and prints its tables.
    pub fn measure(self, run: &mut Run) {
        match self {
            Self::Library => handover::library(run),
            Self::Run => handover::supervised(run),
            Self::Locks => locks::measure(run),
            Self::Crowd => scale::crowd(run),
            Self::Scale => scale::names(run),
            Self::Topologies => topologies::measure(),
            Self::Sidecar => sidecar::measure(),
            Self::Headroom => overlaps::headroom(run),
            Self::Rest => rest::measure(run),
            Self::Silence => silence::measure(run),
            Self::Overlaps => overlaps::measure(run),
            Self::Soak => soak::measure(run),
        }
    }
}

/// What the sections of one run share.
pub struct Run<'a> {
    options: &'a Options,
    /// The figures that have a target.
    pub targets: Targets,
    /// The figures for the chart.
    pub points: Vec<Point>,
}

impl<'a> Run<'a> {
    /// Nothing is measured yet.
    pub fn new(options: &'a Options) -> Self {
        Self { options, targets: Targets::default(), points: Vec::new() }
    }

    /// Those of `peers` that can run.
    fn available(&self, peers: &[Peer]) -> Vec<Peer> {
        peers.iter().copied().filter(|peer| !(self.options.no_cluster && peer.kind.needs_cluster())).collect()
    }

    /// Adds a figure to the end of its group in the chart.
    fn plot(&mut self, group: &'static str, peer: Peer, times: &Times) {
        let place =
            self.points.iter().rposition(|point| point.group == group).map_or(self.points.len(), |last| last + 1);
        let point = Point { group, label: peer.to_string(), ours: peer.kind.is_tenure(), median: times.median() };
        self.points.insert(place, point);
    }
}

/// The chart's group for a handover in which nothing fails.
const CLEAN_STOP: &str = "The leader stops cleanly";

const fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

const fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

/// Does a job for each item, all at once. They begin a little apart, so that their start-ups do not pile up.
fn concurrently<T: Sync, R: Send>(items: &[T], job: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let job = &job;
    std::thread::scope(|scope| {
        let begin = |item| {
            std::thread::sleep(millis(200));
            scope.spawn(move || job(item))
        };
        let threads: Vec<_> = items.iter().map(begin).collect();
        threads.into_iter().map(|thread| thread.join().expect("a job failed")).collect()
    })
}
