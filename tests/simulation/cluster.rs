//! Rule 8 under Cluster, for every order of two failovers and of the gossip about them.
//!
//! Quarantine on a new primary counts from when a client adopts it, so from then on no earlier term may be upheld.

use stateright::{Checker, Model, Property};
use tenure::protocol::{Authority, Poll, Testimony};

use crate::witnesses::{Cluster, Witnesses};

const SAFE: &str = "no term is upheld once a later one could have been adopted";
const LIVE: &str = "once every node has heard everything, the latest primary is elected";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Action {
    Promote(usize),
    Hear { listener: usize, speaker: usize },
}

#[derive(Clone, Debug, PartialEq, Hash)]
struct State {
    cluster: Cluster,
    /// Every authority that some client could have adopted by now, in order.
    adopted: Vec<Authority<usize>>,
}

struct Failovers {
    nodes: usize,
    /// Rewrites what a witness says, to weaken the rule.
    weaken: fn(&mut Authority<usize>),
}

impl Failovers {
    fn testimonies(&self, cluster: &Cluster) -> Vec<Testimony<usize>> {
        let mut all: Vec<_> = (0..cluster.count()).map(|node| cluster.testify(node)).collect();
        all.iter_mut().for_each(|testimony| (self.weaken)(&mut testimony.names));
        all
    }

    /// Adds what any set of answering nodes elects.
    fn adopt(&self, cluster: Cluster, mut adopted: Vec<Authority<usize>>) -> State {
        let all = self.testimonies(&cluster);
        for first in &all {
            let wanted = Authority { retired: Vec::new(), ..first.names.clone() };
            let alike =
                |said: &&Testimony<_>| said.names.term == wanted.term && said.names.witnesses == wanted.witnesses;
            let alike: Vec<_> = all.iter().filter(alike).collect();
            let elects = |answering: u32| {
                let answers = alike.iter().enumerate().filter(|(index, _)| answering >> index & 1 == 1);
                poll(answers.map(|(_, &said)| said.clone())).elects().is_some()
            };
            if alike[0] == first && !adopted.contains(&wanted) && (1..1 << alike.len()).rev().any(elects) {
                adopted.push(wanted);
            }
        }
        adopted.sort_by_key(|authority| (authority.term, authority.witnesses.clone()));
        State { cluster, adopted }
    }

    fn counterexample(self) -> Option<Vec<Action>> {
        let checker = self.checker().finish_when(stateright::HasDiscoveries::AnyFailures).spawn_bfs().join();
        println!("{} states", checker.unique_state_count());
        checker.assert_no_discovery(LIVE);
        checker.discovery(SAFE).map(|path| path.into_actions())
    }
}

fn poll(answers: impl IntoIterator<Item = Testimony<usize>>) -> Poll<usize> {
    let mut poll = Poll::default();
    answers.into_iter().for_each(|testimony| poll.add(testimony));
    poll
}

impl Model for Failovers {
    type State = State;
    type Action = Action;

    fn init_states(&self) -> Vec<State> {
        vec![self.adopt(Cluster::new(self.nodes), Vec::new())]
    }

    fn actions(&self, state: &State, actions: &mut Vec<Action>) {
        actions.extend(state.cluster.news().map(|(listener, speaker)| Action::Hear { listener, speaker }));
        if state.cluster.failovers < Cluster::TOLERATED_FAILOVERS {
            actions.extend((0..state.cluster.count()).map(Action::Promote));
        }
    }

    fn next_state(&self, state: &State, action: Action) -> Option<State> {
        let mut cluster = state.cluster.clone();
        match action {
            Action::Promote(node) => cluster.promote(node).then_some(())?,
            Action::Hear { listener, speaker } => cluster.hear(listener, speaker),
        }
        Some(self.adopt(cluster, state.adopted.clone()))
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![
            Property::always(SAFE, |model: &Self, State { cluster, adopted }: &State| {
                let (poll, latest) = (poll(model.testimonies(cluster)), adopted.last().unwrap().term);
                !adopted.iter().any(|authority| authority.term < latest && poll.upholds(authority))
            }),
            Property::always(LIVE, |model: &Self, State { cluster, .. }: &State| {
                cluster.news().next().is_some()
                    || poll(model.testimonies(cluster)).elects().is_some_and(|it| it.primary == cluster.primary())
            }),
        ]
    }
}

#[test]
fn no_order_of_failovers_leaves_two_terms_in_force() {
    let nodes = if crate::setting("SIM_DEPTH").unwrap_or(0) > 0 { 6 } else { 5 };
    assert_eq!(Failovers { nodes, weaken: |_| {} }.counterexample(), None);
}

#[test]
fn the_search_finds_two_terms_when_retired_primaries_are_ignored() {
    let found = Failovers { nodes: 5, weaken: |authority| authority.retired.clear() }.counterexample();
    assert!(found.is_some());
}
