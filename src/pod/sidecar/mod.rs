//! `tenure sidecar`: campaigns for an application that asks who leads.
//!
//! An answer that names this replica is a promise, good until the lease's deadline at that moment. The sidecar cannot
//! stop the application, so it never releases while a promise stands.

mod routes;

use std::future::pending;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tokio::sync::watch;

use crate::elector::{Elector, Error, Leadership, Loss, clock};
use crate::protocol::{BootTime, Ending};

/// A candidate that answers for itself over HTTP.
#[derive(Clone)]
pub struct Sidecar(Arc<Shared>);

struct Shared {
    elector: Elector,
    pledge: Mutex<Pledge>,
    /// Rings when this replica starts or stops naming itself.
    turned: watch::Sender<()>,
    retired: watch::Sender<bool>,
}

#[derive(Default)]
struct Pledge {
    /// This replica's token, for as long as it may name itself.
    token: Option<u64>,
    /// When the last answer that named it runs out.
    promised: Option<BootTime>,
}

/// Who leads, as far as this replica may say.
enum Answer {
    /// It does, for at least this long.
    Me {
        token: u64,
        valid_for: Duration,
    },
    Other {
        id: Arc<str>,
        token: u64,
    },
    Nobody,
}

impl Sidecar {
    /// A sidecar that does not campaign yet.
    pub fn new(elector: Elector) -> Self {
        let (pledge, turned, retired) = Default::default();
        Self(Arc::new(Shared { elector, pledge, turned, retired }))
    }

    /// Keeps this replica from being elected, from now on. If it leads, it goes on.
    pub fn retire(&self) {
        self.0.retired.send_replace(true);
    }

    /// Campaigns and leads in turn until `stop` resolves, and then returns as soon as it has released.
    pub async fn run(&self, stop: impl Future<Output = ()>) -> Result<(), Error> {
        tokio::pin!(stop);
        loop {
            let leadership = tokio::select! {
                biased;
                () = &mut stop => return Ok(()),
                elected = self.campaign() => elected?,
            };
            self.pledge().token = Some(leadership.token());
            self.0.turned.send_replace(());
            let loss = tokio::select! {
                biased;
                () = &mut stop => None,
                loss = leadership.lost() => Some(loss),
            };
            self.step_down(leadership, loss).await;
            if loss.is_none() {
                return Ok(());
            }
        }
    }

    async fn campaign(&self) -> Result<Leadership, Error> {
        let mut retired = self.0.retired.subscribe();
        tokio::select! {
            biased;
            _ = retired.wait_for(|retired| *retired) => {}
            elected = self.0.elector.campaign() => return elected,
        }
        pending().await
    }

    /// Stops naming this replica at once, and releases when no answer does any more. The lease is renewed meanwhile.
    async fn step_down(&self, leadership: Leadership, loss: Option<Loss>) {
        let promised = std::mem::take(&mut *self.pledge()).promised;
        self.0.turned.send_replace(());
        if let Some(promised) = promised.filter(|promised| *promised > clock::now()) {
            let wait = (promised - clock::now()).as_millis();
            tracing::info!("no longer naming this replica; releasing in {wait} ms, when its last answer runs out");
            clock::sleep_until(promised).await;
        }
        if let Err(error) = leadership.release_as(loss.map_or(Ending::Released, Loss::ending), None).await {
            tracing::warn!("could not release, so a successor waits for the lease to run out: {error}");
        }
    }

    fn pledge(&self) -> MutexGuard<'_, Pledge> {
        self.0.pledge.lock().expect("nothing panics while it holds the pledge")
    }

    /// Who leads. If that is this replica, for more than `least`, the answer is a promise.
    fn answer(&self, least: Duration) -> Answer {
        let mut pledge = self.pledge();
        let answer = self.look(&pledge, least);
        if let Answer::Me { valid_for, .. } = answer {
            pledge.promised = Some(clock::now() + valid_for);
        }
        answer
    }

    /// Goes by the clock, so that it is right even just after the process was frozen.
    fn look(&self, pledge: &Pledge, least: Duration) -> Answer {
        let valid_for = self.0.elector.remaining();
        if let Some(token) = pledge.token.filter(|_| valid_for > least) {
            return Answer::Me { token, valid_for };
        }
        match self.0.elector.watch().borrow().leader.clone() {
            // The application compares names, so it would take a namesake or an earlier run of this one for itself.
            Some(leader) if *leader.id != *self.0.elector.id() => Answer::Other { id: leader.id, token: leader.token },
            _ => Answer::Nobody,
        }
    }
}
