//! One election among `tenure run` processes, judged by what their work records.

use std::time::Duration;

use crate::servers::ask;
use crate::support::replica::{self, Replica};
use crate::support::work::{Journal, Span};
use crate::support::{Redis, tenure, until};

/// Long enough for a busy machine to keep it, and short enough to be waited out.
pub const LEASE: Duration = Duration::from_secs(3);
/// Long enough to make new connections in, on a very busy machine.
pub const AMPLE_LEASE: Duration = Duration::from_secs(8);
/// Long enough to outlast a failover.
pub const LONG_LEASE: Duration = Duration::from_secs(20);

/// Timeouts that a busy machine does not reach. Flags win over them.
const PATIENT: [(&str, &str); 2] = [("TENURE_TIMEOUT", "10s"), ("TENURE_CONNECT_TIMEOUT", "10s")];

pub struct Election {
    pub journal: Journal,
    url: String,
    lease: Duration,
    flags: Vec<String>,
}

impl Election {
    pub fn at(url: &str) -> Self {
        Self { journal: Journal::new(), url: url.into(), lease: LEASE, flags: Vec::new() }
    }

    pub fn lease(self, lease: Duration) -> Self {
        Self { lease, ..self }
    }

    /// Adds connection flags.
    pub fn with(mut self, flags: &[impl AsRef<str>]) -> Self {
        self.flags.extend(flags.iter().map(|flag| flag.as_ref().into()));
        self
    }

    /// Runs another verb with the same connection flags. Returns whether it succeeded, and all that it wrote.
    pub fn verb(&self, words: &[&str]) -> (bool, String) {
        let mut command = tenure();
        command.envs(PATIENT);
        command.args(words).args(["--namespace", replica::NAMESPACE, "--redis", &self.url]).args(&self.flags);
        let output = command.output().unwrap();
        (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }

    /// Runs a verb that must succeed.
    #[track_caller]
    pub fn must(&self, words: &[&str]) -> String {
        let (succeeded, output) = self.verb(words);
        assert!(succeeded, "{words:?}: {output}");
        output
    }

    /// Starts a candidate whose work ignores SIGTERM.
    pub fn join(&self, id: &str) -> Replica {
        self.join_with(&self.url, id, &[])
    }

    /// Starts a candidate with a way to Redis, or flags, of its own.
    pub fn join_with(&self, url: &str, id: &str, own: &[&str]) -> Replica {
        let lease = format!("{:?}", self.lease);
        let mut flags = vec!["--lease", &lease, "--max-lease", &lease, "--grace", "100ms"];
        flags.extend(self.flags.iter().map(String::as_str).chain(own.iter().copied()));
        Replica::start(replica::command(&[url.into()], id, &flags).envs(PATIENT).args(self.journal.work(&["stubborn"])))
    }

    /// Ends the quarantine, and starts the candidate `a`, which then leads.
    #[track_caller]
    pub fn lead(&self) -> Replica {
        self.lead_through(&self.url)
    }

    #[track_caller]
    pub fn lead_through(&self, url: &str) -> Replica {
        self.must(&["init"]);
        let leader = self.join_with(url, "a", &[]);
        self.journal.span(0);
        leader
    }

    /// Asserts that the first work goes on for a whole lease from now, which takes a renewal, and that no other ran.
    #[track_caller]
    pub fn assert_undisturbed(&self) {
        self.assert_one_leadership_after(self.lease);
    }

    /// Asserts that the first leader comes to renew on this server, without a break in its work.
    #[track_caller]
    pub fn assert_leader_moves_to(&self, redis: &Redis) {
        let mut stamps = Vec::new();
        until("the leader has renewed twice on the new primary", || {
            let entry = ask::<Option<String>>(redis.port, &["HGET", crate::servers::LEDGER, ":billing"]);
            stamps.extend(entry.ok().flatten().filter(|entry| entry.ends_with(" a")));
            stamps.dedup();
            stamps.len() > 1
        });
        self.assert_one_leadership_after(Duration::ZERO);
    }

    #[track_caller]
    fn assert_one_leadership_after(&self, time: Duration) {
        self.journal.works_for(time);
        let spans = self.journal.assert_exclusive();
        assert_eq!(spans.len(), 1, "{spans:?}");
    }

    /// Asserts that a second leadership begins, after the first has ended.
    #[track_caller]
    pub fn successor(&self) -> Span {
        self.journal.span(1);
        self.journal.assert_exclusive().remove(1)
    }
}
