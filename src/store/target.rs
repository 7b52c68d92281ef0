//! Redis URLs. They may list several hosts, which no URL library reads.

use std::fmt;
use std::net::IpAddr;

use percent_encoding::percent_decode_str;

use super::{ConfigError, RedisConfig, Secret};

/// A server.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// A name or an IP address, without brackets.
    pub host: String,
    /// The TCP port.
    pub port: u16,
}

impl Address {
    fn parse(text: &str, default_port: u16) -> Result<Self, &'static str> {
        let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((host, port)) => (host, port.parse().unwrap_or(0)),
            None => (text, default_port),
        };
        let is_name = |host: &str| host.chars().all(|letter| letter.is_ascii_alphanumeric() || "._-".contains(letter));
        let host = match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
            Some(host) if host.parse::<IpAddr>().is_ok() => host,
            None if !host.is_empty() && is_name(host) => host,
            _ => return Err("has no valid host; write a name, an IPv4 address or an IPv6 address in [brackets]"),
        };
        if port == 0 {
            return Err("has no valid port; use 1 to 65535, and end a password with @");
        }
        Ok(Self { host: host.to_lowercase(), port })
    }

    fn is_same(&self, other: &Self) -> bool {
        let local = |host: &str| ["localhost", "127.0.0.1", "::1"].contains(&host);
        self.port == other.port && (self.host == other.host || local(&self.host) && local(&other.host))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(out, "[{host}]:{port}") } else { write!(out, "{host}:{port}") }
    }
}

/// What a URL's addresses are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The primary itself.
    Plain,
    /// The Sentinels that watch a primary.
    Sentinel {
        /// What they call it.
        name: String,
    },
    /// Some members of a Cluster.
    Cluster,
}

/// One URL, read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    /// The topology.
    pub kind: Kind,
    /// At least one server.
    pub addresses: Vec<Address>,
    /// Whether to use TLS.
    pub tls: bool,
    /// The user, if the URL names one.
    pub user: Option<String>,
    /// The password, if the URL holds one.
    pub password: Option<Secret>,
    /// The URL's database, else the configuration's.
    pub database: u32,
}

impl Target {
    /// Reads every URL, and checks that the rest of the configuration fits them.
    pub fn parse_all(config: &RedisConfig) -> Result<Vec<Self>, ConfigError> {
        let parse = |(index, url): (usize, &String)| {
            Self::parse(url.trim(), config.database)
                .map_err(|problem| ConfigError::Url { position: index + 1, problem })
        };
        let targets = config.urls.iter().enumerate().map(parse).collect::<Result<Vec<_>, _>>()?;
        if targets.is_empty() {
            return Err(ConfigError::NoRedis);
        }
        let servers: Vec<_> =
            targets.iter().flat_map(|target| target.addresses.iter().map(|address| (&target.kind, address))).collect();
        for (index, (kind, address)) in servers.iter().enumerate() {
            if servers[..index].iter().any(|earlier| earlier.0 == *kind && earlier.1.is_same(address)) {
                return Err(ConfigError::ListedTwice { address: address.to_string() });
            }
        }
        let certificates = config.tls_ca.is_some() || config.tls_cert.is_some();
        let problem = if certificates && !targets.iter().any(|target| target.tls) {
            "certificates are given, but no Redis URL uses TLS; start the URL with rediss"
        } else if config.tls_cert.is_some() != config.tls_key.is_some() {
            "a client certificate needs both tls-cert and tls-key; give both or neither"
        } else if config.timeout.is_zero() || config.connect_timeout.is_zero() {
            "a timeout of zero fails every call; give a longer one, such as 1s"
        } else {
            return Ok(targets);
        };
        Err(ConfigError::Unusable(problem))
    }

