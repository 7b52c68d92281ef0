//! What a candidate does, beyond staying safe.

use std::time::Duration;

use crate::node::Node;
use crate::stage::Stage;

/// Plays `opening`, then `script`, and returns what the candidates announced during the latter.
fn announced(members: &str, opening: &str, script: &str) -> Vec<String> {
    let mut stage = stage(members, opening);
    let transcript = stage.transcribe(script);
    assert_eq!(stage.scene.record.breach(), None);
    transcript.into_iter().filter(|line| !line.contains(':')).collect()
}

fn stage(members: &str, opening: &str) -> Stage<Node> {
    let mut stage = Stage::modelled(members, "ABCSL", &[]);
    stage.play(opening);
    stage
}

/// How long A may still work.
fn remaining(stage: &Stage<Node>) -> Option<Duration> {
    Some(stage.actor('A').candidate.term()?.deadline.0 - stage.scene.now)
}

#[test]
fn an_uncontended_leadership_takes_three_calls() {
    let transcript = stage("1", "wait 0").transcribe("A lead 1; A release 1");
    let calls: Vec<_> = transcript.iter().filter_map(|line| Some(line.split_once(" on ")?.0)).collect();
    assert_eq!(calls, ["Claim", "Confirm", "Release"]);
}

#[test]
fn the_deadline_counts_from_the_send() {
    assert_eq!(remaining(&stage("1", "A claim 1; wait 2; A confirm 1")), Some(Duration::from_millis(2900)));
    let renewed = stage("1", "A lead 1; wait 0.5; A renew -; wait 3; A late renew 1");
    assert_eq!(remaining(&renewed), Some(Duration::from_millis(1900)));
}

#[test]
fn the_deadline_follows_the_slowest_of_a_majority() {
    let stage = stage("123", "A lead 123; wait 1; A renew 1; wait 1; A renew 2");
    assert_eq!(remaining(&stage), Some(Duration::from_millis(3900)));
}

#[test]
fn a_minority_renews_nothing() {
    assert_eq!(announced("123", "A lead 123", "wait 4; A renew 1; wait 1; A renew 1"), ["A expired"]);
}

#[test]
fn a_minority_of_confirms_elects_nobody() {
    assert_eq!(announced("123", "A claim 123", "A confirm 1; A late claim 2; A late claim 3"), [""; 0]);
    assert_eq!(announced("123", "A claim 123; A confirm 1", "A confirm 2"), ["A elected"]);
}

#[test]
fn answers_to_an_earlier_attempt_count_for_nothing() {
    // The second attempt confirms on 2 and 3, so the confirm that reaches 1 is the first attempt's.
    let opening = "A claim 12; A release 2; A claim 23; A confirm 2";
    assert_eq!(announced("123", opening, "A confirm 1"), [""; 0]);
    assert_eq!(announced("123", opening, "A confirm 3"), ["A elected"]);
}

#[test]
fn a_confirm_that_outlasts_the_claims_lease_elects_nobody() {
    assert_eq!(announced("1", "A claim 1; wait 4.95", "A confirm 1"), [""; 0]);
}

#[test]
fn a_holder_heals_a_restarted_node_as_soon_as_it_reconnects() {
    assert_eq!(announced("1", "A lead 1; wait 0.5; restore 1", "A late renew 1"), ["A renewed"]);
}

#[test]
fn a_holder_without_info_keeps_its_place_across_a_restart() {
    let opening = "deny-info 1; wait 10; A lead 1; wait 0.5; restore 1";
    assert_eq!(announced("1", opening, "A late renew 1"), ["A renewed"]);
}

#[test]
fn a_leader_on_a_bare_majority_takes_over_a_dead_claim() {
    let stage = stage("123", "B claim 3; A lead 12; A renew 123; wait 3; A renew 123; wait 3; A renew 123");
    assert_eq!(stage.scene.servers[2].holder(), stage.actor('A').candidate.term().map(|term| term.attempt));
}

#[test]
fn a_holder_is_told_when_a_foreign_client_has_taken_the_key() {
    let transcript = stage("1", "A lead 1; flush 1; F set 1").transcribe("A renew 1");
    assert_eq!(transcript, ["Renew on 1: false, key Foreign", "A ousted"]);
}

#[test]
fn a_lost_leadership_is_released_only_when_its_work_has_stopped() {
    assert_eq!(stage("1", "A lead 1; wait 4.95").transcribe("A renew 1; A late release 1"), ["A expired"]);
}

#[test]
fn a_leader_that_must_pass_keeps_its_place() {
    assert_eq!(announced("1", "A lead 1; A pass -", "A late release 1; A renew -; wait 1; A renew 1"), ["A renewed"]);
}

#[test]
fn an_entry_is_over_one_lease_after_the_news_of_it() {
    let opening = "A lead 1; wait 1; B read 1; wait 4.99";
    assert_eq!(announced("1", opening, "B lead 1"), [""; 0]);
    assert_eq!(announced("1", opening, "wait 0.02; B lead 1"), ["B elected"]);
}

#[test]
fn a_refused_renewal_extends_nothing() {
    let stage = stage("123", "B claim 3; A lead 12; wait 1; A renew 13");
    assert_eq!(remaining(&stage), Some(Duration::from_millis(3900)));
}

#[test]
fn a_candidate_that_must_pass_during_its_confirm_releases() {
    let script = "A confirm 1; A late release 1; B lead 1";
    assert_eq!(announced("1", "A claim 1; A pass -", script), ["B elected"]);
}

#[test]
fn a_claim_whose_answer_was_lost_is_released_on_the_next_connection() {
    let script = "A reconnect 1; A late claim 1; A late release 1; B lead 1";
    assert_eq!(announced("1", "A claim -", script), ["B elected"]);
}

#[test]
fn an_entry_written_after_its_release_is_released_again() {
    let opening = "A lead 1; A renew -; A release 1; A late renew 1";
    assert!(!stage("1", opening).actor('A').candidate.is_settled());
    assert_eq!(announced("1", opening, "A late release 1; B lead 1"), ["B elected"]);
}

#[test]
fn an_epoch_goes_on_ageing_across_connections() {
    let opening = "flush 1; A read 1; wait 6; A reconnect 1; wait 4";
    assert_eq!(announced("1", opening, "A lead 1"), ["A elected"]);
}

#[test]
fn a_second_caller_is_told_at_once_that_the_lock_is_busy() {
    assert_eq!(announced("123", "A lead 123", "B try 123"), ["B busy"]);
    assert_eq!(announced("1", "F set 1", "B try 1"), ["B busy"]);
}

#[test]
fn busy_is_never_said_from_memory() {
    let script = "B try -; B read 1; B late claim 1; B confirm 1";
    assert_eq!(announced("1", "A lead 1; B try 1; A release 1; wait 1", script), ["B elected"]);
    assert_eq!(announced("1", "F set 1; B try 1; wait 5", script), ["B elected"]);
}

#[test]
fn a_lock_is_not_busy_with_its_own_last_guard() {
    let script = "A try -; A late renew 1; A late release 1; A late claim 1; A confirm 1";
    assert_eq!(announced("1", "A lead 1; A renew -", script), ["A released", "A elected"]);
}

#[test]
fn only_a_write_during_the_campaign_proves_a_holder_alive() {
    let opening = "A lead 1; B read 1; wait 1; A renew 1; wait 1; B probe -; B read 1";
    assert_eq!(announced("1", opening, "wait 1; A renew 1; B read 1"), ["A renewed", "B busy"]);
    assert_eq!(announced("1", opening, "wait 5; B read 1; B late claim 1; B confirm 1"), ["B elected"]);
}
