//! The guarantee, judged on true time: work may run until its deadline, unless its holder resigns first.

use std::time::Duration;

use tenure::protocol::{AttemptId, Term};

/// A breach of the guarantee.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Breach {
    Overlap,
    TokenFell,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Record {
    /// Who may be working, and until when. `None` is a client other than tenure.
    working: Vec<(Option<AttemptId>, Duration)>,
    token: u64,
    pub leaderships: usize,
    pub overlap: bool,
    pub token_fell: bool,
}

impl Record {
    pub fn elected(&mut self, term: &Term, now: Duration, until: Duration) {
        self.token_fell |= term.token <= self.token;
        (self.token, self.leaderships) = (term.token, self.leaderships + 1);
        self.work(Some(term.attempt), now, until);
    }

    pub fn work(&mut self, worker: Option<AttemptId>, now: Duration, until: Duration) {
        self.working.retain(|&(other, until)| other != worker && now < until);
        self.overlap |= !self.working.is_empty();
        self.working.push((worker, until));
    }

    pub fn stop(&mut self, attempt: AttemptId) {
        self.working.retain(|&(worker, _)| worker != Some(attempt));
    }

    /// The worst that has happened.
    pub fn breach(&self) -> Option<Breach> {
        self.overlap.then_some(Breach::Overlap).or(self.token_fell.then_some(Breach::TokenFell))
    }
}
