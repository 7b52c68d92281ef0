//! Faults that arise inside the inner process, which no signal can cause.
//!
//! Each test runs this executable again as its replica, with a fault of its own beside the real supervisor.

use std::process::Command;
use std::sync::Once;
use std::time::Duration;

use tenure::Elector;
use tenure::elector::{Activity, clock};
use tenure::supervisor::{self, Handle, Hooks, Mode, Plan, Program, Side};

use crate::election::{ENDLESS_LEASE, Election};
use crate::support::replica::{LEASE, NAME, NAMESPACE, Replica, is_alive, signal};
use crate::support::{Signal, eventually};

const ENDLESS: Duration = Duration::from_secs(600);

/// In the test, starts a replica. In that replica, supervises with the hooks from `rig`, and never returns.
fn replica<H: Hooks>(lease: Duration, rig: impl FnOnce(&Elector, Handle) -> H) -> (Replica, Election) {
    let (Ok(url), Ok(work)) = (std::env::var("REPLICA_REDIS"), std::env::var("REPLICA_WORK")) else {
        let election = Election::new();
        // The harness's own thread only waits for the test, and must leave every signal to it.
        let mut command = Command::new("env");
        command.arg("--block-signal").arg(std::env::current_exe().unwrap());
        command.args([std::thread::current().name().unwrap(), "--exact", "--nocapture"]);
        let work = election.journal.work(&["stubborn", "escape"]).join("\n".as_ref());
        return (
            Replica::start(command.env("REPLICA_REDIS", election.redis.url()).env("REPLICA_WORK", work)),
            election,
        );
    };
    tracing_subscriber::fmt().init();
    let program = Program::find(work.lines().map(Into::into).collect(), &[]).unwrap();
    let status = match supervisor::split(Plan { program, mode: Mode::Standing, grace: Duration::ZERO }).unwrap() {
        Side::Outer(status) => status,
        Side::Inner(inner) => {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
            runtime.block_on(async {
                let builder = Elector::builder(url.as_str(), NAME).namespace(NAMESPACE).id("rigged");
                let elector = builder.lease(lease).max_lease(lease).build().unwrap();
                let hooks = rig(&elector, inner.handle());
                inner.run(&elector, hooks).await.unwrap()
            })
        }
    };
    std::process::exit(status.into());
}

/// In a replica, the path of the journal, which exists until the test is over.
fn journal() -> String {
    std::env::var("REPLICA_WORK").unwrap().lines().nth(1).unwrap().into()
}

#[test]
fn a_panic_in_the_renewing_task_stops_the_work_and_fails_loudly() {
    let (mut rigged, election) = replica(ENDLESS, |elector, _| {
        // A listener runs in the task that renews.
        elector.listen(|activity| assert!(!matches!(activity, Activity::Renewed(_)) || !is_doomed(), "rigged"));
    });
    let work = election.journal.span(0);
    election.journal.event(&work, "escaped");
    let _standby = election.standby(ENDLESS_LEASE);
    rigged.signal(Signal::USR2);
    election.journal.event(&work, "signal-12");
    // A job asks the holder for a sign of life, which is a renewal.
    let _job = election.start("job", &[ENDLESS_LEASE, &["--no-wait"]].concat(), &[]);
    assert_eq!(rigged.status(), 70);
    assert!(rigged.log().contains("panicked"));
    assert_ne!(election.assert_handover().id, "rigged");
}

fn is_doomed() -> bool {
    std::fs::read_to_string(journal()).unwrap().contains("signal-12")
}

#[test]
fn a_leadership_that_is_stale_on_arrival_starts_no_work() {
    let (rigged, election) = replica(LEASE, |elector, _| {
        let stall = Once::new();
        elector.listen(move |_| {
            stall.call_once(|| {
                std::thread::sleep(LEASE * 72 / 100);
                println!("stalled until {} after the first election", clock::wall());
            });
        });
    });
    let stalled_until: u64 = number_after("stalled until ", &rigged);
    assert!(election.journal.span(0).token >= stalled_until, "the first leadership started work");
    assert!(rigged.log().contains("elected too late"));
}

fn number_after<T: std::str::FromStr>(words: &str, replica: &Replica) -> T {
    eventually(words, || replica.log().split_once(words)?.1.split_once(' ')?.0.parse().ok())
}

struct Daemonise(Handle);

impl Hooks for Daemonise {
    async fn after_start(&self) -> Result<(), String> {
        let mut command = Command::new("sh");
        command.args(["-c", r#"while [ -e "$0" ]; do sleep 0.1; done & echo "daemon $! started""#, &journal()]);
        self.0.run(command).await.map(drop).map_err(|error| error.to_string())
    }

    async fn before_stop(&self) {}
}

#[test]
fn what_a_hook_leaves_behind_is_not_the_work() {
    let (rigged, election) = replica(ENDLESS, |_, handle| Daemonise(handle));
    let daemon = number_after("daemon ", &rigged);
    let (work, inner) = (election.journal.span(0), rigged.inner());
    // First the inner supervisor sweeps, then the outer one.
    election.pause(true);
    election.ending(&work);
    election.pause(false);
    election.journal.span(1);
    signal(inner, Signal::KILL);
    election.journal.span(2);
    election.journal.assert_exclusive();
    assert!(is_alive(daemon));
}
