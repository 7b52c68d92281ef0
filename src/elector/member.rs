//! What an election adds to a lock: the candidate's announcement, its turn, the orders, the history and the status.

mod turn;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{oneshot, watch};

use super::{Activity, Leader, State, Status};
use crate::protocol::{BootTime, Card, Ending, Ledgers, NodeId, Now, Orders, Patience, Place, Record, Term, majority};
use crate::store::Channel;
use crate::store::board::{Briefing, Visit};
use crate::store::ledger::Subject;

/// How long bookkeeping waits after a change, so as to stay out of a handover's way.
const SOON: Duration = Duration::from_millis(3);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Idle,
    Standby { since: u64, patience: Patience },
    Leader,
}

/// This member's dealings with one node, on the present connection.
#[derive(Clone, Copy, Default)]
struct Contact {
    briefed: bool,
    read: bool,
    place: Option<Place>,
    visits: u32,
    /// Whether the place came in a message while a visit was under way.
    crossed: bool,
}

pub(super) struct Member {
    subject: Arc<Subject>,
    key: Arc<str>,
    card: Card,
    role: Role,
    orders: Orders,
    contacts: Vec<Contact>,
    /// The present leadership, and the last one that ended. A node that has forgotten them hears of them again.
    open: Option<Record>,
    closed: Option<Record>,
    /// The token of the latest leadership seen, whoever held it.
    last_token: u64,
    /// After a resume, when its turn comes. The name has long been free, so the wait must count from the resume.
    resumes_at: Option<BootTime>,
    knock: bool,
    visited: BootTime,
    due: Option<BootTime>,
    flushes: Vec<oneshot::Sender<()>>,
    status: watch::Sender<Status>,
    listeners: Vec<Box<dyn Fn(Activity) + Send>>,
}

impl Member {
    pub fn new(
        subject: Arc<Subject>,
        card: Card,
        instance: Option<u64>,
        nodes: usize,
        status: watch::Sender<Status>,
    ) -> Self {
        Self {
            subject,
            key: format!("{:016x}", instance.unwrap_or_else(super::driver::entropy)).into(),
            card,
            role: Role::Idle,
            orders: Orders::default(),
            contacts: vec![Contact::default(); nodes],
            open: None,
            closed: None,
            last_token: 0,
            resumes_at: None,
            knock: false,
            visited: BootTime::default(),
            due: None,
            flushes: Vec::new(),
            status,
            listeners: Vec::new(),
        }
    }

    pub fn listen(&mut self, listener: Box<dyn Fn(Activity) + Send>) {
        self.listeners.push(listener);
    }

    pub fn announce(&self, activity: Activity) {
        self.listeners.iter().for_each(|listener| listener(activity));
    }

    fn become_(&mut self, role: Role, at: BootTime) {
        self.role = role;
        self.contacts.iter_mut().for_each(|contact| contact.place = None);
        self.due.get_or_insert(at);
    }

    pub fn on_campaign(&mut self, patience: Patience, now: Now) {
        self.knock = patience == Patience::UntilAlive;
        self.become_(Role::Standby { since: now.wall, patience }, now.boot);
    }

    pub fn on_elected(&mut self, term: Term, now: BootTime) {
        self.open = Some(self.record(term));
        self.become_(Role::Leader, now + SOON);
        self.announce(Activity::Elected);
    }

    pub fn on_renewed(&mut self, term: Term, now: BootTime) {
        self.announce(Activity::Renewed(now - term.renewed));
        if now - self.visited >= self.subject.lease * 3 / 10 {
            self.visit_at(now);
        }
    }

    /// Ends the campaign or the leadership, whichever there is.
    pub fn on_end(&mut self, ending: Ending, status: Option<u8>, now: Now) {
        if let Some(record) = self.open.take() {
            let by = match ending {
                Ending::Transferred => self.orders.handover_of(record.token).map(|order| order.by.clone()),
                Ending::Paused => self.orders.pause().map(|order| order.by.clone()),
                _ => None,
            };
            self.closed = Some(Record { until: now.wall, reason: Some(ending), status, by, ..record });
            self.announce(Activity::Ended(ending));
        }
        if self.role != Role::Idle {
            self.become_(Role::Idle, now.boot + SOON);
        }
    }

    pub fn on_abandon(&mut self, term: Term, now: Now) {
        self.closed = Some(Record { until: now.wall, reason: Some(Ending::Released), ..self.record(term) });
        self.visit_soon(now.boot);
    }

    fn record(&self, Term { token, since, .. }: Term) -> Record {
        Record { token, id: self.card.id.clone(), start: since, until: since, reason: None, status: None, by: None }
    }

    pub fn on_read(&mut self, node: NodeId) {
        self.contacts[node].read = true;
    }

    pub fn on_down(&mut self, node: NodeId) {
        self.contacts[node] = Contact::default();
    }

