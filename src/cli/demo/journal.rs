//! The demo's work, which does nothing but note when it is alive, and the reading of those notes.

use std::convert::Infallible;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;

use crate::cli::Outcome;
use crate::elector::clock;
use crate::protocol::BootTime;

/// The time in which one leadership's work was alive, by its own account.
#[derive(Clone, Debug)]
pub struct Span {
    /// The candidate.
    pub id: String,
    /// The fencing token.
    pub token: u64,
    /// The work's first note.
    pub first: BootTime,
    /// Its latest.
    pub last: BootTime,
}

/// Keeps this leadership's file in `journal` up to date, every millisecond, until the process is killed.
pub fn work(journal: &Path) -> Outcome<Infallible> {
    let first = clock::now().0.as_nanos();
    let file =
        File::create(journal.join(format!("{} {}", std::env::var("TENURE_ID")?, std::env::var("TENURE_TOKEN")?)))?;
    loop {
        file.write_all_at(format!("{first} {}", clock::now().0.as_nanos()).as_bytes(), 0)?;
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Every leadership's work so far, in the order in which it began.
pub fn read(journal: &Path) -> Outcome<Vec<Span>> {
    let mut spans: Vec<Span> = fs::read_dir(journal)?.filter_map(|file| parse(&file.ok()?.path())).collect();
    spans.sort_by_key(|span| span.first);
    Ok(spans)
}

fn parse(file: &Path) -> Option<Span> {
    let (id, token) = file.file_name()?.to_str()?.split_once(' ')?;
    let notes = fs::read_to_string(file).ok()?;
    let (first, last) = notes.split_once(' ')?;
    let instant = |nanos: &str| nanos.parse().ok().map(|nanos| BootTime(Duration::from_nanos(nanos)));
    Some(Span { id: id.into(), token: token.parse().ok()?, first: instant(first)?, last: instant(last)? })
}
