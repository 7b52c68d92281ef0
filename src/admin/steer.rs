//! Transfer, step-down, pause and resume: leave an order, then watch until it has been carried out.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use super::{Admin, Election, Error, Kind, Leadership, State};
use crate::Client;
use crate::elector::host_name;
use crate::protocol::{Handover, Hold};
use crate::store::check_text;

/// The least time that a candidate is given to answer. It has a lease if that is longer.
const ANSWER: Duration = Duration::from_secs(2);
/// How long to wait for what only makes the report better: a leader after a resume, or the end of a record.
const AFTERMATH: Duration = Duration::from_secs(2);

/// What an operator can ask for.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(tag = "verb", rename_all = "kebab-case")]
pub enum Action {
    /// Hand over to one candidate.
    Transfer {
        /// Its id.
        to: String,
    },
    /// Hand over to any other candidate.
    StepDown,
    /// Stop the work everywhere.
    Pause,
    /// Lift a pause.
    Resume,
}

/// An action on one election.
#[derive(Clone, Debug, Deserialize)]
pub struct Request {
    /// The election's namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// What to do.
    #[serde(flatten)]
    pub action: Action,
    /// The leadership that the operator was looking at. A handover is refused if that one has ended.
    pub token: Option<u64>,
}

/// What came of an action.
#[derive(Clone, Debug, Serialize)]
pub struct Steered {
    /// In a sentence or two.
    pub message: String,
    /// The election afterwards.
    #[serde(flatten)]
    pub election: Election,
}

/// Who is at this terminal, as `user@host`.
pub fn local_user() -> String {
    let user = std::env::var("USER").unwrap_or_else(|_| format!("uid {}", rustix::process::getuid().as_raw()));
    format!("{user}@{}", host_name())
}

impl Admin {
    /// Carries out a request in the name of `by`, and waits up to `patience` for the work to stop or move.
    pub async fn steer(&self, request: &Request, by: &str, patience: Duration) -> Result<Steered, Error> {
        check_text("name of who asks", by)?;
        let before = self.election(&request.namespace, &request.name).await?;
        if before.kind == Kind::Lock {
            return Err(Error::Refused(format!("{before} is a lock, not an election; only its holder can release it")));
        }
        let errand = Errand { admin: self, before, by, patience };
        let (message, election) = match &request.action {
            Action::Transfer { to } => errand.hand_over(Some(to), request.token).await?,
            Action::StepDown => errand.hand_over(None, request.token).await?,
            Action::Pause => errand.pause().await?,
            Action::Resume => errand.resume().await?,
        };
        Ok(Steered { message, election })
    }
}

struct Errand<'a> {
    admin: &'a Admin,
    before: Election,
    by: &'a str,
    patience: Duration,
}