    pub fn on_briefing(&mut self, node: NodeId, briefing: Option<Briefing>, now: BootTime) {
        let contact = &mut self.contacts[node];
        contact.visits -= 1;
        if let Some(Briefing { place, orders }) = briefing {
            // A message overtakes the answers that arrived with it, so it is not known which of the two is newer.
            let crossed = std::mem::take(&mut contact.crossed) && contact.place != place;
            (contact.briefed, contact.place) = (true, if crossed { contact.place.max(place) } else { place });
            if crossed {
                self.visit_soon(now);
            }
            self.on_orders(orders, now);
        }
    }

    pub fn on_place(&mut self, node: NodeId, place: Option<Place>) {
        let contact = &mut self.contacts[node];
        (contact.place, contact.crossed) = (place, contact.visits > 0);
    }

    /// A visit follows, which acknowledges the orders and takes them to nodes that lack them.
    pub fn on_orders(&mut self, orders: Orders, now: BootTime) {
        let was_paused = self.orders.pause().is_some();
        if self.orders.merge(orders) {
            self.visit_soon(now);
        }
        if was_paused && self.orders.pause().is_none() {
            self.resumes_at = Some(now + self.wait_in_line());
        }
    }

    pub fn visit_at(&mut self, at: BootTime) {
        self.due = Some(self.due.map_or(at, |due| due.min(at)));
    }

    pub fn visit_soon(&mut self, now: BootTime) {
        self.visit_at(now + SOON);
    }

    pub fn has_visit_due(&self) -> bool {
        self.due.is_some()
    }

    /// The visit to make to every node that is up, if one is due.
    pub fn visit(&mut self, ledgers: &Ledgers, now: Now) -> Option<Visit> {
        // A knock is only of use once there is an entry to compare the answer with.
        let knock = self.knock && self.place().is_some() && self.status.borrow().leader.is_some();
        if !knock && self.due.is_none_or(|due| due > now.boot) {
            return None;
        }
        (self.knock, self.due, self.visited) = (self.knock && !knock, None, now.boot);
        ledgers.up().for_each(|node| self.contacts[node].visits += 1);
        let can_win = ledgers.majority_quarantine_end().is_some_and(|end| end <= now.boot);
        let card = Card { orders: if can_win { self.orders.version() } else { 0 }, ..self.card.clone() };
        let standing_since = match self.role {
            Role::Standby { since, .. } if !self.makes_way() => Some(since),
            _ => None,
        };
        let open = self.open.clone().map(|record| Record { until: now.wall, ..record });
        Some(Visit {
            name: self.subject.name.clone(),
            member: self.key.clone(),
            card: (self.role != Role::Idle).then_some((card, self.subject.lease * 3 / 2)),
            standing_since,
            knock,
            records: self.closed.iter().cloned().chain(open).collect(),
            orders: self.orders.clone(),
        })
    }

    pub fn flush(&mut self, done: oneshot::Sender<()>) {
        self.flushes.push(done);
    }

    /// Whether the board is up to date on a majority, or on all nodes that can be reached.
    pub fn is_flushed(&self, ledgers: &Ledgers) -> bool {
        let answered = ledgers.up().filter(|&node| self.contacts[node].visits == 0).count();
        self.due.is_none() && answered >= majority(ledgers.count()).min(ledgers.up().count())
    }

    fn by_majority(&self, holds: fn(&Contact) -> bool) -> bool {
        self.contacts.iter().filter(|contact| holds(contact)).count() >= majority(self.contacts.len())
    }

    pub fn channels(&self) -> [Channel; 2] {
        [Channel::Asks(self.subject.name.clone()), Channel::Place(self.key.clone())]
    }

    /// Publishes the status, and answers those who wait for the board.
    pub fn publish(&mut self, leader: Option<Leader>, foreign_holder: bool, ledgers: &Ledgers, now: BootTime) {
        let made_way = self.makes_way();
        self.last_token = leader.as_ref().map_or(self.last_token, |leader| leader.token);
        if made_way && !self.makes_way() {
            self.visit_soon(now);
        }
        self.resumes_at.take_if(|at| *at <= now);
        let paused = self.orders.pause().is_some();
        let state = match ledgers.majority_quarantine_end() {
            _ if self.role == Role::Leader => State::Leading,
            None => State::Unreachable,
            Some(_) if paused => State::Paused,
            Some(end) if end > now && leader.is_none() => State::Quarantined,
            Some(_) => State::Standby,
        };
        let informed = self.status.borrow().informed || self.by_majority(|contact| contact.read);
        let status = Status { state, leader, informed, paused, foreign_holder };
        self.status.send_if_modified(|old| std::mem::replace(old, status.clone()) != status);
        if !self.flushes.is_empty() && self.is_flushed(ledgers) {
            self.flushes.drain(..).for_each(|done| _ = done.send(()));
        }
    }

    pub fn wake_at(&self, ledgers: &Ledgers, now: BootTime) -> Option<BootTime> {
        [self.due, self.resumes_at, ledgers.majority_quarantine_end().filter(|&end| end > now)]
            .into_iter()
            .flatten()
            .min()
    }
}
