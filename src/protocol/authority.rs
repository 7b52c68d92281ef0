//! Rule 8: under Sentinel and Cluster a deposed primary goes on answering, so witnesses say which one counts.

use super::majority;

/// A primary that may be used, and who must keep vouching for it. `A` is an address.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Authority<A> {
    /// The primary.
    pub primary: A,
    /// Its configuration epoch.
    pub term: u64,
    /// The Sentinels, or the primaries of the Cluster, this one among them.
    pub witnesses: Vec<A>,
}

/// One witness's answer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Testimony<A> {
    /// Who answered.
    pub witness: A,
    /// What it believes.
    pub names: Authority<A>,
}

/// The answers to one round of questions.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Poll<A>(Vec<Testimony<A>>);

impl<A> Default for Poll<A> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<A: PartialEq> Poll<A> {
    /// Adds an answer.
    pub fn add(&mut self, testimony: Testimony<A>) {
        self.0.push(testimony);
    }

    /// The witnesses of `authority` that name its primary and term, each once.
    fn backers<'a>(&'a self, authority: &'a Authority<A>) -> impl Iterator<Item = &'a A> {
        authority.witnesses.iter().filter(move |&witness| {
            self.0.iter().any(|said| {
                said.witness == *witness && said.names.primary == authority.primary && said.names.term == authority.term
            })
        })
    }

    /// Whether a confirm or a renewal counts. The round must have started no earlier than that request was sent.
    pub fn upholds(&self, authority: &Authority<A>) -> bool {
        self.backers(authority).count() >= majority(authority.witnesses.len())
    }

    /// An authority that may be adopted: one whose backers meet every majority that could uphold its predecessor.
    pub fn elects(&self) -> Option<&Authority<A>> {
        self.0.iter().map(|said| &said.names).find(|&authority| {
            let count = authority.witnesses.len();
            if !authority.witnesses.contains(&authority.primary) || count == 1 {
                return self.upholds(authority);
            }
            // In a Cluster the predecessor was a witness in this primary's place, so only the others are common ground.
            let others = self.backers(authority).filter(|&witness| *witness != authority.primary).count();
            others > count - majority(count)
        })
    }
}
