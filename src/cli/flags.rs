//! The flags that several verbs share.

use std::io;
use std::net::TcpListener;
use std::path::PathBuf;
use std::time::Duration;

use super::Outcome;
use crate::elector::{DEFAULT_LEASE, DEFAULT_MAX_LEASE, ElectorBuilder, default_namespace};
use crate::{Elector, RedisConfig, Secret};

/// Reads a duration such as `500ms` or `5s`.
pub fn duration(text: &str) -> Result<Duration, String> {
    humantime::parse_duration(text).map_err(|_| "write a number with its unit, such as 500ms, 5s or 2m".into())
}

fn written(duration: Duration) -> String {
    humantime::format_duration(duration).to_string()
}

/// How to reach Redis, and which part of it to use.
#[derive(Clone, clap::Args)]
#[command(about = None, long_about = None, next_help_heading = "Redis")]
pub struct Connection {
    /// redis://HOST:PORT, redis+sentinel://H:P,H:P/NAME or redis+cluster://H:P,H:P; rediss for TLS. Repeat it for
    /// independent nodes, of which a majority decides
    #[arg(long, value_name = "URL")]
    pub redis: Vec<String>,
    /// ACL user
    #[arg(long, value_name = "NAME")]
    pub user: Option<String>,
    /// Password. Others can read a command line: prefer the variable or a file
    #[arg(long, value_name = "TEXT", conflicts_with = "password_file", allow_hyphen_values = true)]
    pub password: Option<Secret>,
    /// File with the password, read again for each connection
    #[arg(long, value_name = "FILE")]
    pub password_file: Option<PathBuf>,
    /// Database number
    #[arg(long, value_name = "NUMBER", default_value_t = 0)]
    pub database: u32,
    /// The Sentinels' ACL user
    #[arg(long, value_name = "NAME")]
    pub sentinel_user: Option<String>,
    /// The Sentinels' password
    #[arg(long, value_name = "TEXT", conflicts_with = "sentinel_password_file", allow_hyphen_values = true)]
    pub sentinel_password: Option<Secret>,
    /// File with the Sentinels' password
    #[arg(long, value_name = "FILE")]
    pub sentinel_password_file: Option<PathBuf>,
    /// PEM certificates to trust in place of the system's
    #[arg(long, value_name = "FILE")]
    pub tls_ca: Option<PathBuf>,
    /// PEM client certificate
    #[arg(long, value_name = "FILE")]
    pub tls_cert: Option<PathBuf>,
    /// PEM key of the client certificate
    #[arg(long, value_name = "FILE")]
    pub tls_key: Option<PathBuf>,
    /// How long a call may go unanswered; a candidate waits a quarter of its lease at most
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = written(RedisConfig::default().timeout))]
    pub timeout: Duration,
    /// How long connecting may take
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = written(RedisConfig::default().connect_timeout))]
    pub connect_timeout: Duration,
    /// The elections' namespace [default: the pod's, else "default"]
    #[arg(long, short = 'n', alias = "election-namespace", value_name = "NAME")]
    pub namespace: Option<String>,
    /// The longest lease in the namespace, and how long a Redis without its data grants none
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = written(DEFAULT_MAX_LEASE))]
    pub max_lease: Duration,
}

impl Connection {
    /// The library's form of these flags.
    pub fn redis(&self) -> RedisConfig {
        let flags = self.clone();
        RedisConfig {
            urls: flags.redis,
            user: flags.user,
            password: flags.password,
            password_file: flags.password_file,
            database: flags.database,
            sentinel_user: flags.sentinel_user,
            sentinel_password: flags.sentinel_password,
            sentinel_password_file: flags.sentinel_password_file,
            tls_ca: flags.tls_ca,
            tls_cert: flags.tls_cert,
            tls_key: flags.tls_key,
            timeout: flags.timeout,
            connect_timeout: flags.connect_timeout,
        }
    }

    /// The namespace, given or not.
    pub fn namespace(&self) -> String {
        self.namespace.clone().unwrap_or_else(default_namespace)
    }
}

/// How to take part in an election.
#[derive(Clone, clap::Args)]
#[command(about = None, long_about = None, next_help_heading = "Election")]
pub struct Candidate {
    /// The election
    #[arg(long, alias = "election")]
    pub name: String,
    /// The name shown for this replica [default: the host name]
    #[arg(long)]
    pub id: Option<String>,
    /// How long the others wait for a leader that has gone silent; at least 500ms
    #[arg(long, alias = "ttl", value_name = "DURATION", value_parser = duration, default_value = written(DEFAULT_LEASE))]
    pub lease: Duration,
    /// The highest is preferred at the next election; -1000 to 1000
    #[arg(long, value_name = "NUMBER", default_value_t = 0, allow_negative_numbers = true)]
    pub priority: i16,
    /// Also exclude clients that take this key with SET NX
    #[arg(long, value_name = "KEY")]
    pub lock_key: Option<String>,
    /// Serve status, health and metrics here, such as :9090
    #[arg(long, value_name = "ADDRESS")]
    pub http: Option<String>,
    /// Publish the leader in this ConfigMap [default in a pod: NAME-leader]
    #[arg(long, value_name = "NAME", conflicts_with = "no_configmap")]
    pub configmap: Option<String>,
    /// Publish no ConfigMap
    #[arg(long)]
    pub no_configmap: bool,
    /// Drawn once, so that a forked elector and its replacement are one candidate.
    #[arg(skip = fastrand::u64(..))]
    instance: u64,
}

impl Candidate {
    /// The elector that these flags describe.
    pub fn elector(&self, connection: &Connection) -> ElectorBuilder {
        let builder = Elector::builder(connection.redis(), &self.name).namespace(connection.namespace());
        let mut builder =
            builder.max_lease(connection.max_lease).lease(self.lease).priority(self.priority).instance(self.instance);
        if let Some(id) = &self.id {
            builder = builder.id(id);
        }
        if let Some(key) = &self.lock_key {
            builder = builder.lock_key(key);
        }
        builder
    }

    /// Refuses what cannot work. It needs no runtime.
    pub fn check(&self, connection: &Connection) -> Outcome<()> {
        self.elector(connection).check()?;
        match self.configmap().filter(|name| !crate::kube::is_object_name(name)) {
            Some(name) => Err(format!(
                "{name:?} cannot name a ConfigMap; give --configmap up to 253 lower-case letters, digits, '-' and '.', \
                 or use --no-configmap"
            )
            .into()),
            None => Ok(()),
        }
    }

    /// The ConfigMap to publish, if any.
    pub fn configmap(&self) -> Option<String> {
        let by_default = !self.no_configmap && std::env::var_os("KUBERNETES_SERVICE_HOST").is_some();
        self.configmap.clone().or_else(|| by_default.then(|| crate::kube::default_name(&self.name)))
    }

    /// Binds `--http`. Do it first, so that a busy port fails before any claim.
    pub fn listen(&self) -> io::Result<Option<TcpListener>> {
        self.http.as_deref().map(crate::http::bind).transpose()
    }
}
