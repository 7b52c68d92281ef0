//! `transfer` and `step-down`.

use crate::fleet::{Fleet, assert_has, ids};
use crate::support::replica::{self, Replica};
use crate::support::{Process, Signal};

#[test]
fn every_verb_moves_or_stops_the_work_and_history_agrees_with_the_works_own_record() {
    let fleet = Fleet::new();
    let _trio = fleet.trio();
    assert_has(&fleet.ok(&["transfer", "--to", "c"]), "c took over default/billing from a");
    let status = fleet.json(&["status"]);
    assert_eq!((&status["leader"], &status["token"]), (&"c".into(), &fleet.journal.span(1).token.into()));
    fleet.journal.event(&fleet.journal.span(0), "signal-15");

    let leader = fleet.json(&["step-down", "--by", "kim"])["leader"].clone();
    assert_eq!(leader, fleet.journal.span(2).id);
    assert_ne!(leader, "c");

    fleet.ok(&["pause"]);
    fleet.assert_history(&[Some("transferred"), Some("transferred"), Some("paused")]);
    fleet.ok(&["resume"]);
    fleet.assert_history(&[Some("transferred"), Some("transferred"), Some("paused"), None]);
    let history = fleet.ok(&["history"]);
    ["(leading)", "paused by sam@", "transferred by kim"].iter().for_each(|part| assert_has(&history, part));
    fleet.await_status("all three are still candidates", |status| ids(&status["candidates"]).len() == 3);
}

#[test]
fn the_work_goes_to_whoever_is_chosen_on_three_nodes_with_one_down() {
    let mut fleet = Fleet::on(3, &crate::fleet::LONG);
    let _trio = fleet.trio();
    fleet.nodes[0].kill();
    for (index, id) in ["c", "b", "a", "c"].into_iter().enumerate() {
        assert_eq!(fleet.json(&["transfer", "--to", id])["leader"], id);
        assert_eq!(fleet.journal.span(index + 1).id, id);
    }
    fleet.assert_history(&[[Some("transferred"); 4].as_slice(), &[None]].concat());
}

#[test]
fn an_unknown_target_and_a_lone_step_down_are_refused_and_the_leader_stays() {
    let fleet = Fleet::new();
    assert_has(&fleet.fails(&["step-down"]), "there is no election default/billing");
    let _leader = fleet.join("app-1");
    assert_has(&fleet.fails(&["step-down"]), "no other candidate");
    let _standby = fleet.join("app-10");
    assert_has(&fleet.fails(&["transfer", "--to", "app"]), "app-1 stays; choose from app-10");
    assert_has(&fleet.ok(&["transfer", "--to", "app-1"]), "already leads");
    fleet.assert_history(&[None]);
}

#[test]
fn a_target_that_is_dead_but_still_listed_is_refused_and_the_leader_stays() {
    let fleet = Fleet::brisk();
    let (_a, b) = (fleet.join("a"), fleet.join_with("b", &["--lease", "60s", "--max-lease", "60s"], &[]));
    b.signal_both(Signal::KILL);
    std::thread::scope(|scope| {
        scope
            .spawn(|| assert_has(&fleet.fails(&["step-down"]), "no other candidate is ready to take over, so a stays"));
        assert_has(&fleet.fails(&["transfer", "--to", "b"]), "b is not ready to take over, so a stays");
    });
    fleet.assert_history(&[None]);
}

#[test]
fn no_leader_is_asked_to_go_while_a_quarantine_bars_its_successor() {
    let mut fleet = Fleet::on(1, &["--lease", "4s", "--max-lease", "60s"]);
    let _pair = ["a", "b"].map(|id| fleet.join(id));
    fleet.nodes[0].restart();
    fleet.await_status("all is healed", |status| status["leader"] == "a" && ids(&status["candidates"]) == ["a", "b"]);
    assert_has(&fleet.fails(&["transfer", "--to", "b"]), "quarantine");
    fleet.assert_history(&[None]);
}

#[test]
fn stubborn_work_is_killed_after_its_grace_and_only_then_does_the_transfer_return() {
    let fleet = Fleet::new();
    let _pair = (fleet.join_with("a", &["--grace", "500ms"], &["stubborn"]), fleet.join("b"));
    fleet.ok(&["transfer", "--to", "b"]);
    let old = fleet.journal.span(0);
    assert!(!replica::is_alive(old.pid));
    assert!(old.last > fleet.journal.event(&old, "signal-15").at);
    fleet.assert_history(&[Some("transferred"), None]);
}

#[test]
fn a_transfer_that_outlasts_the_wait_says_why_and_stands() {
    let fleet = Fleet::new();
    let _trio = (fleet.join_with("a", &[], &["stubborn"]), fleet.join("b"), fleet.join("c"));
    assert_has(&fleet.fails(&["transfer", "--to", "c", "--wait", "100ms"]), "the work of a has not stopped");
    let status = fleet.json(&["status"]);
    assert_eq!((&status["state"], &status["successor"]), (&"handing_over".into(), &"c".into()));
    assert_has(&fleet.fails(&["transfer", "--to", "b"]), "already handing default/billing over to c");

    replica::signal(fleet.journal.span(0).pid, Signal::KILL);
    assert_eq!(fleet.journal.span(1).id, "c");
}

#[test]
fn if_the_chosen_one_dies_in_mid_transfer_another_takes_over_and_the_verb_says_so() {
    let fleet = Fleet::new();
    let (_a, _b, c) = (fleet.join_with("a", &[], &["stubborn"]), fleet.join("b"), fleet.join("c"));
    let mut transfer = Process::spawn(&mut fleet.command(&["transfer", "--name", "billing", "--to", "c"]));
    let old = fleet.journal.span(0);
    fleet.journal.event(&old, "signal-15");
    c.signal_both(Signal::KILL);
    replica::signal(old.pid, Signal::KILL);
    assert_eq!(transfer.wait().code(), Some(1));
    assert_has(&transfer.log(), "c did not claim it in time, and b took over");
}

#[test]
fn a_step_down_reaches_a_standby_with_the_leaders_id() {
    let fleet = Fleet::new();
    let _first = fleet.join("twin");
    let mut second = replica::command(&fleet.urls(), "twin", &crate::fleet::LONG);
    let _second = Replica::start(second.args(fleet.journal.work(&[])));
    fleet.await_status("both are listed", |status| ids(&status["candidates"]).len() == 2);
    fleet.ok(&["step-down"]);
    fleet.assert_history(&[Some("transferred"), None]);
}
