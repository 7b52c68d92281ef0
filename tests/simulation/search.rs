//! Every order of a few scripted steps, played by the production candidates.

use stateright::{Checker, HasDiscoveries, Model, Property};

use crate::flaw::{Flaw, Flaws};
use crate::node::Node;
use crate::stage::Stage;

const SAFE: &str = "no overlap, and tokens rise";
const CONTESTED: &str = "a second leader is elected";

/// After `opening`, any step from any list of `menu`, until that list has been used as often as it allows.
#[derive(Clone, Copy)]
struct Case {
    members: &'static str,
    cast: &'static str,
    opening: &'static str,
    menu: &'static [(u8, &'static [&'static str])],
    flaws: Flaws,
    /// How many more times the first list may be used.
    extra: u8,
}

impl Model for Case {
    type State = (Stage<Node>, Vec<u8>);
    type Action = (usize, &'static str);

    fn init_states(&self) -> Vec<Self::State> {
        let mut stage = Stage::modelled(self.members, self.cast, self.flaws);
        stage.play(self.opening);
        let mut left: Vec<u8> = self.menu.iter().map(|&(times, _)| times).collect();
        left[0] += self.extra;
        vec![(stage, left)]
    }

    fn actions(&self, (_, left): &Self::State, actions: &mut Vec<Self::Action>) {
        for (list, (_, steps)) in self.menu.iter().enumerate().filter(|&(list, _)| left[list] > 0) {
            actions.extend(steps.iter().map(|&step| (list, step)));
        }
    }

    fn next_state(&self, (before, left): &Self::State, (list, step): Self::Action) -> Option<Self::State> {
        let (mut stage, mut left) = (before.clone(), left.clone());
        stage.play(step);
        left[list] -= 1;
        (stage != *before).then_some((stage, left))
    }

    fn properties(&self) -> Vec<Property<Self>> {
        vec![
            Property::always(SAFE, |_, (stage, _): &Self::State| stage.scene.record.breach().is_none()),
            Property::sometimes(CONTESTED, |_, (stage, _): &Self::State| stage.scene.record.leaderships > 1),
        ]
    }
}

impl Case {
    /// A script that breaks the guarantee, if there is one.
    fn counterexample(self) -> Option<String> {
        let checker = self.checker().finish_when(HasDiscoveries::AnyFailures).spawn_dfs().join();
        println!("{:?}: {} states", self.flaws, checker.unique_state_count());
        checker.assert_any_discovery(CONTESTED);
        let steps = checker.discovery(SAFE)?.into_actions().into_iter().map(|(_, step)| step);
        Some([self.opening].into_iter().chain(steps).collect::<Vec<_>>().join("; "))
    }

    fn assert_safe(self) {
        assert_eq!(Self { extra: crate::setting("SIM_DEPTH").unwrap_or(0), ..self }.counterexample(), None);
    }

    fn assert_finds(self, flaws: Flaws) {
        let script = Self { flaws, ..self }.counterexample().expect("the search misses the flaw");
        println!("{script}");
    }
}

const PLAIN: Case = Case { members: "1", cast: "AB", opening: "A lead 1", menu: &[], flaws: &[], extra: 0 };

/// L's claims and confirms straggle while A renews on changing majorities, and nodes forget.
const STRAGGLER: Case = Case {
    members: "123",
    cast: "AL",
    opening: "A lead 12; L claim -; wait 3",
    menu: &[
        (2, &["flush 1", "flush 2", "flush 3"]),
        (2, &["A renew 12; wait 3; sweep 123", "A renew 13; wait 3; sweep 123", "A renew 23; wait 3; sweep 123"]),
        (1, &["L late claim 1"]),
        (1, &["L late claim 2"]),
        (1, &["L late claim 3"]),
        (2, &["L confirm 1", "L confirm 2", "L confirm 3"]),
    ],
    ..PLAIN
};

/// One node forgets and goes back, with or without `INFO`.
const FORGETFUL: Case = Case {
    opening: "save 1; A lead 1",
    menu: &[
        (1, &["flush 1", "restore 1"]),
        (2, &["wait 4", "wait 6"]),
        (2, &["A renew 1", "A renew -", "A late renew 1", "A release 1"]),
        (2, &["B read 1", "B lead 1"]),
    ],
    ..PLAIN
};

const BLIND: Case = Case { opening: "deny-info 1; wait 10; save 1; A lead 1", ..FORGETFUL };

const FAILOVER: Case = Case {
    members: "12xyz",
    opening: "A lead 1xyz; failover 2 x",
    menu: &[
        (1, &["gossip y", "failover 1 xy"]),
        (3, &["A renew 12yz; wait 4", "A discover xy; A renew 12xy; wait 4"]),
        (1, &["B discover x", "B discover xy"]),
        (1, &["B lead 12xy", "B lead 12yz"]),
    ],
    ..PLAIN
};

const LOCK_KEY: Case = Case {
    menu: &[
        (2, &["wait 3; sweep 1"]),
        (2, &["A renew 1", "A renew -", "A late renew 1", "A release 1"]),
        (2, &["B claim 1", "B confirm 1", "B release 1"]),
        (1, &["F set 1"]),
    ],
    ..PLAIN
};

#[test]
fn no_order_of_straggling_claims_breaks_the_guarantee() {
    STRAGGLER.assert_safe();
}

#[test]
fn the_search_finds_a_loose_confirm() {
    STRAGGLER.assert_finds(&[Flaw::LooseConfirm]);
}

#[test]
fn no_order_of_forgetting_breaks_the_guarantee() {
    FORGETFUL.assert_safe();
    FORGETFUL.assert_finds(&[Flaw::NoIncarnation]);
}

#[test]
fn no_order_of_forgetting_without_info_breaks_the_guarantee() {
    BLIND.assert_safe();
    BLIND.assert_finds(&[Flaw::NoWaitWhenBlind]);
}

#[test]
fn no_order_of_a_failover_breaks_the_guarantee() {
    FAILOVER.assert_safe();
    FAILOVER.assert_finds(&[Flaw::MinorityTerm]);
}

#[test]
fn no_order_of_steps_lets_a_foreign_client_in() {
    LOCK_KEY.assert_safe();
    LOCK_KEY.assert_finds(&[Flaw::ReleaseAnyKey]);
}
