//! A model of one Redis server running the ledger script.

use std::time::Duration;

use tenure::protocol::{AttemptId, Entry, Epoch, LockKey, News, Op, Reply, Report, Request, Stamp, Summary};

use crate::flaw::{Flaw, Flaws};

/// How many names a node knows. Elections use the first.
pub const NAMES: usize = 2;

/// Every candidate has this display id.
pub const ID: &str = "the same id";

/// One run of the script.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Call {
    pub nonce: u64,
    pub term: Option<u64>,
    pub report: Report,
    pub name: usize,
    pub lease: Duration,
    /// Whether the caller is a `Lock` rather than an elector.
    pub lock: bool,
    /// `None` in a handshake.
    pub request: Option<Request>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Answer {
    pub summary: Summary,
    pub reply: Option<Reply>,
    pub news: Option<News>,
}

/// The model, or a real server. `now` is virtual, and only expires lock keys.
pub trait Server {
    fn call(&mut self, call: &Call, now: Duration) -> Answer;
    fn flush(&mut self);
    fn save(&mut self);
    /// Restarts from the last snapshot.
    fn restore(&mut self);
    fn deny_info(&mut self, denied: bool);
    /// `SET key value NX PX ttl`, by a client other than tenure.
    fn set_foreign(&mut self, name: usize, ttl: Duration, now: Duration) -> bool;
}

