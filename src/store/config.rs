//! How to reach Redis, and the limits on what users may ask for.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;
use std::{fmt, io};

/// The shortest lease. Below it, a busy machine cannot stop the work within the lease's last part.
pub const MIN_LEASE: Duration = Duration::from_millis(500);
/// The longest lease and max-lease.
pub const MAX_LEASE: Duration = Duration::from_hours(24);
const MAX_TEXT_BYTES: usize = 253;

/// The priorities that a candidate may have.
pub const PRIORITIES: RangeInclusive<i16> = -1000..=1000;

/// Text that `Debug` does not show: a password, or a URL that may hold one.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    /// 192 random bits, in hexadecimal.
    pub fn random() -> io::Result<Self> {
        let mut bytes = [0; 24];
        getrandom::fill(&mut bytes)
            .map_err(|error| io::Error::other(format!("the system gave no random bytes: {error}")))?;
        Ok(Self(bytes.iter().map(|byte| format!("{byte:02x}")).collect()))
    }

    /// The text itself.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl<T: Into<String>> From<T> for Secret {
    fn from(text: T) -> Self {
        Self(text.into())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("<hidden>")
    }
}

/// Where Redis is, and how to log in. Files are read again for each connection, so they can be rotated.
#[derive(Clone)]
pub struct RedisConfig {
    /// One URL for each independent node: `redis://host:port`, `redis+sentinel://h:p,h:p/NAME` or
    /// `redis+cluster://h:p,h:p`, with `rediss` for TLS. What a URL says wins over the fields below.
    pub urls: Vec<String>,
    /// The ACL user.
    pub user: Option<String>,
    /// Its password.
    pub password: Option<Secret>,
    /// A file with the password.
    pub password_file: Option<PathBuf>,
    /// The database number.
    pub database: u32,
    /// The Sentinels' ACL user.
    pub sentinel_user: Option<String>,
    /// The Sentinels' password.
    pub sentinel_password: Option<Secret>,
    /// A file with the Sentinels' password.
    pub sentinel_password_file: Option<PathBuf>,
    /// PEM certificates to trust in place of the system's.
    pub tls_ca: Option<PathBuf>,
    /// A PEM client certificate.
    pub tls_cert: Option<PathBuf>,
    /// Its PEM key.
    pub tls_key: Option<PathBuf>,
    /// How long a call may go unanswered. Holders wait a quarter of their lease at most.
    pub timeout: Duration,
    /// How long connecting may take.
    pub connect_timeout: Duration,
}

impl Default for RedisConfig {
    fn default() -> Self {
        Self {
            urls: Vec::new(),
            user: None,
            password: None,
            password_file: None,
            database: 0,
            sentinel_user: None,
            sentinel_password: None,
            sentinel_password_file: None,
            tls_ca: None,
            tls_cert: None,
            tls_key: None,
            timeout: Duration::from_secs(1),
            connect_timeout: Duration::from_secs(2),
        }
    }
}

impl From<&str> for RedisConfig {
    fn from(url: &str) -> Self {
        url.to_owned().into()
    }
}

impl From<String> for RedisConfig {
    fn from(url: String) -> Self {
        Self { urls: vec![url], ..Self::default() }
    }
}

impl fmt::Debug for RedisConfig {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("RedisConfig").field("nodes", &self.urls.len()).finish_non_exhaustive()
    }
}

/// A setting that cannot work. No message quotes a URL, which may hold a password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages are the documentation")]
pub enum ConfigError {
    #[error("no Redis is named; give one, such as --redis redis://localhost:6379")]
    NoRedis,
    #[error("Redis URL number {position} {problem}")]
    Url { position: usize, problem: &'static str },
    #[error("{address} is listed twice, and would vote twice; list each server once")]
    ListedTwice { address: String },
    #[error("{0}")]
    Unusable(&'static str),
    #[error("{0}")]
    File(String),
    #[error("the namespace {0:?} is not allowed; use 1 to 63 letters, digits, '.', '_' or '-'")]
    Namespace(String),
    #[error("the {what} is {bytes} bytes long; use 1 to {MAX_TEXT_BYTES}")]
    Length { what: &'static str, bytes: usize },
    #[error("the {what} {text:?} has a control character, or a space at one end; remove it")]
    Invisible { what: &'static str, text: String },
    #[error("{what} {lease:?} is out of range; use {MIN_LEASE:?} to 24h")]
    LeaseRange { what: &'static str, lease: Duration },
    #[error(
        "lease {lease:?} exceeds max-lease {max:?}; shorten the lease, or first raise max-lease on every candidate"
    )]
    LeaseTooLong { lease: Duration, max: Duration },
    #[error("priority {0} is out of range; use -1000 to 1000")]
    Priority(i16),
}

/// Checks a name, an id or a key. `what` says which, for the message.
pub fn check_text(what: &'static str, text: &str) -> Result<(), ConfigError> {
    if !(1..=MAX_TEXT_BYTES).contains(&text.len()) {
        Err(ConfigError::Length { what, bytes: text.len() })
    } else if text.contains(char::is_control) || text.trim() != text {
        Err(ConfigError::Invisible { what, text: text.to_owned() })
    } else {
        Ok(())
    }
}

fn check_range(what: &'static str, lease: Duration) -> Result<(), ConfigError> {
    if (MIN_LEASE..=MAX_LEASE).contains(&lease) { Ok(()) } else { Err(ConfigError::LeaseRange { what, lease }) }
}

/// Checks a max-lease.
pub fn check_max_lease(max: Duration) -> Result<(), ConfigError> {
    check_range("max-lease", max)
}

/// Rule 2: a lease above the max-lease could outlast a quarantine.
pub fn check_lease(lease: Duration, max: Duration) -> Result<(), ConfigError> {
    check_range("lease", lease)?;
    if lease > max { Err(ConfigError::LeaseTooLong { lease, max }) } else { Ok(()) }
}
