//! The driver's dealings with one node: batching, timeouts, subscriptions, and telling the log how the node is.

use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use tracing::{info, warn};

use super::driver::SeatId;
use super::janitor::{Chore, Janitor, Page};
use crate::protocol::{BootTime, Epoch, Report, Request};
use crate::store::board::{Briefing, MAX_VISITS, Visit};
use crate::store::ledger::{Answer, Call, MAX_BATCH, Subject};
use crate::store::{Channel, Fault, Happening, Link, Node, Session};

/// The longest that a connection stays idle. A call keeps it open, and shows whether it still works.
const HEARTBEAT: Duration = Duration::from_secs(5);

/// A node as the client's handles see it.
#[derive(Clone)]
pub(super) struct Health {
    /// The session, or why there is none; `Err(None)` until the first try has ended.
    pub session: Result<Session, Option<Fault>>,
    pub quarantine_end: BootTime,
}

/// What a call on a link returns. Only a failed call to the ledger costs the connection.
pub(super) enum Returned {
    /// With the seat that made each request; `None` is the janitor.
    Ledger(Vec<Option<SeatId>>, Call, Answer),
    Visits(Vec<SeatId>, Vec<Result<Briefing, Fault>>),
    Scan(Result<Page, Fault>),
    Subscription(Result<(), Fault>),
}

pub(super) struct Station {
    node: Arc<Node>,
    link: Link<Returned>,
    /// Requests for the next call, on the present connection only.
    queue: Vec<(Option<SeatId>, Arc<Subject>, Request)>,
    /// Channels to join or leave, and visits to make, ahead of those requests.
    subscriptions: Vec<(String, bool)>,
    visits: Vec<(SeatId, Arc<Visit>)>,
    janitor: Option<Janitor>,
    last_call: BootTime,
    /// Whether a call has been made since the link was last polled.
    unpolled: bool,
    fault: Option<Fault>,
    epoch: Option<Epoch>,
    /// What the log has been told once already.
    warned: Vec<&'static str>,
}

impl Station {
    pub fn new(node: &Arc<Node>) -> Self {
        Self {
            node: node.clone(),
            link: Link::new(node.clone()),
            queue: Vec::new(),
            subscriptions: Vec::new(),
            visits: Vec::new(),
            janitor: None,
            last_call: BootTime::default(),
            unpolled: false,
            fault: None,
            epoch: None,
            warned: Vec::new(),
        }
    }

    pub fn node(&self) -> &Node {
        &self.node
    }

    pub fn health(&self, quarantine_end: Option<BootTime>) -> Health {
        let session = self.link.session().cloned().ok_or_else(|| self.fault.clone());
        Health { session, quarantine_end: quarantine_end.unwrap_or_default() }
    }

    /// The next thing that has happened. A call that has gone unanswered for `timeout` ends the connection.
    pub fn poll(&mut self, context: &mut Context<'_>, timeout: Duration) -> Poll<Happening<Returned>> {
        let happened = self.link.poll(context);
        self.unpolled = false;
        if happened.is_pending() && self.link.stalled_for().is_some_and(|stalled| stalled >= timeout) {
            return Poll::Ready(self.hang_up(Fault::timeout()));
        }
        happened
    }

    pub fn hang_up(&mut self, fault: Fault) -> Happening<Returned> {
        self.link.reconnect();
        Happening::Down(fault)
    }

    pub fn on_up(&mut self, max_lease: Duration, now: BootTime) {
        (self.janitor, self.last_call) = (Some(Janitor::new(max_lease, now)), now);
        if self.fault.take().is_some() {
            info!(node = %self.node.target(), "Redis node is back");
        }
    }

    pub fn on_down(&mut self, fault: Fault) {
        self.janitor = None;
        self.queue.clear();
        self.subscriptions.clear();
        self.visits.clear();
        if self.fault.as_ref() != Some(&fault) {
            warn!(node = %self.node.target(), "cannot use Redis node: {fault}");
        }
        self.fault = Some(fault);
    }

