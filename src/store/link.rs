//! Keeps a session with one node open, and hands back answers in the order of the calls.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::future::BoxFuture;
use futures_util::stream::FuturesOrdered;
use futures_util::{FutureExt, StreamExt};
use redis::{PushInfo, PushKind};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::time::{Instant, sleep, timeout};

use super::dial::Peer;
use super::ledger::{Answer, Call};
use super::{Channel, Fault, Node, Session};

const FIRST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_millis(200);
/// A connection that lasted this long is replaced without a pause.
const STABLE: Duration = Duration::from_secs(1);

/// The most calls under way at once. One that must be sent again, as after `NOSCRIPT`, waits behind no more than these.
const WINDOW: usize = 128;

/// What a link has to tell.
pub enum Happening<T> {
    /// A connection is open, and a first, empty call has had this answer.
    Up(Answer),
    /// The connection is gone with every call on it, or could not be made. Another is on its way.
    Down(Fault),
    /// A call has returned.
    Returned(T),
    /// Something was published.
    Message(Channel, String),
}

struct Open<T> {
    session: Session,
    pushes: UnboundedReceiver<PushInfo>,
    calls: FuturesOrdered<BoxFuture<'static, Result<T, Fault>>>,
    backlog: VecDeque<BoxFuture<'static, Result<T, Fault>>>,
    since: Instant,
    /// Since when the oldest call has been awaited.
    waiting: Option<Instant>,
}

type Opened = (Session, UnboundedReceiver<PushInfo>, Answer);

enum State<T> {
    Opening(BoxFuture<'static, Result<Opened, Fault>>),
    Open(Open<T>),
}

/// A connection that comes back by itself. It has no task: its owner polls it. Calls return a `T`.
pub struct Link<T> {
    node: Arc<Node>,
    state: State<T>,
    pause: Duration,
}

impl<T> Link<T> {
    /// Starts to connect when first polled.
    pub fn new(node: Arc<Node>) -> Self {
        Self { state: State::Opening(open(node.clone(), Duration::ZERO).boxed()), node, pause: Duration::ZERO }
    }

    /// The open session.
    pub fn session(&self) -> Option<&Session> {
        self.open().map(|open| &open.session)
    }

    fn open(&self) -> Option<&Open<T>> {
        match &self.state {
            State::Open(open) => Some(open),
            State::Opening(_) => None,
        }
    }

    /// Makes a call at the next poll, if there is a session. An error ends the session.
    pub fn call<F>(&mut self, call: impl FnOnce(Session) -> F)
    where
        F: Future<Output = Result<T, Fault>> + Send + 'static,
    {
        if let State::Open(open) = &mut self.state {
            open.backlog.push_back(call(open.session.clone()).boxed());
        }
    }

    /// How long the oldest call has kept the others waiting, if there is one.
    pub fn stalled_for(&self) -> Option<Duration> {
        Some(self.open()?.waiting?.elapsed())
    }

    /// Drops the session and starts on another: at once the first time, then after ever longer pauses.
    pub fn reconnect(&mut self) {
        if self.open().is_some_and(|open| open.since.elapsed() > STABLE) {
            self.pause = Duration::ZERO;
        }
        let pause = self.pause.mul_f32(0.5 + fastrand::f32() / 2.0);
        self.state = State::Opening(open(self.node.clone(), pause).boxed());
        self.pause = (self.pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
    }

    /// The next thing that has happened.
    pub fn poll(&mut self, context: &mut Context<'_>) -> Poll<Happening<T>> {
        let happened = match &mut self.state {
            State::Open(open) => ready!(open.poll(context)),
            State::Opening(opening) => ready!(opening.poll_unpin(context)).map(|(session, pushes, answer)| {
                let (calls, backlog, since) = (FuturesOrdered::new(), VecDeque::new(), Instant::now());
                self.state = State::Open(Open { session, pushes, calls, backlog, since, waiting: None });
                Happening::Up(answer)
            }),
        };
        Poll::Ready(happened.unwrap_or_else(|fault| {
            self.reconnect();
            Happening::Down(fault)
        }))
    }
}

impl<T> Open<T> {
    fn poll(&mut self, context: &mut Context<'_>) -> Poll<Result<Happening<T>, Fault>> {
        while let Poll::Ready(push) = self.pushes.poll_recv(context) {
            match push.filter(|push| push.kind != PushKind::Disconnection).map(redis::Msg::from_push_info) {
                None => return Poll::Ready(Err(Fault::closed())),
                Some(None) => {}
                Some(Some(message)) => {
                    let channel = self.session.keys().parse_channel(message.get_channel_name());
                    if let Some((channel, text)) = channel.zip(message.get_payload().ok()) {
                        return Poll::Ready(Ok(Happening::Message(channel, text)));
                    }
                }
            }
        }
        let room = (WINDOW - self.calls.len()).min(self.backlog.len());
        self.calls.extend(self.backlog.drain(..room));
        let next = self.calls.poll_next_unpin(context);
        self.waiting = next.is_pending().then(|| self.waiting.unwrap_or_else(Instant::now));
        match next {
            Poll::Ready(Some(returned)) => Poll::Ready(returned.map(Happening::Returned)),
            Poll::Ready(None) | Poll::Pending => Poll::Pending,
        }
    }
}

async fn open(node: Arc<Node>, pause: Duration) -> Result<Opened, Fault> {
    if !pause.is_zero() {
        sleep(pause).await;
    }
    let (sender, pushes) = unbounded_channel();
    let session = node.open_as(Peer::Publisher(sender)).await?;
    let answer =
        timeout(node.config().timeout, session.call(&Call::default())).await.map_err(|_| Fault::timeout())??;
    Ok((session, pushes, answer))
}
