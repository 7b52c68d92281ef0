//! The inner process: campaigns, starts the work, and releases once the work is gone.

use std::convert::Infallible;
use std::io;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use super::children::Exit;
use super::guard::{Guard, Stage};
use super::handle::{Handle, Hooks};
use super::link::{Link, Message};
use super::os::{Deaths, Family, Fuse};
use super::run::Run;
use super::slate::Slate;
use super::sys::{self, check};
use super::terminal::Terminal;
use super::work::Work;
use super::{Mode, Plan, status};
use crate::elector::{Elector, Error, Leadership, clock};
use crate::protocol::Ending;

/// What an inner process is given by the outer one.
pub(super) struct Inheritance {
    pub plan: Plan,
    pub link: UnixStream,
    pub family: Family,
    pub slate: &'static Slate,
    pub terminal: Option<Terminal>,
    /// How the previous inner process ended.
    pub replaced: Option<ExitStatus>,
}

/// A new inner process.
pub struct Inner {
    given: Inheritance,
    handle: Handle,
}

impl Inner {
    pub(super) fn new(mut given: Inheritance) -> io::Result<Self> {
        // Unwinding would drop the leadership, and so release it, while the work still runs.
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            report(panic);
            sys::exit(status::CRASHED);
        }));
        // In a group of its own it outlives a kill of the outer process's group, and can release.
        // SAFETY: no memory is passed.
        check(unsafe { libc::setpgid(0, 0) })?;
        given.family = given.family.descend()?;
        Ok(Self { given, handle: Handle::default() })
    }

    /// The handle for probes and hooks.
    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }

    /// Runs the work whenever `elector` leads, and returns the exit status of `run`. It needs a current-thread
    /// runtime.
    pub async fn run(self, elector: &Elector, hooks: impl Hooks) -> io::Result<u8> {
        let Inheritance { mut plan, link, family, slate, terminal, replaced } = self.given;
        plan.program.set("TENURE_ID", elector.id());
        plan.program.set("TENURE_NAME", elector.name());
        let _ = self.handle.0.environment.set(plan.program.environment.clone());
        let (link, fuse, deaths) = (Link::new(link)?, Fuse::new()?, Deaths::new()?);
        let replica =
            Replica { plan, elector: elector.clone(), link, family, fuse, slate, terminal, handle: self.handle };
        // As a task it takes its turn in the order of waking, and does not wait until all others are idle.
        let supervise = tokio::spawn(async move {
            tokio::select! {
                biased;
                never = replica.handle.0.children.tend(deaths) => match never {},
                status = replica.serve(replaced, &hooks) => status,
            }
        });
        supervise.await?
    }
}

struct Replica {
    plan: Plan,
    elector: Elector,
    link: Link,
    family: Family,
    fuse: Fuse,
    slate: &'static Slate,
    terminal: Option<Terminal>,
    handle: Handle,
}

impl Replica {
    async fn serve(&self, replaced: Option<ExitStatus>, hooks: &impl Hooks) -> io::Result<u8> {
        if let Some(end) = replaced {
            self.succeed(end).await;
        }
        loop {
            if let Some(verdict) = self.slate.verdict() {
                return Ok(verdict);
            }
            let prepared = self.prepare()?;
            if let Some(leadership) = self.stand_by().await? {
                self.lead(leadership, prepared, hooks).await?;
            }
        }
    }

    /// Releases what the previous inner process held. The outer one has swept up its work.
    async fn succeed(&self, end: ExitStatus) {
        if let Some(term) = self.slate.term() {
            self.elector.abandon(term).await;
            self.slate.release();
        }
        if end.signal() == Some(libc::SIGKILL) {
            tracing::warn!("the elector was killed, from outside or for missing its deadline; no work is running here");
        } else {
            tracing::error!("the elector crashed ({end}); the work has been stopped");
        }
    }

    fn prepare(&self) -> io::Result<(Work, Exit)> {
        let work = Work::prepare(&self.plan.program, self.family, self.terminal.is_some())
            .map_err(|cause| io::Error::other(format!("cannot start the work's process: {cause}")))?;
        let exit = self.handle.0.children.expect(work.pid());
        Ok((work, exit))
    }

