//! A `tenure run` process and its relatives.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::ops::{Deref, DerefMut};
use std::process::Command;
use std::time::Duration;

use rustix::process::{Pid, kill_process};

use super::{PATIENCE, Process, Signal, eventually, free_port, tenure, until};

/// The election that [`command`] enters.
pub const NAME: &str = "billing";
/// Its namespace.
pub const NAMESPACE: &str = "default";
/// Its lease, and its longest lease.
pub const LEASE: Duration = Duration::from_secs(2);

/// `tenure run`, up to and including `--`. The `flags` win over the constants above.
pub fn command(urls: &[String], id: &str, flags: &[&str]) -> Command {
    let (mut command, lease) = (tenure(), format!("{LEASE:?}"));
    command.args([
        "run",
        "--namespace",
        NAMESPACE,
        "--name",
        NAME,
        "--id",
        id,
        "--lease",
        &lease,
        "--max-lease",
        &lease,
    ]);
    command.args(urls.iter().flat_map(|url| ["--redis", url])).args(flags).arg("--");
    command
}

/// A value for `--http`.
pub fn free_address() -> String {
    format!("127.0.0.1:{}", free_port())
}

/// A replica, as its outer supervisor's [`Process`]. Dropping it kills both supervisors, so nobody releases.
pub struct Replica {
    process: Process,
    http: Option<String>,
}

impl Replica {
    /// Starts a [`command`] to which the work has been added.
    pub fn start(command: &mut Command) -> Self {
        let http = command.get_args().skip_while(|flag| *flag != "--http").nth(1);
        Self { http: http.map(|address| address.to_str().unwrap().into()), process: Process::spawn(command) }
    }

    /// Waits until it says that it stands by.
    #[track_caller]
    pub fn standing_by(self) -> Self {
        self.await_log("standing by");
        self
    }

    /// The outer supervisor.
    pub fn outer(&self) -> i32 {
        self.pid() as i32
    }

    /// The inner supervisor, which is the outer one's first child that runs the same program.
    #[track_caller]
    pub fn inner(&self) -> i32 {
        let program = |pid| std::fs::read_link(format!("/proc/{pid}/exe")).ok();
        let is_inner = |pid: &i32| program(*pid).is_some_and(|path| Some(path) == program(self.outer()));
        eventually("there is an inner supervisor", || children(self.outer()).into_iter().find(is_inner))
    }

    /// Signals both supervisors. Neither can react to what the other got.
    pub fn signal_both(&self, what: Signal) {
        let (outer, inner) = (self.outer(), self.inner());
        // An inner process that outlived the outer one, even stopped, would be woken by the kernel and release.
        if what == Signal::KILL {
            halt(outer);
        }
        signal(inner, what);
        signal(outer, what);
    }

    /// Waits for the exit status.
    #[track_caller]
    pub fn status(&mut self) -> i32 {
        self.wait().code().expect("run exits by itself")
    }

    /// Sends SIGTERM, and waits for the exit status.
    #[track_caller]
    pub fn stop(&mut self) -> i32 {
        self.signal(Signal::TERM);
        self.status()
    }

    /// The status and the body of an answer from `--http`.
    #[track_caller]
    pub fn get(&self, path: &str) -> (u16, String) {
        super::http::get(self.http.as_ref().expect("the replica has --http"), path)
    }
}

impl Deref for Replica {
    type Target = Process;

    fn deref(&self) -> &Process {
        &self.process
    }
}

impl DerefMut for Replica {
    fn deref_mut(&mut self) -> &mut Process {
        &mut self.process
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        if self.is_running() {
            // Once stopped it reaps nothing, so its children's ids stay theirs.
            halt(self.outer());
            for child in children(self.outer()).into_iter().filter_map(Pid::from_raw) {
                _ = kill_process(child, Signal::KILL);
            }
        }
    }
}

/// Signals a process that descends from this test.
#[track_caller]
pub fn signal(pid: i32, what: Signal) {
    assert!(pid > 1, "{pid} is not a process of this test");
    kill_process(Pid::from_raw(pid).unwrap(), what).unwrap();
}

/// Stops a child of this test, and waits until that has taken effect.
fn halt(pid: i32) {
    signal(pid, Signal::STOP);
    until("the outer supervisor is stopped", || matches!(state(pid), Some('T' | 't' | 'Z')));
}

/// A process's children, oldest first.
pub fn children(pid: i32) -> Vec<i32> {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let list: String = threads.flat_map(|thread| std::fs::read_to_string(thread.path().join("children"))).collect();
    list.split_whitespace().map(|child| child.parse().unwrap()).collect()
}

/// Waits until a process has exactly one child.
#[track_caller]
pub fn only_child(pid: i32) -> i32 {
    eventually(&format!("{pid} has one child"), || <[i32; 1]>::try_from(children(pid)).ok())[0]
}

/// Whether a process has not ended.
pub fn is_alive(pid: i32) -> bool {
    state(pid).is_some_and(|state| state != 'Z')
}

/// Whether a process waits, having dealt with whatever woke it.
pub fn is_idle(pid: i32) -> bool {
    state(pid) == Some('S')
}

fn state(pid: i32) -> Option<char> {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?.rsplit_once(") ")?.1.chars().next()
}
