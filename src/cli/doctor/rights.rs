//! Tries each command that tenure needs, in a way that changes nothing.

use redis::{Cmd, RedisResult};

use super::Needs;
use super::report::Findings;
use crate::store::{COMMANDS, Channel, Fault, Kind, Session, acl_rules};

/// Commands that tenure can do without, and what that costs.
const DISPENSABLE: [(&[&str], &str); 2] = [
    (&["info"], "a restart cannot be recognised, so each new connection waits max-lease before it claims"),
    (&["publish", "subscribe", "unsubscribe"], "standbys only poll, so a handover may take half a lease"),
];

/// Returns whether every command that tenure cannot do without is allowed.
pub async fn examine(session: &Session, needs: &Needs, findings: &mut Findings) -> Result<bool, Fault> {
    let (key, channel) = (session.keys().of("doctor", ""), session.keys().channel(&Channel::News("".into())));
    let cluster = (session.node().target().kind == Kind::Cluster).then_some("asking");
    let mut denied = Vec::new();
    for name in COMMANDS.split(' ').chain(cluster) {
        let mut connection = session.connection();
        let answer = match name {
            "subscribe" => connection.subscribe(&channel).await,
            "unsubscribe" => connection.unsubscribe(&channel).await,
            _ => harmless(name, &key, &channel, &session.keys().ledger()).exec_async(&mut connection).await,
        };
        denied.extend(is_denied(answer)?.then_some(name));
    }
    let grant = |names: &[&str]| format!("grant +{}", names.join(" +"));
    let (complete, scope) = (denied.is_empty(), acl_rules(session.keys().namespace())[2..4].join(" "));
    for (names, cost) in DISPENSABLE {
        let missing: Vec<_> = denied.extract_if(.., |name| names.contains(name)).collect();
        if !missing.is_empty() {
            let remedy = grant(&missing) + &if names.len() > 1 { format!(", on {scope}") } else { String::new() };
            findings.warn("rights", format!("{} denied: {cost}", missing.join(", ").to_uppercase()), &remedy);
        }
    }
    if !denied.is_empty() {
        let remedy = format!("{}, on {scope}", grant(&denied));
        findings.fail("rights", format!("{} denied", denied.join(", ").to_uppercase()), &remedy);
    } else if complete {
        findings.ok("rights", "every command that tenure needs is allowed");
    }
    if let Some(key) = &needs.lock_key {
        // The ACL of a script's declared keys is checked, for reading and writing, before the script runs.
        let answer = redis::cmd("EVAL").arg("return 0").arg(1).arg(key).exec_async(&mut session.connection()).await;
        if is_denied(answer)? && !denied.contains(&"eval") {
            findings.fail("rights", "the lock key is denied", &format!("grant ~{key}"));
        }
    }
    Ok(denied.is_empty())
}

/// Redis checks the number of arguments, then the ACL, and only then their sense. `key` does not exist.
fn harmless(name: &str, key: &str, channel: &str, ledger: &str) -> Cmd {
    let arguments: &[&str] = match name {
        "time" | "asking" => &[],
        "info" => &["replication"],
        "eval" => &["return 0", "1", key],
        "evalsha" => &["0000000000000000000000000000000000000000", "1", key],
        "publish" => &[channel, ""],
        "set" => &[key, "", "XX"],
        "zadd" => &[key, "XX", "0", ""],
        "hset" => &[key, "a field", "its value", "a field without one"],
        // Every call to the ledger does this.
        "hsetnx" => &[ledger, "format", "1"],
        "mget" | "del" | "pttl" | "persist" | "hgetall" => &[key],
        "zrange" | "zrangebyscore" | "zremrangebyrank" | "zremrangebyscore" => &[key, "0", "0"],
        _ => &[key, "0"],
    };
    let mut command = redis::cmd(name);
    command.arg(arguments);
    command
}

/// Any other complaint from the server shows that the command got past the ACL.
fn is_denied(answer: RedisResult<()>) -> Result<bool, Fault> {
    let Err(error) = answer else { return Ok(false) };
    match error.code() {
        Some(code) => Ok(code == "NOPERM" || error.detail().is_some_and(|text| text.starts_with("unknown command"))),
        None => Err(error.into()),
    }
}
