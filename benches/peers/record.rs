//! Follows a journal as it grows, cheaply enough not to disturb what it records.

use std::fs::File;
use std::io::{BufRead, BufReader};

use crate::support::work::{self, Journal, Span, Stamp};

/// A journal, and what has been read of it.
pub struct Record {
    /// Where the work writes.
    pub journal: Journal,
    reader: BufReader<File>,
    line: String,
    stamps: Vec<Stamp>,
}

impl Record {
    /// An empty one.
    pub fn new() -> Self {
        let journal = Journal::new();
        let reader = BufReader::new(File::open(journal.path()).unwrap());
        Self { journal, reader, line: String::new(), stamps: Vec::new() }
    }

    /// Every leadership's work so far, oldest first.
    pub fn spans(&mut self) -> Vec<Span> {
        while self.reader.read_line(&mut self.line).unwrap() > 0 && self.line.ends_with('\n') {
            for stamp in work::stamps(&std::mem::take(&mut self.line)) {
                self.keep(stamp);
            }
        }
        work::spans(&self.stamps)
    }

    /// Only the start and the latest stamp of each process matter.
    fn keep(&mut self, stamp: Stamp) {
        let same = |kept: &&mut Stamp| kept.pid == stamp.pid && kept.id == stamp.id;
        match self.stamps.iter_mut().rfind(same).filter(|kept| kept.event != "start" && stamp.event != "start") {
            Some(kept) => kept.at = kept.at.max(stamp.at),
            None => self.stamps.push(stamp),
        }
    }
}
