//! Rule 8: under Sentinel and Cluster a deposed primary goes on answering, so witnesses say which one counts.

use super::majority;

/// A primary that may be used, and who must keep vouching for it. `A` is an address.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Authority<A> {
    /// The primary.
    pub primary: A,
    /// Its configuration epoch.
    pub term: u64,
    /// The Sentinels, or the primaries of the Cluster that have slots, this one among them.
    pub witnesses: Vec<A>,
    /// The primaries of the Cluster that have no slots, as a deposed one appears until it rejoins.
    pub retired: Vec<A>,
}

impl<A: PartialEq> Authority<A> {
    /// The witnesses must match too, or a primary that has long been a replica would go on vouching.
    fn agrees_with(&self, other: &Self) -> bool {
        self.primary == other.primary
            && self.term == other.term
            && self.witnesses.len() == other.witnesses.len()
            && self.witnesses.iter().all(|witness| other.witnesses.contains(witness))
    }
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

    fn is_backed(&self, authority: &Authority<A>, by: &A) -> bool {
        self.0.iter().any(|said| said.witness == *by && said.names.agrees_with(authority))
    }

    /// Whether a confirm or a renewal counts. The round must have started no earlier than that request was sent.
    pub fn upholds(&self, authority: &Authority<A>) -> bool {
        let backers = authority.witnesses.iter().filter(|witness| self.is_backed(authority, witness));
        backers.count() >= majority(authority.witnesses.len())
    }

    /// An authority that may be adopted: it is upheld, and those who may not have heard of it are too few to uphold an
    /// earlier one. In a Cluster they include every retired primary, which was a witness until its own failover.
    pub fn elects(&self) -> Option<&Authority<A>> {
        let named = || self.0.iter().map(|said| &said.names);
        named().find(|&authority| {
            let retired = named().filter(|other| other.agrees_with(authority)).flat_map(|other| &other.retired);
            let mut unaware = Vec::new();
            for member in authority.witnesses.iter().chain(retired) {
                if !self.is_backed(authority, member) && !unaware.contains(&member) {
                    unaware.push(member);
                }
            }
            self.upholds(authority) && unaware.len() < majority(authority.witnesses.len())
        })
    }
}
