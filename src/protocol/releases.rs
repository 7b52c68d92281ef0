//! Attempts that have ended, kept for a lease so that a lost reply or a lost connection leaves no entry behind.

use super::{AttemptId, BootTime, Ledgers, NodeId, Op, Output, Request, majority};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Progress {
    Owed,
    Sent,
    Done,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Release {
    attempt: AttemptId,
    nodes: Vec<Progress>,
    /// By then rule 3 clears what is left.
    until: BootTime,
    /// The caller waits to hear that a majority has released.
    awaited: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Releases(Vec<Release>);

impl Releases {
    pub fn add(&mut self, attempt: AttemptId, nodes: usize, until: BootTime, awaited: bool) {
        self.0.push(Release { attempt, nodes: vec![Progress::Owed; nodes], until, awaited });
    }

    fn shift(&mut self, attempt: Option<AttemptId>, node: NodeId, from: Progress, to: Progress) {
        for release in self.0.iter_mut().filter(|release| attempt.is_none_or(|attempt| attempt == release.attempt)) {
            if release.nodes[node] == from {
                release.nodes[node] = to;
            }
        }
    }

    pub fn on_reply(&mut self, node: NodeId, attempt: AttemptId) {
        self.shift(Some(attempt), node, Progress::Sent, Progress::Done);
    }

    /// A request that arrived after its release has written an entry again.
    pub fn on_entry(&mut self, node: NodeId, attempt: AttemptId) {
        self.shift(Some(attempt), node, Progress::Done, Progress::Owed);
    }

    pub fn on_down(&mut self, node: NodeId) {
        self.shift(None, node, Progress::Sent, Progress::Owed);
    }

    pub fn advance(&mut self, ledgers: &Ledgers, now: BootTime, out: &mut Vec<Output>) {
        self.0.retain(|release| now < release.until);
        for release in &mut self.0 {
            for node in ledgers.up() {
                if release.nodes[node] == Progress::Owed {
                    release.nodes[node] = Progress::Sent;
                    out.push(Output::Send(node, Request::new(Op::Release, release.attempt, now)));
                }
            }
            let done = release.nodes.iter().filter(|&&progress| progress == Progress::Done).count();
            if release.awaited && done >= majority(ledgers.count()) {
                release.awaited = false;
                out.push(Output::Released(release.attempt));
            }
        }
    }

    /// When the last release that some node has not acknowledged is given up.
    pub fn unsettled_until(&self) -> Option<BootTime> {
        let unsettled = |release: &&Release| release.nodes.iter().any(|&progress| progress != Progress::Done);
        self.0.iter().filter(unsettled).map(|release| release.until).max()
    }
}
