//! What every Rust library is put through, tenure and rivals alike. The harness gives it `BENCH_*` variables.

use std::fs::File;
use std::io::Write;
use std::rc::Rc;
use std::str::FromStr;
use std::time::{Duration, Instant};

use redis::io::tcp::TcpSettings;
use redis::{ConnectionInfo, IntoConnectionInfo};
use rustix::time::{ClockId, clock_gettime};
use tokio::signal::unix::{Signal, SignalKind, signal};

/// How often work records that it is alive, as `work.c` does.
const TICK: Duration = Duration::from_millis(4);
/// How long a process stays after its release, so that its exit takes no CPU from the successor.
const LINGER: Duration = Duration::from_millis(20);

/// The value of `BENCH_{name}`.
pub fn setting<T: FromStr>(name: &str) -> T {
    let value = std::env::var(format!("BENCH_{name}")).ok().and_then(|text| text.parse().ok());
    value.unwrap_or_else(|| panic!("BENCH_{name} is missing or malformed; only the `peers` benchmark runs this"))
}

/// The lease to ask for.
pub fn lease() -> Duration {
    Duration::from_millis(setting("LEASE_MS"))
}

/// The Redis nodes.
pub fn urls() -> Vec<String> {
    setting::<String>("SERVER").split(' ').map(String::from).collect()
}

/// A node whose connections send at once, as tenure's do.
pub fn without_delay(url: String) -> ConnectionInfo {
    url.into_connection_info().unwrap().set_tcp_settings(TcpSettings::default().set_nodelay(true))
}

/// Plays a role on one thread, which leaves another core to the server.
pub fn play(role: impl Future<Output = ()>) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    tokio::task::LocalSet::new().block_on(&runtime, async {
        role.await;
        tokio::time::sleep(LINGER).await;
    });
}

/// Guarded work inside the process, which keeps the same journal as `work.c`.
pub struct Work {
    journal: File,
    stop: Signal,
    id: String,
}

impl Work {
    /// Gets ready, and tells the harness so.
    pub fn prepare() -> Self {
        let journal = File::options().append(true).open(setting::<String>("JOURNAL")).unwrap();
        let work = Self { journal, stop: signal(SignalKind::terminate()).unwrap(), id: setting("ID") };
        println!("standing by");
        work
    }

    /// Works until SIGTERM, or until the library says that it may not.
    pub async fn run(&mut self, allowed: impl Fn() -> bool) {
        self.record("start");
        loop {
            let stopped = tokio::time::timeout(TICK, self.stop.recv()).await.is_ok();
            if !allowed() {
                return;
            }
            if stopped {
                return self.record("exit");
            }
            self.record("tick");
        }
    }

    fn record(&mut self, event: &str) {
        let now = Duration::try_from(clock_gettime(ClockId::Boottime)).unwrap().as_nanos();
        self.journal.write_all(format!("0 {now} {} {event} {}\n", std::process::id(), self.id).as_bytes()).unwrap();
    }
}

/// Has `BENCH_COUNT` tasks each take and release their lock for `BENCH_MS`, and prints how often they did.
pub async fn count_pairs<L: 'static>(lock: impl Fn(String) -> L, pair: impl AsyncFn(&L) + 'static) {
    let locks: Vec<_> = (0..setting::<usize>("COUNT")).map(|task| lock(format!("lock-{task}"))).collect();
    // The first pair connects, and loads the scripts.
    pair(&locks[0]).await;
    let (pair, end) = (Rc::new(pair), Instant::now() + Duration::from_millis(setting("MS")));
    let repeat = |lock| {
        let pair = pair.clone();
        tokio::task::spawn_local(async move {
            let mut pairs = 0_u64;
            while Instant::now() < end {
                pair(&lock).await;
                pairs += 1;
            }
            pairs
        })
    };
    let (tasks, mut pairs): (Vec<_>, _) = (locks.into_iter().map(repeat).collect(), 0);
    for task in tasks {
        pairs += task.await.unwrap();
    }
    println!("{pairs}");
}
