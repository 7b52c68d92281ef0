//! `run` where the kernel refuses one of its system calls.

use libc::{CLONE_THREAD, CLONE_VM, c_int, c_long};

use crate::election::{ENDLESS_LEASE, Election, wrap};
use crate::support::replica::Replica;
use crate::support::work::compile;

/// A replica that may not make `call` when the bits of its first argument under `mask` are `value`.
fn denied(election: &Election, call: c_long, mask: c_int, value: c_int) -> Replica {
    let sandbox = compile(include_str!("sandbox.c"));
    let wrapper = [sandbox.to_str().unwrap(), &call.to_string(), &mask.to_string(), &value.to_string()];
    Replica::start(wrap(&wrapper, &election.run("sandboxed", ENDLESS_LEASE)).args(election.journal.work(&[])))
}

#[test]
fn a_replica_whose_processes_cannot_share_memory_still_takes_over() {
    let election = Election::new();
    let (mut leader, _) = election.leader(ENDLESS_LEASE, &[]);
    let mut standby = denied(&election, libc::SYS_clone, CLONE_VM | CLONE_THREAD, CLONE_VM).standing_by();
    leader.stop();
    assert_eq!(election.assert_handover().id, "sandboxed");
    assert_eq!(standby.stop(), 0);
}

#[test]
fn a_call_that_the_guarantee_needs_is_named_and_no_work_starts() {
    let election = Election::new();
    for (call, mask, value, name) in [
        (libc::SYS_timer_create, 0, 0, "timer_create"),
        (libc::SYS_signalfd4, 0, 0, "signalfd"),
        (libc::SYS_prctl, -1, libc::PR_SET_CHILD_SUBREAPER, "prctl"),
    ] {
        let mut replica = denied(&election, call, mask, value);
        assert_eq!(replica.status(), 1, "{}", replica.log());
        assert!(replica.log().contains(&format!("the sandbox must allow {name}")), "{}", replica.log());
    }
    assert!(election.journal.spans().is_empty());
}
