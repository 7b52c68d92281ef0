//! Examines a node's primary.

use std::collections::{HashMap, HashSet};
use std::net::IpAddr;
use std::time::{Duration, Instant};

use super::report::Findings;
use super::{Needs, rights};
use crate::store::ledger::{Answer, Call};
use crate::store::{DIALS, Fault, Kind, Session};

const OLDEST_VERSION: [u32; 2] = [6, 2];
/// How many calls are timed.
const SAMPLES: usize = 5;

/// What `INFO` says; nothing where it is denied.
struct Info(HashMap<String, String>);

impl Info {
    async fn of(session: &Session) -> Self {
        let text: String = redis::cmd("INFO").query_async(&mut session.connection()).await.unwrap_or_default();
        Self(
            text.lines()
                .filter_map(|line| line.split_once(':'))
                .map(|(key, value)| (key.into(), value.into()))
                .collect(),
        )
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str)
    }
}

/// Stops at the first finding that makes the rest meaningless.
pub async fn examine(session: &Session, needs: &Needs, findings: &mut Findings) -> Result<(), Fault> {
    connection(session, findings);
    let info = Info::of(session).await;
    findings.identity = info.get("run_id").map(String::from);
    version(&info, findings);
    if session.authority().is_none() && !has_one_server(session, findings).await? {
        let remedy = "give an address of the primary alone, or use redis+sentinel://";
        findings.unsound("identity", "the address leads to several servers", remedy);
        return Ok(());
    }
    if !role(session, &info, findings) || !rights::examine(session, needs, findings).await? {
        return Ok(());
    }
    let answer = latency(session, needs.lease, findings).await?;
    if answer.summary.blind && !info.0.is_empty() {
        let fact = "INFO is denied in scripts, so each new connection waits max-lease before it claims";
        findings.warn("rights", fact, "allow it, or keep max-lease short");
    }
    memory(&info, answer.full, findings);
    ledger(session, &answer, needs.max_lease, findings).await
}

fn connection(session: &Session, findings: &mut Findings) {
    let target = session.node().target();
    let primary = session.authority().map_or(&target.addresses[0], |authority| &authority.primary);
    findings.ok("connection", format!("logged in to {primary}"));
    if target.tls {
        findings.ok("tls", "the server's certificate is valid");
    } else if primary.host == "localhost" || primary.host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback()) {
        findings.ok("tls", "not used, and the server is on this machine");
    } else {
        let remedy = "use rediss, unless the network is trusted or encrypted";
        findings.warn("tls", "not used: calls and any password cross the network in the clear", remedy);
    }
}

fn version(info: &Info, findings: &mut Findings) {
    let Some(version) = info.get("redis_version") else { return };
    let name = info.get("valkey_version").map_or(format!("Redis {version}"), |version| format!("Valkey {version}"));
    if version.split('.').filter_map(|part| part.parse::<u32>().ok()).lt(OLDEST_VERSION) {
        findings.fail("version", format!("{name} is too old"), "upgrade to Redis 6.2 or later, or to Valkey");
    } else {
        findings.ok("version", name);
    }
}

/// A balancer in front of several servers shows itself over a few connections. Without `INFO`, epochs tell them apart.
async fn has_one_server(session: &Session, findings: &mut Findings) -> Result<bool, Fault> {
    let mut identities = HashSet::new();
    for _ in 0..DIALS {
        let session = session.node().open().await?;
        identities.insert(match Info::of(&session).await.0.remove("run_id") {
            Some(id) => Some(id),
            None => session.call(&Call::default()).await.ok().map(|answer| answer.summary.epoch.0.to_string()),
        });
    }
    findings.identity = identities.iter().next().cloned().flatten();
    Ok(identities.len() == 1)
}

/// Returns whether the server is what its URL says.
fn role(session: &Session, info: &Info, findings: &mut Findings) -> bool {
    let (kind, mode) = (&session.node().target().kind, info.get("redis_mode").or(info.get("server_mode")));
    let (fact, remedy) = match (kind, mode, info.get("role")) {
        (_, Some("sentinel"), _) => ("it is a Sentinel", "use redis+sentinel://H:P,H:P,H:P/NAME"),
        (Kind::Plain, Some("cluster"), _) => ("it is a member of a Cluster", "use redis+cluster://"),
        (_, _, Some("slave")) => ("it is a replica", "give the primary's address, or use redis+sentinel://"),
        (Kind::Plain, _, Some(_)) if info.get("connected_slaves") != Some("0") => {
            findings.ok("role", "primary, with replicas; if Sentinels watch it, use redis+sentinel:// instead");
            return true;
        }
        (_, _, role) => {
            role.inspect(|_| findings.ok("role", "primary"));
            return true;
        }
    };
    findings.fail("role", fact, remedy);
    false
}

/// Times calls to the ledger, and returns the last answer.
async fn latency(session: &Session, lease: Duration, findings: &mut Findings) -> Result<Answer, Fault> {
    let (mut answer, mut times) = (session.call(&Call::default()).await?, [Duration::ZERO; SAMPLES]);
    for time in &mut times {
        let start = Instant::now();
        answer = session.call(&Call::default()).await?;
        *time = start.elapsed();
    }
    times.sort();
    let (median, limit) = (times[SAMPLES / 2], session.node().config().timeout.min(lease / 4));
    let fact = format!("{median:.1?} for a call; with a lease of {lease:?}, a candidate gives up after {limit:?}");
    let enough = Duration::from_secs((median * 16).as_secs() + 1);
    let remedy = format!("use a nearer Redis, or a lease of at least {enough:?} and a timeout of a quarter of that");
    match median {
        median if median >= limit => findings.fail("latency", fact, &remedy),
        median if median >= limit / 4 => findings.warn("latency", fact, &remedy),
        _ => findings.ok("latency", fact),
    }
    Ok(answer)
}

fn memory(info: &Info, full: bool, findings: &mut Findings) {
    if full {
        findings.warn("memory", "it is full, and tenure writes past maxmemory", "raise maxmemory, or free some");
    }
    match (info.get("maxmemory"), info.get("maxmemory_policy")) {
        (Some("0"), _) => findings.ok("eviction", "none, as there is no maxmemory"),
        (_, Some(policy)) if policy.starts_with("allkeys") => {
            let fact = format!("{policy} may evict the ledger, and each time nobody is elected for max-lease");
            findings.warn("eviction", fact, "set maxmemory-policy to noeviction or a volatile one");
        }
        (_, Some(policy)) => findings.ok("eviction", format!("{policy} spares the ledger")),
        (_, None) => findings.warn("eviction", "unknown without INFO, as is the version", "avoid allkeys policies"),
    }
}

async fn ledger(session: &Session, answer: &Answer, max_lease: Duration, findings: &mut Findings) -> Result<(), Fault> {
    let (entries, wait) = (session.entries().await?, max_lease.saturating_sub(answer.summary.age));
    match entries.iter().max_by_key(|(_, _, entry)| entry.lease) {
        Some((name, _, entry)) if entry.lease > max_lease => {
            let fact = format!("{name:?} is held with a lease of {:?}, above max-lease {max_lease:?}", entry.lease);
            findings.unsound("ledger", fact, "give every candidate in the namespace a max-lease of at least that");
        }
        None if !wait.is_zero() => {
            findings.ok("ledger", format!("new: the first leader waits {wait:?}, or run `tenure init`"))
        }
        _ => findings.ok("ledger", format!("names held: {}", entries.len())),
    }
    Ok(())
}
