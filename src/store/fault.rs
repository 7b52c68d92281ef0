//! Why a node cannot be used, in words that name the remedy.

use redis::{ErrorKind, RedisError};

use super::ConfigError;

/// A failed call or connection. Its text never holds a password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Fault(String);

const LOGIN: &str = "the login was refused; check the user and the password";
const TLS: &str = "TLS failed; check tls-ca, the host name and the client certificate";
const KEY: &str = "the client certificate cannot be used; give its own unencrypted key as tls-key";
const GARBLED: &str = "the answer makes no sense; check that nothing else writes to keys that start with tenure:";
const RIGHTS: &str = "the ACL denies a command, key or channel that tenure needs; `tenure doctor` says which";

/// Scripts wrap an error differently in each version of Redis, so a cause is told by a word anywhere in the text.
const CAUSES: &[(&str, &str)] = &[
    ("'select'", "the ACL denies SELECT, which a database other than 0 needs; grant +select"),
    ("WRONGPASS", LOGIN),
    ("NOAUTH", LOGIN),
    ("NOPERM", RIGHTS),
    ("The user executing the script", RIGHTS),
    ("ACL failure", RIGHTS),
    ("READONLY", "the server is a replica; connecting again, in case the address now leads to the primary"),
    ("LOADING", "the server is loading its data; waiting for it"),
    ("BUSY", "another client's script blocks the server; wait, or end it with SCRIPT KILL"),
    ("OOM", "the server is out of memory; raise maxmemory or free some"),
    ("MISCONF", "the server cannot save, and refuses writes; mend its disk"),
    ("NOREPLICAS", "the server has too few replicas to accept writes; restore them"),
    ("CLUSTERDOWN", "the Cluster is down; restore its primaries"),
    ("MOVED", "another primary has the slot; with a redis+cluster:// URL, tenure follows it"),
    ("TRYAGAIN", "the namespace's slot is migrating; waiting for that to finish"),
    ("No such master", "the Sentinel watches no primary of that name; correct the end of the URL"),
    ("cluster support disabled", "the server is not part of a Cluster; use a redis:// URL"),
    ("DB index", "the server has no such database; use a lower number"),
    ("max number of clients", "the server has too many clients; raise maxclients"),
    ("unknown command", "tenure needs Redis 6.2 or later, with scripts, and redis+sentinel:// for a Sentinel"),
    ("private key", KEY),
    ("KeyMismatch", KEY),
    ("certificate", TLS),
    ("fatal alert", TLS),
];

impl Fault {
    /// A fault described by the caller.
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    /// The server has not answered.
    pub fn timeout() -> Self {
        Self::new("no answer in time; check the network and the server's load")
    }

    /// The other side hung up.
    pub fn closed() -> Self {
        Self::new("the connection was closed, as when it is idle or the server restarts")
    }

    /// The server's answer is not what the script returns.
    pub(super) fn garbled() -> Self {
        Self::new(GARBLED)
    }

    /// An error that a script has caught, and reports in its answer.
    pub(super) fn caught(text: &str) -> Self {
        Self::because(cause(text).unwrap_or(GARBLED), text)
    }

    fn because(cause: &str, text: &str) -> Self {
        Self(format!("{cause} ({text})"))
    }
}

fn cause(text: &str) -> Option<&'static str> {
    CAUSES.iter().find(|(word, _)| text.contains(word)).map(|&(_, cause)| cause)
}

impl From<RedisError> for Fault {
    fn from(error: RedisError) -> Self {
        if error.is_timeout() {
            return Self::timeout();
        }
        let text = match (error.code(), error.detail()) {
            (Some(code), Some(detail)) => format!("{code} {detail}"),
            _ => error.to_string(),
        };
        // A server quotes the arguments of a command that it does not know, and those of HELLO hold the password.
        let text = text.split(", with args").next().unwrap_or_default().replace(char::is_control, " ");
        match cause(&text).or((error.kind() == ErrorKind::AuthenticationFailed).then_some(LOGIN)) {
            Some(cause) => Self::because(cause, &text),
            None if error.is_connection_refusal() => Self(format!("{text}; check the address, and that Redis runs")),
            None if error.is_connection_dropped() => Self::closed(),
            None => Self(text),
        }
    }
}

impl From<ConfigError> for Fault {
    fn from(error: ConfigError) -> Self {
        Self(error.to_string())
    }
}