    /// Waits to be elected, or else settles the exit status.
    async fn stand_by(&self) -> io::Result<Option<Leadership>> {
        let dismissal = async { while !self.dismisses(self.link.next().await) {} };
        let campaign = async {
            let mut retired = self.handle.0.retired.subscribe();
            tokio::select! {
                biased;
                _ = retired.wait_for(|retired| *retired) => {}
                outcome = self.campaign() => return outcome,
            }
            std::future::pending().await
        };
        let outcome = tokio::select! {
            biased;
            () = dismissal => return Ok(None),
            outcome = campaign => outcome,
        };
        match outcome {
            Ok(Some(leadership)) => return Ok(Some(leadership)),
            Ok(None) => {
                tracing::info!("not running the command: another replica leads, or the election is paused");
                self.slate.decide(status::BUSY);
            }
            Err(error @ Error::Unreachable { .. }) => {
                tracing::error!("not running the command: {error}");
                self.slate.decide(status::UNREACHABLE);
            }
            Err(error) => return Err(io::Error::other(error)),
        }
        Ok(None)
    }

    async fn campaign(&self) -> Result<Option<Leadership>, Error> {
        match self.plan.mode {
            Mode::NoWait => self.elector.try_campaign().await,
            Mode::Standing | Mode::Once => self.elector.campaign().await.map(Some),
        }
    }

    /// Whether a message ends a standby. If so, this settles the exit status.
    fn dismisses(&self, message: Message) -> bool {
        match message {
            Message::Signal(signal) if signal.stops => self.slate.decide(self.plan.mode.dismissed(signal.number)),
            Message::Signal(_) => return false,
            Message::Orphaned => self.slate.decide(status::CRASHED),
        }
        true
    }

    /// Sees one leadership through, from the election to the release.
    async fn lead(&self, leadership: Leadership, prepared: (Work, Exit), hooks: &impl Hooks) -> io::Result<()> {
        self.slate.hold(leadership.term());
        if std::iter::from_fn(|| self.link.pending()).any(|message| self.dismisses(message)) {
            self.release(leadership, Ending::Released, None).await;
            return Ok(());
        }
        if clock::now() >= Stage::Terminate.due(leadership.term(), self.elector.lease()) {
            self.release(leadership, Ending::Expired, None).await;
            tracing::warn!("elected too late to start the work; raise --lease if Redis is this slow");
            return Ok(());
        }
        let outcome = tokio::select! {
            // The fuse is lit before the work starts.
            biased;
            never = self.keep_fuse(&leadership) => match never {},
            outcome = self.work(&leadership, prepared, hooks) => outcome,
        };
        self.fuse.set(None);
        let run = outcome.as_ref().ok();
        if let Some(verdict) = run.and_then(|run| run.verdict(self.plan.mode)) {
            self.slate.decide(verdict);
        }
        if let Some((terminal, group)) = self.terminal.zip(self.slate.group()) {
            terminal.reclaim(group);
        }
        self.slate.set_group(None);
        let (ending, status) = run.map_or((Ending::Released, None), Run::ending);
        self.release(leadership, ending, status).await;
        outcome.map(|run| run.narrate(&self.plan.program))
    }

    /// Lights the fuse, and moves it on with each renewal.
    async fn keep_fuse(&self, leadership: &Leadership) -> Infallible {
        loop {
            let term = leadership.term();
            self.fuse.set(Some(Stage::Fuse.due(term, self.elector.lease())));
            self.slate.hold(term);
            leadership.renewed().await;
        }
    }

    /// Runs the work, and returns only when nothing is left of it.
    async fn work(&self, leadership: &Leadership, prepared: (Work, Exit), hooks: &impl Hooks) -> io::Result<Run> {
        let token = leadership.token();
        // Something may have killed the waiting process.
        let (mut work, mut exit) = self.start(prepared, token).or_else(|_| self.start(self.prepare()?, token))?;
        self.handle.0.started.send_replace(Some(clock::now()));
        let guard = Guard::new(leadership, self.elector.lease(), self.plan.grace, work.pid());
        let mut report = guard.watch(&mut exit, &self.link, hooks).await;
        report.signalled |= *self.handle.0.retired.borrow();
        self.handle.0.children.sweep(self.family, &mut work).await;
        let status = sys::code(exit.wait().await);
        self.handle.0.started.send_replace(None);
        Ok(Run { report, status, work })
    }

    fn start(&self, (work, exit): (Work, Exit), token: u64) -> io::Result<(Work, Exit)> {
        self.slate.set_group(Some(work.pid()));
        self.terminal.inspect(|terminal| terminal.lend(work.pid()));
        work.start(token).inspect_err(|_| _ = self.terminal.inspect(|terminal| terminal.reclaim(work.pid())))?;
        Ok((work, exit))
    }

    async fn release(&self, leadership: Leadership, ending: Ending, status: Option<u8>) {
        if let Err(error) = leadership.release_as(ending, status).await {
            tracing::warn!("could not release, so a successor waits for the lease to run out: {error}");
        }
        self.slate.release();
    }
}
