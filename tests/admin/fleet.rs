//! Candidates for one election, and an operator at their command line.

use std::process::{Command, Output};
use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::support::replica::{self, NAME, Replica};
use crate::support::work::{self, Journal};
use crate::support::{Redis, eventually, tenure};

/// Long enough that a busy machine loses no leader. No test with this lease waits for it to end.
pub const LONG: [&str; 4] = ["--lease", "10s", "--max-lease", "10s"];

pub struct Fleet {
    pub nodes: Vec<Redis>,
    pub journal: Journal,
    flags: &'static [&'static str],
}

impl Fleet {
    /// One node, and candidates with a long lease.
    pub fn new() -> Self {
        Self::on(1, &LONG)
    }

    /// One node, and candidates with the short [`replica::LEASE`].
    pub fn brisk() -> Self {
        Self::on(1, &[])
    }

    pub fn on(nodes: usize, flags: &'static [&'static str]) -> Self {
        Self { nodes: (0..nodes).map(|_| Redis::ready()).collect(), journal: Journal::new(), flags }
    }

    pub fn urls(&self) -> Vec<String> {
        self.nodes.iter().map(Redis::url).collect()
    }

    /// Starts a candidate, and waits until it is listed. The first one is also awaited as the leader.
    pub fn join_with(&self, id: &str, flags: &[&str], work: &[&str]) -> Replica {
        let mut command = replica::command(&self.urls(), id, &[self.flags, flags].concat());
        let replica = Replica::start(command.args(self.journal.work(work)));
        let status = self.await_status(&format!("{id} is listed"), |status| ids(&status["candidates"]).contains(&id));
        if status["paused"] == false {
            self.journal.span(0);
        }
        replica
    }

    pub fn join(&self, id: &str) -> Replica {
        self.join_with(id, &[], &[])
    }

    /// `a`, which leads, then `b` and `c`.
    pub fn trio(&self) -> [Replica; 3] {
        ["a", "b", "c"].map(|id| self.join(id))
    }

    /// A verb with the connection flags.
    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = tenure();
        command.args(words).env("TENURE_REDIS", self.urls().join(" ")).env("TENURE_TIMEOUT", "10s");
        command.env("TENURE_NAMESPACE", "default").env("TENURE_MAX_LEASE", "2s").env("USER", "sam");
        command
    }

    fn run(&self, words: &[&str]) -> Output {
        self.command(words).args(["--name", NAME]).output().unwrap()
    }

    /// What a verb on the election prints when it succeeds.
    #[track_caller]
    pub fn ok(&self, words: &[&str]) -> String {
        succeeded(self.run(words))
    }

    /// The error of a verb on the election.
    #[track_caller]
    pub fn fails(&self, words: &[&str]) -> String {
        failed(self.run(words))
    }

    #[track_caller]
    pub fn json(&self, words: &[&str]) -> Value {
        self.ok(&[words, &["--output", "json"]].concat()).parse().unwrap()
    }

    #[track_caller]
    pub fn await_status(&self, what: &str, holds: impl Fn(&Value) -> bool) -> Value {
        eventually(what, || Some(self.json(&["status"])).filter(&holds))
    }

    /// Asserts that no work overlapped, and that `history` tells of the same leaderships as the work does, with these
    /// reasons, oldest first.
    #[track_caller]
    pub fn assert_history(&self, reasons: &[Option<&str>]) {
        self.journal.span(reasons.len() - 1);
        let (spans, history) = (self.journal.assert_exclusive(), self.json(&["history"]));
        let history: Vec<_> = history.as_array().unwrap().iter().rev().collect();
        assert_eq!(history.iter().map(|past| past["reason"].as_str()).collect::<Vec<_>>(), reasons);
        assert_eq!(spans.len(), history.len());
        // The journal has another clock, and the two cannot be read at one instant.
        let (boot, slack) = (work::now(), Duration::from_millis(50));
        let (wall, slack) = (SystemTime::now(), slack + (work::now() - boot));
        let time = |text: &Value| text.as_str().map(|text| humantime::parse_rfc3339(text).unwrap());
        for (span, past) in spans.iter().zip(history) {
            assert_eq!((past["id"].as_str(), past["token"].as_u64()), (Some(&*span.id), Some(span.token)));
            assert_eq!(past["end"].is_null(), past["reason"].is_null());
            assert!(time(&past["start"]).unwrap() <= wall - boot + span.first + slack, "{past} began after {span:?}");
            let end = time(&past["end"]).filter(|_| past["reason"] != "expired");
            assert!(end.is_none_or(|end| wall - boot + span.last <= end + slack), "{past} ended before {span:?}");
        }
    }
}

#[track_caller]
pub fn succeeded(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
pub fn failed(output: Output) -> String {
    assert_eq!(output.status.code(), Some(1), "{}", String::from_utf8_lossy(&output.stdout));
    String::from_utf8(output.stderr).unwrap()
}

/// One text field of each object in a list.
pub fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}

pub fn ids(list: &Value) -> Vec<&str> {
    each(list, "id")
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
