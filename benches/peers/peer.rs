//! Who is measured, and how each is started.

use std::ffi::OsStr;
use std::fmt;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use tenure::elector::DEFAULT_LEASE;

use crate::server::{Etcd, Server};
use crate::support::{Redis, work};
use crate::{api, scheduler};

const TENURE: &str = env!("CARGO_BIN_EXE_tenure");
/// The Rust peers, as `benches/rivals/install.sh` leaves them.
pub const RIVALS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/peers/release/rivals");
/// The Python that has python-redis-lock.
pub const PYTHON: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/target/peers/venv/bin/python");
const PYTHON_CANDIDATE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/rivals/hold_redis_lock.py");

/// The shortest lease that all the peers can keep.
pub const SHORT_LEASE: Duration = Duration::from_secs(2);

/// The tests' work, linked statically so that it starts as fast as a process can.
static WORK: LazyLock<&Path> = LazyLock::new(|| {
    let program = concat!(env!("CARGO_TARGET_TMPDIR"), "/static-work");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/work.c");
    let built = Command::new("cc").args(["-O2", "-static", "-pthread", source, "-o", program]).status();
    assert!(built.is_ok_and(|status| status.success()), "cannot build the work; install cc and a static libc");
    Path::new(program)
});

/// A way to elect a leader.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// `tenure run`.
    Run,
    /// tenure's `Elector`.
    Elector,
    /// tenure's `Lock`.
    Lock,
    /// `etcdctl lock`.
    Etcdctl,
    /// python-redis-lock.
    Python,
    /// rslock, whose standbys sleep a random whole number of milliseconds below this between tries.
    Rslock(u64),
    /// kube-lease-manager.
    LeaseManager,
    /// client-go's `leaderelection`, inside `kube-scheduler`.
    ClientGo,
    /// A floor for the libraries: one message through Redis, and then this many empty round trips.
    Bare(u8),
    /// The same for a command.
    BareRun(u8),
}

impl Kind {
    /// rslock, asking again at once.
    pub const RSLOCK_SPINNING: Self = Self::Rslock(1);
    /// rslock, with the shortest pause that it can make.
    pub const RSLOCK_POLLING: Self = Self::Rslock(2);
    /// rslock, as it comes.
    pub const RSLOCK: Self = Self::Rslock(200);

    /// As many round trips after the release as a claim and a confirm take.
    pub const TRIPS: u8 = 2;

    /// With its default lease. The Redis peers have none, and get tenure's.
    pub fn usual(self) -> Peer {
        self.lease(match self {
            Self::Etcdctl => Duration::from_secs(10),
            Self::ClientGo => scheduler::DEFAULT_LEASE,
            Self::LeaseManager => Duration::from_secs(30),
            _ => DEFAULT_LEASE,
        })
    }

    /// With [`SHORT_LEASE`].
    pub fn short(self) -> Peer {
        self.lease(SHORT_LEASE)
    }

    /// With this lease.
    pub fn lease(self, lease: Duration) -> Peer {
        Peer { kind: self, lease }
    }

    /// Whether it is a part of tenure.
    pub fn is_tenure(self) -> bool {
        matches!(self, Self::Run | Self::Elector | Self::Lock)
    }

    /// Whether it keeps its lease in Kubernetes.
    pub fn needs_cluster(self) -> bool {
        matches!(self, Self::LeaseManager | Self::ClientGo)
    }

    /// A server of its own.
    pub fn server(self) -> Server {
        match self {
            Self::Etcdctl => Server::Etcd(Etcd::start()),
            Self::LeaseManager | Self::ClientGo => Server::Api(api::Name::reserve()),
            _ => Server::Redis(Redis::ready()),
        }
    }

    /// What it logs once it competes, if anything.
    pub fn greeting(self) -> Option<&'static [&'static str]> {
        match self {
            Self::Etcdctl => None,
            Self::ClientGo => Some(&[scheduler::COMPETING]),
            _ => Some(&["standing by", "leading"]),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match *self {
            Self::Run => "tenure run",
            Self::Elector => "tenure Elector",
            Self::Lock => "tenure Lock",
            Self::Etcdctl => "etcdctl lock",
            Self::Python => "python-redis-lock",
            Self::RSLOCK_SPINNING => "rslock, never sleeping",
            Self::RSLOCK_POLLING => "rslock, polling within 1 ms",
            Self::Rslock(_) => "rslock",
            Self::LeaseManager => "kube-lease-manager",
            Self::ClientGo => "client-go",
            Self::Bare(0) | Self::BareRun(0) => "Floor: one message",
            Self::Bare(_) | Self::BareRun(_) => "Floor: one message, two round trips",
        })
    }
}

