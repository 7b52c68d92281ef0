//! The text of a call to `ledger.lua`, of its answer, and of what it stores and publishes.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use redis::{Cmd, RedisWrite};

use super::{Fault, Keys, Script};
use crate::protocol::{AttemptId, Entry, Epoch, LockKey, News, Op, Reply, Report, Request, Stamp, Summary};

/// The script.
pub static SCRIPT: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("ledger.lua")));

/// The most requests in one call. It bounds how long the script keeps the server from its other clients, and lets
/// the client read one answer while the server works on the next.
pub const MAX_BATCH: usize = 64;

/// Who asks, and about what: the part of a request that never changes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Subject {
    /// The name competed for.
    pub name: Arc<str>,
    /// The asker's display id.
    pub id: Arc<str>,
    /// Its lease, in whole milliseconds.
    pub lease: Duration,
    /// Whether it is an elector rather than a one-off lock.
    pub elected: bool,
    /// The plain lock key.
    pub lock_key: String,
}

/// One call.
#[derive(Clone, Debug, Default)]
pub struct Call {
    /// What the client knows of the ledger.
    pub report: Report,
    /// What it asks, in order.
    pub requests: Vec<(Arc<Subject>, Request)>,
}

/// A call's answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    /// The ledger as a whole.
    pub summary: Summary,
    /// Whether the server is at its `maxmemory`.
    pub full: bool,
    /// One reply for each request.
    pub replies: Vec<Reply>,
}

impl Call {
    /// Adds the keys and arguments to an `EVAL` or `EVALSHA`. `term` is rule 8's.
    pub fn write(&self, command: &mut Cmd, keys: &Keys, term: Option<u64>, with_lock_keys: bool) {
        let locked = if with_lock_keys { &self.requests[..] } else { &[] };
        command.arg(1 + locked.len()).arg(keys.ledger());
        for (subject, _) in locked {
            command.arg(&subject.lock_key);
        }
        let Report { epoch, age, seen, max_lease } = self.report;
        let tag = format!(" (tenure {}/", keys.namespace());
        command.write_arg_fmt(format_args!("{:016x}", fastrand::u64(..)));
        command.arg(term.map(|term| term.to_string()).unwrap_or_default());
        command.write_arg_fmt(format_args!("{:032x}", epoch.map_or(0, |epoch| epoch.0)));
        command.arg(age.as_millis() as u64).arg(seen).arg(max_lease.as_nanos().div_ceil(1_000_000) as u64);
        command.arg(keys.channels()).arg(&tag);
        command.arg(self.requests.iter().map(|(subject, request)| letter(request, subject)).collect::<String>());
        for (subject, _) in &self.requests {
            command.write_arg_fmt(format_args!(":{}", subject.name));
        }
        for (subject, request) in &self.requests {
            let Subject { name, id, lease, elected, .. } = &**subject;
            let Request { attempt: AttemptId(attempt), token, since, expect, .. } = *request;
            let (lease, kind) = (lease.as_millis() as u64, if *elected { "election" } else { "lock" });
            let body = format_args!("{attempt:016x} {lease} {token} {since} {kind} {id}");
            // The script compares counts, and only if the reported epoch is the ledger's. No entry has count 0.
            let count = expect.filter(|stamp| Some(stamp.epoch) == epoch).map_or(0, |stamp| stamp.count);
            match letter(request, subject) {
                READ => {}
                QUIET_CLAIM => command.write_arg_fmt(body),
                RELEASE => command.write_arg_fmt(format_args!("{attempt:016x}")),
                SWEEP => command.write_arg_fmt(format_args!("{count} ")),
                _ => {
                    command.write_arg_fmt(format_args!("{count} "));
                    command.write_arg_fmt(body);
                    command.arg(lease).write_arg_fmt(format_args!("{id}{tag}{name} {attempt:016x})"));
                }
            }
        }
    }

    /// Reads the script's answer to this call.
    pub fn read(&self, text: &str) -> Result<Answer, Fault> {
        self.parse(text).filter(|answer| answer.replies.len() == self.requests.len()).ok_or_else(Fault::garbled)
    }

