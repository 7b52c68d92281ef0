//! One contender for one name: when to read, when to claim, and when to give up.

use std::time::Duration;

use super::attempt::Attempt;
use super::releases::Releases;
use super::sightings::Sightings;
use super::{
    AttemptId, BootTime, Entry, Event, Ledgers, LockKey, News, NodeId, Now, Op, Output, Patience, Request, Stamp, Term,
    Timings, Turn,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Campaign {
    patience: Patience,
    started: BootTime,
    /// The name was not free at first sight.
    waiting: bool,
    failures: u32,
    not_before: BootTime,
}

/// The state machine of one contender.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Candidate {
    timings: Timings,
    seed: u64,
    sightings: Sightings,
    campaign: Option<Campaign>,
    attempt: Option<Attempt>,
    releases: Releases,
    turn: Turn,
    observing: bool,
    /// When every node was last read.
    polled: Option<BootTime>,
}

impl Candidate {
    /// An idle candidate. Attempt ids come from `seed`, which no two candidates may share.
    pub fn new(timings: Timings, nodes: usize, seed: u64) -> Self {
        Self {
            timings,
            seed,
            sightings: Sightings::new(nodes),
            campaign: None,
            attempt: None,
            releases: Releases::default(),
            turn: Turn::After(Duration::ZERO),
            observing: false,
            polled: None,
        }
    }

    /// Handles one event, and appends what follows from it to `out`.
    pub fn step(&mut self, ledgers: &mut Ledgers, now: Now, event: Event, out: &mut Vec<Output>) {
        if let Some(attempt) = &mut self.attempt {
            attempt.check_deadline(now.boot, out);
        }
        self.handle(ledgers, now.boot, event, out);
        self.advance(ledgers, now, out);
    }

    /// When to send [`Event::Tick`], if nothing else happens first.
    pub fn wake_at(&self, ledgers: &Ledgers) -> Option<BootTime> {
        let next = match &self.attempt {
            Some(attempt) => attempt.wake_at(),
            None => self.claim_at(ledgers),
        };
        [next, self.poll_at(), self.sightings.leader_lapses(), self.releases.unsettled_until()]
            .into_iter()
            .flatten()
            .min()
    }

    /// This candidate's leadership, as of the last step.
    pub fn term(&self) -> Option<Term> {
        self.attempt.as_ref()?.term()
    }

    /// The entry of whoever seems to lead.
    pub fn leader(&self) -> Option<&Entry> {
        self.sightings.leader()
    }

    /// Whether a client other than tenure has the lock key.
    pub fn foreign_holder(&self) -> bool {
        self.sightings.foreign()
    }

    /// Whether the candidate has a use for [`Event::News`].
    pub fn is_watching(&self) -> bool {
        let waiting = self.campaign.is_some_and(|campaign| campaign.waiting);
        (self.observing || waiting) && !self.attempt.as_ref().is_some_and(Attempt::has_led)
    }

    /// Whether it neither competes nor owes any node a release.
    pub fn is_settled(&self) -> bool {
        self.campaign.is_none() && self.attempt.is_none() && self.releases.unsettled_until().is_none()
    }

    fn handle(&mut self, ledgers: &Ledgers, now: BootTime, event: Event, out: &mut Vec<Output>) {
        match event {
            Event::Campaign(patience) => {
                self.campaign = Some(Campaign { patience, started: now, waiting: false, failures: 0, not_before: now });
                self.polled = None;
            }
            Event::Resign => {
                self.campaign = None;
                self.release(ledgers, now);
            }
            Event::Abandon(attempt) => self.releases.add(attempt, ledgers.count(), now + self.timings.lease, true),
            Event::Observe => self.observing = true,
            Event::Turn(turn) => self.turn = turn,
            Event::Nudge => {
                self.polled = None;
                self.attempt.iter_mut().for_each(|attempt| attempt.hurry(now));
            }
            Event::Tick => {}
            Event::Up(node) => {
                // A blind node may have gone back to a snapshot, and then makes stamps that it has made before.
                if ledgers.is_blind(node) {
                    self.sightings.forget(node);
                }
                self.polled = None;
                self.attempt.iter_mut().for_each(|attempt| attempt.on_up(node, &self.sightings, now, out));
            }
            Event::Down(node) => {
                self.sightings.on_down(node);
                self.releases.on_down(node);
                self.attempt.iter_mut().for_each(|attempt| attempt.on_down(node));
            }
            Event::Reply(node, request, reply) => {
                if request.op == Op::Release {
                    self.releases.on_reply(node, request.attempt);
                }
                self.attempt.iter_mut().for_each(|attempt| attempt.on_reply(node, &request, &reply));
                self.sight(node, reply.stamp, reply.entry, reply.key, now);
            }
            Event::News(node, News::Written(stamp, _) | News::Deleted(stamp, _))
                if ledgers.epoch(node) != Some(stamp.epoch) =>
            {
                self.polled = None;
            }
            Event::News(node, News::Written(stamp, entry)) => {
                self.sight(node, stamp, Some(entry), LockKey::Tenure, now)
            }
            Event::News(node, News::Deleted(stamp, attempt)) => {
                self.sightings.depart(attempt);
                self.sight(node, stamp, None, LockKey::Absent, now);
            }
        }
    }

