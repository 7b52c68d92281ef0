//! One try at leading: claim and confirm (rule 4), renew (rule 5) and the deadline (rule 6).

use std::time::Duration;

use super::sightings::Sightings;
use super::{AttemptId, BootTime, Lapse, Ledgers, NodeId, Now, Op, Output, Reply, Request, Stamp, Timings, majority};

/// A leadership, as its holder knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    /// The attempt that won it.
    pub attempt: AttemptId,
    /// Its fencing token.
    pub token: u64,
    /// When it began, in microseconds on the wall clock.
    pub since: u64,
    /// When the last request that a majority accepted was sent.
    pub renewed: BootTime,
    /// Work must have stopped by then.
    pub deadline: BootTime,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Stage {
    Claiming,
    Confirming,
    Leading {
        renew_at: BootTime,
    },
    /// It never led, and is to be released.
    Failed,
    /// It led. Only the caller knows when its work has stopped, so only the caller may release it.
    Lapsed,
}

/// A node's part in the current stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Vote {
    Awaited,
    Refused,
    /// Not asked, or the connection was lost.
    Absent,
    Accepted(Stamp),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Attempt {
    timings: Timings,
    term: Term,
    stage: Stage,
    votes: Vec<Vote>,
    /// For each node, when the latest confirm or renewal that it accepted was sent.
    accepted: Vec<Option<BootTime>>,
    /// When the latest renewal was sent to all nodes.
    asked: BootTime,
}

impl Attempt {
    /// Sends the claims.
    pub fn start(
        id: AttemptId,
        timings: Timings,
        ledgers: &Ledgers,
        sightings: &Sightings,
        now: BootTime,
        out: &mut Vec<Output>,
    ) -> Self {
        let term = Term { attempt: id, token: 0, since: 0, renewed: now, deadline: now + timings.validity() };
        let (votes, accepted) = (vec![Vote::Absent; ledgers.count()], vec![None; ledgers.count()]);
        let mut attempt = Self { timings, term, stage: Stage::Claiming, votes, accepted, asked: now };
        for node in ledgers.up().filter(|&node| ledgers.trusts(node, now)) {
            attempt.ask(node, Op::Claim, sightings.over(node, now), now, out);
        }
        attempt
    }

    fn ask(&mut self, node: NodeId, op: Op, expect: Option<Stamp>, sent: BootTime, out: &mut Vec<Output>) {
        let Term { attempt, token, since, .. } = self.term;
        self.votes[node] = Vote::Awaited;
        out.push(Output::Send(node, Request { op, attempt, token, since, expect, sent }));
    }

    pub fn id(&self) -> AttemptId {
        self.term.attempt
    }

    /// The leadership, while it lasts.
    pub fn term(&self) -> Option<Term> {
        matches!(self.stage, Stage::Leading { .. }).then_some(self.term)
    }

    /// Whether it has led, and so waits for the caller to release it.
    pub fn has_led(&self) -> bool {
        matches!(self.stage, Stage::Leading { .. } | Stage::Lapsed)
    }

    /// How long it ran, if it has failed.
    pub fn failed_after(&self, now: BootTime) -> Option<Duration> {
        (self.stage == Stage::Failed).then(|| now - self.term.renewed)
    }

    pub fn wake_at(&self) -> Option<BootTime> {
        match self.stage {
            Stage::Claiming | Stage::Confirming => Some(self.term.deadline),
            Stage::Leading { renew_at } => Some(renew_at.min(self.term.deadline)),
            Stage::Failed | Stage::Lapsed => None,
        }
    }

    /// Rule 6: past its deadline the attempt is finished, whatever answer arrives later. Call this before all else.
    pub fn check_deadline(&mut self, now: BootTime, out: &mut Vec<Output>) {
        if now >= self.term.deadline {
            self.end(Lapse::Expired, out);
        }
    }

    fn end(&mut self, lapse: Lapse, out: &mut Vec<Output>) {
        match self.stage {
            Stage::Claiming | Stage::Confirming => self.stage = Stage::Failed,
            Stage::Leading { .. } => {
                self.stage = Stage::Lapsed;
                out.push(Output::Lapsed(lapse));
            }
            Stage::Failed | Stage::Lapsed => {}
        }
    }