    fn parse(&self, text: &str) -> Option<Answer> {
        let mut lines = text.split('\n');
        let mut words = lines.next()?.split(' ');
        let (epoch, age) = (parse_epoch(words.next()?)?, Duration::from_millis(words.next()?.parse().ok()?));
        let (floor, mut writes): (u64, u64) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
        let summary = Summary { epoch, age, floor, blind: words.next()? == "1" };
        // A line is `+` for a write, `x` for a deletion or `-` for neither; the lock key's state; and an unchanged entry.
        let reply = |(line, (subject, request)): (&str, &(Arc<Subject>, Request))| {
            let ((outcome, key), stored) = line.split_at_checked(2).map(|(head, rest)| (head.split_at(1), rest))?;
            let Request { op, attempt, token, since, .. } = *request;
            let Subject { lease, elected, ref id, .. } = **subject;
            writes += u64::from(outcome != "-");
            let (count, entry) = match stored {
                "" => {
                    (writes, (outcome == "+").then(|| Entry { attempt, lease, token, since, elected, id: id.clone() }))
                }
                stored => parse_stored(stored).map(|(count, entry)| (count, Some(entry)))?,
            };
            let key = match key {
                "a" => LockKey::Absent,
                "t" => LockKey::Tenure,
                _ => LockKey::Foreign,
            };
            Some(Reply { accepted: outcome != "-" || op == Op::Read, stamp: Stamp { epoch, count }, entry, key })
        };
        let replies = lines.zip(&self.requests).map(reply).collect::<Option<_>>()?;
        Some(Answer { summary, full: words.next()? == "1", replies })
    }
}

const READ: char = 'r';
const QUIET_CLAIM: char = 'k';
const RELEASE: char = 'x';
const SWEEP: char = 's';

/// A lock's first steps are quiet. Nobody pauses a lock, so nobody needs to see its claim; and most locks are gone
/// before anybody could use the news of their confirm, while a waiter hears of the first renewal.
fn letter(request: &Request, subject: &Subject) -> char {
    match request.op {
        Op::Read => READ,
        Op::Claim if !subject.elected && request.expect.is_none() => QUIET_CLAIM,
        Op::Claim => 'c',
        Op::Confirm if !subject.elected => 'q',
        Op::Confirm => 'f',
        Op::Renew => 'n',
        Op::Release => RELEASE,
        Op::Sweep => SWEEP,
    }
}

/// Reads an epoch, as the ledger's `epoch` field holds it.
pub fn parse_epoch(text: &str) -> Option<Epoch> {
    u128::from_str_radix(text, 16).ok().map(Epoch)
}

fn parse_attempt(text: &str) -> Option<AttemptId> {
    u64::from_str_radix(text, 16).ok().map(AttemptId)
}

fn parse_body(body: &str) -> Option<Entry> {
    let mut words = body.splitn(6, ' ');
    Some(Entry {
        attempt: parse_attempt(words.next()?)?,
        lease: Duration::from_millis(words.next()?.parse().ok()?),
        token: words.next()?.parse().ok()?,
        since: words.next()?.parse().ok()?,
        elected: words.next()? == "election",
        id: words.next()?.into(),
    })
}

fn parse_stored(value: &str) -> Option<(u64, Entry)> {
    let (count, body) = value.split_once(' ')?;
    Some((count.parse().ok()?, parse_body(body)?))
}

/// Reads a field of the ledger, if it is an entry: its name, its stamp's count, and the entry.
pub fn parse_field<'a>(field: &'a str, value: &str) -> Option<(&'a str, u64, Entry)> {
    let (count, entry) = parse_stored(value)?;
    Some((field.strip_prefix(':')?, count, entry))
}

/// Reads a message on a [`Channel::News`](super::Channel::News).
pub fn parse_news(text: &str) -> Option<News> {
    let mut words = text.splitn(3, ' ');
    let stamp = Stamp { epoch: parse_epoch(words.next()?)?, count: words.next()?.parse().ok()? };
    let rest = words.next()?;
    parse_body(rest)
        .map(|entry| News::Written(stamp, entry))
        .or_else(|| Some(News::Deleted(stamp, parse_attempt(rest)?)))
}
