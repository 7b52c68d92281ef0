//! The ways in which a guarded workload can look healthy and not be, each with its remedy.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use kube::ResourceExt;

use super::facts::Facts;
use crate::operator::names::{LEADER, NAME, ROLE, SELECTS_STANDBYS};
use crate::protocol::{Ending, Record};

/// This many leaderships in a row, each ended by the work, are failing work.
const FAILURES: usize = 3;
/// Work that has run this long is not failing.
const STEADY: Duration = Duration::from_mins(2);
/// Twice the kubelet's longest pause between restarts.
const RECENT: Duration = Duration::from_mins(10);
const MOST_NAMES_SHOWN: usize = 5;

/// The condition types, in the order of [`find`]'s answers.
pub const TRAPS: [&str; 4] = ["ServiceSelectsStandbys", "UnguardedPods", "WorkFailing", "NameShared"];

/// For each of [`TRAPS`], a message if it is set. `history` is newest first.
pub fn find(facts: &Facts, history: &[Record], now: SystemTime) -> [Option<String>; 4] {
    let service = list(&facts.careless_services).map(|services| {
        format!(
            "Service {services} also sends traffic to standbys, which are Ready but do not run the application. Add \
             `{ROLE}: {LEADER}` to its selector or, if that is intended, annotate it `{SELECTS_STANDBYS}: \"true\"`."
        )
    });
    let unguarded = list(&facts.unguarded).map(|pods| {
        format!(
            "Pod {pods} of the same workload is not guarded, and works beside the leader. Delete it, and use \
             `strategy: {{type: Recreate}}` for a rollout that adds or removes the label."
        )
    });
    [service, unguarded, failing_work(facts, history, now), shared_name(facts)]
}

fn failing_work(facts: &Facts, history: &[Record], now: SystemTime) -> Option<String> {
    let at = |micros| UNIX_EPOCH + Duration::from_micros(micros);
    let age = |micros| now.duration_since(at(micros)).unwrap_or_default();
    // A Job's work is meant to end, and between two runs its pods may be gone.
    let of_job = facts.pods.values().any(|pod| pod.controller.as_ref().is_some_and(|owner| owner.kind == "Job"));
    let may_end = of_job || facts.pods.is_empty();
    let failed = |record: &&Record| {
        let brief = at(record.until) < at(record.start) + STEADY;
        record.reason == Some(Ending::WorkExited) && if may_end { record.status != Some(0) } else { brief }
    };
    let current = history.first().filter(|record| record.reason.is_none());
    let failures: Vec<_> = history[usize::from(current.is_some())..].iter().take_while(failed).collect();
    let recovered = current.is_some_and(|record| age(record.start) > STEADY);
    let cause = if failures.len() >= FAILURES && age(failures[0].until) < RECENT && !recovered {
        let status = failures[0].status.map(|status| format!(", last with status {status}")).unwrap_or_default();
        format!("The work keeps exiting{status}")
    } else {
        let looping: Vec<_> = facts.unfinished().filter(|(_, pod)| pod.crash_looping).map(|(name, _)| name).collect();
        format!("Pod {} is in CrashLoopBackOff", list(&looping)?)
    };
    Some(format!(
        "{cause}. A standby is Ready without ever having run the image, so a rollout does not notice. Read \
         `kubectl logs --previous`, then fix the workload or roll it back."
    ))
}

fn shared_name(facts: &Facts) -> Option<String> {
    let owners = facts.election.as_ref()?.owner_references().iter();
    let kinds: BTreeSet<_> = owners.map(|owner| format!("{} {}", owner.kind, owner.name)).collect();
    let kinds: Vec<_> = kinds.into_iter().collect();
    let by_accident = kinds.len() > 1 && facts.unfinished().any(|(_, pod)| !pod.named);
    let workloads = list(&kinds).filter(|_| by_accident)?;
    Some(format!(
        "{workloads} share this election, so only one of them works. Give each pod template the annotation {NAME}: \
         different values to part them, or the same to confirm this."
    ))
}

fn list(names: &[impl AsRef<str>]) -> Option<String> {
    // An Event's note holds 1 KiB.
    let shown: Vec<_> = names.iter().take(MOST_NAMES_SHOWN).map(|name| format!("{:.100}", name.as_ref())).collect();
    match names.len() - shown.len() {
        0 => Some(shown.join(", ")).filter(|list| !list.is_empty()),
        more => Some(format!("{} and {more} more", shown.join(", "))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: u64 = 100_000;

    /// Each leadership is its start and its length in seconds, counted back from now, and how it ended.
    fn is_failing(leaderships: &[(u64, u64, Option<Ending>)]) -> bool {
        is_failing_with(1, leaderships)
    }

    fn is_failing_with(status: u8, leaderships: &[(u64, u64, Option<Ending>)]) -> bool {
        let record = |&(ago, length, reason): &(u64, u64, _)| {
            let (start, until) = ((NOW - ago) * 1_000_000, (NOW - ago + length) * 1_000_000);
            Record { token: start, id: "pod".into(), start, until, reason, status: Some(status), by: None }
        };
        let history: Vec<_> = leaderships.iter().map(record).collect();
        failing_work(&Facts::default(), &history, UNIX_EPOCH + Duration::from_secs(NOW)).is_some()
    }

    #[test]
    fn work_is_failing_after_three_quick_exits_until_it_runs_steadily() {
        let exit = |ago| (ago, 1, Some(Ending::WorkExited));
        assert!(is_failing(&[exit(200), exit(210), exit(220)]));
        assert!(is_failing(&[(5, 0, None), exit(200), exit(210), exit(220)]));
        assert!(!is_failing(&[(190, 0, None), exit(200), exit(210), exit(220)]));
        assert!(!is_failing(&[exit(200), exit(210)]));
        assert!(!is_failing(&[exit(200), (205, 1, Some(Ending::Released)), exit(210), exit(220)]));
        assert!(!is_failing(&[exit(2000), exit(2010), exit(2020)]));
    }

    #[test]
    fn jobs_that_succeed_and_leave_no_pod_are_not_failing() {
        assert!(!is_failing_with(0, &[60, 120, 180].map(|ago| (ago, 1, Some(Ending::WorkExited)))));
    }
}
