//! Seeded runs of the whole [`World`].

use crate::flaw::{Flaw, Flaws};
use crate::seeded;
use crate::world::World;

#[test]
fn random_faults_break_nothing_and_a_leader_returns() {
    let mut leaderships = 0;
    let runs = seeded(200, |seed, trace| {
        let mut world = World::new(seed, &[], trace);
        world.suffer();
        assert_eq!(world.record.breach(), None);
        world.recover();
        world.hand_over();
        leaderships += world.record.leaderships;
    });
    println!("{runs} runs, {leaderships} leaderships");
}

#[test]
fn random_faults_expose_a_weakened_node() {
    let exposed = |flaws: Flaws| {
        (0..2000).any(|seed| {
            let mut world = World::new(seed, flaws, false);
            world.suffer();
            world.record.overlap
        })
    };
    assert!(exposed(&[Flaw::NoQuarantine]));
    assert!(exposed(&[Flaw::IgnoreForeignKey]));
}
