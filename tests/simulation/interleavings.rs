//! Narrow schedules, each safe as the protocol stands and unsafe with one rule weakened.
//!
//! The safe run has the real script beside the model; [`crate::stage`] explains the steps.

use crate::flaw::Flaw::*;
use crate::flaw::Flaws;
use crate::record::Breach::{self, *};
use crate::stage::Stage;
use crate::twin::Twin;

const CAST: &str = "ABCSLK";

/// L has claims on 2 and 3, though never on both at once, and A has led throughout.
const SPLIT: &str = "A lead 12; wait 4; L claim 3; flush 3; A renew 13; wait 1; sweep 2; L late claim 2";

fn check(members: &str, script: &str, flaws: Flaws, breach: Breach) {
    let mut sound = Stage::new(members, CAST, &[], Twin::start);
    let transcript = sound.transcribe(script);
    assert_eq!(sound.scene.record.breach(), None, "{transcript:#?}");

    let mut flawed = Stage::modelled(members, CAST, flaws);
    let weakened = flawed.transcribe(script);
    assert_eq!(flawed.scene.record.breach(), Some(breach), "the script misses {flaws:?}: {weakened:#?}");
}

#[test]
fn a_restart_from_a_snapshot_begins_an_epoch() {
    check("1", "save 1; A lead 1; restore 1; B lead 1", &[NoIncarnation], Overlap);
}

#[test]
fn a_repeated_call_does_not_repeat_its_epoch() {
    let script = "flush 1; A read 1; B read 1; wait 10; A lead 1; flush 1; A late read 1; B lead 1";
    check("1", script, &[ReusedNonce], Overlap);
}

#[test]
fn a_node_that_has_forgotten_refuses_claims() {
    check("1", "A lead 1; flush 1; B lead 1", &[NoQuarantine], Overlap);
}

#[test]
fn the_age_of_one_epoch_says_nothing_of_the_next() {
    check("1", "A lead 1; flush 1; B lead 1", &[AgeOfAnyEpoch], Overlap);
}

#[test]
fn quarantine_outlasts_the_longest_lease() {
    check("1", "L lead 1; flush 1; S read 1; wait 2; S lead 1", &[OwnLeaseQuarantine], Overlap);
}

#[test]
fn an_entry_is_watched_for_its_own_lease() {
    check("1", "L lead 1; S read 1; wait 2; S lead 1", &[OwnLeaseWatch], Overlap);
}

#[test]
fn claims_that_never_stood_together_elect_nobody() {
    check("123", &format!("{SPLIT}; L confirm 123"), &[NoConfirm], Overlap);
}

#[test]
fn a_confirm_creates_no_entry() {
    check("123", &format!("{SPLIT}; flush 3; L confirm 23"), &[ConfirmHeals], Overlap);
}

#[test]
fn a_claim_that_arrives_after_the_confirm_was_sent_is_not_confirmed() {
    let rest = "L confirm 2; flush 2; wait 3; A renew 23; wait 2; sweep 1; L late claim 1; L late confirm 1";
    check("123", &format!("{SPLIT}; {rest}"), &[LooseConfirm], Overlap);
}

#[test]
fn a_renewal_swaps_only_an_entry_that_is_over() {
    let script = "B claim 3; A lead 12; A renew 123; A renew 123; A release 123; B late claim 2; B confirm 2;
                  C lead 13; C renew 123; C renew 123; C release 123; B late claim 1; B late confirm 1; A lead 23";
    check("123", script, &[LooseConfirm, EagerSwap], Overlap);
}

#[test]
fn a_late_renewal_leaves_a_successor_alone() {
    let script =
        "A lead 1; A renew -; B read 1; wait 5; A release -; B lead 1; A late renew 1; A late release 1; C lead 1";
    check("1", script, &[BlindHeal], Overlap);
}

#[test]
fn an_answer_after_the_deadline_revives_nothing() {
    let script = "A lead 1; B read 1; wait 4; A renew -; wait 1; B lead 1; flush 1; A late renew 1";
    check("1", script, &[Revive], Overlap);
}

