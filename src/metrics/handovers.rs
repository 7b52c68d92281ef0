//! Why leaderships ended lately, from the election's history.
//!
//! A leader's own counter cannot tell: after most endings its process is gone before the next scrape.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use tokio::time::{sleep, timeout};

use crate::protocol::Record;
use crate::{Elector, Ending};

/// How long an ending counts as recent. The alerts and the dashboard name it.
const WINDOW: Duration = Duration::from_mins(15);
/// How many endings are remembered.
const MOST: usize = 100;
/// How long reading waits after a change: the leaders write first, and a crash loop costs one read a second.
const SETTLE: Duration = Duration::from_secs(1);
/// When to read once more, for a record that was written late.
const SECOND_LOOK: Duration = Duration::from_secs(5);
/// The reason for work that exited with a status other than 0.
const WORK_FAILED: &str = "work_failed";

/// The time and the reason of each ending, by token. It outlasts a Redis that loses the history.
#[derive(Clone, Default)]
pub struct Handovers(Arc<Mutex<BTreeMap<u64, (SystemTime, &'static str)>>>);

impl Handovers {
    /// Reads the history after each change of the election's status, and not at all at rest.
    pub async fn follow(self, elector: Elector) -> Infallible {
        let (mut status, mut changed) = (elector.watch(), true);
        loop {
            sleep(SETTLE).await;
            status.mark_unchanged();
            let Ok(board) = elector.client().inspect(elector.name()).await else { continue };
            self.learn(&board.history);
            let patience = if changed { SECOND_LOOK } else { Duration::MAX };
            changed = matches!(timeout(patience, status.changed()).await, Ok(Ok(())));
        }
    }

    /// `history` is newest first.
    fn learn(&self, history: &[Record]) {
        let mut endings = self.0.lock().unwrap();
        for (index, record) in history.iter().enumerate() {
            let reason = match record.reason {
                Some(Ending::WorkExited) if record.status.is_some_and(|status| status != 0) => WORK_FAILED,
                Some(ending) => ending.label(),
                None if index == 0 || endings.contains_key(&record.token) => continue,
                // It has a successor, and never said that it had ended.
                None => Ending::Expired.label(),
            };
            endings.insert(record.token, (SystemTime::UNIX_EPOCH + Duration::from_micros(record.until), reason));
        }
        while endings.len() > MOST {
            endings.pop_first();
        }
    }

    /// How many recent endings had each reason, zeros included.
    pub fn recent(&self, now: SystemTime) -> impl Iterator<Item = (&'static str, usize)> {
        let endings = self.0.lock().unwrap();
        Ending::ALL.map(Ending::label).into_iter().chain([WORK_FAILED]).map(move |reason| {
            (reason, endings.values().filter(|&&(at, why)| why == reason && now < at + WINDOW).count())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(minute: u64, reason: Option<Ending>, status: Option<u8>) -> Record {
        let at = minute * 60_000_000;
        Record { token: at, id: "a".into(), start: at, until: at, reason, status, by: None }
    }

    fn counts(handovers: &Handovers, minute: u64) -> Vec<(&'static str, usize)> {
        let now = SystemTime::UNIX_EPOCH + Duration::from_mins(minute);
        handovers.recent(now).filter(|&(_, count)| count > 0).collect()
    }

    #[test]
    fn each_ending_counts_once_and_for_fifteen_minutes() {
        let (handovers, exited) = (Handovers::default(), Some(Ending::WorkExited));
        let history =
            [record(4, None, None), record(3, None, None), record(2, exited, Some(1)), record(1, exited, Some(0))];
        handovers.learn(&history);
        handovers.learn(&history);
        handovers.learn(&[]);
        assert_eq!(counts(&handovers, 5), [("work_exited", 1), ("expired", 1), ("work_failed", 1)]);
        assert_eq!(counts(&handovers, 17), [("expired", 1)]);
        assert_eq!(counts(&handovers, 18), []);
    }

    #[test]
    fn a_leaders_own_word_wins_over_a_guess_in_either_order() {
        let handovers = Handovers::default();
        for reason in [None, Some(Ending::Released), None] {
            handovers.learn(&[record(2, None, None), record(1, reason, None)]);
        }
        assert_eq!(counts(&handovers, 3), [("released", 1)]);
    }
}
