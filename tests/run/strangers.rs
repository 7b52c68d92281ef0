//! `run` as PID 1, and beside processes that are not the work.

use std::process::Command;

use crate::election::{ENDLESS_LEASE, Election, wrap};
use crate::support::replica::{Replica, children, is_alive, only_child, signal};
use crate::support::work::Journal;
use crate::support::{Signal, eventually, until};

/// A leader that is PID 1 of a new namespace. Every pid here is read outside that namespace.
struct Container {
    unshare: Replica,
    init: i32,
}

impl Container {
    fn start(election: &Election, own_proc: bool, work: &[&str]) -> Self {
        let mut unshare = vec!["unshare", "--user", "--map-root-user", "--pid", "--kill-child"];
        unshare.extend(own_proc.then_some("--mount-proc"));
        let mut run = election.run("leader", ENDLESS_LEASE);
        let unshare = Replica::start(&mut wrap(&unshare, run.args(election.journal.work(work)).arg("escape")));
        election.journal.event(&election.journal.span(0), "escaped");
        Self { init: only_child(unshare.outer()), unshare }
    }

    /// Leaves an orphan in the container, as `kubectl exec` can, and returns it once PID 1 has adopted it.
    fn orphan(&self) -> i32 {
        let before = children(self.init);
        let enter = ["--target", &self.init.to_string(), "--user", "--preserve-credentials", "--pid"];
        assert!(Command::new("nsenter").args(enter).args(["sh", "-c", "sleep 600 &"]).status().unwrap().success());
        eventually("PID 1 adopts the orphan", || children(self.init).into_iter().find(|pid| !before.contains(pid)))
    }
}

#[test]
fn as_pid_1_it_passes_on_signals_reaps_orphans_and_gives_the_status() {
    let election = Election::new();
    let mut container = Container::start(&election, true, &["status=5"]);
    let _standby = election.standby(ENDLESS_LEASE);
    let [reaped, _lingering] = [container.orphan(), container.orphan()];
    signal(reaped, Signal::KILL);
    until("the orphan is reaped", || !children(container.init).contains(&reaped));
    signal(container.init, Signal::TERM);
    assert_eq!(container.unshare.status(), 5);
    election.assert_handover();
}

#[test]
fn as_pid_1_it_sweeps_up_the_work_and_spares_strangers() {
    for own_proc in [true, false] {
        let election = Election::new();
        let container = Container::start(&election, own_proc, &["stubborn"]);
        let inner = only_child(container.init);
        let stranger = container.orphan();
        signal(inner, Signal::KILL);
        election.assert_handover();
        assert!(is_alive(stranger));
    }
}

#[test]
fn children_from_before_the_start_are_not_the_work() {
    let (election, elsewhere) = (Election::new(), Journal::new());
    let helper = elsewhere.work(&["escape"]).join(" ".as_ref());
    let mut run = election.run("leader", ENDLESS_LEASE);
    run.args(election.journal.work(&["escape"]));
    let mut leader = Replica::start(wrap(&["sh", "-c", r#"$HELPER & exec "$@""#, "sh"], &run).env("HELPER", helper));
    election.journal.event(&election.journal.span(0), "escaped");
    let (helper, grandchild) = (elsewhere.span(0).pid, elsewhere.event(&elsewhere.span(0), "escaped").pid);
    // Its own child is adopted in turn.
    signal(helper, Signal::KILL);
    signal(leader.inner(), Signal::KILL);
    election.assert_handover();
    assert_eq!(leader.stop(), 0);
    assert!(is_alive(grandchild));
}