/// The entry that `request` writes.
fn entry(request: &Request, call: &Call) -> Entry {
    let Request { attempt, token, since, .. } = *request;
    Entry { attempt, lease: call.lease, token, since, elected: !call.lock, id: ID.into() }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Ledger {
    /// `None` if only blind calls have seen it.
    replid: Option<u64>,
    term: Option<u64>,
    epoch: Epoch,
    age: Duration,
    floor: u64,
    writes: u64,
    entries: [Option<(Stamp, Entry)>; NAMES],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Key {
    /// `None` for a client other than tenure.
    owner: Option<AttemptId>,
    expires: Duration,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Data {
    ledger: Option<Ledger>,
    keys: [Option<Key>; NAMES],
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    flaws: Flaws,
    /// The last replication id or epoch that this node made up.
    unique: u64,
    replid: u64,
    blind: bool,
    data: Data,
    snapshot: Data,
}

impl Node {
    pub fn new(index: usize, flaws: Flaws) -> Self {
        let unique = (index as u64) << 32;
        Self { flaws, unique, replid: unique, blind: false, data: Data::default(), snapshot: Data::default() }
    }

    /// Makes `primary`'s present data the snapshot, as a replica that then falls behind.
    pub fn replicate(&mut self, primary: &Self) {
        self.snapshot = primary.data.clone();
    }

    /// The attempt that has the election's entry.
    pub fn holder(&self) -> Option<AttemptId> {
        self.data.ledger.as_ref()?.entries[0].as_ref().map(|(_, entry)| entry.attempt)
    }

    /// Rule 1: the ledger of this incarnation, begun afresh if there is none.
    fn open(&mut self, call: &Call) -> Ledger {
        let on = |flaw| self.flaws.contains(&flaw);
        let current = |ledger: &Ledger| {
            (self.blind || ledger.replid == Some(self.replid) || on(Flaw::NoIncarnation))
                && (call.term.is_none() || ledger.term == call.term || on(Flaw::NoTerm))
        };
        match self.data.ledger.take() {
            Some(ledger) if current(&ledger) => ledger,
            old => {
                self.unique += 1;
                Ledger {
                    replid: (!self.blind).then_some(self.replid),
                    term: call.term,
                    epoch: Epoch(if on(Flaw::ReusedNonce) { call.nonce } else { self.unique }.into()),
                    age: if on(Flaw::NoQuarantine) { call.report.max_lease } else { Duration::ZERO },
                    floor: old.map_or(0, |ledger| ledger.floor),
                    writes: 0,
                    entries: Default::default(),
                }
            }
        }
    }

    fn serve(&mut self, ledger: &mut Ledger, call: &Call, request: Request, now: Duration) -> (Reply, Option<News>) {
        let on = |flaw| self.flaws.contains(&flaw);
        let (held, key) = (&mut ledger.entries[call.name], &mut self.data.keys[call.name]);
        key.take_if(|key| key.expires <= now);
        let absent = held.is_none();
        let own = held.as_ref().is_some_and(|(_, entry)| entry.attempt == request.attempt);
        let expect = request.expect.filter(|stamp| Some(stamp.epoch) == call.report.epoch);
        let swap = held.as_ref().is_some_and(|(stamp, _)| Some(*stamp) == expect);
        let writable = key.is_none_or(|key| key.owner.is_some()) || on(Flaw::IgnoreForeignKey);
        let accepted = match request.op {
            Op::Read => true,
            Op::Claim => writable && (absent || swap) && ledger.age >= call.report.max_lease,
            Op::Confirm => writable && (swap || own && on(Flaw::LooseConfirm) || absent && on(Flaw::ConfirmHeals)),
            Op::Renew => writable && (own || absent || swap || on(Flaw::BlindHeal)),
            Op::Release => own,
            Op::Sweep => swap,
        };
        let changes = accepted && request.op != Op::Read;
        ledger.writes += u64::from(changes);
        let latest = Stamp { epoch: ledger.epoch, count: ledger.writes };
        let mut news = None;
        if request.op == Op::Release {
            key.take_if(|key| key.owner == Some(request.attempt) || on(Flaw::ReleaseAnyKey));
        }
        if changes && matches!(request.op, Op::Release | Op::Sweep) {
            *held = None;
            news = (request.op == Op::Release).then_some(News::Deleted(latest, request.attempt));
        } else if changes {
            let entry = entry(&request, call);
            let published = request.op == Op::Renew || request.op == Op::Confirm && !call.lock;
            news = published.then(|| News::Written(latest, entry.clone()));
            *held = Some((latest, entry));
            let keyless = match request.op {
                Op::Claim => call.lock && request.expect.is_none(),
                _ => on(Flaw::KeyOnlyOnClaim),
            };
            if !keyless {
                *key = Some(Key { owner: Some(request.attempt), expires: now + call.lease });
            }
        }
        let (stamp, entry) = held.clone().map_or((latest, None), |(stamp, entry)| (stamp, Some(entry)));
        let key = key.map_or(LockKey::Absent, |key| key.owner.map_or(LockKey::Foreign, |_| LockKey::Tenure));
        (Reply { accepted, stamp, entry, key }, news)
    }
}

impl Server for Node {
    fn call(&mut self, call: &Call, now: Duration) -> Answer {
        let mut ledger = self.open(call);
        let (age, floor, writes) = (ledger.age, ledger.floor, ledger.writes);
        if call.report.epoch == Some(ledger.epoch) || self.flaws.contains(&Flaw::AgeOfAnyEpoch) {
            ledger.age = ledger.age.max(call.report.age);
        }
        ledger.floor = ledger.floor.max(call.report.seen);
        let (reply, news) = call.request.map(|request| self.serve(&mut ledger, call, request, now)).unzip();
        let summary = Summary { epoch: ledger.epoch, age: ledger.age, floor: ledger.floor, blind: self.blind };
        // After the quarantine a greater age is stored only along with some other change.
        if age >= call.report.max_lease && (floor, writes) == (ledger.floor, ledger.writes) {
            ledger.age = age;
        }
        self.data.ledger = Some(ledger);
        Answer { summary, reply, news: news.flatten() }
    }

    fn flush(&mut self) {
        self.data = Data::default();
    }

    fn save(&mut self) {
        self.snapshot = self.data.clone();
    }

    fn restore(&mut self) {
        self.unique += 1;
        (self.replid, self.data) = (self.unique, self.snapshot.clone());
    }

    fn deny_info(&mut self, denied: bool) {
        self.blind = denied;
    }

    fn set_foreign(&mut self, name: usize, ttl: Duration, now: Duration) -> bool {
        let key = &mut self.data.keys[name];
        let free = key.is_none_or(|key| key.expires <= now);
        if free {
            *key = Some(Key { owner: None, expires: now + ttl });
        }
        free
    }
}