impl Errand<'_> {
    fn client(&self) -> Result<Client, Error> {
        Ok(Client::new(&self.admin.redis, &self.before.namespace, self.admin.max_lease)?)
    }

    /// Reads the election until `done` or the end of `patience`, through outages, and returns the last reading.
    async fn watch(&self, patience: Duration, done: impl Fn(&Election) -> bool) -> Result<Election, Error> {
        let start = Instant::now();
        loop {
            sleep((start.elapsed() / 4).clamp(Duration::from_millis(5), Duration::from_millis(100))).await;
            let reading = self.admin.election(&self.before.namespace, &self.before.name).await;
            if reading.as_ref().is_ok_and(&done) || start.elapsed() >= patience {
                return reading;
            }
        }
    }

    /// A leader closes its record just after its release. Until then the history would call it expired.
    async fn settled(&self, now: Election) -> Result<Election, Error> {
        let open = |election: &Election| {
            election.history.iter().any(|past| past.silent && Some(past.token) == self.before.token)
        };
        if open(&now) { self.watch(AFTERMATH, |election| !open(election)).await } else { Ok(now) }
    }

    async fn hand_over(&self, to: Option<&String>, expected: Option<u64>) -> Result<(String, Election), Error> {
        let before = &self.before;
        let (leader, token) = check_handover(before, to, expected).map_err(Error::Refused)?;
        if to.is_some_and(|to| to == leader) && before.state == State::Led {
            return Ok((format!("{leader} already leads {before}."), before.clone()));
        }
        if before.state != State::HandingOver {
            self.order_handover(leader, token, to).await?;
        }
        let now = self.watch(self.patience, |now| now.paused || successor(now, token).is_some()).await?;
        let waited = humantime::format_duration(self.patience);
        let why_not = match successor(&now, token) {
            Some(Leadership { id, token, .. }) if to.map_or(id != leader || has_twin(before), |to| to == id) => {
                let message = format!("{id} took over {now} from {leader}, with token {token}.");
                return Ok((message, self.settled(now).await?));
            }
            Some(Leadership { id, .. }) => {
                let wanted = to.map_or("no other candidate did".into(), |to| format!("{to} did not"));
                format!("{leader} gave up {now}, but {wanted} claim it in time, and {id} took over")
            }
            None if now.paused => format!("{now} was paused before anybody took over"),
            None if now.token == Some(token) => still_stopping(leader, self.patience),
            None => format!("{leader} gave up {now}, but nobody has taken over within {waited}; see `tenure status`"),
        };
        Err(Error::Unfinished(why_not))
    }

    /// The leader is only asked to go once a successor has proved, by answering a trial order, that it could follow.
    async fn order_handover(&self, leader: &str, token: u64, to: Option<&String>) -> Result<(), Error> {
        let (client, name) = (self.client()?, &self.before.name);
        let order = |firm| Handover { token, to: to.cloned(), firm };
        let version = client.hand_over(name, order(false), self.by).await?.version();
        let has_answered = |now: &Election| {
            let answered = now.candidates.iter().filter(|candidate| candidate.acknowledged >= version);
            let ids: Vec<_> = answered.map(|candidate| &candidate.id).collect();
            to.map_or(ids.len() > 1 || ids.iter().any(|id| *id != leader), |to| ids.contains(&to))
        };
        let time = Duration::from_millis(self.before.lease_ms.unwrap_or(0)).max(ANSWER);
        let now = self.watch(time, |now| has_answered(now) || successor(now, token).is_some()).await?;
        check_handover(&now, to, Some(token)).map_err(Error::Refused)?;
        if !has_answered(&now) {
            let who = to.map_or("no other candidate is".into(), |to| format!("{to} is not"));
            let why = "it may be dead or cut off, or Redis may be in quarantine";
            return Err(Error::Refused(format!("{who} ready to take over, so {leader} stays; {why}")));
        }
        if now.state != State::HandingOver {
            client.hand_over(name, order(true), self.by).await?;
        }
        Ok(())
    }

    async fn pause(&self) -> Result<(String, Election), Error> {
        let client = self.client()?;
        client.hold(&self.before.name, Hold::Manual, true, self.by).await?;
        // Until a quarantine is over, an empty ledger may only have forgotten a leader.
        let stopped = |now: &Election| now.paused && !now.claimed && client.quarantine().is_zero();
        let now = self.watch(self.patience, |now| stopped(now) || now.resumed.is_some()).await?;
        let detail = match (&now.leader, &self.before.leader) {
            _ if now.resumed.is_some() => return Err(Error::Unfinished(format!("{now} has been resumed meanwhile"))),
            _ if !now.paused => return Err(Error::Unfinished(format!("Redis has lost the pause of {now}; try again"))),
            (Some(leader), _) => return Err(Error::Unfinished(still_stopping(leader, self.patience))),
            _ if !client.quarantine().is_zero() => {
                return Err(Error::Unfinished(format!(
                    "{now} is paused, but Redis is new or has lost its data, and a leader that it has forgotten may \
                     still work for {:.1} s; wait that long",
                    client.quarantine().as_secs_f64()
                )));
            }
            (None, Some(leader)) => format!("The work of {leader} has stopped."),
            (None, None) if self.before.state == State::Unknown => {
                "No candidate is known for it: if you expected some, check the name and the namespace.".into()
            }
            (None, None) => "Nobody was leading.".into(),
        };
        Ok((format!("Paused {now}. {detail}"), self.settled(now).await?))
    }

    /// The order is left even if the board shows no pause: Redis may have lost one that a candidate remembers.
    async fn resume(&self) -> Result<(String, Election), Error> {
        self.client()?.hold(&self.before.name, Hold::Manual, false, self.by).await?;
        let decided = |now: &Election| now.paused || now.leader.is_some() || now.candidates.is_empty();
        let now = self.watch(self.patience.min(AFTERMATH), decided).await?;
        if let Some(pause) = &now.manual_pause {
            return Err(Error::Unfinished(format!("{now} has been paused again, by {}", pause.by)));
        }
        let done = if self.before.manual_pause.is_some() {
            format!("Resumed {now}.")
        } else {
            format!("{now} had no pause to lift.")
        };
        let detail = match &now.leader {
            _ if now.paused => "It is still paused by its Election resource: set spec.paused to false there.".into(),
            Some(leader) => format!("{leader} leads."),
            None if now.candidates.is_empty() => "It has no candidates.".into(),
            None => "Nobody leads yet.".into(),
        };
        Ok((format!("{done} {detail}"), now))
    }
}

/// The leader and its token, or why it cannot be asked to hand over.
fn check_handover<'a>(now: &'a Election, to: Option<&String>, expected: Option<u64>) -> Result<(&'a str, u64), String> {
    if now.state == State::Unknown {
        return Err(format!("there is no election {now}; `tenure status --all-namespaces` lists them"));
    } else if now.paused {
        return Err(format!("{now} is paused; resume it first"));
    }
    let (leader, token) =
        now.leader.as_deref().zip(now.token).ok_or(format!("nobody leads {now}, so nobody can hand over"))?;
    let standbys: Vec<_> = now.standbys().map(|standby| &*standby.id).collect();
    match to {
        _ if expected.is_some_and(|expected| expected != token) => {
            Err(format!("the leadership of {now} has changed meanwhile, and {leader} leads; look again"))
        }
        _ if now.state == State::HandingOver && now.successor.as_ref() != to => {
            let successor = now.successor.as_deref().unwrap_or("another candidate");
            Err(format!("{leader} is already handing {now} over to {successor}; wait for that"))
        }
        Some(to) if to != leader && !standbys.contains(&&**to) => {
            let choice = if standbys.is_empty() {
                "it has no standby".into()
            } else {
                format!("choose from {}", standbys.join(", "))
            };
            Err(format!("{to:?} is not a live candidate of {now}, so {leader} stays; {choice}"))
        }
        None if standbys.is_empty() => {
            Err(format!("{now} has no other candidate, so {leader} stays; to stop the work, pause the election"))
        }
        _ => Ok((leader, token)),
    }
}

/// The leadership that followed the one with this token, though it may have ended since.
fn successor(election: &Election, token: u64) -> Option<&Leadership> {
    election.history.iter().rfind(|leadership| leadership.token > token)
}

/// Whether a standby has the leader's id.
fn has_twin(election: &Election) -> bool {
    election.standbys().any(|standby| Some(&standby.id) == election.leader.as_ref())
}

fn still_stopping(leader: &str, waited: Duration) -> String {
    let waited = humantime::format_duration(waited);
    format!(
        "the work of {leader} has not stopped within {waited}; the order stands, and it has until its grace is over"
    )
}