    fn sight(&mut self, node: NodeId, stamp: Stamp, entry: Option<Entry>, key: LockKey, now: BootTime) {
        let writer = entry.as_ref().map(|entry| entry.attempt);
        if self.sightings.observe(node, stamp, entry, key, now)
            && let Some(attempt) = writer
        {
            self.releases.on_entry(node, attempt);
        }
    }

    fn advance(&mut self, ledgers: &mut Ledgers, now: Now, out: &mut Vec<Output>) {
        self.sightings.review_leader(ledgers, now.boot);
        if let Some(leader) = self.sightings.leader() {
            ledgers.see_token(leader.token);
        }
        if let Some(attempt) = &mut self.attempt {
            attempt.advance(ledgers, &self.sightings, now, out);
            if attempt.has_led() {
                self.campaign = None;
            } else if let Some(took) = attempt.failed_after(now.boot) {
                self.back_off(took, now.boot);
                self.release(ledgers, now.boot);
            } else if self.turn == Turn::Never {
                self.release(ledgers, now.boot);
            }
        }
        self.releases.advance(ledgers, now.boot, out);
        if self.attempt.is_none() {
            self.compete(ledgers, now.boot, out);
        }
        if self.poll_at().is_some_and(|at| at <= now.boot) {
            self.polled = Some(now.boot);
            let read = Request::new(Op::Read, AttemptId::default(), now.boot);
            out.extend(ledgers.up().map(|node| Output::Send(node, read)));
        }
    }

    fn compete(&mut self, ledgers: &Ledgers, now: BootTime, out: &mut Vec<Output>) {
        if self.claim_at(ledgers).is_some_and(|at| at <= now) {
            let id = AttemptId(self.random());
            self.attempt = Some(Attempt::start(id, self.timings, ledgers, &self.sightings, now, out));
            return;
        }
        let held = self.free_at(ledgers).is_none_or(|at| at > now);
        let Some(campaign) = self.campaign.as_mut().filter(|_| ledgers.reachable()) else { return };
        campaign.waiting = true;
        // What was seen before this campaign may be long out of date.
        let (seen, started) = (&self.sightings, campaign.started);
        let holder = match campaign.patience {
            Patience::Endless => false,
            Patience::UntilShown => seen.foreign_since(started) || seen.holder_shown_since(started),
            Patience::UntilAlive => seen.foreign_since(started) || seen.sign_of_life_since(started),
        };
        if held && holder && seen.informed_since(started) {
            self.campaign = None;
            out.push(Output::Busy);
        } else if self.sightings.leader().is_some() {
            campaign.failures = 0;
        }
    }

    fn free_at(&self, ledgers: &Ledgers) -> Option<BootTime> {
        ledgers.majority_by(|node| self.sightings.free_at(node, ledgers))
    }

    fn claim_at(&self, ledgers: &Ledgers) -> Option<BootTime> {
        let (campaign, Turn::After(delay)) = (self.campaign?, self.turn) else { return None };
        Some((self.free_at(ledgers)?.max(campaign.started) + delay).max(campaign.not_before))
    }

    fn poll_at(&self) -> Option<BootTime> {
        let interval = if self.sightings.foreign() { self.timings.foreign_poll() } else { self.timings.poll() };
        self.is_watching().then(|| self.polled.map_or(BootTime::default(), |polled| polled + interval))
    }

    /// Waits a random time, up to twice as long after each failure, so that split votes come apart.
    fn back_off(&mut self, took: Duration, now: BootTime) {
        let share = (self.random() % 1024 + 1) as u32;
        if let Some(campaign) = &mut self.campaign {
            let longest = took.max(Duration::from_millis(1)) * (1 << campaign.failures.min(8));
            campaign.not_before = now + longest.min(self.timings.lease / 5) * share / 1024;
            campaign.failures += 1;
        }
    }

    fn release(&mut self, ledgers: &Ledgers, now: BootTime) {
        if let Some(attempt) = self.attempt.take() {
            // The answer to the release says as much as a read would.
            self.polled = if attempt.has_led() { Some(now) } else { self.polled };
            self.sightings.depart(attempt.id());
            self.releases.add(attempt.id(), ledgers.count(), now + self.timings.lease, attempt.has_led());
        }
    }

    fn random(&mut self) -> u64 {
        let mut generator = fastrand::Rng::with_seed(self.seed);
        let value = generator.u64(..);
        self.seed = generator.get_seed();
        value
    }
}