/// A way to elect a leader, with its settings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Peer {
    /// Which.
    pub kind: Kind,
    /// Its lease.
    pub lease: Duration,
}

/// What one candidate is told.
pub struct Briefing<'a> {
    /// Where its server is: URLs, or a kubeconfig.
    pub endpoint: &'a str,
    /// The election.
    pub name: &'a str,
    /// Its id.
    pub id: &'a str,
    /// Where its work records itself.
    pub journal: &'a work::Journal,
    /// The options of `work.c`.
    pub work: &'a [&'a str],
}

impl Peer {
    /// How often a leader renews. A fault is aimed at a random point of this cycle.
    pub fn cycle(self) -> Duration {
        match self.kind {
            Kind::Etcdctl => self.lease / 3,
            Kind::Python => self.lease * 2 / 3,
            Kind::LeaseManager => self.lease - Duration::from_secs(5).min(self.lease / 2),
            Kind::ClientGo => scheduler::timings(self.lease).retry,
            _ => self.lease / 5,
        }
    }

    /// A process that plays `role` with this library.
    pub fn playing(self, role: &str, endpoint: &str) -> Command {
        let mut command = match self.kind {
            Kind::Python => bare(PYTHON),
            Kind::Rslock(_) | Kind::LeaseManager => bare(RIVALS),
            _ => bare(std::env::current_exe().unwrap()),
        };
        command.env("BENCH_ROLE", role).env("BENCH_SERVER", endpoint);
        match self.kind {
            Kind::Bare(trips) | Kind::BareRun(trips) => {
                command.env("BENCH_ROLE", format!("bare-{role}")).env("BENCH_TRIPS", trips.to_string())
            }
            Kind::Python => command.arg(PYTHON_CANDIDATE),
            Kind::Rslock(retry) => command.env("BENCH_RETRY_MS", retry.to_string()),
            Kind::LeaseManager => command.env("KUBECONFIG", endpoint),
            _ => &mut command,
        };
        command.env("BENCH_LEASE_MS", self.lease.as_millis().to_string());
        command
    }

    /// One candidate.
    pub fn candidate(self, Briefing { endpoint, name, id, journal, work }: Briefing) -> Command {
        let running = |mut command: Command| {
            command.env("TENURE_ID", id).arg("--").arg(*WORK).arg(journal.path()).args(work);
            command
        };
        let runner = |program: &str, arguments: &[&str], variable: &str| {
            let mut command = bare(program);
            command.env(variable, endpoint).args(arguments);
            running(command)
        };
        let library = |role| {
            let mut command = self.playing(role, endpoint);
            command.env("BENCH_NAME", name).env("BENCH_ID", id).env("BENCH_JOURNAL", journal.path());
            command
        };
        let (lease, seconds) = (format!("{:?}", self.lease), self.lease.as_secs().to_string());
        match self.kind {
            Kind::Run => runner(TENURE, &["run", "--name", name, "--lease", &lease], "TENURE_REDIS"),
            Kind::Etcdctl => runner("etcdctl", &["lock", "--ttl", &seconds, name], "ETCDCTL_ENDPOINTS"),
            Kind::ClientGo => scheduler::command(endpoint, name, self.lease),
            Kind::Elector => library("elector"),
            Kind::Lock | Kind::Python | Kind::Rslock(_) | Kind::Bare(_) => library("lock"),
            Kind::BareRun(_) => running(self.playing("run", endpoint)),
            Kind::LeaseManager => library("lease"),
        }
    }
}

impl fmt::Display for Peer {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            Kind::Bare(_) | Kind::BareRun(_) => self.kind.fmt(out),
            _ => write!(out, "{} ({} s lease)", self.kind, self.lease.as_secs_f64()),
        }
    }
}

/// A program with none of the caller's settings.
pub fn bare(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap_or_default());
    command
}
