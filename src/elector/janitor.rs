//! Clears the entries of dead holders whose names nobody asks for again, by rule 3 like everyone else.

use std::sync::Arc;
use std::time::Duration;

use crate::protocol::{AttemptId, BootTime, Entry, Op, Request, Stamp};
use crate::store::Keys;
use crate::store::ledger::Subject;

/// How many entries a round looks at: few while it finds nothing, and more for as long as it does.
const APPETITE: std::ops::RangeInclusive<usize> = 16..=4096;

/// One page of a ledger, and the cursor of the next.
pub(super) type Page = (u64, Vec<(String, Stamp, Entry)>);

/// What the janitor wants done.
pub(super) enum Chore {
    Scan { cursor: u64, count: usize },
    Sweep(Vec<(Arc<Subject>, Request)>),
}

/// The janitor of one connection. What it has seen means nothing on another.
pub(super) struct Janitor {
    max_lease: Duration,
    cursor: u64,
    appetite: usize,
    suspects: Vec<(String, Stamp, Entry)>,
    /// Whether the last round found an abandoned entry.
    found: bool,
    /// `None` while a scan is under way.
    due: Option<BootTime>,
}

impl Janitor {
    /// It waits before its first round, so a short-lived process pays nothing.
    pub fn new(max_lease: Duration, now: BootTime) -> Self {
        let appetite = *APPETITE.start();
        Self { max_lease, cursor: 0, appetite, suspects: Vec::new(), found: false, due: Some(now + max_lease) }
    }

    pub fn wake_at(&self) -> Option<BootTime> {
        self.due
    }

    pub fn chore(&mut self, keys: &Keys, now: BootTime) -> Option<Chore> {
        self.due.take_if(|due| *due <= now)?;
        if self.suspects.is_empty() {
            let appetite = if std::mem::take(&mut self.found) { self.appetite * 4 } else { 0 };
            self.appetite = appetite.clamp(*APPETITE.start(), *APPETITE.end());
            return Some(Chore::Scan { cursor: self.cursor, count: self.appetite });
        }
        self.rest(now);
        // A holder that is alive has renewed meanwhile, and its new stamp refuses the sweep.
        let sweep = |(name, stamp, Entry { id, lease, elected, .. }): (String, Stamp, Entry)| {
            let subject = Subject { lock_key: keys.of("lock", &name), name: name.into(), id, lease, elected };
            (Arc::new(subject), Request { expect: Some(stamp), ..Request::new(Op::Sweep, AttemptId::default(), now) })
        };
        Some(Chore::Sweep(self.suspects.drain(..).map(sweep).collect()))
    }

    pub fn on_page(&mut self, (cursor, mut entries): Page, now: BootTime) {
        // Redis returns a small hash whole, whatever the count.
        fastrand::shuffle(&mut entries);
        entries.truncate(self.appetite * 2);
        match entries.iter().map(|(_, _, entry)| entry.lease).max() {
            Some(longest) => self.due = Some(now + longest),
            None => self.rest(now),
        }
        (self.cursor, self.suspects) = (cursor, entries);
    }

    /// Where there was one there may be more, so the next round starts at once.
    pub fn on_swept(&mut self, now: BootTime) {
        if self.suspects.is_empty() && self.due.is_some() {
            (self.found, self.due) = (true, Some(now));
        }
    }

    fn rest(&mut self, now: BootTime) {
        self.due = Some(now + self.max_lease * 6);
    }
}
