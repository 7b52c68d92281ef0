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
    /// True under Cluster, false under Sentinel.
    fn is_own_witness(&self) -> bool {
        self.witnesses.contains(&self.primary)
    }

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
        // A primary that is a witness may have been deposed and promoted again without the others hearing of either.
        let disowned = authority.is_own_witness() && !self.is_backed(authority, &authority.primary);
        backers.count() >= majority(authority.witnesses.len()) && !disowned
    }

    /// An authority that may be adopted: it is upheld, and those who do not back it are too few to uphold another.
    pub fn elects(&self) -> Option<&Authority<A>> {
        self.0.iter().map(|said| &said.names).find(|&authority| {
            let silent = authority.witnesses.iter().filter(|witness| !self.is_backed(authority, witness)).count();
            self.upholds(authority) && silent + self.former_witnesses(authority) < majority(authority.witnesses.len())
        })
    }

    /// How many nodes may have been witnesses once, and have not heard of `authority`. A Cluster's failover replaces a
    /// witness with a node that need not know what it knew, so one is assumed even if none is listed as retired.
    fn former_witnesses(&self, authority: &Authority<A>) -> usize {
        let backers = self.0.iter().filter(|said| said.names.agrees_with(authority));
        let mut silent = Vec::new();
        for retired in backers.flat_map(|said| &said.names.retired) {
            if !self.is_backed(authority, retired) && !silent.contains(&retired) {
                silent.push(retired);
            }
        }
        silent.len().max(usize::from(authority.is_own_witness() && authority.witnesses.len() > 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is an address.
    fn authority(primary: char, term: u64, witnesses: &str, retired: &str) -> Authority<char> {
        Authority { primary, term, witnesses: witnesses.chars().collect(), retired: retired.chars().collect() }
    }

    fn poll(answers: &[(&str, &Authority<char>)]) -> Poll<char> {
        let said = answers.iter().flat_map(|&(who, names)| who.chars().map(move |witness| (witness, names)));
        Poll(said.map(|(witness, names)| Testimony { witness, names: names.clone() }).collect())
    }

    fn elects(who: &str, names: &Authority<char>) -> bool {
        poll(&[(who, names)]).elects() == Some(names)
    }

    #[test]
    fn a_majority_of_distinct_sentinels_decides() {
        let named = authority('p', 1, "wxyz", "");
        assert!(elects("wxy", &named));
        assert!(!elects("wx", &named));
        assert!(!poll(&[("wwxxq", &named)]).upholds(&named));
    }

    #[test]
    fn a_backer_names_the_same_primary_term_and_witnesses() {
        let named = authority('p', 1, "pxy", "");
        let upholds = |other| poll(&[("p", &named), ("x", &other)]).upholds(&named);
        assert!(upholds(authority('p', 1, "yxp", "r")));
        assert!(!upholds(authority('y', 1, "pxy", "")));
        assert!(!upholds(authority('p', 2, "pxy", "")));
        assert!(!upholds(authority('p', 1, "pzy", "")));
        assert!(!upholds(authority('p', 1, "px", "")));
    }

    #[test]
    fn a_cluster_primary_must_back_itself() {
        let named = authority('p', 1, "pxy", "");
        assert!(!poll(&[("xy", &named)]).upholds(&named));
    }

    #[test]
    fn a_cluster_term_is_adopted_from_enough_primaries_to_meet_every_old_majority() {
        for (witnesses, too_few, enough) in
            [("p", "", "p"), ("px", "p", "px"), ("pxy", "px", "pxy"), ("pwxy", "pw", "pwx"), ("pvwxy", "pvw", "pvwx")]
        {
            let named = authority('p', 1, witnesses, "");
            assert!(!elects(too_few, &named) && elects(enough, &named), "{witnesses}");
        }
    }

    #[test]
    fn silent_retired_primaries_count_against_adoption() {
        assert!(elects("pxy", &authority('p', 2, "pxy", "r")));
        assert!(!elects("pxy", &authority('p', 2, "pxy", "rs")));
        assert!(elects("pxyr", &authority('p', 2, "pxy", "rs")));
        assert!(elects("pvwxy", &authority('p', 2, "pvwxy", "rs")));
    }
}
