//! What the doctor has found, the verdict, and how both are shown.

use std::fmt;

use crate::protocol::majority;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Grade {
    Ok,
    /// Elections work, but less well than they could.
    Warn,
    /// The node cannot vote.
    Fail,
    /// The nodes are not what their URLs say, so even a majority of them is not to be relied on.
    Unsound,
}

struct Finding {
    grade: Grade,
    topic: &'static str,
    fact: String,
    /// Empty if the fact names its own remedy, or needs none.
    remedy: String,
}

/// All that is known of one node.
pub struct Findings {
    node: String,
    list: Vec<Finding>,
    /// Tells its server from every other.
    pub identity: Option<String>,
}

impl Findings {
    /// No findings yet, on this node.
    pub fn of(node: String) -> Self {
        Self { node, list: Vec::new(), identity: None }
    }

    /// Notes that something is in order.
    pub fn ok(&mut self, topic: &'static str, fact: impl Into<String>) {
        self.add(Grade::Ok, topic, fact.into(), "");
    }

    /// Notes a [`Grade::Warn`].
    pub fn warn(&mut self, topic: &'static str, fact: impl Into<String>, remedy: &str) {
        self.add(Grade::Warn, topic, fact.into(), remedy);
    }

    /// Notes a [`Grade::Fail`].
    pub fn fail(&mut self, topic: &'static str, fact: impl Into<String>, remedy: &str) {
        self.add(Grade::Fail, topic, fact.into(), remedy);
    }

    /// Notes a [`Grade::Unsound`].
    pub fn unsound(&mut self, topic: &'static str, fact: impl Into<String>, remedy: &str) {
        self.add(Grade::Unsound, topic, fact.into(), remedy);
    }

    fn add(&mut self, grade: Grade, topic: &'static str, fact: String, remedy: &str) {
        // Parts of a fact come from the server, and must not drive the terminal.
        self.list.push(Finding { grade, topic, fact: fact.replace(char::is_control, " "), remedy: remedy.into() });
    }

    fn worst(&self) -> Grade {
        self.list.iter().map(|finding| finding.grade).max().unwrap_or(Grade::Ok)
    }
}

/// The findings on all nodes.
pub struct Report(Vec<Findings>);

impl Report {
    /// Adds what shows only when the nodes are compared.
    pub fn new(mut nodes: Vec<Findings>) -> Self {
        for index in 1..nodes.len() {
            let (earlier, [node, ..]) = nodes.split_at_mut(index) else { continue };
            if let Some(twin) = earlier.iter().find(|other| node.identity.is_some() && other.identity == node.identity)
            {
                node.unsound("identity", format!("it is the same server as {}", twin.node), "list each server once");
            }
        }
        let count = nodes.len();
        if let Some(last) = nodes.last_mut().filter(|_| count.is_multiple_of(2)) {
            let fact = format!("{count} nodes survive no more failures than {}", count - 1);
            last.warn("quorum", fact, "list an odd number of nodes");
        }
        Self(nodes)
    }

    fn usable(&self) -> usize {
        self.0.iter().filter(|node| node.worst() < Grade::Fail).count()
    }

    /// Whether elections can be held, and safely.
    pub fn works(&self) -> bool {
        self.usable() >= majority(self.0.len()) && self.0.iter().all(|node| node.worst() < Grade::Unsound)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for node in &self.0 {
            writeln!(out, "{}", node.node)?;
            for Finding { grade, topic, fact, remedy } in &node.list {
                let grade = match grade {
                    Grade::Ok => "ok",
                    Grade::Warn => "warn",
                    Grade::Fail | Grade::Unsound => "FAIL",
                };
                writeln!(out, "  {grade:<4}  {topic:<10}  {fact}")?;
                if !remedy.is_empty() {
                    writeln!(out, "{:20}remedy: {remedy}", "")?;
                }
            }
            writeln!(out)?;
        }
        let (usable, count) = (self.usable(), self.0.len());
        match self.0.iter().map(Findings::worst).max() {
            _ if !self.works() => writeln!(out, "Elections cannot work here until the failures above are mended."),
            Some(Grade::Fail) => writeln!(out, "Elections work here, but on only {usable} of {count} nodes."),
            Some(Grade::Warn) => writeln!(out, "Elections work here, with the reservations above."),
            _ => writeln!(out, "Elections work here."),
        }
    }
}
