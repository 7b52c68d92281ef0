//! How long a transfer leaves without work, and how fast `status` and the console are with 1,000 elections.

#[path = "../tests/support/console.rs"]
mod caller;
#[path = "../tests/support/mod.rs"]
mod support;

use std::process::Command;
use std::time::{Duration, Instant};

use tenure::{Client, Elector};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use self::caller::Caller;
use self::support::replica::{self, NAME, Replica};
use self::support::work::Journal;
use self::support::{Process, Redis, eventually, tenure, until};

const ROUNDS: usize = 30;
const ELECTIONS: usize = 1000;
const CANDIDATES: usize = 3;
/// The time between rounds, in which everything settles.
const REST: Duration = Duration::from_millis(170);

fn main() {
    println!("{:<58}{:>9}{:>9}{:>9}   (ms, {ROUNDS} rounds)", "", "median", "worst", "target");
    report("transfer: time without work", transfers(), 10);
    for namespaces in [1, 100] {
        let mut crowd = Crowd::gather(namespaces);
        let setting = format!("{ELECTIONS} elections in {namespaces} namespace(s)");
        report(&format!("status: {setting}"), crowd.statuses(), 200);
        report(&format!("console sends a new leader: {setting}"), crowd.updates(), 250);
    }
}

fn report(what: &str, mut times: Vec<Duration>, target: u32) {
    times.sort();
    let [median, worst] = [times.len() / 2, times.len() - 1].map(|at| times[at].as_secs_f64() * 1e3);
    println!("{what:<58}{median:>9.1}{worst:>9.1}{target:>9}");
}

fn verb(redis: &Redis, words: &[&str]) -> Command {
    let mut command = tenure();
    command.args(words).args(["--redis", &redis.url()]);
    command
}

fn output(mut command: Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// From the old work's last stamp to the new work's first.
fn transfers() -> Vec<Duration> {
    let (redis, journal, ids) = (Redis::ready(), Journal::new(), ["a", "b", "c"]);
    let start = |id| Replica::start(replica::command(&[redis.url()], id, &[]).args(journal.work(&[])));
    let _leader = start(ids[0]);
    journal.span(0);
    let _standbys = [ids[1], ids[2]].map(|id| start(id).standing_by());
    for to in ids.iter().cycle().skip(1).take(ROUNDS) {
        std::thread::sleep(REST);
        output(verb(&redis, &["transfer", "--namespace", "default", "--name", NAME, "--to", to]));
    }
    journal.span(ROUNDS);
    journal.assert_exclusive().array_windows().map(|[old, new]| new.first - old.last).collect()
}

/// Live elections, with the default lease.
struct Crowd {
    _candidates: tokio::runtime::Runtime,
    /// When each leadership began, and its token.
    elected: UnboundedReceiver<(Instant, u64)>,
    redis: Redis,
}

impl Crowd {
    fn gather(namespaces: usize) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let (redis, (herald, mut elected), _inside) = (Redis::start(), unbounded_channel(), runtime.enter());
        for namespace in (0..namespaces).map(|index| format!("team-{index}")) {
            redis.init(&namespace);
            for id in 0..CANDIDATES {
                let client = Client::new(&redis.url().as_str().into(), &namespace, Duration::from_secs(10)).unwrap();
                for index in 0..ELECTIONS / namespaces {
                    let elector = client.elector(format!("job-{index}")).id(format!("pod-{id}")).build().unwrap();
                    runtime.spawn(campaign(elector, herald.clone()));
                }
            }
        }
        until("every election is led", || {
            output(verb(&redis, &["status", "-A"])).matches(" led ").count() == ELECTIONS
        });
        while elected.try_recv().is_ok() {}
        Self { _candidates: runtime, elected, redis }
    }

    /// From starting the process to its exit.
    fn statuses(&self) -> Vec<Duration> {
        let time = |_| {
            std::thread::sleep(REST);
            let start = Instant::now();
            let text = output(verb(&self.redis, &["status", "--all-namespaces"]));
            assert!(text.lines().count() > ELECTIONS);
            start.elapsed()
        };
        (0..ROUNDS).map(time).collect()
    }

    /// From a successor's election to the arrival of the frame that names it.
    fn updates(&mut self) -> Vec<Duration> {
        let console = Process::spawn(&mut verb(&self.redis, &["console", "--http", "127.0.0.1:0"]));
        let mut frames = eventually("the console prints its link", || Caller::invited(&console.log())).get("/api/live");
        let first = frames.next().unwrap();
        let mut token = first["changed"]["team-0/job-0"]["token"].as_u64();
        let time = |_| {
            std::thread::sleep(REST);
            let mut step_down =
                Process::spawn(&mut verb(&self.redis, &["step-down", "-n", "team-0", "--name", "job-0"]));
            token = frames
                .by_ref()
                .take(100)
                .find_map(|frame| frame["changed"]["team-0/job-0"]["token"].as_u64().filter(|&new| Some(new) > token));
            let arrived = Instant::now();
            assert!(step_down.wait().success());
            arrived - std::iter::from_fn(|| self.elected.blocking_recv()).find(|new| Some(new.1) == token).unwrap().0
        };
        (0..ROUNDS).map(time).collect()
    }
}

async fn campaign(elector: Elector, herald: UnboundedSender<(Instant, u64)>) {
    while let Ok(leadership) = elector.campaign().await {
        _ = herald.send((Instant::now(), leadership.token()));
        leadership.lost().await;
    }
}
