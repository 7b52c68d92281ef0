//! A child process that is killed when the test ends, and whose output a failing test shows.

use std::process::{Child, Command, ExitStatus, Stdio};

use rustix::process::Pid;
pub use rustix::process::Signal;
use tempfile::NamedTempFile;

use super::{eventually, until};

pub struct Process {
    child: Child,
    name: String,
    log: NamedTempFile,
}

impl Process {
    /// Starts the command, with both of its outputs in one log.
    pub fn spawn(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let output = || log.as_file().try_clone().unwrap();
        let name = command.get_program().to_string_lossy().into_owned();
        let child = command.stdin(Stdio::null()).stdout(output()).stderr(output()).spawn();
        Self { child: child.unwrap_or_else(|error| panic!("cannot start {name}: {error}; install it")), name, log }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// Signals it, unless it has ended: its pid may be another process's by then.
    pub fn signal(&mut self, signal: Signal) {
        if self.is_running() {
            rustix::process::kill_process(Pid::from_child(&self.child), signal).unwrap();
        }
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        eventually(&format!("{} exits", self.name), || self.child.try_wait().unwrap())
    }

    pub fn kill(&mut self) {
        self.signal(Signal::KILL);
        self.child.wait().unwrap();
    }

    /// All that it has written so far.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(self.log.path()).unwrap()).into_owned()
    }

    #[track_caller]
    pub fn await_log(&self, text: &str) {
        until(&format!("{} logs {text:?}", self.name), || self.log().contains(text));
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            eprintln!("--- {} ({})\n{}", self.name, self.pid(), lines[lines.len().saturating_sub(30)..].join("\n"));
        }
    }
}