    fn parse(url: &str, database: u32) -> Result<Self, &'static str> {
        const SCHEMES: &str = "must start with redis://, redis+sentinel:// or redis+cluster://, or rediss for TLS";
        let (scheme, rest) = url.split_once("://").ok_or(SCHEMES)?;
        // The last @ ends the password, so that one with `/`, `?` or `#` in it needs no escaping.
        let (login, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let (hosts, path) = rest.split_once('/').unwrap_or((rest, ""));
        if rest.contains(['?', '#']) {
            return Err("has a query or a fragment, which tenure does not read; use its flags instead");
        }
        let mut path = path.split('/').filter(|part| !part.is_empty());

        let scheme = scheme.to_lowercase();
        let (transport, topology) = scheme.split_once('+').unwrap_or((&scheme, ""));
        let (kind, default_port) = match (transport, topology) {
            ("redis" | "rediss", "") => (Kind::Plain, 6379),
            ("redis" | "rediss", "cluster") => (Kind::Cluster, 6379),
            ("redis" | "rediss", "sentinel") => {
                let name = decode(path.next().unwrap_or_default())?;
                (
                    Kind::Sentinel { name: name.ok_or("names no primary; end it with its name, such as /mymaster")? },
                    26379,
                )
            }
            _ => return Err(SCHEMES),
        };
        let database = match (path.next().map(str::parse), path.next()) {
            (None, _) => database,
            (Some(Ok(database)), None) => database,
            _ => return Err("does not end in a database number; write /0, or repeat --redis for each node"),
        };
        if kind == Kind::Plain && hosts.contains(',') {
            return Err(
                "lists several hosts; repeat --redis for each node, or use redis+sentinel:// or redis+cluster://",
            );
        }
        if kind == Kind::Cluster && database != 0 {
            return Err("is a Cluster, which has only database 0; remove the database number");
        }
        let addresses = hosts.split(',').map(|host| Address::parse(host.trim(), default_port));
        Ok(Self {
            kind,
            addresses: addresses.collect::<Result<_, _>>()?,
            tls: transport == "rediss",
            user: decode(user)?,
            password: decode(password)?.map(Secret::from),
            database,
        })
    }
}

fn decode(part: &str) -> Result<Option<String>, &'static str> {
    let text =
        percent_decode_str(part).decode_utf8().map_err(|_| "has a %-escape that is not UTF-8; write % as %25")?;
    Ok(Some(text.into_owned()).filter(|text| !text.is_empty()))
}

/// The addresses, without credentials.
impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.addresses.iter().map(Address::to_string).collect::<Vec<_>>().join(","))?;
        match &self.kind {
            Kind::Sentinel { name } => write!(out, "/{name}"),
            Kind::Plain | Kind::Cluster => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(urls: &[&str]) -> Result<Vec<Target>, ConfigError> {
        Target::parse_all(&RedisConfig { urls: urls.iter().map(|&url| url.into()).collect(), ..Default::default() })
    }

    #[test]
    fn each_form_of_url_is_read() {
        for (url, shown, tls, database) in [
            ("redis://Cache", "cache:6379", false, 0),
            (" REDISS://cache:7000/3/ ", "cache:7000", true, 3),
            ("redis://[::1]", "[::1]:6379", false, 0),
            ("rediss+sentinel://a,b:1/main/2", "a:26379,b:1/main", true, 2),
            ("redis+cluster://a:1,[fe80::1]:2/", "a:1,[fe80::1]:2", false, 0),
        ] {
            let target = parse(&[url]).unwrap().remove(0);
            assert_eq!((target.to_string().as_str(), target.tls, target.database), (shown, tls, database));
        }
    }

    #[test]
    fn a_password_needs_no_escaping_but_may_have_it() {
        for (typed, meant) in [("a/b?c#d@e:f", "a/b?c#d@e:f"), ("a%2Fb", "a/b")] {
            let target = parse(&[&format!("redis://app:{typed}@cache")]).unwrap().remove(0);
            assert_eq!((target.user.as_deref(), target.password), (Some("app"), Some(meant.into())));
        }
    }

    #[test]
    fn a_faulty_url_is_refused_without_being_quoted() {
        for url in [
            "hunter2",
            "http://:hunter2@cache",
            "redis://app:hunter2",
            "redis://cache?password=hunter2",
            "redis://:hunter2@a,b",
            "redis://cache/hunter2",
            "redis+sentinel://:hunter2@a",
            "redis+cluster://:hunter2@a/1",
        ] {
            let message = parse(&[url]).unwrap_err().to_string();
            assert!(message.starts_with("Redis URL number 1") && !message.contains("hunter2"), "{message}");
        }
    }

    #[test]
    fn a_server_votes_once() {
        for urls in [&["redis://localhost", "redis://127.0.0.1:6379/1"][..], &["redis+sentinel://a,A:26379/main"]] {
            assert!(matches!(parse(urls), Err(ConfigError::ListedTwice { .. })));
        }
        assert!(parse(&["redis+sentinel://a/one", "redis+sentinel://a/two"]).is_ok());
    }
}