#[test]
fn the_token_is_picked_after_the_claim_is_answered() {
    let script = "A lead 1; flush 1; C read 1; wait 1; L claim -; wait 9; C read 1; L late claim 1; L confirm 1";
    check("1", script, &[OneCall], TokenFell);
}

#[test]
fn a_late_claim_on_a_deposed_primary_elects_nobody() {
    let script = "A lead 1xyz; wait 4; B claim xyz; failover 2 xyz; A discover xyz; A renew 2xyz; wait 1; sweep 1;
                  B late claim 1; B confirm 1xyz";
    check("12xyz", script, &[OneCall], Overlap);
}

#[test]
fn a_deposed_primary_elects_nobody() {
    let script = "failover 2 xyz; B discover xyz; B read 2; wait 10; B lead 2xyz; A lead 1xyz";
    check("12xyz", script, &[NoAuthority], Overlap);
}

#[test]
fn one_sentinel_that_lags_upholds_nothing() {
    let script = "failover 2 xy; B discover xy; B read 2; wait 10; B lead 2xy; A lead 1zzx";
    check("12xyz", script, &[NoAuthority], Overlap);
}

#[test]
fn a_term_is_adopted_only_from_a_majority() {
    let script = "failover 2 x; B discover x; B read 2; wait 10; A lead 1yz; gossip xyz; B lead 2xyz";
    check("12xyz", script, &[MinorityTerm], Overlap);
}

#[test]
fn failing_back_begins_an_epoch() {
    let script =
        "failover 2 xyz; A discover xyz; A read 2; wait 10; A lead 2xyz; failover 1 xyz; B discover xyz; B lead 1xyz";
    check("12xyz", script, &[NoTerm], Overlap);
}

#[test]
fn a_primary_is_not_upheld_in_its_earlier_term() {
    let script = "failover 2 xyz; A discover xyz; A read 2; wait 10; A lead 2xyz; failover 1 xyz; B lead 1xyz";
    check("12xyz", script, &[NoAuthority], Overlap);
}

#[test]
fn without_info_a_new_connection_waits() {
    let script = "deny-info 1; wait 10; save 1; A lead 1; restore 1; B lead 1";
    check("1", script, &[NoWaitWhenBlind], Overlap);
}

#[test]
fn without_info_a_new_connection_is_left_out_of_the_majority() {
    let script = "deny-info 3; wait 10; save 3; A lead 13; restore 3; B lead 23";
    check("123", script, &[NoWaitWhenBlind], Overlap);
}

#[test]
fn without_info_a_stamp_from_before_a_restart_is_forgotten() {
    let script = "deny-info 1; wait 10; save 1; C lead 1; B read 1; restore 1; wait 10; A lead 1; B lead 1";
    check("1", script, &[KeepStampsWhenBlind], Overlap);
}

#[test]
fn a_foreign_lock_key_refuses_claims() {
    check("1", "F set 1; A lead 1", &[IgnoreForeignKey], Overlap);
}

#[test]
fn a_foreign_client_that_follows_a_locks_claim_refuses_its_confirm() {
    check("1", "K claim 1; F set 1; K confirm 1", &[IgnoreForeignKey], Overlap);
}

#[test]
fn a_locks_confirm_keeps_foreign_clients_out() {
    check("1", "K lead 1; F set 1", &[KeyOnlyOnClaim], Overlap);
}

#[test]
fn a_locks_claim_waits_out_the_quarantine() {
    check("1", "A lead 1; flush 1; K lead 1", &[NoQuarantine], Overlap);
}

#[test]
fn renewals_keep_foreign_clients_out() {
    check("1", "A lead 1; wait 4; A renew 1; wait 4; F set 1", &[KeyOnlyOnClaim], Overlap);
}

#[test]
fn a_release_leaves_a_foreign_lock_key() {
    check("1", "A lead 1; wait 5; F set 1; A release 1; B lead 1", &[ReleaseAnyKey], Overlap);
}

#[test]
fn a_release_leaves_a_successors_lock_key() {
    check("1", "A lead 1; B read 1; wait 5; B lead 1; A release 1; F set 1", &[ReleaseAnyKey], Overlap);
}
