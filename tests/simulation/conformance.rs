//! The model of a node against the real script, on any calls at all, and the calls that the script refuses.

use std::collections::HashSet;
use std::time::Duration;

use fastrand::Rng;
use tenure::protocol::{AttemptId, BootTime, Epoch, LockKey, Op, Report, Request, Stamp};

use crate::node::{Call, NAMES, Server};
use crate::seeded;
use crate::twin::Twin;

const OPS: [Op; 6] = [Op::Read, Op::Claim, Op::Confirm, Op::Renew, Op::Release, Op::Sweep];

/// Tokens have more digits than Lua prints.
const TOKENS: std::ops::Range<u64> = 1_800_000_000_000_000..1_800_000_000_000_999;

/// Draws calls, mostly from what the node has lately said.
struct Caller {
    rng: Rng,
    term: Option<u64>,
    epochs: Vec<Epoch>,
    stamps: [Vec<Stamp>; NAMES],
}

fn recent<T: Copy>(rng: &mut Rng, seen: &[T]) -> Option<T> {
    seen.iter().rev().nth(rng.choice([0, 0, 0, 0, 0, 1, 3, usize::MAX]).unwrap()).copied()
}

impl Caller {
    fn batch(&mut self) -> Vec<Call> {
        let rng = &mut self.rng;
        let report = Report {
            epoch: recent(rng, &self.epochs),
            age: Duration::from_millis(rng.choice([0, 4999, 5000, 9999, 10_000, 60_000]).unwrap()),
            seen: rng.u64(TOKENS),
            max_lease: Duration::from_secs(rng.choice([5, 10]).unwrap()),
        };
        let handshake = Call { nonce: rng.u64(..2), term: self.term, report, ..Call::default() };
        let calls: Vec<_> = (0..rng.choice([0, 1, 1, 2, 4]).unwrap()).map(|_| self.call(handshake)).collect();
        if calls.is_empty() { vec![handshake] } else { calls }
    }

    fn call(&mut self, handshake: Call) -> Call {
        let rng = &mut self.rng;
        let (name, op) = (rng.usize(..NAMES), rng.choice(OPS).unwrap());
        let request = Request {
            token: if op == Op::Claim { 0 } else { rng.u64(TOKENS) },
            since: rng.u64(TOKENS),
            expect: recent(rng, &self.stamps[name]),
            ..Request::new(op, AttemptId(rng.choice([1, 2, u64::MAX]).unwrap()), BootTime::default())
        };
        Call { name, lease: Duration::from_secs(rng.u64(2..6)), lock: rng.bool(), request: Some(request), ..handshake }
    }
}

#[test]
fn the_model_answers_as_the_script_does() {
    let mut outcomes = HashSet::new();
    seeded(10, |seed, trace| {
        let (mut twin, mut now) = (Twin::start(0), Duration::ZERO);
        let mut caller = Caller { rng: Rng::with_seed(seed), term: None, epochs: vec![], stamps: Default::default() };
        for _ in 0..600 {
            let rng = &mut caller.rng;
            match rng.u8(..100) {
                0 => twin.flush(),
                1 | 2 => twin.save(),
                3 => twin.restore(),
                4 => twin.deny_info(rng.bool()),
                5 => caller.term = rng.choice([None, Some(0), Some(1)]).unwrap(),
                6..10 => _ = twin.set_foreign(rng.usize(..NAMES), Duration::from_secs(2), now),
                10..30 => now += Duration::from_secs(1),
                _ => {
                    let calls = caller.batch();
                    for (call, answer) in calls.iter().zip(twin.call_batch(&calls, now)) {
                        if trace {
                            println!("{call:?}\n  {answer:?}");
                        }
                        caller.epochs.push(answer.summary.epoch);
                        caller.epochs.dedup();
                        if let Some((request, reply)) = call.request.zip(answer.reply) {
                            caller.stamps[call.name].push(reply.stamp);
                            outcomes.insert((request.op, reply.accepted));
                        }
                    }
                }
            }
        }
    });
    assert_eq!(outcomes.len(), 2 * OPS.len() - 1, "every request but a read is both accepted and refused");
}

#[test]
fn a_replica_refuses_every_call() {
    let mut twin = Twin::start(0);
    twin.call(&Call::default(), Duration::ZERO);
    twin.set_replica(true);
    for (blind, read_only) in [(false, "yes"), (true, "yes"), (false, "no")] {
        twin.deny_info(blind);
        twin.query::<()>(&["CONFIG", "SET", "replica-read-only", read_only]);
        assert!(twin.refusal().contains("replica"), "{}", twin.refusal());
    }
}

#[test]
fn a_ledger_of_another_format_is_left_alone() {
    let mut twin = Twin::start(0);
    twin.query::<()>(&["HSET", "tenure:{default}:ledger", "format", "2"]);
    assert!(twin.refusal().contains("format 2"), "{}", twin.refusal());
}

#[test]
fn a_lock_key_of_another_type_is_foreign() {
    let mut twin = Twin::start(0);
    twin.query::<()>(&["HSET", &twin.lock_key(0), "a reentrant lock", "1"]);
    let request = Some(Request::new(Op::Renew, AttemptId(1), BootTime::default()));
    let answer = twin.run_script(&[Call { lease: Duration::from_secs(5), request, ..Call::default() }], Duration::ZERO);
    assert_eq!((answer.replies[0].accepted, answer.replies[0].key), (false, LockKey::Foreign));
}
