//! The guarded work of the tests, and the judge of what it recorded. The options are listed in `work.c`.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

use super::eventually;

/// The source of the work, for those who need another build of it.
pub const SOURCE: &str = include_str!("work.c");

/// The clock of the journal.
pub fn now() -> Duration {
    tenure::elector::clock::now().0
}

/// The work's executable.
pub fn program() -> &'static Path {
    static PROGRAM: OnceLock<PathBuf> = OnceLock::new();
    PROGRAM.get_or_init(|| compile(SOURCE))
}

/// The executable of a C program, which is built once for each version of its source.
pub fn compile(source: &str) -> PathBuf {
    let mut version = DefaultHasher::new();
    source.hash(&mut version);
    let home = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let program = home.join(format!("work-{:x}", version.finish()));
    if !program.exists() {
        // Tests in other processes may be doing the same, so the result is moved into place whole.
        let scratch = tempfile::tempdir_in(home).unwrap();
        std::fs::write(scratch.path().join("work.c"), source).unwrap();
        let flags = ["-O1", "-Wall", "-Wextra", "-Werror", "-pthread", "work.c", "-o", "work"];
        assert!(Command::new("cc").args(flags).current_dir(&scratch).status().expect("cc runs").success());
        std::fs::rename(scratch.path().join("work"), &program).unwrap();
    }
    program
}

/// One line of a journal.
#[derive(Clone, Debug)]
pub struct Stamp {
    /// The work's `TENURE_TOKEN`.
    pub token: u64,
    /// When the process was alive.
    pub at: Duration,
    /// Its id, in its own PID namespace.
    pub pid: i32,
    /// `start`, `tick`, `signal-N`, `child`, `escaped` or `exit`.
    pub event: String,
    /// The work's `TENURE_ID`.
    pub id: String,
}

impl Stamp {
    fn parse(line: &str) -> Option<Self> {
        let mut fields = line.strip_suffix('\n')?.splitn(5, ' ');
        Some(Self {
            token: fields.next()?.parse().ok()?,
            at: Duration::from_nanos(fields.next()?.parse().ok()?),
            pid: fields.next()?.parse().ok()?,
            event: fields.next()?.into(),
            id: fields.next()?.into(),
        })
    }
}

/// The time in which any process of one leadership's work was alive.
#[derive(Clone, Debug)]
pub struct Span {
    /// The leadership's token.
    pub token: u64,
    /// The replica's id.
    pub id: String,
    /// The command's process, in its own PID namespace.
    pub pid: i32,
    /// The first stamp.
    pub first: Duration,
    /// The latest stamp.
    pub last: Duration,
}

/// The stamps in a journal's text. A line that is still being written is left out.
pub fn stamps(text: &str) -> Vec<Stamp> {
    text.split_inclusive('\n').filter_map(Stamp::parse).collect()
}

/// One span for each token of each replica, in the order in which they began.
pub fn spans(stamps: &[Stamp]) -> Vec<Span> {
    let mut spans: Vec<Span> = Vec::new();
    for Stamp { token, at, pid, id, event } in stamps {
        match spans.iter_mut().rfind(|span| span.token == *token && span.id == *id && event != "start") {
            Some(span) => (span.first, span.last) = (span.first.min(*at), span.last.max(*at)),
            None => spans.push(Span { token: *token, id: id.clone(), pid: *pid, first: *at, last: *at }),
        }
    }
    spans.sort_by_key(|span| span.first);
    spans
}

/// Each breach of the guarantee: work that began before the previous had ended, or a token that did not rise.
pub fn breaches(spans: &[Span]) -> Vec<String> {
    let breach = |[old, new]: &[Span; 2]| match old.last.checked_sub(new.first) {
        Some(overlap) => Some(format!("{old:?} and {new:?} overlap by {overlap:?}")),
        None => (new.token <= old.token).then(|| format!("the token did not rise from {old:?} to {new:?}")),
    };
    spans.array_windows().filter_map(breach).collect()
}

/// The file in which all the work of one election records itself. Dropping it ends any work that is left.
pub struct Journal(tempfile::NamedTempFile);

impl Default for Journal {
    fn default() -> Self {
        Self::new()
    }
}

impl Journal {
    /// An empty journal.
    pub fn new() -> Self {
        Self(tempfile::NamedTempFile::new().unwrap())
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// The command line of work that records here.
    pub fn work(&self, options: &[&str]) -> Vec<OsString> {
        [program().into(), self.path().into()].into_iter().chain(options.iter().map(OsString::from)).collect()
    }

    /// Everything recorded so far.
    pub fn stamps(&self) -> Vec<Stamp> {
        stamps(&std::fs::read_to_string(self.path()).unwrap())
    }

    /// Every leadership's work so far.
    pub fn spans(&self) -> Vec<Span> {
        spans(&self.stamps())
    }

    /// Waits for the work of the leadership with this index, counted from 0.
    pub fn span(&self, index: usize) -> Span {
        eventually(&format!("the work of leadership {index} starts"), || self.spans().get(index).cloned())
    }

    /// Waits until this work records `event`.
    pub fn event(&self, span: &Span, event: &str) -> Stamp {
        let is_it = |stamp: &Stamp| stamp.token == span.token && stamp.event == event;
        eventually(&format!("the work of {} records {event}", span.id), || self.stamps().into_iter().find(is_it))
    }

    /// Waits until some work has gone on for `time` from now, and returns it.
    pub fn works_for(&self, time: Duration) -> Span {
        let until = now() + time;
        std::thread::sleep(time);
        eventually("the work goes on", || self.spans().pop().filter(|span| span.last >= until))
    }

    /// Asserts the guarantee, after giving work that should be gone the time to show itself. Returns the spans.
    pub fn assert_exclusive(&self) -> Vec<Span> {
        std::thread::sleep(Duration::from_millis(100));
        let spans = self.spans();
        assert!(!spans.is_empty(), "no work ran");
        assert_eq!(breaches(&spans), [""; 0]);
        spans
    }
}