    /// Returns whether the node has forgotten its ledger since the last answer.
    pub fn on_answer(&mut self, answer: &Answer) -> bool {
        if answer.summary.blind {
            self.warn_once(
                "INFO is denied, so each new connection waits max-lease before it claims; grant +info",
                None,
            );
        }
        if answer.full {
            self.warn_once("Redis is out of memory (OOM), and tenure is writing past maxmemory; free some", None);
        }
        let forgot = self.epoch.replace(answer.summary.epoch).is_some_and(|epoch| epoch != answer.summary.epoch);
        if forgot {
            warn!(node = %self.node.target(), "Redis node has a new ledger, after a restart, failover, flush or eviction");
        }
        forgot
    }

    pub fn warn_once(&mut self, message: &'static str, fault: Option<Fault>) {
        if !self.warned.contains(&message) {
            self.warned.push(message);
            warn!(node = %self.node.target(), cause = fault.map(tracing::field::display), "{message}");
        }
    }

    pub fn janitor(&mut self) -> Option<&mut Janitor> {
        self.janitor.as_mut()
    }

    pub fn request(&mut self, seat: SeatId, subject: &Arc<Subject>, request: Request) {
        self.queue.push((Some(seat), subject.clone(), request));
    }

    pub fn visit(&mut self, seat: SeatId, visit: Arc<Visit>) {
        self.visits.push((seat, visit));
    }

    pub fn subscribe<'a>(&mut self, channels: impl IntoIterator<Item = &'a Channel>, wanted: bool) {
        self.subscriptions.extend(channels.into_iter().map(|channel| (self.node.keys().channel(channel), wanted)));
    }

    /// Subscribes before it visits, so that no order can fall between the two.
    fn flush_errands(&mut self) {
        let subscriptions = std::mem::take(&mut self.subscriptions);
        for alike in subscriptions.chunk_by(|a, b| a.1 == b.1).flat_map(|alike| alike.chunks(MAX_BATCH)) {
            let (names, wanted): (Vec<_>, _) = (alike.iter().map(|(name, _)| name.clone()).collect(), alike[0].1);
            self.call(|session| async move {
                let mut connection = session.connection();
                let done = if wanted { connection.subscribe(names).await } else { connection.unsubscribe(names).await };
                Ok(Returned::Subscription(done.map_err(Fault::from)))
            });
        }
        for batch in std::mem::take(&mut self.visits).chunks(MAX_VISITS) {
            let (seats, visits): (_, Vec<_>) = batch.iter().cloned().unzip();
            self.call(|session| async move { Ok(Returned::Visits(seats, session.visit_all(&visits).await)) });
        }
    }

    fn call<F: Future<Output = Result<Returned, Fault>> + Send + 'static>(&mut self, call: impl FnOnce(Session) -> F) {
        self.unpolled = true;
        self.link.call(call);
    }

    /// Sends what is queued, in as few calls as may be. Returns whether the link needs polling.
    pub fn flush(&mut self, report: Report, now: BootTime) -> bool {
        self.flush_errands();
        let Some(janitor) = &mut self.janitor else { return false };
        match janitor.chore(self.node.keys(), now) {
            Some(Chore::Scan { cursor, count }) => {
                self.call(|session| async move { Ok(Returned::Scan(session.scan(cursor, count).await)) });
            }
            Some(Chore::Sweep(requests)) => {
                self.queue.extend(requests.into_iter().map(|(subject, request)| (None, subject, request)))
            }
            None => {}
        }
        let mut queue = std::mem::take(&mut self.queue);
        let mut requests = queue.drain(..).map(|(seat, subject, request)| (seat, (subject, request)));
        while requests.len() > 0 || now >= self.last_call + HEARTBEAT {
            let (seats, requests) = requests.by_ref().take(MAX_BATCH).unzip();
            let call = Call { report, requests };
            self.last_call = now;
            self.call(|session| async move {
                session.call(&call).await.map(|answer| Returned::Ledger(seats, call, answer))
            });
        }
        drop(requests);
        self.queue = queue;
        self.unpolled
    }

    pub fn wake_at(&self, timeout: Duration, now: BootTime) -> Option<BootTime> {
        let stalls = self.link.stalled_for().map(|stalled| now + timeout.saturating_sub(stalled));
        [self.janitor.as_ref()?.wake_at(), stalls, Some(self.last_call + HEARTBEAT)].into_iter().flatten().min()
    }
}