    pub fn on_reply(&mut self, node: NodeId, request: &Request, reply: &Reply) {
        let current = matches!(
            (self.stage, request.op),
            (Stage::Claiming, Op::Claim) | (Stage::Confirming, Op::Confirm) | (Stage::Leading { .. }, Op::Renew)
        );
        if current && request.attempt == self.id() {
            self.votes[node] = if reply.accepted { Vote::Accepted(reply.stamp) } else { Vote::Refused };
            if reply.accepted && request.op != Op::Claim {
                self.accepted[node] = self.accepted[node].max(Some(request.sent));
            }
        }
    }

    /// What a lost connection said of a claim is void: on the next one, its stamp may mean something else.
    pub fn on_down(&mut self, node: NodeId) {
        self.votes[node] = Vote::Absent;
    }

    /// Renews on a fresh connection at once.
    pub fn on_up(&mut self, node: NodeId, sightings: &Sightings, now: BootTime, out: &mut Vec<Output>) {
        if self.term().is_some() {
            self.ask(node, Op::Renew, sightings.over(node, now), now, out);
        }
    }

    /// Brings the next renewal forward to now.
    pub fn hurry(&mut self, now: BootTime) {
        if let Stage::Leading { renew_at } = &mut self.stage {
            *renew_at = now;
        }
    }

    /// Acts on the votes so far, and on the time.
    pub fn advance(&mut self, ledgers: &mut Ledgers, sightings: &Sightings, now: Now, out: &mut Vec<Output>) {
        let needed = majority(self.votes.len());
        let count = |wanted: fn(&Vote) -> bool| self.votes.iter().filter(|vote| wanted(vote)).count();
        let won = count(|vote| matches!(vote, Vote::Accepted(_))) >= needed;
        let hopeless = count(|vote| matches!(vote, Vote::Accepted(_) | Vote::Awaited)) < needed;
        let refused = count(|vote| *vote != Vote::Refused) < needed;
        match self.stage {
            Stage::Claiming | Stage::Confirming if hopeless => self.stage = Stage::Failed,
            Stage::Claiming if won => self.confirm(ledgers, now, out),
            Stage::Confirming if won => {
                self.extend();
                self.stage = Stage::Leading { renew_at: self.timings.next_renewal(self.term.renewed) };
                out.push(Output::Elected(self.term));
                // After a slow confirm the first renewal is already due.
                self.advance(ledgers, sightings, now, out);
            }
            Stage::Leading { .. } if refused => self.end(Lapse::Taken, out),
            Stage::Leading { renew_at } => {
                if self.extend() {
                    out.push(Output::Renewed(self.term));
                }
                if now.boot >= renew_at {
                    self.renew(ledgers, sightings, now.boot, out);
                }
            }
            _ => {}
        }
    }

    /// Rule 4: confirms once, and only the claims already answered, so that all of them stood at this one instant.
    fn confirm(&mut self, ledgers: &mut Ledgers, now: Now, out: &mut Vec<Output>) {
        (self.stage, self.asked) = (Stage::Confirming, now.boot);
        (self.term.token, self.term.since) = (ledgers.next_token(now), now.wall);
        for node in 0..self.votes.len() {
            if let Vote::Accepted(stamp) = std::mem::replace(&mut self.votes[node], Vote::Absent) {
                self.ask(node, Op::Confirm, Some(stamp), now.boot, out);
            }
        }
    }

    fn renew(&mut self, ledgers: &Ledgers, sightings: &Sightings, now: BootTime, out: &mut Vec<Output>) {
        if self.term.renewed < self.asked && now >= self.timings.next_renewal(self.asked) {
            out.push(Output::RenewalMissed);
        }
        (self.stage, self.asked) = (Stage::Leading { renew_at: self.timings.next_renewal(now) }, now);
        for node in ledgers.up() {
            self.ask(node, Op::Renew, sightings.over(node, now), now, out);
        }
    }

    /// Rule 6: moves the deadline to follow the latest send time since which a majority has accepted a request.
    fn extend(&mut self) -> bool {
        let sent = || self.accepted.iter().flatten().copied();
        let by_majority = |&at: &BootTime| sent().filter(|&other| other >= at).count() >= majority(self.votes.len());
        let Some(renewed) = sent().filter(by_majority).max().filter(|&at| at > self.term.renewed) else { return false };
        (self.term.renewed, self.term.deadline) = (renewed, renewed + self.timings.validity());
        true
    }
}
