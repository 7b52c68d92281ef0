//! `run` on a pseudo-terminal, which `script` provides.

use std::io::Write;
use std::process::{Child, Command, Stdio};

use crate::election::{ENDLESS_LEASE, Election, wrap};
use crate::support::replica::{self, is_alive, only_child};
use crate::support::until;

/// A shell script on a terminal, in which `$RUN` is a replica's command line.
struct Session {
    script: Child,
    screen: tempfile::NamedTempFile,
}

impl Session {
    fn open(run: &Command, script: &str) -> Self {
        let line = [run.get_program()].into_iter().chain(run.get_args()).collect::<Vec<_>>().join(" ".as_ref());
        let screen = tempfile::NamedTempFile::new().unwrap();
        // Tests that a shell runs in the background inherit SIGINT as ignored.
        let wrapper = ["env", "--default-signal", "script", "--quiet", "--return", "--command", script];
        let mut command = wrap(&wrapper, &Command::new("/dev/null"));
        command.env("RUN", line).env("SHELL", "/bin/sh").stdin(Stdio::piped()).stdout(screen.reopen().unwrap());
        Self { script: command.spawn().expect("script is installed"), screen }
    }

    fn press(&mut self, keys: &str) {
        self.script.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
    }

    fn shows(&self, text: &str) {
        until(&format!("the screen shows {text:?}"), || std::fs::read_to_string(&self.screen).unwrap().contains(text));
    }

    /// The process that `script` started.
    fn pid(&self) -> i32 {
        only_child(self.script.id() as i32)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.script.kill();
        let _ = self.script.wait();
    }
}

#[test]
fn the_work_reads_the_terminal_and_the_caller_gets_it_back() {
    let election = Election::new();
    let script = r#"$RUN sh -c 'read word; echo "work read $word"'; read word; echo "caller read $word""#;
    let mut session = Session::open(&election.run("a", ENDLESS_LEASE), script);
    session.press("one\ntwo\n");
    session.shows("work read one");
    session.shows("caller read two");
}

#[test]
fn ctrl_z_does_not_suspend_the_work_and_ctrl_c_ends_it() {
    let election = Election::new();
    let script = r#"$RUN sh -c 'echo ready; read word; echo "read $word"; exec cat'; echo "status $?""#;
    let mut session = Session::open(&election.run("a", ENDLESS_LEASE), script);
    session.shows("ready");
    session.press("\x1aon\n");
    session.shows("read on");
    session.press("\x03");
    session.shows("status 130");
}

#[test]
fn a_standby_outlasts_a_resize_but_not_its_terminal() {
    let election = Election::new();
    let (mut leader, _) = election.leader(ENDLESS_LEASE, &[]);
    let mut run = election.run("standby", ENDLESS_LEASE);
    run.args(election.journal.work(&[]));
    let [resized, closed] = [(); 2].map(|()| Session::open(&run, "exec $RUN"));
    for session in [&resized, &closed] {
        session.shows("standing by");
    }

    let standby = closed.pid();
    drop(closed);
    until("the standby follows its terminal", || !is_alive(standby));

    let terminal = format!("/proc/{}/fd/0", resized.pid());
    assert!(Command::new("stty").args(["-F", &terminal, "rows", "33"]).status().unwrap().success());
    until("the signal has been read", || replica::is_idle(resized.pid()));
    leader.stop();
    election.assert_handover();
}
