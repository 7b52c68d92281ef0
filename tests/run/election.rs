//! The stage of most tests: one Redis, one name and one journal.

use std::process::Command;

use tenure::protocol::{Ending, Hold};

use crate::support::replica::{self, NAME, Replica};
use crate::support::work::{Journal, Span};
use crate::support::{Redis, eventually};

/// Far longer than any test waits, so that a handover under it proves a release.
pub const ENDLESS_LEASE: &[&str] = &["--lease", "10m", "--max-lease", "10m"];

pub struct Election {
    pub journal: Journal,
    pub redis: Redis,
}

impl Election {
    pub fn new() -> Self {
        Self { journal: Journal::new(), redis: Redis::ready() }
    }

    /// `tenure run`, up to and including `--`.
    pub fn run(&self, id: &str, flags: &[&str]) -> Command {
        replica::command(&[self.redis.url()], id, flags)
    }

    /// A replica whose work records itself, with these options.
    pub fn start(&self, id: &str, flags: &[&str], work: &[&str]) -> Replica {
        Replica::start(self.run(id, flags).args(self.journal.work(work)))
    }

    /// The first replica, once its work runs.
    pub fn leader(&self, flags: &[&str], work: &[&str]) -> (Replica, Span) {
        (self.start("leader", flags, work), self.journal.span(0))
    }

    /// Another replica, once it has seen the leader.
    pub fn standby(&self, flags: &[&str]) -> Replica {
        let standby = self.start("standby", flags, &[]);
        // Only the line that names a leader has a token.
        standby.await_log("token");
        standby
    }

    /// Waits for the second leadership, and checks that it came after the first had ended.
    pub fn assert_handover(&self) -> Span {
        let successor = self.journal.span(1);
        self.journal.assert_exclusive();
        successor
    }

    pub fn pause(&self, paused: bool) {
        self.redis.with_client(async |client| client.hold(NAME, Hold::Manual, paused, "a test").await.unwrap());
    }

    /// How the history says that this leadership ended.
    pub fn ending(&self, span: &Span) -> (Ending, Option<u8>) {
        eventually("the history has an ending", || {
            let history = self.redis.with_client(async |client| client.inspect(NAME).await.unwrap().history);
            let record = history.into_iter().find(|record| record.token == span.token)?;
            Some((record.reason?, record.status))
        })
    }
}

/// `command`, run by `wrapper`.
pub fn wrap(wrapper: &[&str], command: &Command) -> Command {
    let mut wrapped = Command::new(wrapper[0]);
    wrapped.args(&wrapper[1..]).arg(command.get_program()).args(command.get_args());
    wrapped.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    wrapped.env("PATH", std::env::var_os("PATH").unwrap());
    wrapped
}
